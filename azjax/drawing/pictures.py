"""A board, a search tree and a game's chances, as pictures."""

import itertools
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

CELL = 28  # pixels between two lines of a board
GRID = "#8a6d3b"
MIN_SHARE = 0.005  # A smaller one is shaded only if none is much larger.
# By what is on a point: its colour, and that of its number.
STONES = {1: (INK, "white"), -1: ("white", INK), 2: (GREY, "white")}
ROW, COLUMN, BOX = 24, 190, 150  # in a tree: the steps down and across, and a box's width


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
    full: float | None = None,
) -> Picture:
    """A board with its coordinates. A point is `row * W + column`.

    Args:
        board: `[H, W]`: 1 for Black, -1 for White, 2 for a blocked point, and 0 for an empty one.
        moves: the point of each move, which numbers its stone; -1 for a move that has none.
        winning_line: `[H, W]` bool.
        marks: by point.
        heat: `[H * W]` shares to shade the points by: blue above 0, and orange below. A share has
            the same colour in every picture, unless some exceed 1.
        columns: a letter for each.
        full: the heat that gets the deepest colour, in place of 1. The stones then show their
            heat, and not their numbers.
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
    stone_labels: dict[int, object] = {} if full else {p: n for n, p in enumerate(moves, 1)}
    if heat is not None:
        if not np.isfinite(heat).all():
            raise UserError("the heat holds NaN or an infinity, which has no colour.")
        largest = np.abs(heat).max()
        least = full * MIN_SHARE if full else min(MIN_SHARE, largest / 2)
        for point in np.flatnonzero(np.abs(heat) > least).tolist():
            body.append(_shaded(*centre(point), heat[point], full or max(largest, 1)))
            if full:
                stone_labels[point] = _percent(heat[point])
    body += [disc(point, 0.6, fill=ORANGE) for point in np.flatnonzero(winning_line).tolist()]
    for point in np.flatnonzero(board).tolist():
        stone, ink = STONES[int(board.flat[point])]
        is_shaded = full and point in stone_labels
        body.append(disc(point, 0.39 if is_shaded else 0.46, fill=stone, stroke=INK))
        body.append(label(*centre(point), stone_labels.get(point, " "), 10 if full else 11.5, ink))
    if moves and moves[-1] >= 0 and not full:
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
    words = _percent(share)
    return (
        element("rect", **square, fill=pale)
        + element("rect", **square, fill=deep, opacity=f"{strength:.2f}")
        + label(x, y, words, 12 if len(words) < 4 else 9, "white" if strength > 0.6 else INK)
    )


def _percent(share: float) -> str:
    return format(100 * share, ".0f" if abs(share) > MIN_SHARE else ".1g")


def colour_scale(full: float, width: float) -> Picture:
    """The key to a board whose heat runs from `-full` to `full`."""
    body = [label(width / 2, 38, "in hundredths", 11, GREY), label(width / 2, 16, 0)]
    for step in (-3, -2, -1, 1, 2, 3):
        body.append(_shaded(width / 2 + CELL * step, 16, full * step / 3, full))
    return Picture(width, 50, "".join(body))


class Branch(NamedTuple):
    """A move of a search tree, and the moves below it."""

    move: str
    black: bool  # who plays it
    visits: int
    value: float  # for them
    replies: list["Branch"]


def tree_picture(branches: Sequence[Branch]) -> Picture:
    """Left to right. A box has a move, its visits, and its player's chance of winning."""
    body, rows, total = [], itertools.count(), sum(branch.visits for branch in branches)
    deepest = 0

    def place(branch: Branch, depth: int) -> float:
        nonlocal deepest
        deepest, x = max(deepest, depth), 10 + COLUMN * depth
        heights = [place(reply, depth + 1) for reply in branch.replies]
        y = heights[0] if heights else 44 + ROW * next(rows)
        for reply, height in zip(branch.replies, heights, strict=True):
            body.append(segment(x + BOX, y, x + COLUMN, height, BLUE, 1 + 8 * reply.visits / total))
        fill, ink = (INK, "white") if branch.black else ("white", INK)
        body.append(
            element("rect", x=x, y=y - 10, width=BOX, height=20, rx=10, fill=fill, stroke=INK)
        )
        words = f"{branch.move} · {branch.visits} · {(1 + branch.value) / 2:.0%}"
        body.append(label(x + BOX / 2, y, words, fill=ink))
        return y

    for branch in branches:
        place(branch, 0)
    body.append(label(12, 14, "move · visits · its player's chance of winning", 13, anchor="start"))
    return Picture(max(COLUMN * deepest + BOX + 20, 320), 38 + ROW * next(rows), "".join(body))


def win_graph(win_rates: Sequence[float], marked: Sequence[int], width: float = 460) -> Picture:
    """Black's chance after each number of moves, from 0. `marked` moves are ringed."""
    left, right, top, bottom, last = 48, width - 16, 34, 164, max(len(win_rates) - 1, 1)

    def point(move: int, rate: float) -> tuple[float, float]:
        return left + (right - left) * move / last, bottom - (bottom - top) * rate

    body = [label(width / 2, 13, "Black's chance of winning, after each move", 13)]
    for rate in (0, 0.5, 1):
        y = point(0, rate)[1]
        body += [segment(left, y, right, y, GREY, 0.6), label(42, y, f"{rate:.0%}", anchor="end")]
    for move in range(0, last + 1, 5 * (1 + last // 55)):
        body.append(label(point(move, 0)[0], bottom + 16, move))
    points = " ".join("{:.1f},{:.1f}".format(*point(*pair)) for pair in enumerate(win_rates))
    body.append(element("polyline", points=points, fill="none", stroke=BLUE, stroke_width=2))
    for move in marked:
        x, y = point(move, win_rates[move])
        body.append(
            element("circle", cx=x, cy=y, r=5, fill="none", stroke=ORANGE, stroke_width=2.5)
        )
    return Picture(width, bottom + 34, "".join(body))
