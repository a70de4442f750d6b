"""The notation of a game on a square board whose actions are its points."""

from typing import Any

from azjax.core.notation import Notation
from azjax.games import points


class GridNotation(Notation):
    def format_move(self, action: int) -> str:
        return points.format_move(action, self.game.size)

    def parse_moves(self, text: str) -> list[int]:
        return points.parse_moves(text, self.game.size)

    @property
    def example(self) -> str:
        middle = self.game.size // 2
        return points.format_point(middle, middle, self.game.size)

    def point(self, state: Any, action: int) -> int:
        return action
