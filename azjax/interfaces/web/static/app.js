// What each control does. Requests go one at a time, in the order that they were made.

import { Refusal, get, post, returning } from "./api.js";
import { Board, pointName } from "./board.js";
import { moveAt } from "./graph.js";
import { players, setUpSettings, startRequest } from "./settings.js";
import { render, sharedMoves, showProblem } from "./view.js";

const $ = (id) => document.getElementById(id);
const STEP_MS = 350;
const THINKING = "The engine is thinking…";
const CANDIDATES = 5;

const page = { game: null, activity: null, paused: true, pending: null };
const board = new Board($("board"), choose, (name) => ($("cursor-name").textContent = name));
let queue = Promise.resolve();
let waiting = 0;
let timer;

function update(changes = {}) {
  const { game, pending } = Object.assign(page, changes);
  render(page, goTo);
  if (!game) return;
  const free = game.game_mode === "analysis" || (game.game_mode === "human_vs_ai" && !page.activity);
  board.show(game, free && !game.game_over && !pending, pending);
}

/** Runs `work` in its turn. It returns the game to show, or nothing. */
function act(activity, work) {
  clearTimeout(timer);
  waiting++;
  queue = queue.then(async () => {
    try {
      update({ activity });
      const game = (await work()) ?? page.game;
      game.candidates = game.candidates.filter((move) => move.visits || move.proven).slice(0, CANDIDATES);
      showProblem(null);
      update({ game, pending: null });
      sessionStorage.setItem("last", JSON.stringify(game));
      if (waiting === 1) followUp(game);
    } catch (error) {
      if (!(error instanceof Refusal)) reportError(error);
      explain(error);
      update({ paused: true, pending: null });
    }
    if (--waiting === 0) update({ activity: null });
  });
}

function followUp(game) {
  if (game.game_over) return;
  if (game.game_mode === "ai_vs_ai" && !page.paused) timer = setTimeout(step, STEP_MS);
  if (game.game_mode === "analysis" && !game.candidates.length) timer = setTimeout(hint, 100);
}

function explain(error) {
  if (error.status === 404) {
    const action = () => act("Restoring…", restore);
    showProblem("This game has expired on the server.", { label: "Restore it", action });
  } else if (error.status === 0 || error.status === 409 || error.status >= 500) {
    showProblem(error.message, { label: "Try again", action: connect });
  } else {
    showProblem(error.message);
  }
}

/** Gives the server this tab's last position again. */
async function restore() {
  const game = JSON.parse(sessionStorage.getItem("last"));
  if (!game) return post(...(await startRequest()));
  const analysis = await post("load", { text: game.sgf });
  if (game.game_mode === "analysis") return analysis;
  return post("play_on", JSON.parse(sessionStorage.getItem("players")));
}

function connect() {
  act("Connecting…", async () => {
    setUpSettings(await get("options"));
    const known = returning || page.game;
    return known && sessionStorage.getItem("last") ? post("state") : post(...(await startRequest()));
  });
}

function choose([x, y]) {
  if (page.game.board_state[x][y]) return;
  const { move_count, game_mode } = page.game;
  update({ pending: [x, y] });
  act(game_mode === "analysis" ? null : THINKING, () => post("make_move", { x, y, move_count }));
}

const hint = () => act(THINKING, () => post("hint", { n_simulations: 400 }));
const step = () => act(THINKING, () => post("ai_vs_ai_step"));
const review = () => act("Reviewing the game…", () => post("review"));
const go = (place) =>
  act(null, () => post("go_to", { move_count: Math.min(Math.max(place(page.game), 0), page.game.main_line.length) }));

function goTo(count) {
  if (page.game?.game_mode === "analysis") go(() => count);
}

function pauseAnd(action) {
  return () => {
    clearTimeout(timer);
    update({ paused: true });
    action?.();
  };
}

function download() {
  const url = URL.createObjectURL(new Blob([page.game.sgf], { type: "application/x-go-sgf" }));
  Object.assign(document.createElement("a"), { href: url, download: "game.sgf" }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

const actions = {
  undo: pauseAnd(() => act(null, () => post("undo"))),
  hint,
  step,
  review,
  pause: () => (page.paused ? act(null, () => update({ paused: false })) : pauseAnd()()),
  analyse: pauseAnd(() => {
    act(null, () => post("play_on", { game_mode: "analysis" }));
    review();
  }),
  "play-on": () =>
    act(THINKING, () => post("play_on", { ...players(), game_mode: "human_vs_ai", human_color: page.game.to_play })),
  download,
  first: () => goTo(0),
  back: () => go((game) => Math.min(sharedMoves(game), game.move_count - 1)),
  forward: () => go((game) => sharedMoves(game) + 1),
  last: () => goTo(Infinity),
};
for (const [id, action] of Object.entries(actions)) $(id).onclick = () => page.game && action();

$("graph").onclick = (event) => page.game && goTo(moveAt($("graph"), page.game, event));
$("new-game").onsubmit = (event) => {
  event.preventDefault();
  act("Setting up…", async () => {
    const [route, fields] = await startRequest();
    const game = await post(route, fields);
    page.paused = false;
    $("status-card").scrollIntoView({ block: "nearest" });
    return route === "load" && game.move_count ? post("review") : game;
  });
};
addEventListener("resize", () => update());
connect();
