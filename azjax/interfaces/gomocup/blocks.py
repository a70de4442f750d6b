"""The moves that a user of Yixin-Board has told the brain not to play. It needs no JAX."""

import re

from azjax.errors import UserError
from azjax.interfaces.gomocup.stones import POINT, Stones

Point = tuple[int, int]  # x and y, which may lie off the board


class Blocks:
    """They outlast START, which Yixin-Board sends before every search.

    Attributes:
        points: blocked in every position.
        paths: moves from the empty board, of which the last is blocked after the others.
    """

    def __init__(self) -> None:
        self.points: set[Point] = set()
        self.paths: set[tuple[Point, ...]] = set()

    def change_points(self, lines: list[str], undo: bool) -> None:
        """Blocks the point on each line, or frees it."""
        points = set(map(_parse, lines))
        self.points = self.points - points if undo else self.points | points

    def change_path(self, lines: list[str], undo: bool) -> None:
        """Blocks the path of these points, or frees it."""
        if path := tuple(map(_parse, lines)):
            (self.paths.discard if undo else self.paths.add)(path)

    def now(self, stones: Stones) -> list[int]:
        """The actions that are blocked in this position."""
        points = self.points | {rest[0] for rest in self._paths_from(stones) if len(rest) == 1}
        return [y * stones.size + x for x, y in points if max(x, y) < stones.size]

    def lie_ahead(self, stones: Stones) -> bool:
        """Whether a path blocks a later move than the next."""
        return any(len(rest) > 1 for rest in self._paths_from(stones))

    def _paths_from(self, stones: Stones) -> list[tuple[Point, ...]]:
        played = tuple((point % stones.size, point // stones.size) for point in stones.owners)
        return [path[len(played) :] for path in self.paths if path[: len(played)] == played]


def _parse(line: str) -> Point:
    if not (point := re.fullmatch(POINT, line)):
        raise UserError(f"{line[:40]!a} is not a point; send x,y.")
    return int(point[1]), int(point[2])
