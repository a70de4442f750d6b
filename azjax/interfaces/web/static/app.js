// Ties the parts together: what each control does, and what follows any change.

import { listenToBoard } from "./aiming.js";
import { get } from "./api.js";
import { drawBoard } from "./board.js";
import { drawCandidates } from "./candidates.js";
import { choose, comment, isOpen, place, playOn, promote, remove, resign, show, undo } from "./changes.js";
import { mark } from "./directing.js";
import { $, enable } from "./dom.js";
import { drawGraph, nodeInGraph } from "./graph.js";
import { keepSoon } from "./keeping.js";
import { explain, hush, say } from "./messages.js";
import { drawMistakes } from "./mistakes.js";
import { drawMoves } from "./moves.js";
import { askToOpen, setUpOpening } from "./opening.js";
import { onChange, page, shownEvaluation, shownMistake, update } from "./page.js";
import { askForPlayers, setUpPlayers, startFromForm } from "./players.js";
import { pointName } from "./points.js";
import "./pressing.js";
import { offerUnfinished, save, showRecent } from "./recent.js";
import { startReview } from "./review.js";
import { canPause, drawStatus } from "./status.js";
import { gameOfThisTab, prefer, preferences } from "./storage.js";
import { think } from "./thinking.js";
import { alternatives, endOf, pathTo } from "./tree.js";

const RECONNECT_MS = 2000;
const TABS = ["moves", "mistakes"];

function draw() {
  const { game, aim, pending, direction } = page;
  const candidates = shownEvaluation()?.candidates;
  const aimedAt = aim && candidates?.find(({ move }) => move === pointName(aim.point, game.view.size));
  const line = (aimedAt ?? candidates?.[page.pointedAt])?.line;
  const placed = pending?.line === game.node.line ? pending.point : null;
  drawBoard({ game, candidates, line, mistake: shownMistake(), placed, aim, direction, isOpen: isOpen(page) });
  drawStatus();
  drawCandidates();
  drawGraph(game);
  for (const name of TABS) {
    $(name).hidden = name !== page.tab;
    $(`${name}-tab`).ariaPressed = String(name === page.tab);
  }
  drawMoves(game);
  drawMistakes(game);
}

let lineShown = null;
onChange(() => {
  const { game, options, pending } = page;
  for (const id of ["new-game", "open"]) enable($(id), options && !pending);
  enable($("recent"), !pending);
  if (!game) return;
  if (game.node.line !== lineShown) {
    // A preview or a mark belongs to the position in which it was made.
    const aim = page.aim?.by === "touch" ? null : page.aim;
    Object.assign(page, { pointedAt: null, declined: null, direction: null, aim });
    lineShown = game.node.line;
  }
  keepSoon(game);
  think();
  draw();
  document.body.classList.toggle("busy", Boolean(page.job || pending));
});

/** Between the lines that part at the nearest fork. */
function changeLine(game, direction) {
  const fork = pathTo(game.node).findLast((node) => alternatives(node).length > 1);
  const other = fork && alternatives(fork)[alternatives(fork).indexOf(fork) + direction];
  if (other) game.show(other);
}

/** The players of a game that was played here stay the same. For any other, the user is asked. */
function pauseOrPlayOn(game) {
  if (canPause(game)) game.isPaused = true;
  else if (game.view.game.origin === "played" || game.showsSeats) playOn();
  else askForPlayers(game.node.to_play);
}

function editComment(game) {
  const { line } = game.node;
  $("comment-text").value = game.node.comment ?? "";
  $("comment-form").onsubmit = async (event) => {
    event.preventDefault(); // The form keeps the words until the server has them.
    if (await comment(line, $("comment-text").value)) $("comment-dialog").close();
  };
  $("comment-dialog").showModal();
}

function goHome(game) {
  hush();
  game.show(game.isUnderWay ? game.head : game.tree.end);
}

const actions = {
  first: (game) => game.step(game.tree.root),
  back: (game) => game.step(game.node.parent),
  forward: (game) => game.step(game.following),
  last: (game) => game.step(game.node === game.trail ? endOf(game.following ?? game.node) : game.trail),
  home: goHome,
  graph: (game, event) => game.show(nodeInGraph(game, event)),
  pause: pauseOrPlayOn,
  step: () => playOn(null, { isOneMove: true }),
  undo,
  resign,
  review: startReview,
  promote,
  delete: remove,
  comment: editComment,
  save,
  "choose-black": () => choose("black"),
  "choose-white": () => choose("white"),
  "choose-add": () => choose("add"),
};

const keys = {
  ArrowLeft: actions.back,
  ArrowRight: actions.forward,
  ArrowUp: (game) => changeLine(game, -1),
  ArrowDown: (game) => changeLine(game, 1),
  Home: actions.first,
  End: actions.last,
};

function perform(action, event) {
  if (!page.game) return;
  action(page.game, event);
  update();
}

for (const [id, action] of Object.entries(actions)) $(id).onclick = (event) => perform(action, event);
addEventListener("keydown", (event) => {
  const isForOthers =
    event.defaultPrevented ||
    event.altKey ||
    event.ctrlKey ||
    event.metaKey ||
    event.target.closest?.("dialog");
  if (!keys[event.key] || isForOthers) return;
  event.preventDefault();
  perform(keys[event.key]);
});
listenToBoard((point) => {
  const { game } = page;
  const isEmpty = !game.tree.stonesAt(game.node).has(point);
  if (page.direction) return isEmpty && mark(point);
  if (game.isAtHead && game.view.choices.length && !game.isEnginesTurn) say("Choose a colour first.");
  else if (isEmpty) place(point);
});

$("new-game").onclick = () => askForPlayers();
$("open").onclick = askToOpen;
$("recent").onclick = showRecent;
for (const tab of TABS) $(`${tab}-tab`).onclick = () => update({ tab });
$("live").onchange = () => {
  prefer({ isLive: $("live").checked });
  update({ isLive: $("live").checked, declined: null, revealed: null });
};
for (const button of document.querySelectorAll("[data-close]"))
  button.onclick = () => button.closest("dialog").close();
addEventListener("resize", () => update());

async function connect() {
  try {
    page.options = await get("options");
  } catch (error) {
    explain(error);
    return setTimeout(connect, RECONNECT_MS);
  }
  setUpPlayers(page.options);
  setUpOpening(page.options);
  update();
  if (!page.game && (await startFromForm({ isAsked: false }))) offerUnfinished();
}

page.isLive = preferences().isLive ?? true;
const returning = gameOfThisTab();
if (returning) show(returning);
connect();
