"""The empty points of a Gomoku position that matter, and what is known about each of them.

A window is a stretch of points as long as a winning line. It is live if a player can still fill
it. Its kind is the number of that player's stones in it, negative for the opponent's; 3 stands for
3 or more.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.core.fusing import unfused
from azjax.games.gomoku.batched.bitboards import Lines, counting_at, layout
from azjax.games.gomoku.batched.threats import Side, find_threats, threat_masks

KINDS = 0, 1, 2, 3, -1, -2, -3
# What a window of each kind adds to the score of its empty points.
WORTH = 1, 24, 40, 160, 16, 40, 160
# More than all the windows through a point can add up to.
WORTH_OF_A_FIVE = 20_000
THREAT_MARKS, MARKS = 20, 24
# A CPU's loop over a multiple of this many integers has no slow remainder.
LANES = 64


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
    lines, places = (unfused(jnp.asarray(t).reshape(4, -1)[:, points]) for t in layout(ours.size))
    ours, theirs = ours.on(lines), theirs.on(lines)
    up_to_the_point = jnp.where(kept, (2 << places) - 1, 0)
    holding_the_point = up_to_the_point & ~(up_to_the_point >> ours.in_a_row)
    windows = [unfused(starts & holding_the_point) for starts in live_windows(ours, theirs)]

    masks = threat_masks(find_threats(ours, counting_at(places)))
    masks += threat_masks(find_threats(theirs, counting_at(places)))
    masks += [mask.reshape(-1)[points] for mask in rule_marks]
    marks = functools.reduce(jnp.add, [jnp.uint32(mask) << i for i, mask in enumerate(masks)])
    return KeptPoints(points, kept, lines, windows, unfused(marks))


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
    lines, places = (table.reshape(4, -1) for table in layout(size))
    by_direction = _worth_by_place(ours, theirs)[places, lines]
    worth = jnp.where(empty.reshape(-1), sum(by_direction), -1)
    from_centre = ((2 * np.indices((size, size)) - (size - 1)) ** 2).sum(axis=0).reshape(-1)
    # Ranks must all differ, so the order of the points breaks the ties that nearness leaves.
    place_in_line = np.argsort(from_centre, kind="stable").argsort().astype(np.int32)
    best = _highest(worth * size**2 - place_in_line, min(count + 1, size**2))
    points, first_left_out = best[:count], best[-1]
    worth, distance = unfused(worth), jnp.asarray(from_centre)
    ties = (worth[points] == worth[first_left_out]) & (distance[points] == distance[first_left_out])
    return points, (worth[points] >= 0) & ~(ties & (count < size**2))


def _highest(keys: Array, count: int) -> Array:
    """`[count]`: where the highest of `[A]` different integers are, in order.

    It compares every pair, which a CPU does in half the time of `top_k`.
    """
    keys = unfused(jnp.pad(keys, (0, -len(keys) % LANES), constant_values=np.iinfo(np.int32).min))
    ranks = (keys[:, None] < keys).sum(axis=1, dtype=jnp.int32)
    has_rank = ranks == np.arange(count)[:, None]
    return (has_rank * np.arange(len(keys), dtype=np.int32)).sum(axis=1)


def _worth_by_place(ours: Side, theirs: Side) -> Array:
    """`[N, L]`: the worth of the windows along each line that hold each of its places."""
    size, length = ours.size, ours.in_a_row
    patterns = [*live_windows(ours, theirs), ours.fives(gaps=1) | theirs.fives(gaps=1)]
    # The first rows stand for windows that would start before the line does.
    starts = np.arange(size + length - 1, dtype=np.uint32)[:, None]
    by_window = sum(
        worth * ((unfused(pattern << length - 1) >> starts) & 1)
        for worth, pattern in zip([*WORTH, WORTH_OF_A_FIVE], patterns, strict=True)
    )
    by_window = unfused(jnp.int32(by_window))
    return unfused(sum(by_window[offset : offset + size] for offset in range(length)))
