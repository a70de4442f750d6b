"""A board as a picture."""

from collections.abc import Mapping, Sequence
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from azjax.drawing.svg import BLUE, GREY, INK, ORANGE, SKY, WOOD, Picture, element, label, segment

CELL = 28
GRID = "#8a6d3b"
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

    `marks` are by point, and `heat` `[H * W]` is shares to shade the points by.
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
        for point in np.flatnonzero(heat >= 0.005).tolist():
            strength = (heat[point] / heat.max()) ** 0.5
            # Squares, so that none is taken for a numbered stone.
            x, y = (at - CELL / 2 + 1 for at in centre(point))
            square = {"x": x, "y": y, "width": CELL - 2, "height": CELL - 2}
            body.append(element("rect", **square, fill=SKY))
            body.append(element("rect", **square, fill=BLUE, opacity=f"{strength:.2f}"))
            ink = "white" if strength > 0.6 else INK
            body.append(label(*centre(point), f"{100 * heat[point]:.0f}", fill=ink))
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
