"""Territory in Amazons: which side is nearer to each empty square.

Sets of squares are `[2, N, ...]` uint16: the two sides, and an integer a row. Any further axes
count boards, so that every step is one vector operation over all of them.
"""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from azjax.core.types import PyTree


def territory_planes(board: Array) -> Array:
    """`[N, N, 12]` from an `[N, N]` board on which the mover's amazons are 1.

    Each pair of planes is the mover's and the opponent's empty squares: those one queen move away;
    within two; nearer by queen moves; within two king moves; nearer by king moves; within reach.
    """
    amazons, empty = amazons_and_empty(board)

    def by_queen(squares: Array) -> Array:
        return functools.reduce(jnp.bitwise_or, slides(squares, empty))

    def by_king(squares: Array) -> Array:
        return beside(squares) & empty

    one_move, one_step = by_queen(amazons), by_king(amazons)
    nearer_by_queen, in_reach = _nearer(one_move, by_queen)
    nearer_by_king, _ = _nearer(one_step, by_king)
    two_moves, two_steps = one_move | by_queen(one_move), one_step | by_king(one_step)
    sets = [one_move, two_moves, nearer_by_queen, two_steps, nearer_by_king, in_reach]
    columns = jnp.arange(len(board), dtype=jnp.uint16)[:, None]
    return jnp.float32((jnp.concatenate(sets).T[:, None] >> columns) & 1)


def amazons_and_empty(cells: Array) -> tuple[Array, Array]:
    """`[2, N, ...]` and `[N, ...]`, from `[N, N, ...]` squares that hold 1, -1, 0 or an arrow."""
    own, opposing, empty = (
        sum(jnp.where(cells[:, c] == kind, jnp.uint16(1 << c), 0) for c in range(len(cells)))
        for kind in (1, -1, 0)
    )
    return jnp.stack([own, opposing]), jnp.asarray(empty)


def slides(front: Array, empty: Array) -> list[Array]:
    """For each of the eight directions, the empty squares that a queen on `front` could go to."""

    def next_row(rays: PyTree, row: tuple[Array, Array]) -> PyTree:
        queens, free = row
        found = (rays[0] << 1) & free, rays[1] & free, (rays[2] >> 1) & free
        return tuple(ray | queens for ray in found), found

    rows, nothing, reached = (front.swapaxes(0, 1), empty), jnp.zeros_like(front[:, 0]), []
    for upwards in (False, True):
        found = jax.lax.scan(next_row, (nothing,) * 3, rows, reverse=upwards)[1]
        reached += [rays.swapaxes(0, 1) for rays in found]
    for shift in (jnp.left_shift, jnp.right_shift):
        passed, free = front, empty
        for distance in (1, 2, 4):
            passed, free = passed | (shift(passed, distance) & free), free & shift(free, distance)
        passed |= shift(passed, 8) & free
        reached.append(shift(passed, 1) & empty)
    return reached


def beside(front: Array) -> Array:
    """The squares within a king's move of `front`, with some that are off the board."""
    rows_only = [(1, 1) if axis == 1 else (0, 0) for axis in range(front.ndim)]
    wide = jnp.pad(front | front << 1 | front >> 1, rows_only)
    return wide[:, :-2] | wide[:, 1:-1] | wide[:, 2:]


def _nearer(first: Array, spread: Callable[[Array], Array]) -> tuple[Array, Array]:
    """What each side reaches sooner as both spread from `first`, and all that it reaches."""

    def step(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        front, reached, nearer = carry
        nearer |= front & ~reached[::-1]
        front = spread(front) & ~reached
        return front, reached | front, nearer

    start = first, first, jnp.zeros_like(first)
    _, reached, nearer = jax.lax.while_loop(lambda carry: carry[0].any(), step, start)
    return nearer, reached
