"""Batches of states, or of any trees of arrays."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.core.types import PyTree, State

S = TypeVar("S")
_SKIPPING_NEGATIVE: dict[str, Any] = {
    "mode": "drop",
    "wrap_negative_indices": False,
    "unique_indices": True,
}


def stack(states: Sequence[PyTree]) -> PyTree:
    """`B` single states, as one NumPy batch."""
    return jax.tree.map(lambda *leaves: np.stack(leaves), *states)


def concatenate(batches: Sequence[PyTree]) -> PyTree:
    """Several batches, as one NumPy batch."""
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *batches)


def take(states: State, index: Any) -> State:
    """`array[index]` of each array of a batch."""
    return jax.tree.map(lambda leaf: leaf[index], states)


def rebatched(pools: Iterable[S], size: int, rng: np.random.Generator | None) -> Iterator[S]:
    """Every row once, in batches of `size`; the last may be short. `rng` shuffles each pool.

    >>> [batch.tolist() for batch in rebatched([np.arange(3), np.arange(3, 5)], 2, rng=None)]
    [[0, 1], [2, 3], [4]]
    """
    left_over: list[S] = []
    for new_rows in pools:
        pool = concatenate([*left_over, new_rows])
        count = len(jax.tree.leaves(pool)[0])
        order = np.arange(count) if rng is None else rng.permutation(count)
        whole = count - count % size
        for start in range(0, whole, size):
            yield take(pool, order[start : start + size])
        left_over = [take(pool, order[whole:])] if whole < count else []
    yield from left_over


def map_in_groups(function: Callable[..., S], size: int, *batches: PyTree) -> S:
    """A function of `[B]` batches, called on `size` rows at a time. Its rows must be independent.

    >>> map_in_groups(lambda x: 2 * x, 2, jnp.arange(5)).tolist()
    [0, 2, 4, 6, 8]
    """
    count = len(jax.tree.leaves(batches)[0])

    def grouped(array: Array) -> Array:
        # The first rows come again, to fill the last group.
        return jnp.resize(array, (-(-count // size), size, *array.shape[1:]))

    results = jax.lax.map(lambda group: function(*group), jax.tree.map(grouped, batches))
    return jax.tree.map(lambda array: jax.lax.collapse(array, 0, 2)[:count], results)


def select(condition: Array, chosen: S, other: S) -> S:
    """`jnp.where` over whole states or trees; `condition` is a scalar or `[B]`."""

    def pick(a: Array, b: Array) -> Array:
        return jnp.where(jnp.expand_dims(condition, range(condition.ndim, a.ndim)), a, b)

    return jax.tree.map(pick, chosen, other)


def get_in_rows(array: Array, *index: Array) -> Array:
    """`array[b, *index[b]]` for each row b. The indices are `[B, ...]`, all of one shape."""
    return array[_rows_of(index[0]), *index]


def set_in_rows(array: Array, value: Array | int, *index: Array) -> Array:
    """Writes where `get_in_rows` reads, except at an index of -1. No entry may come twice."""
    return array.at[_rows_of(index[0]), *index].set(value, **_SKIPPING_NEGATIVE)


def add_in_rows(array: Array, value: Array | int, *index: Array) -> Array:
    """Adds where `set_in_rows` writes."""
    return array.at[_rows_of(index[0]), *index].add(value, **_SKIPPING_NEGATIVE)


def _rows_of(index: Array) -> Array:
    return jnp.expand_dims(jnp.arange(len(index)), range(1, index.ndim))
