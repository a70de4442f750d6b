"""Go's captures on Python's integers, which check a record far faster than compiled steps do.

It needs no JAX. A set of points has a bit for each, and an unused one after each row.
"""

import functools
from collections.abc import Iterable, Iterator, Sequence


class HostBoard:
    """The points of a board of this size."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.bits = [1 << (action + action // size) for action in range(size * size)]
        self.all_points = sum(self.bits)

    def set_of(self, actions: Iterable[int]) -> int:
        return sum(self.bits[action] for action in actions)

    def actions_of(self, points: int) -> list[int]:
        return [action for action, bit in enumerate(self.bits) if bit & points]

    def beside(self, points: int) -> int:
        """Their neighbours, with some that are off the board."""
        row = self.size + 1
        return points << 1 | points >> 1 | points << row | points >> row

    def diagonal_to(self, points: int) -> int:
        """The points at their corners, with some that are off the board."""
        row, sideways = self.size + 1, (points << 1 | points >> 1) & self.all_points
        return sideways << row | sideways >> row

    def flood(self, seeds: int, within: int) -> int:
        """The points of `within` that are connected to a seed in it."""
        reached = seeds & within
        while more := self.beside(reached) & within & ~reached:
            reached |= more
        return reached

    def components(self, points: int, seeds: int = -1) -> Iterator[int]:
        """The connected parts of a set, such as a player's chains; or those that hold a seed."""
        seeds &= points
        while seeds:
            component = self.flood(seeds & -seeds, points)
            yield component
            seeds &= ~component

    def area(self, stones: int, others: int) -> int:
        """The stones, and the empty points from which only they can be reached."""
        reach = self.flood(stones, self.all_points ^ others)
        return reach & ~self.flood(others, self.all_points ^ stones)

    def without_liberty(self, starts: int, stones: int, others: int) -> int:
        """Of the chains of one player's `stones` that meet `starts`, those with no liberty."""
        empty, found, starts = self.all_points ^ stones ^ others, 0, starts & stones
        while starts:
            chain = starts & -starts
            while not (near := self.beside(chain)) & empty:
                if not near & stones & ~chain:
                    found |= chain
                    break
                chain |= near & stones
            starts &= ~chain
        return found

    def allows(self, own: int, opposing: int, moves: Sequence[int]) -> bool:
        """Whether each move in turn is a pass or a legal stone. `own` are the first mover's."""
        player, passing = 0, len(self.bits)
        seen = {(own, opposing)}  # the boards so far, with the first mover's stones first
        for action in moves:
            if action != passing:
                if not 0 <= action < passing or (stone := self.bits[action]) & (own | opposing):
                    return False
                own |= stone
                opposing ^= self.without_liberty(self.beside(stone), opposing, own)
                board = (opposing, own) if player else (own, opposing)
                if board in seen or self.without_liberty(stone, own, opposing):
                    return False
                seen.add(board)
            own, opposing, player = opposing, own, 1 - player
        return True


def each_point(points: int) -> Iterator[int]:
    """Each as a set of its own."""
    while points:
        yield (point := points & -points)
        points ^= point


host_board = functools.cache(HostBoard)
