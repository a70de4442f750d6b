// The list of moves, with its variations and comments.

import { $, capital, html, redraw } from "./dom.js";
import { say } from "./messages.js";
import { page, update } from "./page.js";
import { pathTo } from "./tree.js";

let current = null; // the button of the move on show

export function drawMoves(game) {
  const { tree, view } = game;
  const unfolded = pathTo(game.node).findLast((node) => node.suggested && !node.in_game);
  redraw($("moves"), [tree, game.mistakes, unfolded, page.tab], () => {
    const notes = [game.remark, view.caution, view.opening].filter(Boolean);
    const parts = [
      ...notes.map((note) => html("p", { className: "note" }, note)),
      ...lineFrom(game, tree.root),
    ];
    return parts.length
      ? parts
      : [
          html(
            "p",
            { className: "note" },
            "No moves yet. Click the board, or Tab to it and press Enter. Or paste or drop a game.",
          ),
        ];
  });
  const button = $("moves").querySelector(`[data-node="${game.node.id}"]`);
  if (button !== current) {
    current?.removeAttribute("aria-current");
    button?.setAttribute("aria-current", "step");
    current = button;
    bringIntoView(button);
  }
}

/** A line's moves. Each variation follows the move that it replaces. */
function lineFrom(game, first) {
  const variation = (child) =>
    isFolded(game, child)
      ? foldedButton(game, child)
      : html("div", { className: "variation" }, ...lineFrom(game, child));
  const variations = (parent) => parent.children.filter((child) => child !== parent.next).map(variation);
  const parts = [];
  for (let node = first; node; node = node.next) {
    if (node.parent) parts.push(moveButton(game, node));
    const comments = [ownComment(node), ...(node.remarks ?? [])].filter(Boolean);
    parts.push(...comments.map((comment) => html("p", { className: "comment" }, comment)));
    if (node.result && (node.in_game || node.over))
      parts.push(html("p", { className: "result" }, capital(node.result)));
    if (node !== first) parts.push(...variations(node.parent));
    if (!node.next) parts.push(...variations(node));
  }
  return parts;
}

/** A saved review comments on every move. The graph and the list of mistakes show all that. */
const ownComment = ({ comment = "", review = "" }) => comment.replace(review, "").trim();

const isPlain = (node) => !ownComment(node) && node.children.length < 2 && node.children.every(isPlain);

/** A review's better line takes the room of one move, until it is on show or has been added to. */
const isFolded = (game, node) => node.suggested && isPlain(node) && !pathTo(game.node).includes(node);

function foldedButton(game, node) {
  const button = moveButton(game, node);
  button.classList.add("folded");
  button.title = "The engine's choice";
  return button;
}

function moveButton(game, node) {
  const verdict = node.verdict ?? (game.mistakeAt(node) ? "?" : "");
  const button = html(
    "button",
    { className: `move ${node.colour}`, tabIndex: -1, onclick: () => go(node) },
    html("small", {}, node.number),
    node.move ?? "…",
    html("b", {}, verdict),
  );
  button.dataset.node = node.id;
  button.classList.toggle("illegal", Boolean(node.problem));
  return button;
}

function go(node) {
  if (node.problem) return say(node.problem, { isProblem: true });
  page.game.show(node);
  update();
}

/** Scrolls the list alone. `scrollIntoView` would move the page too, and the board with it. */
function bringIntoView(button) {
  const list = $("moves");
  if (!button) return list.scrollTo(0, 0);
  const [box, frame] = [button.getBoundingClientRect(), list.getBoundingClientRect()];
  if (box.top < frame.top || box.bottom > frame.bottom)
    list.scrollBy(0, box.top - frame.top - frame.height / 3);
}
