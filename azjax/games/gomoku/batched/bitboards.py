"""A board as bitboards, one integer a line, so that a pattern is found by a few shifts.

A board of side N has L = 6N - 2 rows, columns and diagonals. The functions here take NumPy or JAX
arrays alike, and the module does not import JAX.

Between lines and points they go by slices and shifts, which a CPU does for 16 lanes at once. A
gather, or a sum over a short axis, takes ten times as long.
"""

import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from azjax.core.fusing import unfused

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


@functools.cache
def _crossings(size: int) -> tuple[np.ndarray, np.ndarray]:
    """`[N, L]`: the rows at which each column meets each line, as bits. `[L]`: 1 for the rows."""
    line, _ = layout(size)
    row, column = np.indices((size, size), np.uint32)
    rows = np.zeros((size, 6 * size - 2), np.uint32)
    np.bitwise_or.at(rows, (column, line), 1 << row)
    return rows, (np.arange(6 * size - 2) < size).astype(np.uint32)


def to_lines(masks: Mask) -> Lines:
    """`[..., L]` bitboards from `[..., N, N]` masks. Several at once make a shorter program."""
    size = masks.shape[-1]
    crossings, is_row = _crossings(size)
    places = np.arange(size, dtype=np.uint32)
    columns = (masks.astype(np.uint32) << places[:, None]).sum(axis=-2, dtype=np.uint32)
    # A point's bit is its row, except in a row, where it is its column.
    own_row = is_row * np.arange(len(is_row), dtype=np.uint32)
    parts = [
        (columns[..., column, None] & crossings[column]) >> own_row << is_row * places[column]
        for column in range(size)
    ]
    return unfused(functools.reduce(operator.or_, parts))


def to_points(patterns: Sequence[Lines], size: int) -> list[list[Ints]]:
    """For each pattern and each direction, `[N, N]` of 0 and 1: whether it marks each point."""
    places, patterns = np.arange(size, dtype=np.uint32), list(map(unfused, patterns))
    xp = patterns[0].__array_namespace__()
    # A diagonal's bits are rows, as a column's are. So each row's bit only moves to another line.
    diagonals = xp.stack([lines[2 * size :] for lines in patterns]).reshape(-1, 2, 2 * size - 1)
    diagonals = unfused(diagonals)
    parts = [diagonals[..., row : row + size] & 1 << places[row] for row in range(size)]
    as_columns = unfused(functools.reduce(operator.or_, parts))

    def by_direction(lines: Lines, falling: Ints, rising: Ints) -> list[Ints]:
        rows = (lines[:size, None] >> places) & 1
        others = lines[size : 2 * size], falling[::-1], rising
        return [rows] + [(columns >> places[:, None]) & 1 for columns in others]

    return [by_direction(lines, *as_columns[index]) for index, lines in enumerate(patterns)]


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
    counts = [sum(by_direction) for by_direction in to_points(patterns, size)]
    return _unpacked(unfused(_packed(counts)), len(patterns))


def counting_at(places: Ints) -> Callable[[Sequence[Lines], int], list[Ints]]:
    """`count_directions` for only some points, whose bits are the `[4, ...]` places.

    Its patterns are `[4, ...]` too: the line through each of those points in each direction.
    """

    def count(patterns: Sequence[Lines], size: int) -> list[Ints]:
        by_direction = unfused(_packed([(pattern >> places) & 1 for pattern in patterns]))
        return _unpacked(sum(by_direction), len(patterns))

    return count


def _packed(counts: Sequence[Ints]) -> Ints:
    """Four bits for each, so that one kernel finds them all."""
    return sum(count << 4 * index for index, count in enumerate(counts))


def _unpacked(packed: Ints, how_many: int) -> list[Ints]:
    return [(packed >> 4 * index) & 15 for index in range(how_many)]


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
