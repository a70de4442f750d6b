"""A position as an attacker and a defender see it, in a few large integers.

A window is a stretch of points as long as a winning line. It is live for a player who can still
win by filling it. A set of points has a bit for each point. A tally has a level of bits for each
number of stones from 0 up: a window's bit is set in level `k` if the window is live and holds at
least `k` of the player's stones. So a move updates every line in a shift and three masks.

The names are those of five in a row; for other lengths, a "four" lacks one stone, and so on.
"""

import functools
from collections.abc import Iterator
from typing import Any

from azjax.config.settings import Rule

DIRECTIONS = (0, 1), (1, 0), (1, 1), (1, -1)


def members(bits: int) -> Iterator[int]:
    """The places of the set bits, highest first."""
    while bits:
        place = bits.bit_length() - 1
        yield place
        bits ^= 1 << place


class Geometry:
    """The windows of a board. Two that are next to each other on a line have adjacent numbers."""

    def __init__(self, size: int, in_a_row: int) -> None:
        self.size, self.in_a_row, self.area = size, in_a_row, size * size
        self.all_points = (1 << self.area) - 1
        self.points: list[int] = []  # by window; empty for the number left out after each line
        self.flanks: list[int] = []  # by window: the points just beyond its ends
        # By point: for each line through it, the points that can share a window or a flank with it.
        self.surroundings: list[list[int]] = [[] for _ in range(self.area)]
        for line in _lines(size):
            if len(line) >= in_a_row:
                self._add(line)

        self.level = len(self.points)  # the bits in one level of a tally
        self.all_windows = sum(1 << window for window, points in enumerate(self.points) if points)
        self.fives = self.all_windows << in_a_row * self.level
        # Shifting a tally down by these leaves the windows that lack at most 1, 2 and 3 stones.
        self.lacking_one, self.lacking_two, self.lacking_three = (
            max(in_a_row - gaps, 0) * self.level for gaps in (1, 2, 3)
        )
        # By point, at every level: the windows that hold it, and those that it does not spoil.
        self.through = self._by_point(self.points)
        everything = self._at_every_level(self.all_windows)
        self.not_through = [everything ^ windows for windows in self.through]
        self.not_flanked = [everything ^ windows for windows in self._by_point(self.flanks)]
        # By point: the bits of `Board.stones` for all its surroundings, of both sides.
        stars = (functools.reduce(int.__or__, lines, 0) for lines in self.surroundings)
        self.stars = [star | star << self.area for star in stars]

    def cover(self, tally: int) -> int:
        """The points of the windows that have a bit at any level."""
        points = 0
        while tally:
            place = tally.bit_length() - 1
            points |= self.points[place % self.level]
            tally ^= 1 << place
        return points

    def _add(self, line: list[int]) -> None:
        bits, length = [1 << point for point in line], self.in_a_row
        for start in range(len(line) - length + 1):
            inside = sum(bits[start : start + length])
            self.points.append(inside)
            self.flanks.append(sum(bits[max(start - 1, 0) : start + length + 1]) ^ inside)
        self.points.append(0)
        self.flanks.append(0)
        for place, point in enumerate(line):
            self.surroundings[point].append(sum(bits[max(place - length, 0) : place + length + 1]))

    def _by_point(self, points_by_window: list[int]) -> list[int]:
        windows = [0] * self.area
        for window, points in enumerate(points_by_window):
            for point in members(points):
                windows[point] |= 1 << window
        return list(map(self._at_every_level, windows))

    def _at_every_level(self, windows: int) -> int:
        return sum(windows << stones * self.level for stones in range(self.in_a_row + 1))


def _lines(size: int) -> Iterator[list[int]]:
    def on_board(row: int, column: int) -> bool:
        return 0 <= row < size and 0 <= column < size

    for down, right in DIRECTIONS:
        for row, column in (divmod(point, size) for point in range(size * size)):
            if not on_board(row - down, column - right):
                places = ((row + step * down, column + step * right) for step in range(size))
                yield [r * size + c for r, c in places if on_board(r, c)]


geometry_of = functools.lru_cache(maxsize=4)(Geometry)


class Roles:
    """What the rule means for each side, once it is said who attacks."""

    def __init__(self, rule: Rule, attacker: int) -> None:
        self.attacker = attacker  # 0 is Black
        self.attacker_has_fouls = rule == "renju" and attacker == 0
        self.defender_has_fouls = rule == "renju" and attacker == 1
        self.attacker_is_exact = rule == "standard" or self.attacker_has_fouls
        self.defender_is_exact = rule == "standard" or self.defender_has_fouls
        self.foul_checks: dict[tuple[int, int], Any] = {}  # the cache of `check_foul`


class Board:
    """An immutable position. It does not say who moves."""

    __slots__ = ("attacker", "defender", "geometry", "last", "left", "roles", "stones")

    def __init__(
        self,
        geometry: Geometry,
        roles: Roles,
        stones: int,
        attacker: int,
        defender: int,
        left: int,
        last: int,
    ) -> None:
        self.geometry, self.roles = geometry, roles
        self.stones = stones  # the attacker's points, and `area` bits higher the defender's
        self.attacker, self.defender = attacker, defender  # their tallies
        self.left = left  # the plies within which the attacker must win
        self.last = last  # the latest stone

    @classmethod
    def of(cls, geometry: Geometry, roles: Roles, points: list[int]) -> "Board":
        """`points` holds 1 for Black, -1 for White and 0 for each empty point."""
        board = cls(geometry, roles, 0, geometry.all_windows, geometry.all_windows, 0, 0)
        for point, stone in enumerate(points):
            if stone:
                is_attackers = stone == 1 - 2 * roles.attacker
                board = board.attack(point) if is_attackers else board.defend(point)
        return board

    def attack(self, point: int) -> "Board":
        geometry, tally = self.geometry, self.attacker
        tally |= (tally << geometry.level) & geometry.through[point]
        if self.roles.attacker_is_exact:
            tally &= geometry.not_flanked[point]
        stones, other = self.stones | 1 << point, self.defender & geometry.not_through[point]
        return Board(geometry, self.roles, stones, tally, other, self.left - 1, point)

    def defend(self, point: int) -> "Board":
        geometry, tally = self.geometry, self.defender
        tally |= (tally << geometry.level) & geometry.through[point]
        if self.roles.defender_is_exact:
            tally &= geometry.not_flanked[point]
        stones = self.stones | (1 << (point + geometry.area))
        other = self.attacker & geometry.not_through[point]
        return Board(geometry, self.roles, stones, other, tally, self.left - 1, point)

    def exchange(self, four: int, block: int) -> "Board":
        """`attack(four).defend(block)`, in fewer steps: most of all nodes are made here."""
        geometry, roles, own = self.geometry, self.roles, self.attacker
        level, through, not_through = geometry.level, geometry.through, geometry.not_through
        own = (own | (own << level) & through[four]) & not_through[block]
        other = self.defender & not_through[four]
        other |= (other << level) & through[block]
        if roles.attacker_is_exact:
            own &= geometry.not_flanked[four]
        if roles.defender_is_exact:
            other &= geometry.not_flanked[block]
        stones = self.stones | 1 << four | 1 << (block + geometry.area)
        return Board(geometry, roles, stones, own, other, self.left - 2, block)

    def within(self, plies: int) -> "Board":
        return Board(
            self.geometry, self.roles, self.stones, self.attacker, self.defender, plies, self.last
        )

    def passed(self) -> "Board":
        return self.within(self.left - 1)

    @property
    def empty(self) -> int:
        return self.geometry.all_points & ~(self.stones | self.stones >> self.geometry.area)

    def attackers_fives(self) -> int:
        """The points on which the attacker would win."""
        windows = self.attacker >> self.geometry.lacking_one
        return self.geometry.cover(windows) & self.empty if windows else 0

    def defenders_fives(self) -> int:
        windows = self.defender >> self.geometry.lacking_one
        return self.geometry.cover(windows) & self.empty if windows else 0

    def defenders_fours(self) -> int:
        """The points on which the defender would make a four."""
        return self.geometry.cover(self.defender >> self.geometry.lacking_two) & self.empty
