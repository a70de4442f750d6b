// The form for a new game.

const $ = (id) => document.getElementById(id);
const CUSTOM = "custom";
const REMEMBERED = ["mode", "size", "rule", "colour", "level", "sims", "level2", "sims2"];

export const capital = (word) => word[0].toUpperCase() + word.slice(1);

export function setUpSettings(options) {
  const fill = (id, values, name) => $(id).replaceChildren(...values.map((v) => new Option(name(v), v)));
  fill("size", options.sizes, (size) => `${size} × ${size}`);
  fill("rule", options.rules, capital);
  for (const side of ["", "2"]) {
    fill(`level${side}`, [...Object.keys(options.levels), CUSTOM], capital);
    $(`sims${side}`).oninput = () => ($(`level${side}`).value = CUSTOM);
  }
  const usual = { size: options.size, rule: options.rule, level: "medium", level2: "full" };
  const chosen = { ...usual, ...JSON.parse(sessionStorage.getItem("settings")) };
  for (const [id, value] of Object.entries(chosen)) {
    if (!$(id).options || [...$(id).options].some((option) => option.value === String(value))) $(id).value = value;
  }

  function refresh() {
    const mode = $("mode").value;
    for (const field of document.querySelectorAll("[data-for]")) {
      field.hidden = !field.dataset.for.split(" ").includes(mode);
    }
    $("level-name").textContent = mode === "ai_vs_ai" ? "Black's level" : "Level";
    $("start").textContent = mode === "analysis" ? "Analyse" : "New game";
    for (const side of ["", "2"]) {
      const simulations = options.levels[$(`level${side}`).value] ?? $(`sims${side}`).value;
      $(`sims${side}`).value = $(`sims${side}-shown`).value = simulations;
    }
    const values = Object.fromEntries(REMEMBERED.map((id) => [id, $(id).value]));
    sessionStorage.setItem("settings", JSON.stringify(values));
  }
  $("new-game").oninput = refresh;
  $("pasted").oninput = () => ($("file").value = "");
  $("file").oninput = () => ($("pasted").value = "");
  refresh();
}

/** The fields of a request that say who plays. */
export function players() {
  const custom = (side) => $(`level${side}`).value === CUSTOM;
  return {
    game_mode: $("mode").value,
    human_color: $("colour").value,
    ...(custom("") ? { n_simulations: Number($("sims").value) } : { level: $("level").value }),
    ...(custom("2") ? { ai2_simulations: Number($("sims2").value) } : { ai2_level: $("level2").value }),
  };
}

/** The route and the fields that start what the form asks for. */
export async function startRequest() {
  const rules = { size: Number($("size").value), rule: $("rule").value };
  const [file] = $("file").files;
  if ($("mode").value !== "analysis" || !(file || $("pasted").value.trim())) {
    return ["new_game", { ...players(), ...rules }];
  }
  if (!file) return ["load", { text: $("pasted").value, number: Number($("number").value) || 1, ...rules }];
  // Enough of a larger file for the server to refuse it.
  const bytes = new Uint8Array(await file.slice(0, 2 ** 18).arrayBuffer());
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return ["load", { base64, number: Number($("number").value) || 1, ...rules }];
}
