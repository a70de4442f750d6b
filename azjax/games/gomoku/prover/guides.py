"""Advice on where to look. It decides how soon a proof is found, never whether one is true."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from azjax.games.gomoku.prover.board import Board, members
from azjax.games.gomoku.prover.budget import Budget

# From an `[N, N]` board of 1, -1 and 0, and the player to move, to `[N * N]` move logits and a
# value from -1 to 1 for that player. Either side may have passed.
Guide = Callable[[np.ndarray, int], tuple[np.ndarray, float]]

# A piece of advice takes far longer than a node, and counts as this many.
NODES_AN_ADVICE = 40


class Advice(NamedTuple):
    priors: np.ndarray  # [N * N] for the mover; 0 on stones
    chance: float  # that the attacker wins


class Adviser:
    """Asks a guide once about each position, for one attacker. Without one, it counts windows."""

    def __init__(self, guide: Guide | None, budget: Budget) -> None:
        self._guide, self._budget = guide, budget
        self._given: dict[tuple[int, bool], Advice] = {}

    def __call__(self, board: Board, *, attacker_moves: bool) -> Advice:
        key = board.stones, attacker_moves
        if key not in self._given:
            self._budget.spend(NODES_AN_ADVICE)
            self._given[key] = self._ask(board, attacker_moves)
        return self._given[key]

    def _ask(self, board: Board, attacker_moves: bool) -> Advice:
        points, attacker = _points(board), board.roles.attacker
        if self._guide:
            mover = attacker if attacker_moves else 1 - attacker
            logits, value = self._guide(points.reshape(board.geometry.size, -1), mover)
        else:
            logits, value = _window_logits(board, attacker_moves), 0.0
        logits = np.where(points == 0, logits, -np.inf)
        # The floor keeps every move in the search, whatever the guide says.
        weights = np.fmax(np.exp(logits - logits.max()), 1e-6) * (points == 0)
        value = min(max(value, -1.0), 1.0) if math.isfinite(value) else 0.0
        return Advice(weights / weights.sum(), (1 + (value if attacker_moves else -value)) / 2)


def _points(board: Board) -> np.ndarray:
    """`[N * N]` int8: 1 for Black, -1 for White."""
    count = 2 * board.geometry.area
    packed = np.frombuffer(board.stones.to_bytes(count // 8 + 1, "little"), np.uint8)
    sides = np.unpackbits(packed, count=count, bitorder="little").view(np.int8).reshape(2, -1)
    return sides[board.roles.attacker] - sides[1 - board.roles.attacker]


def _window_logits(board: Board, attacker_moves: bool) -> np.ndarray:
    """A point is worth the windows through it that are nearly full, the attacker's above all."""
    geometry = board.geometry
    logits = [0.0] * geometry.area
    sides = (board.attacker, 0.9), (board.defender, 0.15 if attacker_moves else 0.5)
    for tally, worth in sides:
        for place in members(tally >> geometry.lacking_three):
            for point in members(geometry.points[place % geometry.level]):
                logits[point] += worth
    return np.array(logits)
