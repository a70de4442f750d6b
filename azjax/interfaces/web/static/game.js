// One game as the browser keeps it: the server's last answer, the place on show, and what the engine found.

import { Tree, endOf, leadsTo, pathTo, playable } from "./tree.js";

export const newId = () =>
  Array.from(crypto.getRandomValues(new Uint32Array(4)), (word) => word.toString(36)).join("");

/** A proof beats an estimate, a shorter proof a longer one, and a deeper search a shallower. */
function isBetter(found, known) {
  if (found.proven !== known.proven) return found.proven;
  if (found.plies && known.plies) return found.plies <= known.plies;
  return found.depth >= known.depth;
}

export class Game {
  constructor(view, kept = {}) {
    this.id = newId();
    this.isPaused = false;
    this.isUntouched = false; // the user has yet to do anything in it
    this.source = ""; // the file that it came from
    this.remark = ""; // what was irregular in it
    this.evaluations = {}; // by line
    this.verdicts = {}; // the prover's, by line: { words, isOpen, defences }
    this.mistakes = {}; // by the line that ends with the move; null for one that is judged sound
    this.reviewed = []; // lines, the latest last
    this.story = {}; // the latest review's: the lines of `losing_move` and `lost_at`
    Object.assign(this, kept);
    this.adopt(view);
  }

  static fromJSON({ view, node, ...kept }) {
    return new Game({ ...view, node }, kept);
  }

  toJSON() {
    const { tree, node, trail, ...kept } = this;
    return { ...kept, node: node.id };
  }

  /** Takes the server's answer to a change. `stayAt` is a line to show instead of the answer's node. */
  adopt(view, stayAt) {
    this.view = view;
    this.tree = new Tree(view);
    this.show(this.tree.byLine.get(stayAt) ?? this.tree.byId.get(view.node) ?? this.tree.root);
  }

  /** Shows a node, and follows its line from now on. */
  show(node) {
    this.node = node;
    this.trail = endOf(node);
  }

  /** Shows a node of the line that is being followed, so that stepping forward returns along it. */
  step(node) {
    if (node?.number > this.trail.number) this.show(node);
    else if (node) this.node = node;
  }

  /** After the line's last move, it is the first move of a variation there. */
  get following() {
    return pathTo(this.trail)[this.node.number + 1] ?? playable(this.node)[0];
  }

  /** Back to where the players are, to go on. */
  resume() {
    this.isPaused = false;
    this.show(this.head);
  }

  /** The node that the players have reached. */
  get head() {
    return this.tree.byId.get(this.view.game.head) ?? null;
  }

  get isUnderWay() {
    return !this.isPaused && this.view.due !== null;
  }

  get isAtHead() {
    return this.isUnderWay && this.node === this.head;
  }

  get seats() {
    return this.view.game.seats ?? [];
  }

  get isEnginesTurn() {
    return this.isUnderWay && Boolean(this.seats[this.view.due].level);
  }

  get isBetweenEngines() {
    return this.seats.length > 0 && this.seats.every((seat) => seat.level);
  }

  get hasPerson() {
    return this.seats.some((seat) => !seat.level);
  }

  /** A person's game that can go on, whether or not it is paused. */
  get isUnfinished() {
    return this.hasPerson && this.view.due !== null;
  }

  /** Whether the position on show belongs to the seated players, and not to the record's. */
  get showsSeats() {
    const { node, head } = this;
    return Boolean(head) && (node === head || (!node.in_game && leadsTo(node, head)));
  }

  /** Who played the line on show: Black's name and White's. */
  get players() {
    const { node, view } = this;
    if (this.isAtHead || (this.showsSeats && !node.in_game)) return this.seats.map((seat) => seat.name);
    return node.players ?? view.players;
  }

  /** Keeps the better of two evaluations. `depth` is the number of simulations that it stands for. */
  learn(line, evaluation, depth) {
    const known = this.evaluations[line];
    const better = !known || isBetter({ ...evaluation, depth }, known) ? evaluation : known;
    this.evaluations[line] = { ...better, depth: Math.max(depth, known?.depth ?? 0) };
  }

  depthAt(node) {
    return node.over ? Infinity : (this.evaluations[node.line]?.depth ?? -1);
  }

  isReviewed(node) {
    return this.reviewed.some((line) => line.startsWith(node.line));
  }

  /** What a review here found; or else what one left in the record. */
  mistakeAt(node) {
    return node.line in this.mistakes ? !node.problem && this.mistakes[node.line] : node.mistake;
  }

  /** The nodes of the move that lost the game, and of that after which it was provably lost. */
  get turningPoints() {
    const nodes = [...pathTo(this.tree.end), ...this.tree.byId.values()];
    const find = (part) =>
      this.reviewed.length
        ? this.tree.byLine.get(this.story[part])
        : nodes.find((node) => node.story?.includes(part));
    return { losingMove: find("losing_move"), lostAt: find("lost_at") };
  }

  /** Black's chance of winning; null where nobody has looked. */
  winRate(node) {
    if (node.over) return node.win_rate;
    return this.evaluations[node.line]?.win_rate ?? node.win_rate ?? null;
  }

  get title() {
    const names = this.view.game.swap2_at ? this.seats.map((seat) => seat.name) : this.view.players;
    if (names.some(Boolean)) return names.map((name) => name || "?").join(" vs ");
    return this.view.event || this.source.replace(/^.*\/|\.\w+$/g, "") || "Analysis";
  }

  /** Not worth a place among the recent games. */
  get isEmpty() {
    if (this.isUntouched) return true;
    return this.view.nodes.length === 1 && this.view.game.origin !== "opened" && !this.tree.root.comment;
  }
}
