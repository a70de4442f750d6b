"""A board as bitboards, one integer a line, so that a pattern is found by a few shifts.

A board of side N has L = 6N - 2 rows, columns and diagonals. The functions here take NumPy or JAX
arrays alike, and the module does not import JAX.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

Mask = Any  # [N, N] bool
Ints = Any  # integers, in the shape that each function gives
Lines = Any  # [L] uint32


@functools.cache
def layout(size: int) -> tuple[np.ndarray, np.ndarray]:
    """`[4, N, N]` twice: for each direction and point, its line and its bit in that line."""
    row, column = np.indices((size, size))
    line = [row, size + column, 3 * size - 1 + row - column, 4 * size - 1 + row + column]
    return np.stack(line), np.stack([column, row, row, row]).astype(np.uint32)


@functools.cache
def _members(size: int) -> tuple[np.ndarray, np.ndarray]:
    """`[L, N]` twice: each line's points, and their bits; 0 where a diagonal is too short."""
    line, bit = layout(size)
    points, bits = np.zeros((2, 6 * size - 2, size), np.uint32)
    points[line, bit], bits[line, bit] = np.arange(size * size).reshape(size, size), 1 << bit
    return points.astype(np.int32), bits


def to_lines(mask: Mask) -> Lines:
    """`[L]` bitboards from an `[N, N]` mask."""
    points, bits = _members(len(mask))
    return (mask.reshape(-1)[points] * bits).sum(axis=1, dtype=np.uint32)


def to_points(lines: Lines, size: int) -> Ints:
    """`[4, N, N]` of 0 and 1: whether each point is marked, by direction."""
    line, bit = layout(size)
    return (lines[line] >> bit) & 1


def first_point(lines: Lines, size: int) -> Ints:
    """The index of one marked point, or of any point if none is marked."""
    xp = lines.__array_namespace__()
    points = _members(size)[0].reshape(-1)
    lowest_bit = xp.bitwise_count(~lines & (lines - 1))
    places = np.arange(len(lines)) * size + lowest_bit
    return xp.asarray(points)[xp.where(lines != 0, places, len(points) - 1).min()]


def point_lines(point: Ints, size: int) -> Lines:
    """`to_lines` of a board with one point marked."""
    points, bits = _members(size)
    table = ((points == np.arange(size * size)[:, None, None]) * bits).sum(axis=2, dtype=np.uint32)
    return point.__array_namespace__().asarray(table)[point]


def count_directions(patterns: Sequence[Lines], size: int) -> list[Ints]:
    """`[N, N]` for each of up to eight patterns: the directions in which it marks each point."""
    line, bit = layout(size)
    stacked = patterns[0].__array_namespace__().stack(patterns)
    # All counts share one word a point: a reduction for each pattern takes ten times as long.
    marks: Ints = sum(((lines[line] >> bit) & 1) << 4 * i for i, lines in enumerate(stacked))
    packed = marks.sum(axis=0, dtype=np.uint32)
    return [(packed >> 4 * index) & 15 for index in range(len(patterns))]


def windows(own: Lines, empty: Lines, length: int, gaps: int) -> Lines:
    """The first points of the stretches of `length` that are `own` but for `gaps` empty points."""
    by_gaps = [own, empty] if length else [~(own & 0)]
    for offset in range(1, length):
        stone, gap = own >> offset, empty >> offset
        longer = [(same & stone) | (fewer & gap) for fewer, same in itertools.pairwise(by_gaps)]
        by_gaps = [by_gaps[0] & stone, *longer, by_gaps[-1] & gap][: gaps + 1]
    return by_gaps[gaps] if gaps < len(by_gaps) else own & 0


def cover(starts: Lines, length: int) -> Lines:
    """Every point of the stretches of `length` that begin at `starts`."""
    covered = starts & 0
    for offset in range(length):
        covered = covered | starts << offset
    return covered


def next_gap(points: Lines, own: Lines, empty: Lines, reach: int, *, upward: bool) -> Lines:
    """From each point, the first empty one, passing over at most `reach` own stones."""
    for _ in range(reach):
        points = points | ((points & own) << 1 if upward else (points & own) >> 1)
    return points & empty
