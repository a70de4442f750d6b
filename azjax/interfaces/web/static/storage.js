// Games and preferences, kept in the browser. Each tab remembers which game it shows.

import { Game, newId } from "./game.js";

export const KEPT_GAMES = 50;
const GAME = "azjax game ";
const PREFERENCES = "azjax preferences";

/** A browser may forbid storage, and what it holds may be damaged. */
function attempt(work) {
  try {
    return work();
  } catch {
    return null;
  }
}

const read = (key) => attempt(() => JSON.parse(localStorage.getItem(key)));
const storedGame = (key) =>
  attempt(() => {
    const game = Game.fromJSON(read(key));
    return Object.assign(game, { keptSgf: game.view.game.sgf });
  });

export const gameOfThisTab = () => attempt(() => storedGame(GAME + sessionStorage.getItem(GAME)));

/** The latest first. */
export function recentGames() {
  const keys = attempt(() => Object.keys(localStorage)) ?? [];
  const games = keys.filter((key) => key.startsWith(GAME)).map(storedGame);
  return games.filter(Boolean).sort((a, b) => b.kept - a.kept);
}

/** Gives a function that brings the game back. */
export function forget(game) {
  const [key, text] = [GAME + game.id, localStorage.getItem(GAME + game.id)];
  localStorage.removeItem(key);
  return () => text && localStorage.setItem(key, text);
}

/** Says whether it was kept. Where space is short, the oldest games make room. */
export function keep(game) {
  const stored = read(GAME + game.id);
  // Another tab has changed this game, so both versions stay.
  if (stored && stored.view.game.sgf !== game.keptSgf && stored.view.game.sgf !== game.view.game.sgf)
    game.id = newId();
  const text = JSON.stringify({ ...game.toJSON(), kept: Date.now(), keptSgf: undefined });
  const store = () =>
    attempt(() => {
      localStorage.setItem(GAME + game.id, text);
      sessionStorage.setItem(GAME, game.id);
      game.keptSgf = game.view.game.sgf;
      return true;
    });
  if (store() && stored) return true;
  const others = recentGames().filter((other) => other.id !== game.id);
  others.filter((other) => other.isEmpty).forEach(forget);
  const played = others.filter((other) => !other.isEmpty);
  played.splice(game.isEmpty ? KEPT_GAMES : KEPT_GAMES - 1).forEach(forget);
  const restores = [];
  while (!store()) {
    if (!played.length) {
      // It does not fit even alone, so the others come back.
      for (const restore of restores) restore();
      return false;
    }
    restores.push(forget(played.pop()));
  }
  return true;
}

export const preferences = () => read(PREFERENCES) ?? {};

export function prefer(changes) {
  attempt(() => localStorage.setItem(PREFERENCES, JSON.stringify({ ...preferences(), ...changes })));
}
