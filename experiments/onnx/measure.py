"""How closely, and how fast, each shipped model's ONNX file follows JAX; also in a browser."""

import argparse
import json
import shutil
import tempfile
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import onnxruntime
from playwright.sync_api import sync_playwright
from scipy.special import softmax

import azjax

GAMES, MOVES = 32, 60
IN_THE_PAGE = """async ({ board, to_play }) => {
  const ort = await import("/ort.wasm.min.mjs");
  const network = await ort.InferenceSession.create("/net.onnx");
  const { logits, value } = await network.run({
    board: new ort.Tensor("int8", Int8Array.from(board), [to_play.length, 15, 15]),
    to_play: new ort.Tensor("int8", Int8Array.from(to_play)),
  });
  return [Array.from(logits.data), Array.from(value.data)];
}"""


def played(model):
    """The positions of games that are drawn from the bare policy, and JAX's outputs for them."""
    game, network = model.game, model.network

    def move(states, key):
        logits, value, _ = network.apply(model.weights, network.inputs(states))
        logits = jnp.where(jax.vmap(game.legal_actions)(states), logits, -jnp.inf)
        after = jax.vmap(game.step)(states, jax.random.categorical(key, logits))
        return after, (states.over, states.board, states.player, logits, value)

    starts = jax.jit(jax.vmap(lambda _: game.init()))(jnp.zeros(GAMES))
    keys = jax.random.split(jax.random.key(0), MOVES)
    over, *arrays = jax.device_get(jax.lax.scan(move, starts, keys)[1])
    return [array[~over] for array in arrays]


def differences(found, logits, value):
    found = np.reshape(found[0], logits.shape), np.array(found[1])
    legal = np.isfinite(logits)
    assert (np.isfinite(found[0]) == legal).all()
    errors = {
        "logits": found[0][legal] - logits[legal],
        "policy": softmax(found[0], axis=1) - softmax(logits, axis=1),
        "value": found[1] - value,
    }
    is_off = abs(errors["logits"]) > 1e-4
    sizes = abs(logits[legal][is_off])
    return {name: float(f"{abs(error).max():.2g}") for name, error in errors.items()} | {
        "positions with a logit off by over 1e-4": len(set(np.nonzero(legal)[0][is_off])),
        "least size of such a logit": round(float(sizes.min())) if sizes.size else None,
    }


def in_a_browser(path, dist, board, to_play):
    """The page's requests are answered from files, so no server is needed."""

    def answer(route):
        name = route.request.url.rpartition("/")[2]
        if not name:
            return route.fulfill(body="", content_type="text/html")
        kind = {"mjs": "text/javascript", "wasm": "application/wasm"}.get(name.split(".")[-1])
        return route.fulfill(path=path if name == path.name else dist / name, content_type=kind)

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.route("**/*", answer)
        page.goto("https://azjax.test/")
        given = {"board": board.ravel().tolist(), "to_play": to_play.tolist()}
        return page.evaluate(IN_THE_PAGE, given)


def measure(name, path, dist):
    model, options = azjax.load(name), onnxruntime.SessionOptions()
    model.export_network(path)
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    board, to_play, logits, value = played(model)

    def run(rows):
        return session.run(None, {"board": board[rows], "to_play": to_play[rows]})

    def in_batches(size, count):
        began = time.process_time()
        outputs = [run(slice(start, start + size)) for start in range(0, count, size)]
        rate = round(count / (time.process_time() - began))
        return list(map(np.concatenate, zip(*outputs, strict=True))), rate

    found, rate = in_batches(32, len(board))
    has_fouls = (np.isinf(logits) & (board.reshape(len(board), -1) == 0)).any(axis=1)
    result = {
        "kilobytes": path.stat().st_size // 1000,
        "positions": len(board),
        "with fouls": int(has_fouls.sum()),
        "largest differences": differences(found, logits, value),
        "positions a CPU second": {"batch 1": in_batches(1, 100)[1], "batch 32": rate},
    }
    if dist:
        rows = np.argsort(~has_fouls, kind="stable")[:: len(board) // 32]
        found = in_a_browser(path, dist, board[rows], to_play[rows])
        result["in a browser"] = {"positions": len(rows), "with fouls": int(has_fouls[rows].sum())}
        result["in a browser"] |= differences(found, logits[rows], value[rows])
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["gomoku15", "standard15", "renju15"])
    parser.add_argument("--web", type=Path, help="onnxruntime-web's folder `dist`")
    arguments, results = parser.parse_args(), {}
    for name in arguments.models:
        with tempfile.TemporaryDirectory() as folder:
            results[name] = measure(name, Path(folder, "net.onnx"), arguments.web)
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
