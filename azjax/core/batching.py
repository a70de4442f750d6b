"""Batches of states, or of any trees of arrays."""

from collections.abc import Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

S = TypeVar("S")


def stack(states: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *states)


def concatenate(batches: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *batches)


def take(states: Any, index: Any) -> Any:
    return jax.tree.map(lambda leaf: leaf[index], states)


def select(condition: Array, chosen: S, other: S) -> S:
    """`jnp.where` over whole states or trees; `condition` is a scalar or `[B]`."""

    def pick(a: Array, b: Array) -> Array:
        return jnp.where(jnp.expand_dims(condition, range(condition.ndim, a.ndim)), a, b)

    return jax.tree.map(pick, chosen, other)
