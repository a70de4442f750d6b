"""The five measures of a position: Lieberum, "An evaluation function for the game of amazons".

Sets of squares are `[2, N, C]`, as in `games/amazons_territory.py`, for `C` candidates.
"""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.core.compiling import compiled
from azjax.core.types import PyTree
from azjax.games.amazons_territory import amazons_and_empty, beside, slides

TIE, KING_SPAN = 0.2, 6
# A lone search asks for few boards at a time, and a match for thousands.
BATCHES = 128, 1024
HEURISTIC_WEIGHTS = np.array([0.05, 0.04, 0.02, 0.05, 0.01], np.float32)


def measures(boards: Array) -> Array:
    """`[C, 5]` from `[C, N, N]` boards, for side 1, which has just moved.

    They are queen territory, king territory, queen position, king position and mobility. With Q
    and K the fewest queen and king moves to an empty square, the first four are sums over squares:
    who has the lower Q; the lower K; 2 (2^-Q - 2^-Q'); and (K' - K) / 6, clipped to ±1. A tie is
    worth 0.2 to the side that moves next. The fifth is the difference in queen moves.
    """
    amazons, empty = amazons_and_empty(jnp.moveaxis(boards, 0, -1))

    def by_queen(front: Array) -> Array:
        return functools.reduce(jnp.bitwise_or, slides(front, empty))

    queen_territory, queen_position, _ = _race(amazons, by_queen, span=1)
    king_territory, _, king_position = _race(
        amazons, lambda front: beside(front) & empty, KING_SPAN
    )
    mobility = sum(map(_lead, slides(amazons, empty)))
    return jnp.stack([queen_territory, king_territory, queen_position, king_position, mobility], 1)


def measure(boards: np.ndarray) -> np.ndarray:
    """`measures`, for any number of boards, outside compiled code."""
    size = BATCHES[len(boards) > 2 * BATCHES[0]]
    padded = np.resize(boards, (-(-len(boards) // size), size, *boards.shape[1:]))
    return np.concatenate([np.zeros((0, 5), np.float32), *map(_program(), padded)])[: len(boards)]


def heuristic(found: np.ndarray, size: int) -> np.ndarray:
    """A rating from 0 to 1 of `[..., 5]` measures, with weights set by hand."""
    return 1 / (1 + np.exp(-(found @ HEURISTIC_WEIGHTS) * 10 / size))


@functools.cache
def _program() -> Callable[[np.ndarray], Array]:
    return compiled(measures)


def _race(
    amazons: Array, spread: Callable[[Array], Array], span: int
) -> tuple[Array, Array, Array]:
    """Both sides spread a step at a time. Gives the territory, and both kinds of position."""

    def step(carry: PyTree) -> PyTree:
        weight, fronts, reached, (territory, nearness, margin) = carry
        front = spread(fronts[0]) & ~reached
        fronts, reached = (front, *fronts[:-1]), reached | front
        theirs = reached[::-1]
        territory += _lead(front & ~theirs) - TIE * _count(front[0] & front[1])
        # A square adds to the margin on each of `span` steps that the other side has yet to come.
        margin += _lead(functools.reduce(jnp.bitwise_or, fronts) & ~theirs & ~amazons) / span
        return weight / 2, fronts, reached, (territory, nearness + weight * _lead(front), margin)

    def under_way(carry: PyTree) -> Array:
        return functools.reduce(jnp.bitwise_or, carry[1]).any()

    nothing, zeros = jnp.zeros_like(amazons), jnp.zeros(amazons.shape[-1])
    start = 1.0, (amazons, *[nothing] * (span - 1)), nothing, (zeros,) * 3
    return jax.lax.while_loop(under_way, step, start)[-1]


def _count(rows: Array) -> Array:
    """`[C]` from `[N, C]`. XLA's CPU reductions would not vectorise over the candidates."""
    return functools.reduce(jnp.add, jax.lax.population_count(rows)).astype(jnp.float32)


def _lead(sides: Array) -> Array:
    return _count(sides[0]) - _count(sides[1])
