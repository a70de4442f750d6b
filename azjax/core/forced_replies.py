"""Playing on while the mover has no choice."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from azjax.core.batching import select
from azjax.core.loops import bounded_loop

# A longer chain is rare, and its rest is searched like any other position.
MOST_REPLIES = 4


def play_forced_replies(game: Any, states: Any, wanted: Array) -> tuple[Any, Array]:
    """The `[B]` states after the forced replies in those `wanted`; and the replies, `[B, 4]` padded
    with -1."""

    def reply(count: Array, carry: tuple[Any, Array, Array]) -> tuple[Any, Array, Array]:
        states, actions, replies = carry
        states = select(actions >= 0, jax.vmap(game.step)(states, actions), states)
        return states, forced(states), replies.at[:, count].set(actions)

    def forced(states: Any) -> Array:
        return jnp.where(wanted, jax.vmap(game.forced_reply)(states), -1)

    start = states, forced(states), jnp.full((len(wanted), MOST_REPLIES), -1)
    states, _, replies = bounded_loop(lambda c: (c[1] >= 0).any(), reply, start, MOST_REPLIES)
    return states, replies
