"""Go's captures on Python's integers, which check a record far faster than compiled steps do.

It needs no JAX. A set of points has a bit for each, and an unused one after each row.
"""

import functools
from collections.abc import Iterable, Sequence


class HostBoard:
    """The points of a board of this size."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.bits = [1 << (action + action // size) for action in range(size * size)]
        self.all_points = sum(self.bits)

    def set_of(self, actions: Iterable[int]) -> int:
        return sum(self.bits[action] for action in actions)

    def beside(self, points: int) -> int:
        """Their neighbours, with some that are off the board."""
        row = self.size + 1
        return points << 1 | points >> 1 | points << row | points >> row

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


host_board = functools.cache(HostBoard)
