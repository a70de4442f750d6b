// Black's chance of winning over the game, and over the variation on show. Unknown values leave gaps.

import { $, svg } from "./dom.js";
import { pathTo } from "./tree.js";

const MARGIN = 7;
const span = (game) => Math.max(game.tree.end.number, game.trail.number, 10);

export function drawGraph(game) {
  const { width, height } = $("graph").getBoundingClientRect();
  const x = (node) => MARGIN + ((width - 2 * MARGIN) * node.number) / span(game);
  const y = (node) => MARGIN + (height - 2 * MARGIN) * (1 - game.winRate(node));
  const isKnown = (node) => Boolean(node) && game.winRate(node) !== null;

  /** A lone value is a stroke of no length, which its round cap makes a dot. */
  function curve(nodes, name) {
    const steps = nodes.map((node, index) => {
      if (!isKnown(node)) return "";
      return isKnown(nodes[index - 1]) ? `L${x(node)} ${y(node)}` : `M${x(node)} ${y(node)}h0`;
    });
    return svg("path", { class: name, d: steps.join(""), "data-known": nodes.filter(isKnown).length });
  }

  const [itself, trail] = [pathTo(game.tree.end), pathTo(game.trail)];
  const variation = trail.slice(trail.findLastIndex((node) => node.in_game));
  const mistakes = [...new Set([...itself, ...variation])].filter(
    (node) => game.mistakeAt(node) && isKnown(node),
  );
  $("graph").replaceChildren(
    svg("path", { class: "axis", d: `M0 ${height / 2}H${width}` }),
    svg("text", { x: MARGIN + 4, y: 13 }, "Black wins"),
    svg("text", { x: MARGIN + 4, y: height - 5 }, "White wins"),
    svg("path", { class: "now", d: `M${x(game.node)} 0V${height}` }),
    curve(itself, "game"),
    ...(variation.length > 1 ? [curve(variation, "variation")] : []),
    ...mistakes.map((node) => svg("circle", { cx: x(node), cy: y(node), r: 3.5 })),
  );
}

/** The node at the place where the graph was clicked. */
export function nodeInGraph(game, { clientX }) {
  const { left, width } = $("graph").getBoundingClientRect();
  const number = Math.max(Math.round(((clientX - left - MARGIN) / (width - 2 * MARGIN)) * span(game)), 0);
  return pathTo(game.trail)[number] ?? pathTo(game.tree.end)[number] ?? game.trail;
}
