"""The same position in other forms: turned, mirrored, packed into bits, or hashed."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.core.symmetries import square_symmetries
from azjax.games.gomoku.rules import GomokuState, Rules


def turned(state: GomokuState, policy: Array, symmetry: Array) -> tuple[GomokuState, Array]:
    """A state and an `[A]` array under one of the eight symmetries."""
    sources = square_symmetries(len(state.board))
    source = jnp.asarray(sources)[symmetry]
    target = jnp.asarray(sources.argsort(axis=1))[symmetry]
    board, fouls = jax.tree.map(
        lambda plane: plane.reshape(-1)[source].reshape(plane.shape), (state.board, state.fouls)
    )
    recent = jnp.where(state.recent < 0, -1, target[state.recent]).astype(jnp.int16)
    return state._replace(board=board, fouls=fouls, recent=recent), policy[source]


def packed(state: GomokuState) -> GomokuState:
    """The same state with two bits a point, and a third for renju's fouls."""
    masks = [state.board == 1, state.board == -1, state.fouls]
    bits = jnp.packbits(jnp.stack([mask for mask in masks if mask is not None]))
    return state._replace(board=bits, fouls=None)


def unpacked(rules: Rules, state: GomokuState) -> GomokuState:
    count = (3 if rules.rule == "renju" else 2) * rules.num_actions
    bits = jnp.unpackbits(state.board, count=count).astype(jnp.int8)
    black, white, *fouls = bits.reshape(-1, rules.size, rules.size)
    return state._replace(board=black - white, fouls=fouls[0] == 1 if fouls else None)


def position_key(rules: Rules, state: GomokuState) -> Array:
    """`[2]` uint32: Zobrist's hash. The order of the moves counts only where stones get lifted."""
    facts = [state.board.reshape(-1) == stone for stone in (1, -1)] + [state.player[None]]
    if rules.max_stones:
        facts += [state.recent, state.moves[None]]
    values = jnp.concatenate([fact.astype(jnp.uint32) for fact in facts])
    weights = np.random.default_rng(0).integers(2**32, size=(2, len(values)), dtype=np.uint32)
    return (weights * values).sum(axis=1, dtype=jnp.uint32)
