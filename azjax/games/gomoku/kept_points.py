"""The empty points of a Gomoku position that matter, and what is known about each of them.

A window is a stretch of points as long as a winning line. It is live if a player can still fill
it. Its kind is the number of that player's stones in it, negative for the opponent's; 3 stands for
3 or more.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.games.gomoku.batched.bitboards import Lines, layout
from azjax.games.gomoku.batched.threats import Side, find_threats, threat_masks

KINDS = 0, 1, 2, 3, -1, -2, -3
# What a window of each kind adds to the score of its empty points.
WORTH = 1, 24, 40, 160, 16, 40, 160
# More than all the windows through a point can add up to.
WORTH_OF_A_FIVE = 20_000
THREAT_MARKS, MARKS = 20, 24


class KeptPoints(NamedTuple):
    """`M` points of one position. Those that are not `kept` are padding."""

    points: Array  # [M] row * size + column, all different
    kept: Array  # [M] bool
    lines: Array  # [4, M] the line through the point in each direction
    windows: list[Array]  # [4, M] for each of KINDS: the starts of the windows that hold the point
    marks: Array  # [M] bits: each side's `threat_masks`, the mover's first; then the rules' own


def keep_points(
    ours: Side, theirs: Side, empty: Array, count: int, rule_marks: Sequence[Array] = ()
) -> KeptPoints:
    """At most `count` of the `[N, N]` empty points: those with the best windows through them.

    Nearness to the centre breaks ties. Points that still tie for the last place are all left out,
    so that the cut turns with the board.

    `rule_marks` are up to four more `[N, N]` masks to read at each point.
    """
    points, kept = _best_points(ours, theirs, empty, count)

    # From here on, only the four lines through each of those points are looked at.
    lines, places = (jnp.asarray(table).reshape(4, -1)[:, points] for table in layout(ours.size))
    ours, theirs = ours.on(lines), theirs.on(lines)
    up_to_the_point = jnp.where(kept, (2 << places) - 1, 0)
    holding_the_point = up_to_the_point & ~(up_to_the_point >> ours.in_a_row)
    windows = [starts & holding_the_point for starts in live_windows(ours, theirs)]

    def count_at_the_point(patterns: Sequence[Lines], _: int) -> list[Array]:
        marks = [((pattern >> places) & 1) << 4 * index for index, pattern in enumerate(patterns)]
        packed = functools.reduce(jnp.add, marks).sum(axis=0)
        return [(packed >> 4 * index) & 15 for index in range(len(patterns))]

    masks = threat_masks(find_threats(ours, count_at_the_point))
    masks += threat_masks(find_threats(theirs, count_at_the_point))
    masks += [mask.reshape(-1)[points] for mask in rule_marks]
    marks = functools.reduce(jnp.add, [jnp.uint32(mask) << i for i, mask in enumerate(masks)])
    return KeptPoints(points, kept, lines, windows, marks)


def live_windows(ours: Side, theirs: Side) -> list[Lines]:
    """The starts of the windows of each of `KINDS`, finished lines aside."""
    length = ours.in_a_row

    def holding(side: Side, stones: int) -> Lines:
        counts = range(stones, length) if stones == 3 else [stones]
        starts = [side.fives(gaps=length - count) for count in counts if count < length]
        return functools.reduce(jnp.bitwise_or, starts, side.own & 0)

    empty_for_both = holding(ours, 0) & holding(theirs, 0)
    return [empty_for_both] + [holding(ours if k > 0 else theirs, abs(k)) for k in KINDS[1:]]


def _best_points(ours: Side, theirs: Side, empty: Array, count: int) -> tuple[Array, Array]:
    """`[M]` twice: the points of the highest worth, and which of them are kept."""
    size = ours.size
    from_centre = ((np.indices((size, size)) - (size - 1) / 2) ** 2).sum(axis=0).reshape(-1)
    # With the likely points first, `top_k` takes half as long on a CPU.
    order = np.argsort(from_centre)
    lines, places = (table.reshape(4, -1)[:, order] for table in layout(size))
    tie_break = np.float32(1 / (2 + from_centre[order]))
    worth = _worth_by_place(ours, theirs)[lines, places].sum(axis=0) + tie_break
    worth = jnp.where(empty.reshape(-1)[order], worth, -1)
    best, ranked = jax.lax.top_k(worth, min(count, size * size))
    last = best.min()
    ties_fit = (worth >= last).sum() <= count
    return jnp.asarray(order)[ranked], (best >= 0) & ((best > last) | ties_fit)


def _worth_by_place(ours: Side, theirs: Side) -> Array:
    """`[L, N]`: the worth of the windows along each line that hold each of its places."""
    size, length = ours.size, ours.in_a_row
    starts, places = np.arange(size - length + 1, dtype=np.uint32), np.arange(size)
    # Stacked, so that XLA finds each pattern once, and not again for each of its bits.
    patterns = jnp.stack([*live_windows(ours, theirs), ours.fives(gaps=1) | theirs.fives(gaps=1)])
    worths = zip([*WORTH, WORTH_OF_A_FIVE], patterns, strict=True)
    by_window = sum(worth * ((pattern[:, None] >> starts) & 1) for worth, pattern in worths)
    holds = (starts[:, None] <= places) & (places < starts[:, None] + length)
    return jnp.float32(by_window) @ holds.astype(np.float32)
