// Draws the board. One unit of the picture is the distance between two lines.

import { $, redraw, svg } from "./dom.js";
import { letter, otherColour, pointName, pointOf, rowAndColumn } from "./points.js";

export const BORDER = 1.05;

/** The mover's chance of winning after a candidate. */
export function chanceOf({ value, proven }) {
  if (value === null) return "?";
  return proven ? ["loss", "draw", "win"][Math.sign(value) + 1] : `${Math.round(50 * (1 + value))}%`;
}

/**
 * `line`: moves to show as if they were played. `mistake`: the next move's node, to show beside the better
 * move. `placed`: a point that the server has yet to confirm. `aim`: where a pointer or the cursor is.
 * `direction`: the points that the user has marked for the search.
 */
export function drawBoard({ game, candidates, line, mistake, placed, aim, direction, isOpen }) {
  const { node, view, tree } = game;
  const { size } = view;
  const stones = tree.stonesAt(node);
  const at = (point, name, ...parts) => {
    const [row, column] = rowAndColumn(point, size);
    return svg(
      "g",
      { class: name, "data-point": pointName(point, size), transform: `translate(${column} ${row})` },
      ...parts,
    );
  };
  const stone = (point, name, words) => at(point, name, svg("circle", { r: 0.47 }), label(words));

  const side = size - 1 + 2 * BORDER;
  $("board").setAttribute("viewBox", `${-BORDER} ${-BORDER} ${side} ${side}`);
  $("board").classList.toggle("open", isOpen);
  redraw($("grid"), [size], () => grid(size));

  const isNumbered = !game.isUnderWay && !line;
  redraw($("stones"), [node, isNumbered], () => {
    const labels = node.labels ?? {};
    const parts = [...stones].map(([point, { colour, number }]) =>
      stone(point, `stone ${colour}`, labels[point] ?? (isNumbered ? number : "")),
    );
    for (const [point, words] of Object.entries(labels)) {
      if (!stones.has(Number(point))) parts.push(at(point, "mark", svg("circle", { r: 0.42 }), label(words)));
    }
    for (const point of node.fouls ?? [])
      parts.push(at(point, "foul", svg("path", { d: "M-.2-.2l.4.4m0-.4l-.4.4" })));
    if (node.move && node.move !== "pass")
      parts.push(at(pointOf(node.move, size), "last", svg("circle", { r: 0.47 })));
    for (const point of node.winning_line ?? []) parts.push(at(point, "winning", svg("circle", { r: 0.47 })));
    return parts;
  });

  const better = mistake && game.mistakeAt(mistake)?.best;
  redraw($("advice"), [node, candidates, line, mistake, better], () => {
    if (line) {
      const colours = [node.to_play, otherColour(node.to_play)];
      return line.map((name, index) =>
        stone(pointOf(name, size), `expected ${colours[index % 2]}`, index + 1),
      );
    }
    if (mistake) {
      return [
        mistake.move !== "pass" && stone(pointOf(mistake.move, size), `played ${node.to_play}`, "?"),
        better && stone(pointOf(better, size), "better best", "✓"),
      ].filter(Boolean);
    }
    return (candidates ?? []).map((candidate, rank) => {
      const point = pointOf(candidate.move, size);
      return stone(point, rank ? "candidate" : "candidate best", node.labels?.[point] ?? chanceOf(candidate));
    });
  });

  const defences = game.verdicts[node.line]?.defences;
  redraw($("marks"), [node, direction, defences], () => {
    const square = () => svg("rect", { x: -0.48, y: -0.48, width: 0.96, height: 0.96, rx: 0.12 });
    const cross = () => svg("path", { d: "M-.28-.28l.56.56m0-.56l-.56.56" });
    if (!direction) return (defences ?? []).map((name) => at(pointOf(name, size), "defence", square()));
    const { kind, points } = direction;
    return points.map((point) => at(point, kind, square(), ...(kind === "exclude" ? [cross()] : [])));
  });

  redraw($("hand"), [node, placed, aim, direction, isOpen], () => {
    const parts = placed === null || stones.has(placed) ? [] : [stone(placed, `placed ${node.to_play}`)];
    if (!aim) return parts;
    if (aim.by !== "mouse") {
      const [row, column] = rowAndColumn(aim.point, size);
      parts.push(svg("path", { class: "crosshair", d: `M0 ${row}H${size - 1}M${column} 0V${size - 1}` }));
      parts.push(at(aim.point, "aim", svg("circle", { r: 0.56 })));
    }
    if (isOpen && !direction && !stones.has(aim.point) && !line)
      parts.push(stone(aim.point, `ghost ${node.to_play}`));
    return parts;
  });
}

/** Set large and scaled down, since browsers misplace text that is under a pixel high. */
function text(words, x, y, height) {
  return svg(
    "text",
    { transform: `translate(${x} ${y}) scale(0.01)`, "font-size": 100 * height, dy: "0.36em" },
    words,
  );
}

function label(words = "") {
  const letters = [...String(words)].slice(0, 4);
  return text(letters.join(""), 0, 0, { 3: 0.36, 4: 0.31 }[letters.length] ?? 0.42);
}

function grid(size) {
  const last = size - 1;
  const steps = Array.from({ length: size }, (_, step) => step);
  const stars =
    last > 8
      ? [
          [3, 3],
          [3, last - 3],
          [last - 3, 3],
          [last - 3, last - 3],
        ]
      : [];
  if (last % 2 === 0) stars.push([last / 2, last / 2]);
  return [
    svg("path", { d: steps.map((step) => `M0 ${step}H${last}M${step} 0V${last}`).join("") }),
    svg("rect", { width: last, height: last }),
    ...stars.map(([cx, cy]) => svg("circle", { cx, cy, r: 0.09 })),
    ...steps.map((step) => text(letter(step), step, last + 0.72, 0.34)),
    ...steps.map((step) => text(size - step, -0.72, step, 0.34)),
  ];
}
