// A press counts only for the control that was under it, in the state that was on show.

import { previewsTaps } from "./aiming.js";
import { page } from "./page.js";

const DOUBLE_MS = 500;
const DOUBLE_PX = { mouse: 6, finger: 24 };
const ACTS_ON_THE_POSITION = "#board, #candidates, #promote, #delete, #comment";
const CHANGES_ITS_NAME = "#pause, #think, #message-offer";

let press = null; // the one under way: { control, meaning, isVoid, x, y }
let last = null; // the latest that counted, with its time

const controlAt = ({ target }) =>
  target.closest("#candidates") ?? target.closest("button, label, #board, #graph, #message");

/** Text that differs whenever the control would do something else. */
function meaningOf(control) {
  const { game, pending } = page;
  return JSON.stringify([
    control?.ariaDisabled,
    control?.matches(CHANGES_ITS_NAME) && control.textContent,
    control?.matches(ACTS_ON_THE_POSITION) && [game?.id, game?.node.line, pending],
  ]);
}

/** Whether two quick presses are meant as two. A finger's first tap may only preview. */
function mayRepeat(control, isTouch) {
  if (!control || control.matches("label, [data-repeats]")) return true;
  return isTouch && (control.id === "candidates" || (control.id === "board" && previewsTaps()));
}

function drop(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

const before = (type, listener) => addEventListener(type, listener, { capture: true });

// The click's own count would not do, since Safari does not count taps.
before("pointerdown", (event) => {
  const { clientX: x, clientY: y, pointerType } = event;
  const control = controlAt(event);
  const reach = DOUBLE_PX[pointerType === "mouse" ? "mouse" : "finger"];
  const isSecond =
    last && performance.now() - last.time < DOUBLE_MS && Math.hypot(x - last.x, y - last.y) <= reach;
  const isVoid = isSecond && !(control === last.control && mayRepeat(control, pointerType === "touch"));
  press = { control, meaning: meaningOf(control), isVoid, x, y };
});

before("mousedown", (event) => press?.isVoid && drop(event)); // A list or a slider acts on this.

before("click", (event) => {
  const control = controlAt(event);
  const begun = event.detail ? press : null; // A key makes a click with no press.
  press = null;
  const hasChanged = begun?.control && (begun.control !== control || begun.meaning !== meaningOf(control));
  if (begun?.isVoid || hasChanged || control?.ariaDisabled === "true") return drop(event);
  if (begun) last = { ...begun, time: performance.now() };
});

// A key that is held would go on to press whatever takes the focus.
before("keydown", (event) => {
  const isPress = event.key === "Enter" || event.key === " ";
  if (event.repeat && isPress && !event.target.closest?.("textarea, [data-repeats]")) drop(event);
});
