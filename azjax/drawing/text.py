"""Boards, and users' own words, as text for a terminal."""

from collections.abc import Mapping, Sequence
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
from rich.text import Text

# The letters tell the sides apart where there is no colour.
POINTS = {
    1: ("X", "bold grey0"),  # Many terminals show bold black as grey.
    -1: ("O", "bold bright_white"),
    0: (".", "grey35"),
    2: ("#", "dark_red"),
}
FORBIDDEN = "!", "bold red3"
WOOD, LAST_MOVE, WINNING = "on dark_goldenrod", "on dodger_blue2", "on red3"
MARGIN, CELL = 3, 3  # the characters before a row's first point, and those of each point


class Highlight(NamedTuple):
    """How a point stands out."""

    frame: str  # the characters to its left and its right
    style: str = ""  # rich's, on top of the point's own


def printable(text: str) -> str:
    r"""The text with line breaks and terminal escapes spelt out.

    >>> print(printable("a\x1b[2J\n"))
    a\x1b[2J\n
    """
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def draw_board(
    board: np.ndarray,
    last_move: int,
    winning_line: np.ndarray | None,
    columns: str = ascii_lowercase,
    forbidden: np.ndarray | None = None,
    highlights: Mapping[int, Highlight] | None = None,
) -> Text:
    """A board with its coordinates, in colour.

    Args:
        board: `[H, W]`, with the keys of `POINTS`.
        last_move: its point, `row * W + column`, which is put in brackets; or -1.
        winning_line, forbidden: `[H, W]` bool.
        columns: a letter for each.
        highlights: by point. With them, the caller says what a forbidden point's mark means.
    """
    height, width = board.shape
    letters = "    " + "  ".join(columns[:width])
    text = Text(letters + "\n")
    for row in range(height):
        text.append(f"{height - row:2} ")
        for column in range(width):
            is_forbidden = forbidden is not None and forbidden[row, column]
            mark, colour = FORBIDDEN if is_forbidden else POINTS[int(board[row, column])]
            is_last = row * width + column == last_move
            has_won = winning_line is not None and winning_line[row, column]
            ground = WINNING if has_won else LAST_MOVE if is_last else WOOD
            usual = Highlight("[]" if is_last else "  ")
            frame, style = (highlights or {}).get(row * width + column, usual)
            text.append(mark.join(frame), f"{colour} {ground} {style}".rstrip())
        text.append(f" {height - row}\n")
    text.append(letters)
    if highlights is None and forbidden is not None and forbidden.any():
        text.append(f"\n{FORBIDDEN[0]} is a forbidden point.")
    return text


def text_table(rows: Sequence[Sequence[str]]) -> str:
    """Rows of cells, in columns that are aligned on the left."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def text_graph(shares: Sequence[float], height: int = 4) -> str:
    """A column for each value from 0 to 1, numbered from 0.

    >>> print(text_graph([0.5, 1.0, 0.0], height=2))
    100% | *
     50% |*--
      0% |  *
          0
    """
    levels, lines = [round(share * height) for share in shares], []
    for level in range(height, -1, -1):
        blank = "-" if 2 * level == height else " "
        marks = "".join("*" if found == level else blank for found in levels)
        lines.append(f"{level / height:4.0%} |{marks}")
    lines.append("      " + "".join(f"{n:<10}" for n in range(0, len(shares), 10)))
    return "\n".join(line.rstrip() for line in lines)
