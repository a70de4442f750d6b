// Which search the page wants now. One runs at a time, and it is stopped once it is no longer wanted.

import { stream } from "./api.js";
import { inTurn, playForEngine, tryLine } from "./changes.js";
import { $ } from "./dom.js";
import { explain, hush } from "./messages.js";
import { directed, page, update } from "./page.js";
import { REVIEW_SIMULATIONS, listMistakes, sayHowFar, unreviewed } from "./review.js";

export const LIVE_SIMULATIONS = 3200;
const DEEP_SIMULATIONS = 50_000;
const PROVING_SECONDS = { solve: 30, defences: 5 }; // A search for defences seldom ends early.
const WATCHING_MS = 450; // between the moves of two engines
const RETRY_MS = 2000;

let failure = null; // the job that last failed: { key, isWaiting }
const searched = new WeakSet(); // the games for which the server is known to have compiled

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function wanted({ game, asked, reviewing, isLive, declined }) {
  const { node } = game;
  const analysis = (kind, node, simulations) => ({ kind, node, route: "analyse", fields: { simulations } });
  const [seconds, direction] = [PROVING_SECONDS[asked?.kind], directed()];
  if (seconds) return { kind: asked.kind, node, route: asked.kind, fields: { seconds } };
  if (asked) {
    const job = analysis(asked.kind, node, asked.kind === "deep" ? DEEP_SIMULATIONS : LIVE_SIMULATIONS);
    if (direction) job.fields[direction.kind] = direction.points;
    return { ...job, direction };
  }
  const [next] = reviewing === null ? [] : unreviewed(game, reviewing);
  if (next) return analysis("review", next, REVIEW_SIMULATIONS);
  if (game.isEnginesTurn)
    return { kind: "reply", node: game.head, route: "reply", fields: { table: game.id } };
  // A glance also has the server compile while the person thinks, and not after their move.
  if (game.isUnderWay)
    return game.depthAt(game.head) < 0 || !searched.has(game) ? analysis("glance", game.head, 0) : null;
  // A reviewed position keeps the candidates that its verdict rests on.
  const enough = game.isReviewed(node) ? REVIEW_SIMULATIONS : LIVE_SIMULATIONS;
  return isLive && !direction && declined !== node.line && game.depthAt(node) < enough
    ? analysis("live", node, enough)
    : null;
}

export function think() {
  const { game, asked } = page;
  if (asked && asked.line !== game.node.line) page.asked = null;
  if (page.reviewing !== null && !unreviewed(game, page.reviewing).length) page.reviewing = null;
  const job = wanted(page);
  const key = job && [game.id, job.kind, job.node.line, game.view.game.swap2_at, job.direction?.points].join();
  if (key === page.job?.key) return;
  page.job?.controller.abort();
  page.job = null;
  if (!job || (failure?.key === key && failure.isWaiting)) return;
  page.job = { ...job, key, controller: new AbortController(), isCompiling: false, simulations: 0 };
  run(game, page.job);
}

async function run(game, job) {
  const { signal } = job.controller;
  const { line, id } = job.node;
  const bestMove = () => game.evaluations[line]?.candidates[0].move;

  function onUpdate({ compiling = false, evaluation, done }) {
    if (signal.aborted) return;
    if (failure) hush();
    failure = null;
    Object.assign(job, { isCompiling: compiling, simulations: evaluation?.simulations ?? 0 });
    const best = bestMove();
    const full = job.kind === "solve" ? DEEP_SIMULATIONS : job.fields.simulations;
    const depth = (done && full) || job.simulations;
    // What a directed search finds is not true of the position, so the graph and the review never see it.
    if (evaluation && job.direction) job.direction.evaluation = { ...evaluation, depth };
    else if (evaluation) {
      game.learn(line, evaluation, depth);
      if (game.isReviewed(job.node) && (done || best !== bestMove())) listMistakes(game, line);
    }
    if (done) searched.add(game);
    else update();
  }

  try {
    const watched =
      job.kind === "reply" && game.isBetweenEngines && !page.isOneMove ? sleep(WATCHING_MS) : null;
    const last = await stream(job.route, { game: game.view.game, node: id, ...job.fields }, signal, onUpdate);
    if (last.verdict) await inTurn(() => signal.aborted || keepVerdict(game, last));
    if (job.kind === "reply") {
      update();
      await watched;
      await inTurn(() => signal.aborted || playForEngine(game, last));
    }
  } catch (error) {
    if (!signal.aborted) fail(job, error);
  }
  if (page.job === job) update({ job: null, asked: null });
  else update();
}

/** A verdict stays with its position, and a proof becomes the line that Forward follows. */
async function keepVerdict(game, { verdict, evaluation, defences }) {
  game.verdicts[game.node.line] = { words: verdict, isOpen: !evaluation && !defences, defences };
  $("spoken").textContent = [verdict, ...(defences ?? [])].join(" ");
  if (evaluation) await tryLine(game, game.node, evaluation.candidates[0].line, 0);
}

/** A search that the server could not take is tried again, so play goes on once it is back. */
function fail(job, error) {
  const failed = { key: job.key, isWaiting: true };
  failure = failed;
  explain(error);
  if (!error.mayPass) {
    page.reviewing = null;
    if (job.kind === "reply") page.game.isPaused = true;
    if (job.kind !== "live" && job.kind !== "glance") failure = null;
    return;
  }
  setTimeout(() => {
    failed.isWaiting = false;
    update();
  }, RETRY_MS);
}

/** `kind` is hint, deep, solve or defences. The last two weigh every move. */
export function ask(kind) {
  const { line } = page.game.node;
  if (failure) failure.isWaiting = false;
  update({ asked: { kind, line }, revealed: line, direction: kind in PROVING_SECONDS ? null : page.direction });
}

export function stop() {
  if (page.job?.kind === "reply") page.game.isPaused = true;
  if (page.reviewing !== null) sayHowFar(page.game);
  update({ asked: null, reviewing: null, declined: page.game.node.line });
}
