// A review is an evaluation of each position of a line. The server finds the mistakes in them.

import { post } from "./api.js";
import { $, capital } from "./dom.js";
import { explain, hush, say } from "./messages.js";
import { page, update } from "./page.js";
import { pointOf } from "./points.js";
import { endOf, pathTo } from "./tree.js";

export const REVIEW_SIMULATIONS = 200;

/** The nodes of a line, as far as the tree still has it. */
const nodesOf = (game, line) => pathTo(game.tree.nearest(line));
export const unreviewed = (game, line) =>
  nodesOf(game, line).filter((node) => game.depthAt(node) < REVIEW_SIMULATIONS);

/** How many moves of the latest review's line have been judged; null if there is no review. */
export function progressOf(game) {
  const line = game.reviewed.at(-1);
  if (line !== undefined) {
    const [all, [next]] = [game.tree.nearest(line).number, unreviewed(game, line)];
    return { line, all, done: next ? Math.max(next.number - 1, 0) : all };
  }
  const isJudged = (node) => node.review && !node.suggested;
  const saved = pathTo(game.tree.end).findLast(isJudged) ?? [...game.tree.byId.values()].findLast(isJudged);
  if (!saved) return null;
  const end = endOf(saved);
  return { line: end.line, all: end.number, done: saved.number };
}

/** Reviews the line that is being followed, which is the game itself unless a variation is on show. */
export const startReview = (game) =>
  review((game.node.in_game && game.tree.end.number ? game.tree.end : game.trail).line);

let isStoryDue = false; // a review has been asked for, and its end is yet to be told

export function review(line) {
  const { game } = page;
  hush();
  isStoryDue = true;
  Object.assign(game, { isPaused: true, isUntouched: false, story: {} });
  game.reviewed = [...game.reviewed.filter((other) => !line.startsWith(other)), line];
  update({ reviewing: line, asked: null, direction: null, tab: "mistakes" });
  listMistakes(game, line);
}

export function sayHowFar(game) {
  const { line, done, all } = progressOf(game);
  say(`The review stopped after move ${done} of ${all}.`, {
    offer: { label: "Go on", action: () => review(line) },
  });
}

/** The position before a line's last move, with the candidates that the verdict rests on. */
export function showMistake(line) {
  const { game } = page;
  const node = game.tree.nearest(line);
  hush();
  game.show(node);
  game.step(node.parent);
  update({ revealed: game.node.line, chosen: line, direction: null, asked: null });
  $("table").scrollIntoView({ block: "nearest" });
}

/** On a phone the list of mistakes is out of sight. */
function tellStory(game) {
  isStoryDue = false;
  const node = game.turningPoints.losingMove;
  if (!node) return;
  const offer = { label: "Show", action: () => showMistake(node.line) };
  say(`${capital(node.colour)} lost the game at move ${node.number}, ${node.move}.`, { offer });
}

/** Asks about as much of a line as has been evaluated; gives null if that is no move yet. */
async function judged(game, line, sgf = game.view.game.sgf) {
  const [firstUnknown] = unreviewed(game, line);
  const nodes = nodesOf(game, line).slice(0, firstUnknown?.number);
  if (nodes.length < 2) return null;
  const moves = nodes.slice(1).map((node) => pointOf(node.move, game.view.size));
  const evaluations = nodes.filter((node) => !node.over).map((node) => game.evaluations[node.line]);
  const partial = Boolean(firstUnknown);
  return { nodes, partial, ...(await post("review", { game: { sgf }, moves, evaluations, partial })) };
}

let listing = Promise.resolve();
const waiting = new Set();

/** Brings the mistakes up to date, in the reviewed lines that pass through a position. */
export function listMistakes(game, through) {
  for (const line of game.reviewed.filter((line) => line.startsWith(through))) {
    const key = game.id + line;
    if (waiting.has(key)) continue;
    waiting.add(key);
    listing = listing.then(() => waiting.delete(key) && relist(game, line)).catch(explain);
  }
}

async function relist(game, line) {
  const found = await judged(game, line);
  if (!found) return;
  const mistakes = { ...game.mistakes };
  for (const node of found.nodes) mistakes[node.line] = null;
  for (const mistake of found.mistakes) mistakes[found.nodes[mistake.number].line] = mistake;
  if (JSON.stringify(mistakes) !== JSON.stringify(game.mistakes)) game.mistakes = mistakes;
  if (line === game.reviewed.at(-1) && !found.partial) {
    const lineAt = (number) => found.nodes[number]?.line;
    game.story = { losing_move: lineAt(found.losing_move), lost_at: lineAt(found.lost_at) };
    if (isStoryDue && game === page.game) tellStory(game);
  }
  update();
}

/** The whole game as SGF, with its reviews written in. */
export async function reviewedSgf(game) {
  let { sgf } = game.view.game;
  for (const line of game.reviewed) sgf = (await judged(game, line, sgf))?.sgf ?? sgf;
  return sgf;
}
