"""Amazons boards as the student's search sees them: flat, in NumPy, and from the mover's side."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from azjax.games.amazons import ARROW, AmazonsState, queen_rays

# The amazon's square, where it goes, and where its arrow lands.
WholeTurn = tuple[int, int, int]
NO_ARROW = -1
_OTHER_SIDE = np.array([0, -1, ARROW, 1], np.int8)  # by the square's own value


class Options(NamedTuple):
    """Some turns, or queen moves with NO_ARROW, that could be played on one board."""

    board: np.ndarray  # [N * N] int8: 1 the mover, -1 the opponent, 2 an arrow
    turns: Sequence[WholeTurn]


def movers_board(state: AmazonsState) -> np.ndarray:
    """`[N * N]` int8: 1 for the mover's amazons, -1 for the opponent's, and 2 for arrows."""
    board = np.asarray(state.board).ravel()
    return _OTHER_SIDE[board] if state.player else board


def queen_moves(board: np.ndarray) -> list[WholeTurn]:
    """Every move of the mover's amazons, with NO_ARROW."""
    cells = board.tolist()
    amazons = np.flatnonzero(board == 1).tolist()
    return [(start, end, NO_ARROW) for start in amazons for end in _reach(cells, start)]


def with_arrows(board: np.ndarray, move: WholeTurn) -> list[WholeTurn]:
    """Every whole turn that begins with this queen move."""
    cells = board.tolist()
    cells[move[0]] = 0
    return [(move[0], move[1], arrow) for arrow in _reach(cells, move[1])]


def all_turns(board: np.ndarray) -> list[WholeTurn]:
    return [turn for move in queen_moves(board) for turn in with_arrows(board, move)]


def boards_after(options: Sequence[Options]) -> np.ndarray:
    """`[C, N, N]`: the board after each turn, still from the side of whoever made it."""
    boards = np.repeat([o.board for o in options], [len(o.turns) for o in options], axis=0)
    start, end, arrow = np.array([turn for o in options for turn in o.turns], int).reshape(-1, 3).T
    rows, size = np.arange(len(boards)), math.isqrt(boards.shape[1])
    boards[rows, start], boards[rows, end] = 0, 1
    boards[rows[arrow >= 0], arrow[arrow >= 0]] = ARROW
    return boards.reshape(-1, size, size)


def next_board(board: np.ndarray, turn: WholeTurn) -> np.ndarray:
    """From the side of the next mover."""
    after = _OTHER_SIDE[board]
    after[turn[0]], after[turn[1]], after[turn[2]] = 0, -1, ARROW
    return after


def _reach(cells: list[int], square: int) -> list[int]:
    found = []
    for ray in queen_rays(math.isqrt(len(cells)))[square]:
        for target in ray:
            if cells[target]:
                break
            found.append(target)
    return found
