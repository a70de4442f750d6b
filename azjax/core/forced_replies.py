"""Playing on while the mover has no choice."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from azjax.core.batching import select

# A longer chain is rare, and its rest is searched like any other position.
MOST_REPLIES = 4


def play_forced_replies(game: Any, states: Any, wanted: Array) -> tuple[Any, Array]:
    """The `[B]` states after the forced replies in those `wanted`; and the replies, `[B, 4]` padded
    with -1."""

    def goes_on(carry: tuple[Any, Array, Array, Array]) -> Array:
        _, actions, _, count = carry
        return (actions >= 0).any() & (count < MOST_REPLIES)

    def reply(carry: tuple[Any, Array, Array, Array]) -> tuple[Any, Array, Array, Array]:
        states, actions, replies, count = carry
        states = select(actions >= 0, jax.vmap(game.step)(states, actions), states)
        return states, forced(states), replies.at[:, count].set(actions), count + 1

    def forced(states: Any) -> Array:
        return jnp.where(wanted, jax.vmap(game.forced_reply)(states), -1)

    start = states, forced(states), jnp.full((len(wanted), MOST_REPLIES), -1), jnp.int32(0)
    states, _, replies, _ = jax.lax.while_loop(goes_on, reply, start)
    return states, replies
