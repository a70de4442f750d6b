// Directing the search: while Exclude or Only is pressed, the board takes marks and not stones.

import { $ } from "./dom.js";
import { page, shownEvaluation, update } from "./page.js";
import { pointOf } from "./points.js";
import { ask } from "./thinking.js";

export const KINDS = ["exclude", "only"];

/** A second press ends it, and its search. */
function toggle(kind) {
  const direction = page.direction?.kind === kind ? null : { kind, points: [] };
  update({ direction, asked: null, chosen: null, pointedAt: null });
  if (direction) $("table").scrollIntoView({ block: "nearest" });
}

/** A candidate is excluded with its mirror images, or one of those would just take its place. */
function withImages(point) {
  const at = (name) => pointOf(name, page.game.view.size);
  const { mirrors = [] } = shownEvaluation()?.candidates.find(({ move }) => at(move) === point) ?? {};
  return page.direction.kind === "exclude" ? [point, ...mirrors.map(at)] : [point];
}

/** Marks a point, or takes its mark off. What was found for other marks is dropped. */
export function mark(point) {
  const { kind, points } = page.direction;
  if (page.game.node.fouls?.includes(point)) return;
  const others = points.filter((other) => other !== point);
  page.direction = { kind, points: points.includes(point) ? others : [...others, ...withImages(point)] };
  ask("hint");
}

for (const kind of KINDS) $(kind).onclick = () => toggle(kind);
