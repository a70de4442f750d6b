"""What a network sees of a Gomoku position."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.errors import UserError
from azjax.games.gomoku.batched.threats import Threats, find_threats, threat_masks
from azjax.games.gomoku.rules import AGES, GomokuState, Rules


def plain_planes(rules: Rules, state: GomokuState) -> Array:
    """`[N, N, 4]`: the mover's stones, the opponent's, the last move, and 1 if Black moves.

    Where stones get lifted, the third plane marks them all, fading with age.
    """
    stone = 1 - 2 * state.player
    marked = state.recent if rules.max_stones else state.recent[:1]
    recency = (rules.points[..., None] == marked) * (1 - np.arange(len(marked)) / len(marked))
    black = jnp.full(state.board.shape, state.player == 0)
    planes = [state.board == stone, state.board == -stone, recency.sum(axis=-1), black]
    return jnp.stack(planes, axis=-1, dtype=jnp.float32)


def named_planes(rules: Rules, state: GomokuState, name: str) -> Array:
    """`[N, N, 24]` for `threats`, `[N, N, 2]` for `fouls`, and `[N, N, 8]` for `ages`."""
    if name == "ages":
        planes = [rules.points == move for move in state.recent[:AGES]]
    elif name == "fouls":
        fouls = (state.board == 0) & ~rules.open_to(state, 0)
        planes = [fouls, jnp.full(fouls.shape, state.player == 0)]
    elif name == "threats":
        planes = _threat_planes(rules, state)
    else:
        raise UserError(f"Gomoku has no planes {name!r}; choose plain, threats, fouls or ages.")
    # Several times faster on a CPU than stacking last and casting.
    return jnp.moveaxis(jnp.where(jnp.stack(planes), 1.0, 0.0), 0, -1)


def _threat_planes(rules: Rules, state: GomokuState) -> list[Array]:
    rules.require_fixed_stones()
    stone = 1 - 2 * state.player
    planes = [state.board == stone, state.board == -stone, state.board == 0]
    planes.append(rules.points == state.recent[0])
    for player in (state.player, 1 - state.player):
        masks = threat_masks(_threats(rules, state, player))
        planes.extend(mask & rules.open_to(state, player) for mask in masks)
    return planes


# Jitted so that it is traced once, not four times: tracing is most of a warm start.
@functools.partial(jax.jit, static_argnums=0)
def _threats(rules: Rules, state: GomokuState, player: Array) -> Threats:
    return find_threats(rules.side(state, player))
