"""Points as people write them: `h8` is a column letter, and a row counted from the bottom."""

from string import ascii_lowercase
from typing import Any

from azjax.core.notation import Notation
from azjax.errors import UserError
from azjax.games.move_text import Passage, Token, column_and_row, not_a_move, passages, points_of


def format_point(row: int, column: int, size: int) -> str:
    """Row 0 is at the top."""
    return f"{ascii_lowercase[column]}{size - row}"


def format_move(action: int, size: int) -> str:
    """
    >>> format_move(6 * 15 + 8, 15)
    'i9'
    """
    return format_point(*divmod(int(action), size), size)


def parse_moves(text: str, size: int) -> list[int]:
    """The actions of one game's moves, however they are typed. docs/records.md has the forms.

    >>> parse_moves("H8, i 9a15", 15)
    [112, 98, 0]
    >>> parse_moves("Final\\n1. h8-i9 2. a15 1-0", 15)
    [112, 98, 0]
    """
    games = list(passages(text))
    if len(games) > 1:
        raise games[1].lines[0][0].mistake("a second game starts here; give one game.")
    if not games and any(character.isalnum() for character in text):
        raise not_a_move(Token("typo", text.split()[0], None), 0, _centre(size))
    return actions_of(games[0], size) if games else []


def parse_points(text: str, size: int) -> list[tuple[int, int]]:
    """The row and column of each of those moves."""
    return [divmod(action, size) for action in parse_moves(text, size)]


class OffBoardError(UserError):
    """A point that only a larger board has, if any."""


def actions_of(game: Passage, size: int) -> list[int]:
    actions: list[int] = []
    points = points_of(game, _centre(size))
    for point in points:
        column, row = column_and_row(point)
        if column >= size or not 1 <= row <= size:
            name = f"move {len(actions) + 1}, {point.text}," if len(points) > 1 else point.text
            mistake = point.mistake(
                f"{name} is off the board; columns run from a to {ascii_lowercase[size - 1]} and "
                f"rows from 1 to {size}."
            )
            raise OffBoardError(mistake.sentence)
        actions.append((size - row) * size + column)
    return actions


def _centre(size: int) -> str:
    return format_point(size // 2, size // 2, size)


class GridNotation(Notation):
    """The notation of a game on a square board whose actions are its points."""

    def format_move(self, action: int) -> str:
        return format_move(action, self.game.size)

    def parse_moves(self, text: str) -> list[int]:
        return parse_moves(text, self.game.size)

    @property
    def example(self) -> str:
        return _centre(self.game.size)

    def point(self, state: Any, action: int) -> int:
        return action
