// The form that says who plays: in a new game, or from a position of the game on show.

import { playOn, startGame } from "./changes.js";
import { $, capital } from "./dom.js";
import { page } from "./page.js";
import { prefer, preferences } from "./storage.js";

const form = $("players-form");
const fields = form.elements;
let isPlayingOn = false;

export function setUpPlayers({ sizes, rules, size, rule, strengths }) {
  fields.size.replaceChildren(...sizes.map((side) => new Option(`${side} × ${side}`, side)));
  fields.rule.replaceChildren(...rules.map((name) => new Option(capital(name), name)));
  fields.strength.max = fields.strength2.max = strengths.length - 1;
  const medium = strengths.findIndex((step) => step.name === "medium");
  fill({ size, rule, strength: medium, strength2: medium });
  fill(preferences().form ?? {});
}

function fill(values) {
  for (const [name, value] of Object.entries(values)) {
    const field = fields[name];
    const isOffered = !field?.options || [...field.options].some((option) => option.value === String(value));
    if (field && isOffered) field.value = value;
  }
}

const strengthOf = (field) => page.options.strengths[field.value];
const isSwap2 = () => !isPlayingOn && fields.opening.value === "swap2";

function refresh() {
  const mode = fields.mode.value;
  for (const part of form.querySelectorAll("[data-modes]")) {
    part.hidden = !part.dataset.modes.split(" ").includes(mode) || (isPlayingOn && "newOnly" in part.dataset);
  }
  const [first, second] = isSwap2() ? ["Opener", "Chooser"] : ["Black", "White"];
  $("side-first").textContent = isSwap2() ? "First: place three stones" : "Black";
  $("side-second").textContent = isSwap2() ? "Second: choose a colour" : "White";
  $("strength-of").textContent = mode === "engines" ? `${first}'s strength` : "Strength";
  $("strength2-of").textContent = `${second}'s strength`;
  for (const name of ["strength", "strength2"]) {
    $(`${name}-name`).value = fields[name].ariaValueText = capital(strengthOf(fields[name]).name);
  }
}

function seats() {
  const engine = (field) => {
    const { name, level, simulations } = strengthOf(field);
    return { name: `azjax (${name})`, level, simulations };
  };
  if (fields.mode.value === "board") return null;
  if (fields.mode.value === "engines") return [engine(fields.strength), engine(fields.strength2)];
  const person = { name: fields.person.value.trim() || "Player" };
  return fields.side.value === "first"
    ? [person, engine(fields.strength)]
    : [engine(fields.strength), person];
}

/** The game that the form describes. Two engines that were asked for need nothing more from the user. */
export function startFromForm({ isAsked }) {
  const game = { size: Number(fields.size.value), rule: fields.rule.value, seats: seats(), swap2: isSwap2() };
  return startGame(game, !(isAsked && fields.mode.value === "engines"));
}

/** With a colour, it asks who plays on from the position on show, and offers the user that side. */
export function askForPlayers(colourToPlay) {
  isPlayingOn = Boolean(colourToPlay);
  fill(preferences().form ?? {});
  if (isPlayingOn) fill({ mode: "person", side: colourToPlay === "black" ? "first" : "second" });
  $("players-title").textContent = isPlayingOn ? "Play on from here" : "New game";
  $("mode-board").hidden = $("mode-board").disabled = isPlayingOn;
  refresh();
  $("players-dialog").showModal();
}

form.oninput = refresh;
form.onsubmit = () => {
  if (isPlayingOn) return playOn(seats());
  prefer({ form: Object.fromEntries(new FormData(form)) });
  startFromForm({ isAsked: true });
};
