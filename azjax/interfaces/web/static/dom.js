// Making elements. Words from the server or a record go in as text, never as markup.

export const $ = (id) => document.getElementById(id);
export const capital = (words) => words[0].toUpperCase() + words.slice(1);
export const percent = (share) => (share === null ? "?" : `${Math.round(100 * share)}%`);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function html(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** Leaves equal words alone, so that a screen reader does not repeat them. */
export function write(element, words) {
  if (element.textContent !== words) element.textContent = words;
}

/** Not `disabled`, which would take the focus away. `pressing.js` drops the presses. */
export function enable(button, isUsable) {
  button.ariaDisabled = String(!isUsable);
}

const drawnFrom = new WeakMap();

/** Rebuilds the children only if an input has changed, so that a click or the focus is not lost. */
export function redraw(element, inputs, build) {
  const before = drawnFrom.get(element);
  if (before?.length === inputs.length && inputs.every((input, index) => input === before[index])) return;
  drawnFrom.set(element, inputs);
  element.replaceChildren(...build());
}
