"""A board as a picture."""

from collections.abc import Mapping, Sequence
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from azjax.drawing.svg import BLUE, INK, ORANGE, SKY, WOOD, Picture, element, label, segment

CELL = 28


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
) -> Picture:
    """An `[N, N]` board. `moves` number its stones, and `heat` `[A]` is shares to shade it by."""
    size = len(board)
    side, near, far = CELL * (size + 1.4), CELL * 1.2, CELL * (size + 0.2)

    def centre(action: int) -> tuple[float, float]:
        return near + CELL * (action % size), near + CELL * (action // size)

    def disc(action: int, radius: float, **style: str | float) -> str:
        x, y = centre(action)
        return element("circle", cx=x, cy=y, r=radius * CELL, **style)

    body = [element("rect", width=side, height=side, fill=WOOD)]
    for index in range(size):
        at = near + CELL * index
        body += [segment(near, at, far, at, "#8a6d3b"), segment(at, near, at, far, "#8a6d3b")]
        body += [label(at, side - 10, ascii_lowercase[index]), label(11, at, size - index)]
    if heat is not None:
        for action in np.flatnonzero(heat >= 0.005).tolist():
            strength = (heat[action] / heat.max()) ** 0.5
            # Squares, so that none is taken for a numbered stone.
            x, y = (at - CELL / 2 + 1 for at in centre(action))
            square = {"x": x, "y": y, "width": CELL - 2, "height": CELL - 2}
            body.append(element("rect", **square, fill=SKY))
            body.append(element("rect", **square, fill=BLUE, opacity=f"{strength:.2f}"))
            ink = "white" if strength > 0.6 else INK
            body.append(label(*centre(action), f"{100 * heat[action]:.0f}", fill=ink))
    body += [disc(action, 0.6, fill=ORANGE) for action in np.flatnonzero(winning_line).tolist()]
    numbers = {action: number for number, action in enumerate(moves, 1)}
    for action in np.flatnonzero(board).tolist():
        stone, ink = (INK, "white") if board.flat[action] == 1 else ("white", INK)
        body.append(disc(action, 0.46, fill=stone, stroke=INK))
        body.append(label(*centre(action), numbers.get(action, " "), 11.5, ink))
    if moves:
        body.append(disc(moves[-1], 0.44, fill="none", stroke=ORANGE, stroke_width=3))
    for action, (words, strong) in (marks or {}).items():
        body.append(disc(action, 0.42, fill=BLUE if strong else SKY, stroke=BLUE))
        body.append(label(*centre(action), words, 13, "white" if strong else INK))
    return Picture(side, side, "".join(body))
