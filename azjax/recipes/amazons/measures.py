"""The five measures of a position: Lieberum, "An evaluation function for the game of amazons".

Sets of squares are `[2, N, C]` uint16: the two sides, an integer a row, and the candidates last,
so that every step is one vector operation over all of them.
"""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.core.compiling import compiled
from azjax.core.types import PyTree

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
    cells = jnp.moveaxis(boards, 0, -1)
    own, opposing, empty = (
        sum(jnp.where(cells[:, c] == kind, jnp.uint16(1 << c), 0) for c in range(len(cells)))
        for kind in (1, -1, 0)
    )
    amazons = jnp.stack([own, opposing])

    def by_queen(front: Array) -> Array:
        return functools.reduce(jnp.bitwise_or, _slides(front, jnp.asarray(empty)))

    queen_territory, queen_position, _ = _race(amazons, by_queen, span=1)
    king_territory, _, king_position = _race(
        amazons, lambda front: _beside(front) & empty, KING_SPAN
    )
    mobility = sum(map(_lead, _slides(amazons, jnp.asarray(empty))))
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


def _slides(front: Array, empty: Array) -> list[Array]:
    """For each of the eight directions, the empty squares that a queen on `front` could go to."""

    def next_row(rays: PyTree, row: tuple[Array, Array]) -> PyTree:
        queens, free = row
        found = (rays[0] << 1) & free, rays[1] & free, (rays[2] >> 1) & free
        return tuple(ray | queens for ray in found), found

    rows, nothing, slides = (front.swapaxes(0, 1), empty), jnp.zeros_like(front[:, 0]), []
    for upwards in (False, True):
        found = jax.lax.scan(next_row, (nothing,) * 3, rows, reverse=upwards)[1]
        slides += [rays.swapaxes(0, 1) for rays in found]
    for shift in (jnp.left_shift, jnp.right_shift):
        passed, free = front, empty
        for distance in (1, 2, 4):
            passed, free = passed | (shift(passed, distance) & free), free & shift(free, distance)
        passed |= shift(passed, 8) & free
        slides.append(shift(passed, 1) & empty)
    return slides


def _beside(front: Array) -> Array:
    wide = jnp.pad(front | front << 1 | front >> 1, ((0, 0), (1, 1), (0, 0)))
    return wide[:, :-2] | wide[:, 1:-1] | wide[:, 2:]


def _count(rows: Array) -> Array:
    """`[C]` from `[N, C]`. XLA's CPU reductions would not vectorise over the candidates."""
    return functools.reduce(jnp.add, jax.lax.population_count(rows)).astype(jnp.float32)


def _lead(sides: Array) -> Array:
    return _count(sides[0]) - _count(sides[1])
