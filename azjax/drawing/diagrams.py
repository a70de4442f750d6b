"""A search tree, and a game's win estimate, as pictures."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from azjax.drawing.svg import BLUE, GREY, INK, ORANGE, Picture, element, label, segment

ROW, COLUMN, BOX = 24, 190, 150


class Branch(NamedTuple):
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
