"""A board as a picture."""

from collections.abc import Mapping, Sequence
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from azjax.drawing.svg import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    PEACH,
    SKY,
    WOOD,
    Picture,
    element,
    label,
    segment,
)
from azjax.errors import UserError

CELL = 28
GRID = "#8a6d3b"
LEAST_SHARE = 0.005  # A smaller one is shaded only if none is much larger.
# By what is on a point: its colour, and that of its number.
STONES = {1: (INK, "white"), -1: ("white", INK), 2: (GREY, "white")}


class Mark(NamedTuple):
    """A disc on an empty point."""

    words: str
    strong: bool = False


def board_picture(
    board: np.ndarray,
    moves: Sequence[int],
    winning_line: np.ndarray,
    marks: Mapping[int, Mark] | None = None,
    heat: np.ndarray | None = None,
    columns: str = ascii_lowercase,
) -> Picture:
    """An `[H, W]` board. The points of `moves` number its stones; -1 is a move that has none.

    `marks` are by point, and `heat` `[H * W]` is shares to shade the points by: blue above 0, and
    orange below. A share has the same colour in every picture, unless some exceed 1.
    """
    rows, size = board.shape
    width, height, near = CELL * (size + 1.4), CELL * (rows + 1.4), CELL * 1.2

    def centre(point: int) -> tuple[float, float]:
        return near + CELL * (point % size), near + CELL * (point // size)

    def disc(point: int, radius: float, **style: str | float) -> str:
        x, y = centre(point)
        return element("circle", cx=x, cy=y, r=radius * CELL, **style)

    right, bottom = centre(board.size - 1)
    body = [element("rect", width=width, height=height, fill=WOOD)]
    for row in range(rows):
        y = near + CELL * row
        body += [segment(near, y, right, y, GRID), label(11, y, rows - row)]
    for column in range(size):
        x = near + CELL * column
        body += [segment(x, near, x, bottom, GRID), label(x, height - 10, columns[column])]
    if heat is not None:
        if not np.isfinite(heat).all():
            raise UserError("the heat holds NaN or an infinity, which has no colour.")
        largest = np.abs(heat).max()
        for point in np.flatnonzero(np.abs(heat) > min(LEAST_SHARE, largest / 2)).tolist():
            body.append(_shaded(*centre(point), heat[point], full=max(largest, 1)))
    body += [disc(point, 0.6, fill=ORANGE) for point in np.flatnonzero(winning_line).tolist()]
    numbers = {point: number for number, point in enumerate(moves, 1)}
    for point in np.flatnonzero(board).tolist():
        stone, ink = STONES[int(board.flat[point])]
        body.append(disc(point, 0.46, fill=stone, stroke=INK))
        body.append(label(*centre(point), numbers.get(point, " "), 11.5, ink))
    if moves and moves[-1] >= 0:
        body.append(disc(moves[-1], 0.44, fill="none", stroke=ORANGE, stroke_width=3))
    for point, (words, strong) in (marks or {}).items():
        body.append(disc(point, 0.42, fill=BLUE if strong else SKY, stroke=BLUE))
        body.append(label(*centre(point), words, 13, "white" if strong else INK))
    return Picture(width, height, "".join(body))


def _shaded(x: float, y: float, share: float, full: float) -> str:
    """A square, so that it is not taken for a numbered stone, with the share in per cent."""
    strength = (abs(share) / full) ** 0.5
    pale, deep = (SKY, BLUE) if share > 0 else (PEACH, ORANGE)
    side = CELL - 2
    square = {"x": x - side / 2, "y": y - side / 2, "width": side, "height": side}
    words = format(100 * share, ".0f" if abs(share) > LEAST_SHARE else ".1g")
    return (
        element("rect", **square, fill=pale)
        + element("rect", **square, fill=deep, opacity=f"{strength:.2f}")
        + label(x, y, words, fill="white" if strength > 0.6 else INK)
    )
