"""A network with its weights as a program that runs without azjax: StableHLO, or ONNX."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.core.batching import select
from azjax.core.game import Game
from azjax.core.types import PyTree, State
from azjax.errors import UserError
from azjax.games.gomoku.game import Gomoku
from azjax.nets.network import Network, Weights
from azjax.storage import folders
from azjax.storage.catalogue import MAIN, VALUE
from azjax.storage.exporting import ONNX, check_program, format_of

PLATFORMS = "cpu", "cuda", "rocm", "tpu"


def write_program(
    path: str | Path,
    networks: Mapping[str, Network],
    weights: Mapping[str, Weights],
    takes: str | None,
) -> None:
    """The program gives logits `[B, A]` and the mover's value `[B]`, for any B.

    Args:
        path: a new file. It holds ONNX if its name ends in `.onnx`, and otherwise StableHLO.
        networks, weights: by name. An AlphaGo model's value is its value network's.
        takes: float32 `planes` `[B, H, W, C]`; for StableHLO, int32 `moves` `[B, N]` of any N,
            padded with -1; for ONNX, Gomoku's `board`, which is then the default.
    """
    path, weights = check_program(path, takes), jax.device_get(weights)
    is_onnx, value_name = format_of(path) == ONNX, VALUE if VALUE in networks else MAIN
    used = {name: _portable(networks[name], is_onnx) for name in (MAIN, value_name)}
    game = used[MAIN].game
    takes = takes or ("board" if is_onnx and isinstance(game, Gomoku) else "planes")
    if takes == "planes" and used[MAIN].plane_names != used[value_name].plane_names:
        raise UserError(
            "this model's networks read different planes; export a .stablehlo that takes moves.",
            argument="takes",
        )

    def predict(inputs: Mapping[str, PyTree]) -> tuple[Array, Array]:
        outputs = {name: net.apply(weights[name], inputs[name]) for name, net in used.items()}
        return jnp.float32(outputs[MAIN].logits[0]), jnp.float32(outputs[value_name].value[0])

    def from_planes(planes: Array) -> tuple[Array, Array]:
        return predict(dict.fromkeys(used, planes[None]))

    def from_state(state: State) -> tuple[Array, Array]:
        states = jax.tree.map(lambda leaf: leaf[None], state)
        logits, value = predict({name: network.inputs(states) for name, network in used.items()})
        return jnp.where(game.legal_actions(state), logits, -jnp.inf), value

    def from_moves(moves: Array) -> tuple[Array, Array]:
        state, are_legal = _after(game, moves)
        logits, value = from_state(state)
        return jnp.where(are_legal, logits, jnp.nan), jnp.where(are_legal, value, jnp.nan)

    planes = jax.ShapeDtypeStruct(used[MAIN].input_shape, jnp.float32)
    if takes == "board":
        program = _onnx_of_boards(game, from_state)
    elif takes == "moves":
        moves = jax.ShapeDtypeStruct(jax.export.symbolic_shape("length"), jnp.int32)
        program = _stablehlo(from_moves, moves)
    elif is_onnx:
        program = _onnx(from_planes, {"planes": planes}, {})
    else:
        program = _stablehlo(from_planes, planes)
    path.parent.mkdir(parents=True, exist_ok=True)
    with folders.replacing(path) as file:
        file.write(program)


# A function of one position, to its logits and value. It is mapped over the batch, since a network
# may take its `len`, which an unknown size does not have.
Predictor = Callable[..., tuple[Array, Array]]


def _stablehlo(function: Predictor, row: jax.ShapeDtypeStruct) -> bytes:
    shape = jax.export.symbolic_shape(", ".join(map(str, ("batch", *row.shape))))
    # Otherwise the file would hold the path of each source file, and it gets shared.
    with _without_source_locations():
        export = jax.export.export(jax.jit(jax.vmap(function)), platforms=PLATFORMS)
        return bytes(export(jax.ShapeDtypeStruct(shape, row.dtype)).serialize())


def _onnx(
    function: Predictor,
    inputs: Mapping[str, jax.ShapeDtypeStruct],
    defaults: Mapping[str, np.ndarray],
) -> bytes:
    from azjax.models.onnx_graph import to_onnx

    def named(*rows: Array) -> dict[str, Array]:
        return dict(zip(("logits", "value"), function(*rows), strict=True))

    return to_onnx(named, inputs, defaults).SerializeToString()


def _onnx_of_boards(game: Game, from_state: Predictor) -> bytes:
    """A board does not show the latest moves, so a network that reads them takes `recent` too."""
    if not isinstance(game, Gomoku):
        raise UserError("only a Gomoku network can take a board; use planes.", argument="takes")

    def from_board(board: Array, to_play: Array, recent: Array) -> tuple[Array, Array]:
        return from_state(game.arrange(board, to_play)._replace(recent=recent))

    start = jax.eval_shape(game.init)
    inputs = {"board": start.board, "to_play": start.player, "recent": start.recent}
    return _onnx(from_board, inputs, {"recent": np.full(start.recent.shape, -1, np.int16)})


def _portable(network: Network, is_onnx: bool) -> Network:
    """`auto` would make the file depend on the machine that wrote it. Our ONNX is all float32."""
    if network.config.precision != "auto" and not is_onnx:
        return network
    config = network.config.model_copy(update={"precision": "float32"})
    return dataclasses.replace(network, config=config)


def _after(game: Game, moves: Array) -> tuple[State, Array]:
    """The state after `[N]` padded moves, and whether all of them were legal."""

    def play(state: State, action: Array) -> tuple[State, Array]:
        allowed = game.legal_actions(state) & (jnp.arange(game.num_actions) == action)
        is_legal = allowed.any() & ~game.is_terminal(state)
        played = game.step(state, jnp.argmax(allowed))
        return select(is_legal, played, state), is_legal | (action == -1)

    state, are_legal = jax.lax.scan(play, game.init(), moves)
    return state, are_legal.all()


@contextlib.contextmanager
def _without_source_locations() -> Iterator[None]:
    option = "jax_traceback_in_locations_limit"
    usual = jax.config.values[option]
    jax.config.update(option, 0)
    try:
        yield
    finally:
        jax.config.update(option, usual)
