// The server's list of positions, linked into a tree. The rules were applied there.

import { otherColour, pointOf } from "./points.js";

/** A node's `line` is its moves as text. Unlike its `id`, that stays the same when the tree changes. */
export class Tree {
  constructor(view) {
    Object.assign(this, { view, byId: new Map(), byLine: new Map() });
    for (const fields of view.nodes) {
      const parent = this.byId.get(fields.parent) ?? null;
      const node = { ...fields, parent, children: [], next: null, number: 0, line: "" };
      if (parent) {
        node.number = parent.number + 1;
        node.line = `${parent.line}${node.move} `;
        node.colour = parent.to_play;
        node.players ??= parent.players;
        parent.children.push(node);
        // The game goes on only with its own moves, so a try at its end is a variation.
        if (!parent.next && !node.problem && node.in_game === parent.in_game) parent.next = node;
      }
      this.byId.set(node.id, node);
      if (!node.problem && (node.in_game || !this.byLine.has(node.line))) this.byLine.set(node.line, node);
    }
    this.root = this.byId.get(view.nodes[0].id);
    this.end = endOf(this.root);
  }

  /** The last node of a line that the tree has. */
  nearest(line) {
    let known = line;
    while (!this.byLine.has(known)) known = known.replace(/\S+ $/, "");
    return this.byLine.get(known);
  }

  /** A map from each point that has a stone to its colour and its move's number. */
  stonesAt(node) {
    const stones = new Map();
    let colour = "black";
    for (const points of this.view.setup) {
      for (const point of points) stones.set(point, { colour });
      colour = otherColour(colour);
    }
    for (const { move, colour, number, lifted = [] } of pathTo(node).slice(1)) {
      if (move !== "pass") stones.set(pointOf(move, this.view.size), { colour, number });
      for (const point of lifted) stones.delete(point);
    }
    return stones;
  }
}

export function pathTo(node) {
  const path = [];
  for (let step = node; step; step = step.parent) path.push(step);
  return path.reverse();
}

export function endOf(node) {
  let end = node;
  while (end.next) end = end.next;
  return end;
}

export const leadsTo = (node, later) => later.line.startsWith(node.line);
export const sizeOf = (node) => node.children.reduce((sum, child) => sum + sizeOf(child), 1);

/** The moves that could be played in place of this one, and itself, in the order of the list. */
export function alternatives(node) {
  return node.parent ? playable(node.parent) : [node];
}

export const playable = (node) => node.children.filter((child) => !child.problem);

/** Whether another line comes before this node's, at some fork. */
export const isVariation = (node) => pathTo(node).some((step) => step.parent && step.parent.next !== step);
