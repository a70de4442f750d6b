// Everything around the board. Words from the server or a record go in as text, never as markup.

import { pointName } from "./board.js";
import { drawGraph } from "./graph.js";
import { capital } from "./settings.js";

const $ = (id) => document.getElementById(id);
const percent = (share) => `${Math.round(100 * share)}%`;
const made = (tag, properties) => Object.assign(document.createElement(tag), properties);

/** How many of the moves on show are the main line's. */
export function sharedMoves(game) {
  const first = game.moves.findIndex((move, index) => String(move) !== String(game.main_line[index]));
  return first < 0 ? game.move_count : first;
}

function headline(game, activity, paused) {
  if (activity) return activity;
  if (game.game_over && !game.winner) return "A draw";
  if (game.game_mode === "human_vs_ai") {
    if (!game.winner) return "Your move";
    return game.winner === game.human_color ? "You win" : "The engine wins";
  }
  if (game.winner) return `${capital(game.winner)} wins`;
  const aside = game.game_mode === "ai_vs_ai" && paused ? " (paused)" : "";
  return `${capital(game.to_play)} to move${sharedMoves(game) < game.move_count ? " (a try)" : aside}`;
}

function describe({ move, value, proven, line }) {
  const result = ["proven loss", "proven draw", "proven win"][Math.sign(value) + 1];
  const chance = value === null ? "not tried" : proven ? result : percent((1 + value) / 2);
  return [move, chance, line.slice(1, 7).join(" ")].filter(Boolean).join(" · ");
}

export function render({ game, activity, paused, pending }, goTo) {
  document.body.classList.toggle("busy", Boolean(activity));
  $("status").textContent = game ? headline(game, activity, paused) : (activity ?? "No game yet");
  if (!game) return;
  const last = game.moves.at(-1);
  $("move-count").textContent = last ? `Move ${game.move_count}: ${pointName(last, game.size)}` : "Move 0";
  $("stone").classList.toggle("white", ((game.winner ?? game.to_play) === "white") !== Boolean(pending));
  $("bar-black").style.width = percent(game.win_rate);
  $("bar").ariaValueNow = Math.round(100 * game.win_rate);
  $("black-label").textContent = `Black ${percent(game.win_rate)} ${game.players[0]}`;
  $("white-label").textContent = `White ${percent(1 - game.win_rate)} ${game.players[1]}`;
  Object.assign($("note"), { textContent: game.note, hidden: !game.note });
  drawGraph($("graph"), game);

  for (const control of document.querySelectorAll("[data-modes]")) {
    control.hidden = !control.dataset.modes.split(" ").includes(game.game_mode);
  }
  const openingMoves = game.game_mode === "human_vs_ai" && game.human_color === "white" ? 1 : 0;
  const usable = {
    undo: game.move_count > openingMoves,
    hint: !game.game_over,
    step: !game.game_over && paused,
    analyse: game.move_count > 0,
    review: game.main_line.length > 0,
    "play-on": !game.game_over,
  };
  for (const [id, enabled] of Object.entries(usable)) $(id).disabled = !enabled;
  Object.assign($("pause"), { textContent: paused ? "Play" : "Pause", disabled: game.game_over });

  $("candidates").replaceChildren(...game.candidates.map((move) => made("li", { textContent: describe(move) })));
  const mistakes = (game.mistakes ?? []).map(({ number, player, move, loss, advice }) =>
    made("button", {
      textContent: `${number}. ${capital(player)} ${move} loses ${percent(loss)}; ${advice}`,
      onclick: () => goTo(number - 1),
    }),
  );
  if (game.mistakes?.length === 0) mistakes.push("The review found no mistakes.");
  $("mistakes").replaceChildren(...mistakes);
}

/** With no words, hides it. `wayOn` is a button's label and action. */
export function showProblem(words, wayOn) {
  $("problem").hidden = !words;
  $("problem-text").textContent = words;
  Object.assign($("way-on"), { hidden: !wayOn, textContent: wayOn?.label, onclick: wayOn?.action });
}
