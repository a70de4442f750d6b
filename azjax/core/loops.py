"""Loops that suit the device.

On a CPU a loop should end as soon as its work is done. On a GPU, XLA waits for the host at every
turn of a loop whose length it does not know, which costs more than a few idle turns do.
"""

from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array

T = TypeVar("T")
# Past this many turns, the idle ones are likely to cost more than the waiting.
LONGEST_FIXED_LOOP = 128


def bounded_loop(
    goes_on: Callable[[T], Array], turn: Callable[[Array, T], T], start: T, most: int
) -> T:
    """Takes up to `most` turns, each of which gets its number and the last turn's result.

    An accelerator takes all the turns of a short loop, so those after `goes_on` has become false
    must not change the outcome.

    >>> halve = lambda number, x: x // 2
    >>> int(bounded_loop(lambda x: x > 0, halve, 100, most=3))
    12
    """

    def has_turns(carry: tuple[Array, T]) -> Array:
        return carry[0] < most

    def has_work(carry: tuple[Array, T]) -> Array:
        return has_turns(carry) & goes_on(carry[1])

    def condition(carry: tuple[Array, T]) -> Array:
        if most > LONGEST_FIXED_LOOP:
            return has_work(carry)
        return jax.lax.platform_dependent(carry, cpu=has_work, default=has_turns)

    def body(carry: tuple[Array, T]) -> tuple[Array, T]:
        return carry[0] + 1, turn(*carry)

    return jax.lax.while_loop(condition, body, (jnp.int32(0), start))[1]
