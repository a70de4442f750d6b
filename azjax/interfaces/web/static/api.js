// The server's routes, for this tab's game.

export class Refusal extends Error {
  /** A status of 0 means that the server did not answer. */
  constructor(status, reason) {
    super(reason);
    this.status = status;
  }
}

export const returning = sessionStorage.getItem("game") !== null;
if (!returning) {
  const words = crypto.getRandomValues(new Uint32Array(4));
  sessionStorage.setItem("game", Array.from(words, (word) => word.toString(36)).join("-"));
}

async function request(route, init) {
  const response = await fetch(route, init).catch(() => {
    throw new Refusal(0, "The server cannot be reached.");
  });
  if (response.ok) return response;
  const usual = response.status === 413 ? "That record is too large." : "The server failed.";
  const body = await response.json().catch(() => ({}));
  throw new Refusal(response.status, body.detail ?? usual);
}

export async function post(route, fields = {}) {
  const body = JSON.stringify({ client_session_id: sessionStorage.getItem("game"), ...fields });
  const response = await request(route, { method: "POST", headers: { "Content-Type": "application/json" }, body });
  // Who plays is kept, to restore a game that the server has dropped.
  const { size, rule, ...players } = fields;
  if (players.game_mode) sessionStorage.setItem("players", JSON.stringify(players));
  return response.json();
}

export const get = async (route) => (await request(route)).json();
