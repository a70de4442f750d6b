"""Points as people write them: `h8` is a column letter, and a row counted from the bottom."""

import re
from string import ascii_lowercase

from azjax.errors import UserError

_POINT = re.compile(r"([a-z])\s*(\d{1,2})(?!\d)", re.IGNORECASE | re.ASCII)


def format_point(row: int, column: int, size: int) -> str:
    """The name of a point, on the board or off it. Row 0 is at the top."""
    if 0 <= row < size and 0 <= column < size:
        return f"{ascii_lowercase[column]}{size - row}"
    return f"column {column + 1}, row {size - row}"


def format_move(action: int, size: int) -> str:
    """
    >>> format_move(6 * 15 + 8, 15)
    'i9'
    """
    return format_point(*divmod(int(action), size), size)


def parse_points(text: str, size: int) -> list[tuple[int, int]]:
    """The row and column of each point in a text such as `h8i9g7`. They may be off the board."""
    stray = re.search(r"[^\s,;]+", _POINT.sub(" ", text))
    if stray:
        raise UserError(
            f"{stray[0][:20]!r} is not a move; write a column letter and a row number, as in "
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
                f"{ascii_lowercase[column]}{size - row} is off the board; columns run from a to "
                f"{ascii_lowercase[size - 1]} and rows from 1 to {size}."
            )
    return [row * size + column for row, column in points]
