// Black's chance of winning over the game.

import { disc, freshContext, stroke } from "./canvas.js";

const MARGIN = 6;
const span = (game) => Math.max(game.main_line.length, 10);

export function drawGraph(canvas, game) {
  const { context, width, height } = freshContext(canvas);
  const place = (move, rate) => [
    MARGIN + ((width - 2 * MARGIN) * move) / span(game),
    MARGIN + (height - 2 * MARGIN) * (1 - rate),
  ];
  for (const rate of [0, 0.5, 1]) stroke(context, [place(0, rate), place(span(game), rate)], "#8884", 1);
  Object.assign(context, { fillStyle: "#888", font: "11px system-ui, sans-serif" });
  context.fillText("Black wins", MARGIN + 4, MARGIN + 12);
  context.fillText("White wins", MARGIN + 4, height - MARGIN - 4);
  stroke(context, [place(game.move_count, 0), place(game.move_count, 1)], "#8888", 1);
  const known = game.win_rates.flatMap((rate, move) => (rate === null ? [] : [place(move, rate)]));
  stroke(context, known, getComputedStyle(canvas).color, 2);
  for (const { number } of game.mistakes ?? []) {
    disc(context, place(number, game.win_rates[number]), 4, "#d55e00");
  }
}

/** The number of moves at the place where the graph was clicked. */
export function moveAt(canvas, game, event) {
  const share = (event.offsetX - MARGIN) / (canvas.clientWidth - 2 * MARGIN);
  return Math.min(Math.max(Math.round(share * span(game)), 0), game.main_line.length);
}
