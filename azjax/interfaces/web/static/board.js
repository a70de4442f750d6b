// The board: it draws a game, and reports the points that a person chooses.

import { disc, freshContext, stroke } from "./canvas.js";

const BORDER = 1.05; // in cells
const SWEEP_MS = 700;
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const letter = (index) => String.fromCharCode(97 + index);

export const pointName = ([row, column], size) => letter(column) + (size - row);

export class Board {
  constructor(canvas, onChoose, onCursor) {
    Object.assign(this, { canvas, game: null, open: false, cursor: null, pending: null, wonAt: 0 });
    canvas.addEventListener("click", (event) => {
      const point = this.pointAt(event);
      if (point && this.open) onChoose(point);
    });
    canvas.addEventListener("pointermove", (event) => {
      if (event.pointerType === "mouse") this.moveCursor(this.pointAt(event));
    });
    canvas.addEventListener("pointerleave", () => this.moveCursor(null));
    canvas.addEventListener("keydown", (event) => {
      const step = ARROWS[event.key];
      if (!this.game || !(step || event.key === "Enter" || event.key === " ")) return;
      event.preventDefault();
      const { size } = this.game;
      if (!this.cursor) this.moveCursor([size >> 1, size >> 1]);
      else if (step) this.moveCursor(this.cursor.map((at, i) => Math.min(Math.max(at + step[i], 0), size - 1)));
      else if (this.open) onChoose(this.cursor);
      onCursor(pointName(this.cursor, size));
    });
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  /** `open`: a person may move. `pending`: their stone, which the server has yet to confirm. */
  show(game, open, pending) {
    if (game.winner && !this.game?.winner) this.wonAt = performance.now();
    if (game.size !== this.game?.size) this.cursor = null;
    Object.assign(this, { game, open, pending });
    this.canvas.style.cursor = open ? "pointer" : "default";
    this.draw();
  }

  get cell() {
    return this.canvas.getBoundingClientRect().width / (this.game.size - 1 + 2 * BORDER);
  }

  place([row, column]) {
    return [(BORDER + column) * this.cell, (BORDER + row) * this.cell];
  }

  pointAt(event) {
    if (!this.game) return null;
    const point = [event.offsetY, event.offsetX].map((at) => Math.round(at / this.cell - BORDER));
    return point.every((at) => at >= 0 && at < this.game.size) ? point : null;
  }

  moveCursor(point) {
    if (String(point) === String(this.cursor)) return;
    this.cursor = point;
    this.draw();
  }

  draw() {
    if (!this.game) return;
    const { game, cell } = this;
    const { context, width } = freshContext(this.canvas);
    this.context = context;
    this.drawGrid(width);
    game.board_state.forEach((stones, row) =>
      stones.forEach((stone, column) => stone && this.drawStone([row, column], stone === 1)),
    );
    if (game.game_mode === "analysis") {
      game.moves.forEach(([row, column], index) => {
        const ink = game.board_state[row][column] === 1 ? "#eee" : "#222";
        this.write(index + 1, this.place([row, column]), 0.38, ink);
      });
    }
    game.candidates.forEach(({ x, y }, index) => {
      disc(context, this.place([x, y]), 0.4 * cell, index ? "#a8d8f5" : "#0060a0");
      this.write(letter(index).toUpperCase(), this.place([x, y]), 0.45, index ? "#111" : "#fff");
    });
    if (this.pending) this.drawStone(this.pending, game.to_play === "black");
    const last = this.pending ?? game.moves.at(-1);
    if (last) this.ring(last, 0.44, "#d55e00");
    if (this.cursor) this.ring(this.cursor, 0.5, this.open ? "#0060a0" : "#0060a055");
    if (game.winning_line.length) this.drawWin();
  }

  drawGrid(width) {
    const { context, cell } = this;
    const last = this.game.size - 1;
    const wood = context.createLinearGradient(0, 0, width, width);
    wood.addColorStop(0, "#efd29b");
    wood.addColorStop(1, "#dcb068");
    context.fillStyle = wood;
    context.fillRect(0, 0, width, width);
    for (let at = 0; at <= last; at++) {
      const thickness = at % last ? 1 : 1.6;
      stroke(context, [this.place([at, 0]), this.place([at, last])], "#6b4f23", thickness);
      stroke(context, [this.place([0, at]), this.place([last, at])], "#6b4f23", thickness);
      this.write(letter(at), this.place([last + 0.72, at]), 0.36, "#4d3814");
      this.write(last + 1 - at, this.place([at, -0.74]), 0.36, "#4d3814");
    }
    const stars = last > 8 ? [[3, 3], [3, last - 3], [last - 3, 3], [last - 3, last - 3]] : [];
    if (last % 2 === 0) stars.push([last / 2, last / 2]);
    for (const star of stars) disc(context, this.place(star), 0.09 * cell, "#6b4f23");
  }

  drawStone(point, black) {
    const { context, cell } = this;
    const [x, y] = this.place(point);
    const shade = context.createRadialGradient(x - 0.16 * cell, y - 0.18 * cell, 0, x, y, 0.5 * cell);
    shade.addColorStop(0, black ? "#5c5c60" : "#fff");
    shade.addColorStop(1, black ? "#0c0c0e" : "#dcdad4");
    disc(context, [x + 0.04 * cell, y + 0.06 * cell], 0.46 * cell, "#0003");
    disc(context, [x, y], 0.46 * cell, shade);
  }

  /** Rings the winning stones one after another. */
  drawWin() {
    const still = matchMedia("(prefers-reduced-motion)").matches;
    const share = still ? 1 : Math.min((performance.now() - this.wonAt) / SWEEP_MS, 1);
    const line = this.game.winning_line;
    line.forEach((point, index) => {
      const grown = Math.min(share * line.length - index, 1);
      if (grown > 0) this.ring(point, 0.5 * grown, "#d55e00", 0.14);
    });
    cancelAnimationFrame(this.frame);
    if (share < 1) this.frame = requestAnimationFrame(() => this.draw());
  }

  ring(point, radius, colour, thickness = 0.08) {
    const { context, cell } = this;
    context.beginPath();
    context.arc(...this.place(point), radius * cell, 0, 2 * Math.PI);
    Object.assign(context, { strokeStyle: colour, lineWidth: thickness * cell }).stroke();
  }

  write(words, [x, y], size, colour) {
    const font = `${Math.min(Math.max(size * this.cell, 8), 22)}px system-ui, sans-serif`;
    Object.assign(this.context, { font, fillStyle: colour, textAlign: "center", textBaseline: "middle" });
    this.context.fillText(words, x, y);
  }
}
