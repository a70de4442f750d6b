// The game on show: whose move it is, who plays, under which rules, and what can be done.

import { isOpen, takesBack } from "./changes.js";
import { $, capital, enable, percent, write } from "./dom.js";
import { describe } from "./mistakes.js";
import { page, shownMistake } from "./page.js";
import { pointName } from "./points.js";
import { isVariation } from "./tree.js";

const COLOURS = ["black", "white"];

/** The user has left the position at which their game goes on. */
const isAway = (game) => game.isUnderWay && game.hasPerson && !game.isAtHead;

function headline(game) {
  const { node } = game;
  if (game.isAtHead) return game.view.game.swap2_at ? swap2Step(game) : turn(game);
  if (node.result) {
    const isSeated = String(node.players) === String(game.seats.map((seat) => seat.name));
    const isOwn = node.in_game
      ? game.view.game.origin === "played"
      : game.showsSeats || (isSeated && !node.over);
    const person = isOwn ? COLOURS[game.seats.findIndex((seat) => !seat.level)] : undefined;
    return capital(node.result.replace(`${person} won`, "you won"));
  }
  if (isAway(game))
    return `${node.in_game ? "Looking back" : "A variation"}; the game waits at move ${game.head.number}`;
  const aside = node === game.head ? " (paused)" : node.in_game ? "" : " (a variation)";
  return `${capital(node.to_play)} to move${aside}`;
}

function turn(game) {
  if (game.isBetweenEngines) return `${capital(game.node.to_play)} to move`;
  return game.isEnginesTurn ? "The engine is thinking…" : "Your move";
}

function swap2Step({ view, node, isEnginesTurn }) {
  if (isEnginesTurn) return view.choices.length ? "The engine is choosing…" : "The engine is opening…";
  if (view.choices.length) return "Choose your colour";
  return `Place stone ${node.number + 1} of ${view.game.swap2_at}: ${node.to_play}`;
}

function names(game) {
  if (game.view.game.swap2_at) return [`${game.seats[0].name} opens`, `${game.seats[1].name} replies`];
  return game.players.map((name, player) => name || capital(COLOURS[player]));
}

/** What the board shows, or what the next press there will do. */
function tip({ game, aim, direction }) {
  const point = aim && pointName(aim.point, game.view.size);
  const verb = direction ? "mark" : "play";
  if (aim?.by === "keys") return `${point}: arrows move, Enter ${verb}s, Esc hides`;
  if (aim?.by === "touch" && (direction || isOpen(page)) && !game.tree.stonesAt(game.node).has(aim.point))
    return `Tap ${point} again to ${direction?.points.includes(aim.point) ? "unmark" : verb} it`;
  if (direction) return `Mark the ${direction.kind === "only" ? "only points to search" : "points to exclude"}`;
  if (choicesOf(game).includes("add")) return "Add two: you place two more; the engine chooses";
  if (shownMistake()) return describe(game, shownMistake());
  return $("board").matches(":focus-visible") ? "Enter shows a cursor" : "";
}

const choicesOf = (game) => (game.isAtHead && !game.isEnginesTurn ? game.view.choices : []);

export function drawStatus() {
  const { game, pending } = page;
  const { node, view } = game;
  write($("status"), pending?.words ?? headline(game));
  write($("tip"), tip(page));
  const winner = COLOURS.find((colour) => node.result?.startsWith(colour) && !game.isAtHead);
  $("turn").className = `disc ${winner ?? node.to_play}${pending ? " pending" : ""}`;
  const facts = [
    `${view.size} × ${view.size}`,
    capital(view.rule),
    view.game.swap2_at && "Swap2",
    view.event,
    view.date,
  ];
  write($("facts"), [...new Set(facts.filter(Boolean))].join(" · "));
  write($("move-number"), node.move ? `Move ${node.number}: ${node.move}` : "Move 0");
  document.title = `${game.title} · azjax`;

  const rate = game.winRate(node);
  $("players").classList.toggle("undecided", Boolean(view.game.swap2_at));
  names(game).forEach((name, player) => {
    write($(`${COLOURS[player]}-name`), name);
    $(`${COLOURS[player]}-name`).title = name;
    write(
      $(`${COLOURS[player]}-rate`),
      percent(rate === null || player === 0 ? rate : 1 - Math.round(100 * rate) / 100),
    );
  });
  $("bar").classList.toggle("unknown", rate === null);
  $("bar").ariaValueNow = rate === null ? null : Math.round(100 * rate);
  $("bar").ariaValueText = rate === null ? "unknown" : percent(rate);
  if (rate !== null) $("bar-black").style.width = percent(rate);
  drawButtons(game);
}

/** Whether the last button pauses the players, or else lets them play on. */
export const canPause = (game) => game.isAtHead || (game.isUnderWay && game.isBetweenEngines);

function drawButtons(game) {
  const { node, view, tree } = game;
  const choices = choicesOf(game);
  $("choices").hidden = !choices.length;
  $("actions").hidden = choices.length > 0;
  $("choose-add").hidden = !choices.includes("add");
  $("step").hidden = !game.isBetweenEngines;
  $("resign").hidden = game.isBetweenEngines;
  write($("pause"), canPause(game) ? (game.isBetweenEngines ? "Pause" : "Analyse") : "Play on");
  $("undo").toggleAttribute("data-repeats", !takesBack(game));
  $("home").classList.toggle("primary", isAway(game));
  const changes = {
    undo: game.isAtHead ? takesBack(game) : node.parent,
    resign: game.isUnderWay && !view.game.swap2_at,
    step: !game.isUnderWay && !node.over,
    review: (tree.end.number > 0 || game.trail.number > 0) && page.reviewing === null,
    pause: canPause(game) || !node.over,
    promote: isVariation(node),
    delete: node.parent && (!node.in_game || view.game.origin === "entered"),
    comment: true,
    "choose-black": true,
    "choose-white": true,
    "choose-add": true,
  };
  const looks = {
    first: node.parent,
    back: node.parent,
    forward: game.following,
    last: game.following,
    home: node !== (game.isUnderWay ? game.head : tree.end),
    save: true,
  };
  for (const [id, isUsable] of Object.entries(changes)) enable($(id), isUsable && !page.pending);
  for (const [id, isUsable] of Object.entries(looks)) enable($(id), isUsable);
}
