"""A network with its weights as a StableHLO program, by `jax.export`. It runs without azjax."""

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping
from pathlib import Path

import jax
import jax.numpy as jnp
from jax import Array

from azjax.core.batching import select
from azjax.core.game import Game
from azjax.core.types import PyTree, State
from azjax.errors import UserError, suggest
from azjax.nets.network import Network, Weights
from azjax.storage import folders
from azjax.storage.catalogue import MAIN, VALUE
from azjax.storage.exporting import INPUTS, new_file

PLATFORMS = "cpu", "cuda", "rocm", "tpu"


def write_stablehlo(
    path: str | Path, networks: Mapping[str, Network], weights: Mapping[str, Weights], takes: str
) -> None:
    """The program gives logits `[B, A]` and the mover's value `[B]`, for any B.

    It `takes` float32 `planes` `[B, H, W, C]`; or int32 `moves` `[B, N]` of any N, padded with -1.
    A game with an illegal move gives NaN. An AlphaGo model's value is its value network's.
    """
    if takes not in INPUTS:
        raise UserError(
            f"a network cannot take {takes}; {suggest(takes, INPUTS)}", argument="takes"
        )
    path, weights = new_file(path), jax.device_get(weights)
    value_name = VALUE if VALUE in networks else MAIN
    used = {name: _portable(networks[name]) for name in (MAIN, value_name)}
    game = used[MAIN].game
    if takes == "planes" and used[MAIN].plane_names != used[value_name].plane_names:
        raise UserError("this model's networks read different planes; use moves.", argument="takes")

    def predict(inputs: Mapping[str, PyTree]) -> tuple[Array, Array]:
        outputs = {name: net.apply(weights[name], inputs[name]) for name, net in used.items()}
        return jnp.float32(outputs[MAIN].logits[0]), jnp.float32(outputs[value_name].value[0])

    def from_planes(planes: Array) -> tuple[Array, Array]:
        return predict(dict.fromkeys(used, planes[None]))

    def from_moves(moves: Array) -> tuple[Array, Array]:
        state, are_legal = _after(game, moves)
        states = jax.tree.map(lambda leaf: leaf[None], state)
        logits, value = predict({name: network.inputs(states) for name, network in used.items()})
        logits = jnp.where(game.legal_actions(state), logits, -jnp.inf)
        return jnp.where(are_legal, logits, jnp.nan), jnp.where(are_legal, value, jnp.nan)

    batch, length = jax.export.symbolic_shape("batch, length")
    planes = jax.ShapeDtypeStruct((batch, *used[MAIN].input_shape), jnp.float32)
    moves = jax.ShapeDtypeStruct((batch, length), jnp.int32)
    # One position is mapped over the batch, since a network may take its `len`, which an unknown
    # size does not have.
    function = jax.jit(jax.vmap(from_planes if takes == "planes" else from_moves))
    # Otherwise the file would hold the path of each source file, and it gets shared.
    with _without_source_locations():
        export = jax.export.export(function, platforms=PLATFORMS)
        program = export(planes if takes == "planes" else moves).serialize()
    path.parent.mkdir(parents=True, exist_ok=True)
    with folders.replacing(path) as file:
        file.write(program)


def _portable(network: Network) -> Network:
    """`auto` would make the file depend on the machine that wrote it."""
    if network.config.precision != "auto":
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
