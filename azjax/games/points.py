"""Points as people write them: `h8` is a column letter, and a row counted from the bottom."""

import re
from string import ascii_lowercase

from azjax.errors import UserError

_POINT = re.compile(r"([a-zA-Z])\s*(\d{1,2})(?!\d)", re.ASCII)
_MOVES = re.compile(rf"(?:[\s,;]|(?a:{_POINT.pattern}))*+")


def format_point(row: int, column: int, size: int) -> str:
    """Row 0 is at the top."""
    return f"{ascii_lowercase[column]}{size - row}"


def format_move(action: int, size: int) -> str:
    """
    >>> format_move(6 * 15 + 8, 15)
    'i9'
    """
    return format_point(*divmod(int(action), size), size)


def parse_points(text: str, size: int) -> list[tuple[int, int]]:
    """The row and column of each point in a text such as `h8i9g7`. They may be off the board."""
    moves_end = _MOVES.match(text).end()  # type: ignore[union-attr]
    if moves_end < len(text):
        before = len(_POINT.findall(text[:moves_end]))
        raise UserError(
            f"{text[moves_end:].split()[0][:20]!r}{f', after move {before},' if before else ''} is "
            "not a move; write a column letter and a row number, as in "
            f"{format_point(size // 2, size // 2, size)}."
        )
    return [
        (size - int(number), ascii_lowercase.index(letter.lower()))
        for letter, number in _POINT.findall(text)
    ]


def parse_moves(text: str, size: int) -> list[int]:
    """The actions of a text of moves, in either case, with or without spaces or commas.

    >>> parse_moves("H8, i 9a15", 15)
    [112, 98, 0]
    """
    points = parse_points(text, size)
    for row, column in points:
        if not (0 <= row < size and column < size):
            raise UserError(
                f"{format_point(row, column, size)} is off the board; columns run from a to "
                f"{ascii_lowercase[size - 1]} and rows from 1 to {size}."
            )
    return [row * size + column for row, column in points]
