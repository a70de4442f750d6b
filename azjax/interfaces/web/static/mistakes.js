// What a review found: first the move that lost the game, and then the other mistakes.

import { $, capital, html, percent, redraw, write } from "./dom.js";
import { page } from "./page.js";
import { progressOf, review, showMistake } from "./review.js";

const note = (...parts) => html("p", { className: "note" }, ...parts);

/** Such as "3. Black a1 loses 50%; better: a15". */
export function describe(game, node) {
  const mistake = game.mistakeAt(node);
  const move = `${node.number}. ${capital(node.colour)} ${node.move}${node.in_game ? "" : " in a variation"}`;
  return mistake ? `${move} loses ${percent(mistake.loss)}; ${mistake.advice}` : move;
}

export function drawMistakes(game) {
  const { losingMove, lostAt } = game.turningPoints;
  const mistakes = [...game.tree.byId.values()].filter((node) => game.mistakeAt(node));
  const progress = progressOf(game);
  const isPartial = progress !== null && progress.done < progress.all;
  const isStopped = isPartial && page.reviewing === null;
  write($("mistakes-tab"), progress ? `Mistakes ${mistakes.length}${isPartial ? "+" : ""}` : "Mistakes");

  const inputs = [
    game.tree,
    game.mistakes,
    losingMove,
    lostAt,
    !progress,
    isPartial,
    isStopped && progress.done,
  ];
  redraw($("mistakes"), inputs, () => {
    if (!progress) return [note("Review the game to find its mistakes.")];
    const parts = [];
    const section = (title, nodes) =>
      nodes[0] && parts.push(html("h3", {}, title), ...nodes.map((node) => row(game, node)));
    if (isStopped) {
      const onclick = () => review(progress.line);
      const goOn = html("button", { id: "go-on", className: "flat", onclick }, "Go on");
      parts.push(note(`The review stopped after move ${progress.done} of ${progress.all}. `, goOn));
    }
    section(`The move that lost the game${lostAt === losingMove ? ", provably" : ""}`, [losingMove]);
    if (lostAt !== losingMove) section("Provably lost after", [lostAt]);
    // The latest first, since the earliest are often a set opening's, and the latest decide.
    const others = mistakes.filter((node) => node !== losingMove && node !== lostAt);
    others.sort((a, b) => b.number - a.number);
    section(losingMove || lostAt ? "Other mistakes, latest first" : "Latest first", others);
    return parts.length ? parts : [note(isPartial ? "No mistakes so far." : "No mistakes were found.")];
  });
  for (const button of $("mistakes").querySelectorAll(".mistake"))
    button.ariaCurrent = button.dataset.line === page.chosen ? "true" : null;
}

function row(game, node) {
  const words = describe(game, node);
  const onclick = () => showMistake(node.line);
  const button = html("button", { className: "mistake", title: words, onclick }, words);
  button.dataset.line = node.line;
  return button;
}
