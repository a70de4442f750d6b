// A message floats over the top of the window, so it is always in sight and moves nothing.

import { Refusal } from "./api.js";
import { $ } from "./dom.js";

const SHOWN_MS = 9000;
const message = $("message");
let timer;

/** `offer` is a button's label and action. A message that `stays` is shown until the next change. */
export function say(words, { offer = null, isProblem = false, stays = false } = {}) {
  clearTimeout(timer);
  const front = document.querySelector("dialog[open]") ?? document.body;
  if (message.parentNode !== front) front.append(message);
  message.hidden = false;
  message.classList.toggle("problem", isProblem);
  $("message-text").textContent = words;
  function onclick(event) {
    event.stopPropagation();
    hush();
    offer.action();
  }
  Object.assign($("message-offer"), { hidden: !offer, textContent: offer?.label, onclick });
  message.onclick = offer ? null : hush;
  if (!stays) timer = setTimeout(hush, SHOWN_MS);
}

export function hush() {
  message.hidden = true;
}

export function explain(error) {
  if (!(error instanceof Refusal)) reportError(error);
  say(error.message, { isProblem: true });
}

$("message-close").onclick = hush;
addEventListener("close", ({ target }) => target.contains(message) && hush(), { capture: true });
