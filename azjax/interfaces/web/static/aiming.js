// Choosing a point of the board with a mouse, a finger or the keyboard.

import { BORDER } from "./board.js";
import { $ } from "./dom.js";
import { page, update } from "./page.js";
import { pointName, rowAndColumn } from "./points.js";

const FINGER_PX = 40;
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

const board = $("board");
const spacing = () => board.getBoundingClientRect().width / (page.game.view.size - 1 + 2 * BORDER);
export const previewsTaps = () => Boolean(page.game) && spacing() < FINGER_PX;

function pointAt({ clientX, clientY }) {
  const { size } = page.game.view;
  const { left, top } = board.getBoundingClientRect();
  const [row, column] = [clientY - top, clientX - left].map((at) => Math.round(at / spacing() - BORDER));
  return [row, column].every((at) => at >= 0 && at < size) ? row * size + column : null;
}

function aimAt(point, by) {
  if (point !== (page.aim?.point ?? null) || by !== page.aim?.by)
    update({ aim: point === null ? null : { point, by } });
}

export function listenToBoard(onChoose) {
  let pointer = "mouse"; // Some browsers do not say this in the click itself.
  board.addEventListener("pointerdown", (event) => (pointer = event.pointerType));
  board.addEventListener("pointermove", (event) => {
    if (page.game && event.pointerType === "mouse" && page.aim?.by !== "keys") aimAt(pointAt(event), "mouse");
  });
  board.addEventListener("pointerleave", () => page.aim?.by === "mouse" && aimAt(null));
  board.addEventListener("focus", () => update());
  board.addEventListener("blur", () => update({ aim: page.aim?.by === "keys" ? null : page.aim }));

  board.addEventListener("click", (event) => {
    if (!page.game) return;
    const point = pointAt(event);
    const isUnsure = pointer === "touch" && previewsTaps() && point !== page.aim?.point;
    aimAt(isUnsure ? point : null, "touch");
    if (point !== null && !isUnsure) onChoose(point);
  });

  // The arrows step through the game, until Enter puts a cursor on the board.
  board.addEventListener("keydown", (event) => {
    if (!page.game) return;
    const { size } = page.game.view;
    const isAiming = page.aim?.by === "keys";
    if (event.key === "Enter" || event.key === " ") {
      if (isAiming) onChoose(page.aim.point);
      else aimAt((size >> 1) * (size + 1), "keys");
    } else if (isAiming && ARROWS[event.key]) {
      const moved = rowAndColumn(page.aim.point, size).map((at, axis) => at + ARROWS[event.key][axis]);
      const [row, column] = moved.map((at) => Math.min(Math.max(at, 0), size - 1));
      aimAt(row * size + column, "keys");
    } else if (isAiming && event.key === "Escape") {
      aimAt(null);
    } else {
      return;
    }
    event.preventDefault();
    $("spoken").textContent = page.aim ? pointName(page.aim.point, size) : "";
  });
}
