"""Sets of points as `[..., N]` uint32: a word for each row, and a bit for each column."""

import functools
import itertools
import operator
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

SIDES = (-1, 0), (0, -1), (0, 1), (1, 0)
CORNERS = (-1, -1), (-1, 1), (1, -1), (1, 1)


def to_bits(points: Array) -> Array:
    """From `[..., N, N]` bool."""
    columns = np.uint32(1) << np.arange(points.shape[-1], dtype=np.uint32)
    return jnp.where(points, columns, 0).sum(axis=-1, dtype=jnp.uint32)


def to_points(bits: Array) -> Array:
    """`[..., N, N]` bool."""
    return (bits[..., None] >> np.arange(bits.shape[-1], dtype=np.uint32)) & 1 == 1


def single(point: Array, size: int) -> Array:
    """The set of `row * size + column`. It is empty for a pass, and for -1."""
    row, column = jnp.divmod(point[..., None], size)
    return jnp.where(np.arange(size) == row, jnp.uint32(1) << jnp.uint32(column), 0)


def count(bits: Array) -> Array:
    """`[...]`: how many points each set has."""
    return jax.lax.population_count(bits).sum(axis=-1, dtype=jnp.int32)


def complement(bits: Array) -> Array:
    return ~bits & np.uint32(2 ** bits.shape[-1] - 1)


def shifted(bits: Array, down: int, right: int) -> Array:
    """Each point moved by so many rows and columns. Those that leave the board are lost."""
    rows = [(0, 0, 0)] * (bits.ndim - 1) + [(down, -down, 0)]
    moved = jax.lax.pad(bits, np.uint32(0), rows) if down else bits
    if right > 0:
        return (moved << right) & np.uint32(2 ** bits.shape[-1] - 1)
    return moved >> -right


def beside(bits: Array) -> Array:
    """The points that have a neighbour in the set."""
    return shifted(bits, 1, 0) | shifted(bits, -1, 0) | shifted(bits, 0, 1) | shifted(bits, 0, -1)


def flood(seeds: Array, within: Array) -> Array:
    """The points of `within` that are connected to a seed in it."""

    def grow(sets: tuple[Array, Array]) -> tuple[Array, Array]:
        reached, _ = sets
        return (reached | beside(reached)) & within, reached

    start = seeds & within, jnp.zeros_like(seeds)
    return jax.lax.while_loop(lambda sets: (sets[0] != sets[1]).any(), grow, start)[0]


def area(stones: Array, others: Array) -> Array:
    """The stones, and the empty points from which only they can be reached."""
    reach, others_reach = flood(stones, complement(others)), flood(others, complement(stones))
    return reach & ~others_reach


def first(bits: Array) -> Array:
    """The set of only its first point."""
    is_first_row = np.arange(bits.shape[-1]) == jnp.argmax(bits != 0, axis=-1, keepdims=True)
    return jnp.where(is_first_row, bits & -bits, 0)


def twice(sets: Sequence[Array]) -> Array:
    """The points that are in at least two of the sets."""
    return functools.reduce(operator.or_, (a & b for a, b in itertools.combinations(sets, 2)))
