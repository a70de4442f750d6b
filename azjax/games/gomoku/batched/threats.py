"""What a stone on each empty point would make: fives, fours, threes and twos.

The names are those of five in a row; for other lengths, a "four" lacks one stone, and so on.
Like `bitboards.py`, this takes NumPy or JAX arrays.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from azjax.games.gomoku.batched.bitboards import (
    Ints,
    Lines,
    Mask,
    count_directions,
    cover,
    next_gap,
    to_lines,
    windows,
)


class Side(NamedTuple):
    """One player's view of the lines."""

    own: Lines
    empty: Lines
    flank: Lines  # the stones that spoil a five by touching its end: `own` if overlines fail
    size: int
    in_a_row: int

    @classmethod
    def of(cls, own: Mask, empty: Mask, in_a_row: int, exact: Mask | bool) -> "Side":
        """`exact` says whether only a line of exactly `in_a_row` wins for this player."""
        lines, empty = to_lines(own.__array_namespace__().stack([own, empty]))
        return cls(lines, empty, lines * exact, len(own), in_a_row)

    def on(self, lines: Ints) -> "Side":
        """The same view of only some lines, given as an array of their numbers."""
        return self._replace(own=self.own[lines], empty=self.empty[lines], flank=self.flank[lines])

    def fives(self, gaps: int) -> Lines:
        """The starts of the winning lines that lack `gaps` stones."""
        starts = windows(self.own, self.empty, self.in_a_row, gaps)
        return starts & ~(self.flank << 1) & ~(self.flank >> self.in_a_row)

    def straight_fours(self, gaps: int) -> Lines:
        """The starts of the fours that lack `gaps` stones, and would win at either end."""
        length = self.in_a_row - 1
        ends = self.empty & ~(self.flank << 1), self.empty & ~(self.flank >> 1)
        return windows(self.own, self.empty, length, gaps) & ends[0] << 1 & ends[1] >> length

    def toward_five(self, gaps: int) -> Lines:
        return cover(self.fives(gaps), self.in_a_row) & self.empty

    def toward_straight_four(self, gaps: int) -> Lines:
        return cover(self.straight_fours(gaps), self.in_a_row - 1) & self.empty

    def gap_from(self, points: Lines, *, upward: bool) -> Lines:
        return next_gap(points, self.own, self.empty, self.in_a_row - 2, upward=upward)

    def four_points(self) -> tuple[Lines, Lines]:
        """The points that make a four which is completed above them, and below them."""
        starts = self.fives(gaps=2)
        ends = starts << self.in_a_row - 1
        return self.gap_from(starts, upward=True), self.gap_from(ends, upward=False)


class Threats(NamedTuple):
    """`[N, N]` counts, for a stone of one player on each point."""

    fives: Ints  # directions in which it wins
    completions: Ints  # new points on which the player would then win
    open_threes: Ints  # directions in which a straight four is then one stone away
    threes: Ints  # directions in which a five is then two stones away
    open_twos: Ints  # directions in which a straight four is then two stones away


class Fours(NamedTuple):
    """The first two of `Threats`, which are all that tactics need."""

    fives: Ints
    completions: Ints


def find_fours(side: Side) -> Fours:
    """`[N, N]` counts of the fives and the fours that this side's stone would make."""
    fives, above, below = count_directions([side.toward_five(1), *side.four_points()], side.size)
    return Fours(fives, above + below)


def find_threats(side: Side, count: Callable[..., list[Ints]] = count_directions) -> Threats:
    """What this side's stone would make on each point.

    Args:
        count: from patterns and the board's size, to the directions in which each pattern marks
            each point. The default looks at all `[N, N]` points; another may look at fewer.
    """
    above, below = side.four_points()
    patterns = [
        side.toward_five(1),
        above,
        below,
        side.toward_straight_four(2) & ~above & ~below,
        side.toward_five(3),
        side.toward_straight_four(3),
    ]
    fives, completed_above, completed_below, *lesser = count(patterns, side.size)
    return Threats(fives, completed_above + completed_below, *lesser)


def threat_masks(threats: Threats) -> list[Mask]:
    """Ten input planes, most urgent first."""
    fives, completions, open_threes, threes, open_twos = threats
    return [
        fives >= 1,
        completions >= 2,
        (completions >= 1) & (open_threes >= 1),
        open_threes >= 2,
        completions >= 1,
        open_threes >= 1,
        threes >= 2,
        open_twos >= 2,
        threes >= 1,
        open_twos >= 1,
    ]


def defences(attacker: Side, threats: Fours | Threats) -> Mask:
    """The points on which an opposing stone leaves the attacker no double four.

    A double four is stopped on its own point or, if it has just two completions, on one of them.
    """
    doubles = threats.completions >= 2
    fragile = to_lines(threats.completions == 2)
    above, below = attacker.four_points()
    completions = [
        attacker.gap_from((fragile & above) << 1, upward=True),
        attacker.gap_from((fragile & below) >> 1, upward=False),
    ]
    stopped = sum(count_directions(completions, attacker.size), doubles)
    return stopped == doubles.sum(dtype=np.uint32)


def winning_stones(side: Side) -> Mask:
    """The stones of every finished winning line."""
    return count_directions([cover(side.fives(0), side.in_a_row)], side.size)[0] > 0


class FoulShapes(NamedTuple):
    """`[N, N]` bool: what a black stone on each point makes under renju, by shape alone."""

    five: Mask
    overline: Mask
    four: Mask
    double_four: Mask
    double_three: Mask  # including false threes, which `find_fouls` weeds out


def foul_shapes(black: Side, count: Callable[..., list[Ints]] = count_directions) -> FoulShapes:
    """`count` is as for `find_threats`."""
    above, below = black.four_points()
    patterns = [
        black.toward_five(1),
        cover(windows(black.own, black.empty, 6, gaps=1), 6) & black.empty,
        above | below,
        above & below & ~black.toward_straight_four(1),  # two fours in one line
        black.toward_straight_four(2) & ~above & ~below,
    ]
    fives, overlines, fours, second_fours, threes = count(patterns, black.size)
    return FoulShapes(
        fives >= 1, overlines >= 1, fours >= 1, fours + second_fours >= 2, threes >= 2
    )
