// What the engine is doing, and its candidates. The rows stay in place while their words change.

import { chanceOf } from "./board.js";
import { addLine, place } from "./changes.js";
import { KINDS } from "./directing.js";
import { $, capital, counted, enable, html, write } from "./dom.js";
import { directed, page, shownEvaluation, update } from "./page.js";
import { pointOf } from "./points.js";
import { progressOf } from "./review.js";
import { LIVE_SIMULATIONS, ask, stop } from "./thinking.js";

const ROWS = 5;

const rows = Array.from({ length: ROWS }, (_, rank) => {
  let pressed = null; // The search may put another candidate here before the press ends.
  const current = () => shownEvaluation()?.candidates[rank];
  let wasShown = false; // A finger cannot hover, so its first tap only shows the line.
  const onTap = (action) => (event) => {
    if (!wasShown) return update({ pointedAt: rank });
    page.pointedAt = null;
    action((event.detail && pressed) || current());
  };
  const move = html("button", {
    onclick: onTap((candidate) => place(pointOf(candidate.move, page.game.view.size))),
  });
  const chance = html("span", { className: "chance" });
  const line = html("button", {
    className: "line",
    title: "Add this line as a variation",
    onclick: onTap((candidate) => addLine(candidate.line)),
  });
  const row = html("li", {}, move, chance, line);
  row.onpointerdown = (event) => {
    wasShown = event.pointerType === "mouse" || page.pointedAt === rank;
    pressed = current();
  };
  row.onkeydown = () => (wasShown = true);
  row.onpointermove = (event) =>
    event.pointerType === "mouse" && page.pointedAt !== rank && update({ pointedAt: rank });
  row.onpointerleave = (event) => event.pointerType === "mouse" && update({ pointedAt: null });
  row.addEventListener(
    "focusin",
    (event) => event.target.matches(":focus-visible") && update({ pointedAt: rank }),
  );
  row.addEventListener(
    "focusout",
    () => page.pointedAt === rank && queueMicrotask(() => update({ pointedAt: null })),
  );
  return { row, move, chance, line };
});
$("candidates").append(...rows.map(({ row }) => row));
for (const kind of ["solve", "defences"]) $(kind).onclick = () => ask(kind);
$("stop").onclick = stop;

function activity({ game, job }, evaluation) {
  if (job?.isCompiling) return "Compiling, just this once…";
  if (job?.kind === "solve") return "Solving…";
  if (job?.kind === "defences") return "Looking for defences…";
  if (job?.kind === "review") {
    const { done, all } = progressOf(game);
    return `Reviewing: ${done} of ${all}`;
  }
  const verdict = !directed() && game.verdicts[game.node.line];
  const isOutdone = verdict?.isOpen && evaluation?.proven;
  if (verdict && !isOutdone && (!job || job.kind === "live" || job.kind === "glance")) return verdict.words;
  if (job && job.kind !== "glance")
    return job.simulations ? `Thinking: ${job.simulations.toLocaleString("en")}` : "Thinking…";
  if (!evaluation) return game.isAtHead ? "Hint shows the engine's candidates." : "";
  if (!evaluation.proven) return counted(evaluation.simulations, "simulation");
  if (!evaluation.value) return "A proven draw";
  const winner = capital(evaluation.win_rate > 0.5 ? "black" : "white");
  return evaluation.plies
    ? `${winner} wins in ${evaluation.plies} ${evaluation.plies === 1 ? "ply" : "plies"}`
    : `${winner} wins by force`;
}

export function drawCandidates() {
  const { game, job } = page;
  const evaluation = shownEvaluation();
  const among = evaluation?.directed ? ", among the allowed moves" : "";
  write($("activity"), activity(page, evaluation) + among);
  rows.forEach(({ row, move, chance, line }, rank) => {
    const candidate = evaluation?.candidates[rank];
    row.classList.toggle("unused", !candidate);
    row.classList.toggle("pointed", rank === page.pointedAt);
    const mirrors = candidate?.mirrors ?? [];
    write(move, candidate?.move ?? "");
    move.dataset.images = mirrors.length ? `×${mirrors.length + 1}` : "";
    move.title = `Play this move${mirrors.length ? `, which mirrors ${mirrors.join(" ")}` : ""}`;
    write(chance, candidate ? chanceOf(candidate) : "");
    write(line, candidate?.line.slice(1).join(" ") ?? "");
  });

  // Stop has a button of its own, so that a search which ends under the pointer starts no other.
  const isKnown = (directed() ? evaluation?.depth : game.depthAt(game.node)) >= LIVE_SIMULATIONS;
  const isHint = game.isUnderWay && page.revealed !== game.node.line;
  const reveal = () => update({ revealed: game.node.line });
  const think = evaluation && isKnown ? () => ask("deep") : isKnown ? reveal : () => ask("hint");
  const isBarred = game.node.over || (game.isAtHead && game.isEnginesTurn);
  write($("think"), isHint ? "Hint" : evaluation ? "Deeper" : "Think");
  $("think").onclick = think;
  for (const id of ["think", "solve", "defences", ...KINDS]) enable($(id), !isBarred);
  for (const kind of KINDS) $(kind).ariaPressed = String(kind === page.direction?.kind);
  enable($("stop"), job && job.kind !== "glance");
  $("live").checked = page.isLive;
}
