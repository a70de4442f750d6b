// What the page is doing, and the one way to change it.

export const page = {
  options: null, // what the server offers
  game: null,
  tab: "moves", // or mistakes
  aim: null, // the point under the mouse, the finger or the keyboard's cursor: { point, by }
  pending: null, // the user's change, until the server confirms it: { words, line, point }
  job: null, // the search under way
  asked: null, // a search that the user wants: { kind, line }
  reviewing: null, // the line under review
  revealed: null, // the line whose candidates the user has asked to see
  declined: null, // the line at which the user has stopped the live analysis
  direction: null, // the marks on the position on show, and their search: { kind, points, evaluation }
  chosen: null, // the line that ends with the mistake last chosen
  isOneMove: false, // two engines pause again after their next move
  isLive: true, // analyse whatever is on show, outside play
  pointedAt: null, // the rank of the candidate whose line is on the board
};

const listeners = [];
export const onChange = (listener) => listeners.push(listener);

export function update(changes = {}) {
  Object.assign(page, changes);
  for (const listener of listeners) listener();
}

/** The node of the chosen mistake, while the position before it is on show. */
export function shownMistake() {
  const node = page.game.tree.byLine.get(page.chosen);
  return node?.parent === page.game.node ? node : null;
}

/** The direction, once it has a mark. */
export const directed = () => (page.direction?.points.length ? page.direction : null);

/** The evaluation whose candidates are on show. In play they are hidden until the user asks. */
export function shownEvaluation() {
  const { game, isLive, revealed } = page;
  if (directed()) return directed().evaluation;
  const isShown = game.isUnderWay ? game.isAtHead && game.isEnginesTurn : isLive;
  return isShown || revealed === game.node.line ? game.evaluations[game.node.line] : undefined;
}
