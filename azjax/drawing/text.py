"""Boards, and users' own words, as text for a terminal."""

from string import ascii_lowercase

import numpy as np
from rich.text import Text

# The letters tell the sides apart where there is no colour.
POINTS = {1: ("X", "bold black"), -1: ("O", "bold bright_white"), 0: (".", "grey35")}
WOOD, LAST_MOVE, WINNING = "on dark_goldenrod", "on dodger_blue2", "on red3"


def printable(text: str) -> str:
    r"""The text with line breaks and terminal escapes spelt out.

    >>> print(printable("a\x1b[2J\n"))
    a\x1b[2J\n
    """
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def draw_board(board: np.ndarray, last_move: int, winning_line: np.ndarray) -> Text:
    """An `[N, N]` board with its coordinates. The last move is in brackets."""
    size = len(board)
    letters = "    " + "  ".join(ascii_lowercase[:size])
    text = Text(letters + "\n")
    for row in range(size):
        text.append(f"{size - row:2} ")
        for column in range(size):
            mark, colour = POINTS[int(board[row, column])]
            is_last = row * size + column == last_move
            ground = WINNING if winning_line[row, column] else LAST_MOVE if is_last else WOOD
            text.append(f"[{mark}]" if is_last else f" {mark} ", f"{colour} {ground}")
        text.append(f" {size - row}\n")
    return text.append(letters)
