// Changes to the game. While one of the user's is pending, the page says so and takes no other.

import { post } from "./api.js";
import { capital, counted } from "./dom.js";
import { Game } from "./game.js";
import { explain, hush, say } from "./messages.js";
import { page, update } from "./page.js";
import { pointName, pointOf } from "./points.js";
import { leadsTo, pathTo, sizeOf } from "./tree.js";

const UNSTUDIED = { tab: "moves", asked: null, reviewing: null, revealed: null, direction: null, chosen: null };

let queue = Promise.resolve();

/** Orders the user's changes and the engine's. A failure does not hold up the work that follows. */
export function inTurn(work) {
  const done = queue.then(work);
  queue = done.catch(() => {});
  return done;
}

/** For what the user asks. Says whether it was done; a refusal is shown, and changes nothing. */
async function act(pending, work) {
  if (page.pending) return false;
  hush();
  update({ pending });
  return inTurn(async () => {
    const isDone = await work().then(() => true, explain);
    update({ pending: null });
    return Boolean(isDone);
  });
}

/** For a change at the move that the user saw, though the engine may move before its turn comes. */
function change(words, work, { line = page.game.node.line, point = null } = {}) {
  const { game } = page;
  return act({ words, line, point }, async () => {
    await work(game, game.node.line === line ? game.node : game.tree.byLine.get(line));
    game.isUntouched = false;
  });
}

/** Says whether the view follows the change. It does not if it has left the node. */
async function edit(game, route, fields = {}, from = game.node) {
  const view = await post(route, { game: game.view.game, node: from.id, ...fields });
  const follows = game.node === from;
  game.adopt(view, follows ? undefined : game.node.line);
  return follows;
}

export function show(game) {
  hush();
  update({ ...UNSTUDIED, game, declined: null, pointedAt: null, aim: null, isOneMove: false });
}

export const reopen = (game) => act({ words: "Opening…" }, async () => show(game));

/** The open game stays until the new one has arrived. */
export const startGame = (fields, isUntouched) =>
  act({ words: "Setting up…" }, async () => show(new Game(await post("new", fields), { isUntouched })));

/** Whether the position on show takes a stone from the user. */
export const isOpen = ({ game, pending }) =>
  !pending && !game.node.over && !(game.isAtHead && (game.isEnginesTurn || game.view.choices.length));

/** A stone on the board: the person's move, or else a try. */
export function place(point) {
  if (!isOpen(page)) return;
  const { isAtHead, view } = page.game;
  async function work(game, from) {
    await edit(game, isAtHead ? "play" : "try", { moves: [point] }, from);
    if (!isAtHead) offerTheWayBack(game, from);
  }
  change(`Playing ${pointName(point, view.size)}…`, work, { point });
}

/** Adds moves as a variation, and shows the first `shown` of them. Forward steps through the rest. */
export async function tryLine(game, from, names, shown) {
  const moves = names.map((name) => pointOf(name, game.view.size));
  if (await edit(game, "try", { moves, aside: true }, from))
    game.step(pathTo(game.node)[from.number + shown]);
}

export const addLine = (names) =>
  change("Adding the line…", async (game, from) => {
    await tryLine(game, from, names, 1);
    offerTheWayBack(game, from);
  });

/** The engine does not answer a try. Whoever has paused the game is told only as they leave its line. */
function offerTheWayBack(game, from) {
  if (!game.isUnfinished || game.node === game.head || (game.isPaused && !leadsTo(from, game.head))) return;
  const action = () => {
    game.resume();
    update();
  };
  const offer = { label: "Back to the game", action };
  say(`The engine waits at move ${game.head.number}, until you Play on.`, { offer });
}

export const choose = (choice) => change("Choosing…", (game) => edit(game, "play", { choice }));
export const comment = (line, text) =>
  change("Keeping the comment…", (game, from) => edit(game, "comment", { text }, from), { line });

/** Without `seats`, the players are the same as before. */
export const playOn = (seats, { isOneMove = false } = {}) =>
  change("Playing on…", async (game, from) => {
    await edit(game, "play_on", { seats }, from);
    game.isPaused = false;
    update({ ...UNSTUDIED, isOneMove });
  });

export const takesBack = (game) => game.node === game.head && !game.isPaused && game.view.can_undo;

/** In play, takes a move back. Anywhere else it is a step back, which changes nothing. */
export function undo(game) {
  if (!takesBack(game)) return game.step(game.node.parent);
  change("Undoing…", async () => {
    await edit(game, "undo");
    game.isPaused = game.isBetweenEngines;
  });
}

/** For changes that remove something: the message offers the game as it was. `work` gives its words. */
function regrettable(pending, work) {
  change(pending, async (game, from) => {
    const before = { ...game.view, node: from.id };
    const words = await work(game, from);
    const after = game.view;
    const action = () =>
      change("Taking it back…", async () =>
        game.view === after ? game.adopt(before) : say("The game has gone on since then."),
      );
    say(words, { offer: { label: "Take it back", action } });
  });
}

export const resign = () =>
  regrettable("Resigning…", async (game) => {
    const { sgf } = game.view.game;
    await edit(game, "resign");
    return `You have resigned.${game.view.game.sgf === sgf ? " With no new move, the record is as it was." : ""}`;
  });

export const promote = () =>
  regrettable("Promoting…", async (game, from) => {
    await edit(game, "promote", {}, from);
    return `Promoted the line of ${from.move}.`;
  });

export const remove = () =>
  regrettable("Deleting…", async (game, from) => {
    await edit(game, "delete", {}, from);
    return `Deleted ${counted(sizeOf(from), "move")}, from ${from.move} on.`;
  });

/** The engine's move, or its step of swap2. */
export async function playForEngine(game, { choice, moves }) {
  const { name } = game.seats[game.view.due];
  await edit(game, "play", { choice, moves });
  if (page.isOneMove) game.isPaused = true;
  if (choice === "add") say(`${name} adds two stones, and leaves the choice of colour to its opponent.`);
  else if (choice) say(`${name} takes ${capital(choice)}.`);
}
