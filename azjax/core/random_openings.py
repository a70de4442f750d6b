"""Random openings, for any game."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from azjax.core.batching import select
from azjax.core.game import Game, HasOpenings


def random_opening(game: Game, key: Array, fewest: int, most: int) -> tuple[Any, Array]:
    """A state after some random moves, and those moves, `[max_steps]` padded with -1.

    The opening stops short of a move that would end the game.
    """
    count_key, moves_key = jax.random.split(key)
    count = jax.random.randint(count_key, (), fewest, most + 1)
    most = min(most, game.max_steps)

    def move(carry: tuple[Any, Array], key: Array) -> tuple[tuple[Any, Array], Array]:
        state, left = carry
        logits = game.opening_logits(state) if isinstance(game, HasOpenings) else 0.0
        action = jax.random.categorical(key, jnp.where(game.legal_actions(state), logits, -jnp.inf))
        after = game.step(state, action)
        taken = (left > 0) & ~game.is_terminal(after)
        carry = select(taken, after, state), jnp.where(taken, left - 1, 0)
        return carry, jnp.where(taken, action, -1)

    (state, _), moves = jax.lax.scan(move, (game.init(), count), jax.random.split(moves_key, most))
    return state, jnp.pad(moves, (0, game.max_steps - most), constant_values=-1)
