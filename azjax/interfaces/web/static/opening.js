// Opening a game: pasted, dropped or chosen. The game on show stays unless another has been read.

import { Refusal, post } from "./api.js";
import { inTurn, show } from "./changes.js";
import { $, capital, counted, html } from "./dom.js";
import { Game } from "./game.js";
import { explain, hush, say } from "./messages.js";
import { page, update } from "./page.js";

const LISTED = 200;
const READING = { words: "Reading…" };
const dialog = $("open-dialog");

let source = null; // the text or the file that was last tried
let list = null; // the latest file of several games: { request, games }
let reading = null; // aborts the reading under way

export function setUpOpening({ sizes, rules }) {
  $("open-size").append(...sizes.map((side) => new Option(`${side} × ${side}`, side)));
  $("open-rule").append(...rules.map((name) => new Option(capital(name), name)));
}

/** What was chosen for one record must not spoil the next. */
function startAfresh() {
  source = null;
  $("open-form").reset();
  $("open-problem").textContent = "";
}

export function askToOpen() {
  startAfresh();
  $("list").hidden = !list;
  dialog.showModal();
}

async function fieldsOf({ text, file }) {
  const limit = page.options.max_file_bytes;
  if ((file ?? new Blob([text])).size > limit) {
    throw new Refusal(`${file?.name ?? "The text"} is over the limit of ${limit / 2 ** 20} MB; split it.`);
  }
  if (!file) return { text };
  const url = await new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(new Refusal(`${file.name} cannot be read; if it is a folder, zip it.`));
    reader.readAsDataURL(file);
  });
  return { base64: url.split("base64,")[1] ?? "", name: file.name };
}

function read(from) {
  source = from;
  const choices = { size: Number($("open-size").value) || null, as_rule: $("open-rule").value || null };
  $("list").hidden = true; // It is another file's.
  send(async () => ({ ...(await fieldsOf(from)), ...choices }));
}

async function send(makeRequest) {
  if (page.pending && page.pending !== READING) return say("A change is under way; try again in a moment.");
  reading?.abort();
  reading = new AbortController();
  const { signal } = reading;
  hush();
  $("open-problem").textContent = "";
  dialog.ariaBusy = true;
  update({ pending: READING });
  try {
    const request = await makeRequest();
    const { view, remark = "", games } = await post("open", request, signal);
    if (games) return showList({ request, games });
    const name = (request.number && list.games[request.number - 1].source) || request.name || "";
    await inTurn(() => show(new Game(view, { source: name, remark })));
    for (const open of document.querySelectorAll("dialog[open]")) open.close();
    $("board").focus({ preventScroll: true });
    if (remark) say(remark);
  } catch (error) {
    if (!signal.aborted) refuse(error);
  } finally {
    if (reading.signal === signal) {
      dialog.ariaBusy = false;
      update({ pending: null });
    }
  }
}

/** In the form, if it is open or could mend the fault. */
function refuse(error) {
  const mend = { size: $("open-size"), rule: $("open-rule") }[error.argument];
  if (!dialog.open && !mend && source?.file) return explain(error);
  if (!dialog.open) dialog.showModal();
  if (source?.text) $("pasted").value = source.text;
  $("open-problem").textContent = error.message;
  mend?.focus();
}

function showList(latest) {
  list = latest;
  $("filter").value = "";
  $("list").hidden = false;
  drawList();
  if (!dialog.open) dialog.showModal();
  $("list").scrollIntoView({ block: "nearest" });
}

function drawList() {
  const wanted = $("filter").value.toLowerCase().split(/\s+/);
  const rows = list.games.map(({ source, players = [], moves = 0, outcome, problem }, index) => {
    const names = players.some(Boolean) && players.map((name) => name || "?").join(" vs ");
    const title = `${index + 1}. ${names || source || "Game"}`;
    const details = problem ?? [counted(moves, "move"), outcome, names && source].filter(Boolean).join(" · ");
    return { number: index + 1, title, details, problem };
  });
  const found = rows.filter(({ title, details }) =>
    wanted.every((word) => `${title} ${details}`.toLowerCase().includes(word)),
  );
  const more = found.length > LISTED ? `; the first ${LISTED} are shown` : "";
  const matching = found.length < rows.length ? `, ${found.length.toLocaleString("en")} matching` : "";
  $("list-title").textContent =
    `${list.request.name ?? "The text"}: ${counted(rows.length, "game")}${matching}${more}`;
  $("games").replaceChildren(
    ...found.slice(0, LISTED).map(({ number, title, details, problem }) => {
      const onclick = () => send(() => ({ ...list.request, number }));
      return html(
        "button",
        { type: "button", disabled: Boolean(problem), onclick },
        html("b", {}, title),
        html("small", {}, details),
      );
    }),
  );
}

/** A paste or a drop anywhere on the page. */
function receive(data) {
  const [[file, ...others], text] = [data.files, data.getData("text/plain")];
  if (!page.options || !(file || text.trim())) return;
  if ($("comment-dialog").open) return say("Keep or cancel the comment first.", { isProblem: true });
  if (!dialog.open) startAfresh();
  $("list").hidden = true;
  if (others.length) return refuse(new Refusal("Drop one file at a time, or a zip of them."));
  read(text.trim() && (!file || file.type.startsWith("image/")) ? { text } : { file });
}

const isTyping = (event) => event.target.closest?.("input:not([type=checkbox], [type=range]), textarea");
addEventListener("paste", (event) => isTyping(event) || receive(event.clipboardData));
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  if (isTyping(event) && !event.dataTransfer.files.length) return;
  event.preventDefault();
  receive(event.dataTransfer);
});

$("open-form").onsubmit = (event) => {
  event.preventDefault();
  const text = $("pasted").value;
  read(text.trim() || !source?.file ? { text } : source);
};
$("browse").onclick = () => $("file").click();
$("file").onchange = () => {
  const [file] = $("file").files;
  $("file").value = $("pasted").value = ""; // Or choosing the same file again would do nothing.
  if (file) read({ file });
};
$("open-size").onchange = $("open-rule").onchange = () => source?.file && read(source);
$("filter").oninput = drawList;
dialog.onclose = () => dialog.open || reading?.abort();
