// The list of recent games, and saving a game as a file.

import { reopen } from "./changes.js";
import { $, capital, counted, html } from "./dom.js";
import { say } from "./messages.js";
import { page } from "./page.js";
import { reviewedSgf } from "./review.js";
import { forget, keep, recentGames } from "./storage.js";

export function showRecent() {
  if (page.game) keep(page.game);
  const rows = recentGames()
    .filter((game) => !game.isEmpty)
    .map(row);
  $("recent-games").replaceChildren(
    ...(rows.length ? rows : [html("p", { className: "note" }, "No games yet.")]),
  );
  if (!$("recent-dialog").open) $("recent-dialog").showModal();
}

/** For a new tab: the user's latest game, if it can go on. */
export function offerUnfinished() {
  const latest = recentGames().find((game) => game.hasPerson && !game.isEmpty);
  if (!latest?.isUnfinished) return;
  function action() {
    const game = recentGames().find(({ id }) => id === latest.id) ?? latest; // Its own tab may have gone on.
    if (game.isUnfinished) game.resume();
    reopen(game);
  }
  say(`Your game is unfinished, at move ${latest.head.number}.`, {
    offer: { label: "Continue", action },
    stays: true,
  });
}

/** How the game ended, and how the latest line that was played on beside it did. */
function results(game) {
  const { tree, head, view } = game;
  const resigned = [...tree.byId.values()].findLast(
    (node) => node.players && node.result && !node.over && !node.in_game,
  );
  const replay = head && !head.in_game ? head : resigned;
  const kind = view.game.origin === "played" ? "replay" : "played on";
  return [
    tree.end.result ?? (game.isUnfinished && !replay && "unfinished"),
    replay && `${kind}: ${replay.result ?? "unfinished"}`,
  ];
}

function row(game) {
  const { view, tree } = game;
  const isOnShow = game.id === page.game?.id;
  const when = new Date(game.kept).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const details = [
    counted(tree.end.number, "move"),
    ...results(game),
    `${view.rule} ${view.size}`,
    isOnShow ? "on show" : when,
  ];
  function open() {
    $("recent-dialog").close();
    if (!isOnShow) reopen(game);
  }
  let restore = null;
  /** A forgotten game keeps its row while the list is open, so no other slides under the pointer. */
  function forgetOrRestore() {
    restore?.();
    restore = restore ? null : forget(game);
    opener.disabled = Boolean(restore);
    toggle.textContent = restore ? "Restore" : "Forget";
  }
  const opener = html(
    "button",
    { onclick: open },
    html("b", {}, game.title),
    html("small", {}, capital(details.filter(Boolean).join(" · "))),
  );
  const toggle = html(
    "button",
    { className: "flat", onclick: forgetOrRestore, disabled: isOnShow },
    "Forget",
  );
  return html("div", { className: "row" }, opener, toggle);
}

export async function save() {
  const { game } = page;
  const sgf = await reviewedSgf(game).catch((error) => {
    say(`The game is saved without its review. ${error.message}`, { isProblem: true });
    return game.view.game.sgf;
  });
  const words = `${game.title} ${game.view.date}`
    .replace(/[\\/:*?"<>|\p{C}\s]+/gu, " ")
    .replace(/^[ .]+/, "");
  const download = `${[...words].slice(0, 80).join("").trim() || "Game"}.sgf`;
  const href = URL.createObjectURL(new Blob([sgf], { type: "application/x-go-sgf" }));
  html("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
