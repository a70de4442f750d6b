"""The prover's entry: is a position won or lost, and how?"""

import contextlib
import math
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from azjax.config.settings import Rule
from azjax.errors import UserError
from azjax.games.gomoku.prover.best_first import (
    Adviser,
    AttackerNode,
    DefenderNode,
    Guide,
    ProofSearch,
)
from azjax.games.gomoku.prover.board import Board, Roles, geometry_of, members
from azjax.games.gomoku.prover.budget import BudgetExhausted, NodeBudget
from azjax.games.gomoku.prover.fouls import defender_may_play
from azjax.games.gomoku.prover.imitation import Imitator
from azjax.games.gomoku.prover.proofs import AttackerProof, DefenderProof

# The search recurses, a few calls for each ply.
MOST_PLIES = 120
# A search ends at this many positions, which take about a gigabyte.
MOST_POSITIONS = 100_000
# The search for a shorter proof gets as many nodes as the first one took, and these.
SHORTENING_NODES = 20_000
# A turn of one side's search ends when its cost has grown by this factor.
TURN = 1.3

Result = Literal["win", "loss", "unknown"]


class Outcome(NamedTuple):
    """What `prove` found."""

    result: Result  # for the mover
    line: tuple[int, ...]  # legal actions to the five, against the longest defence found
    plies: int | None  # the game ends within this many, whatever the loser does
    foul: int | None  # the point on which Black may not block the line's last four
    proof: AttackerProof | DefenderProof | None  # the winner's whole strategy
    nodes: int


class _Attempt:
    """One side's search for a win."""

    def __init__(
        self, board: Board, moves_first: bool, guide: Guide | None, budget: NodeBudget
    ) -> None:
        self.board, self.moves_first, self.nodes = board, moves_first, 0
        self._budget = budget
        self._imitator, self._adviser = Imitator(budget), Adviser(guide, budget)
        self.restart(board.left)

    def restart(self, plies: int) -> None:
        """Looks afresh for a win within so many plies, keeping the proofs and advice so far."""
        self._search = ProofSearch(self._imitator, self._adviser, self._budget)
        start = self._search.attacking if self.moves_first else self._search.defending
        self.root: AttackerNode | DefenderNode = start(self.board.within(plies), 1.0, None)

    @property
    def hopeless(self) -> bool:
        return self.root.cost == math.inf or len(self._search) > MOST_POSITIONS

    def take_turn(self) -> None:
        before = self._budget.used
        self._budget.spend()
        self.root.advance(self._search, self.root.cost * TURN)
        self.nodes += self._budget.used - before


def prove(
    board: np.ndarray,
    player: int,
    *,
    rule: Rule = "freestyle",
    in_a_row: int = 5,
    moves_left: int | None = None,
    guide: Guide | None = None,
    nodes: int | None = None,
    seconds: float | None = None,
    stop: Callable[[], bool] = lambda: False,
    shorten: bool = True,
) -> Outcome:
    """Looks for a forced win for either side, in an unfinished game.

    Args:
        board: `[N, N]`, with 1 for Black, -1 for White and 0 for empty points.
        player: who moves; 0 is Black.
        moves_left: the game is drawn after this many more moves.
        guide: orders the search. Without one, moves are ordered by the lines that they make.
        nodes: a budget that gives the same outcome every time.
        seconds: a budget in time. The search ends with the first budget to run out.
        stop: asked about once a millisecond; the search ends when it says so.
        shorten: whether to go on after the first proof, for a shorter one.

    >>> board = np.zeros((9, 9), int)
    >>> board[4, 3:6] = 1
    >>> outcome = prove(board, 0, nodes=1000)
    >>> outcome.result, outcome.plies
    ('win', 3)
    """
    budget, points = NodeBudget(nodes, seconds, stop), np.ravel(board).tolist()
    geometry = geometry_of(len(board), in_a_row)
    plies = min(points.count(0), MOST_PLIES, MOST_PLIES if moves_left is None else moves_left)
    attempts = []
    for attacker in (player, 1 - player):
        start = Board.of(geometry, Roles(rule, attacker), points).within(plies)
        if start.attacker & geometry.fives:
            raise UserError("the board already holds a winning line; choose an earlier position.")
        attempts.append(_Attempt(start, attacker == player, guide, budget))

    winner = proof = None
    with contextlib.suppress(BudgetExhausted):
        winner = _first_to_win(attempts)
        budget.allow_only(budget.used + SHORTENING_NODES)
        while winner and winner.root.proof:
            proof = winner.root.proof
            if not shorten:
                break
            winner.restart(proof.plies - 2)
            _first_to_win([winner])
    if not winner or not proof:
        return Outcome("unknown", (), None, None, None, budget.used)
    line, foul = _longest_line(winner.board, proof)
    result: Result = "win" if winner.moves_first else "loss"
    return Outcome(result, line, proof.plies, foul, proof, budget.used)


def _first_to_win(attempts: list[_Attempt]) -> _Attempt | None:
    """The cheaper that a side's proof looks, the more of the work it gets."""
    while hopeful := [attempt for attempt in attempts if not attempt.hopeless]:
        attempt = min(hopeful, key=lambda attempt: attempt.nodes * attempt.root.cost)
        attempt.take_turn()
        if attempt.root.proof:
            return attempt
    return None


def _longest_line(
    board: Board, proof: AttackerProof | DefenderProof
) -> tuple[tuple[int, ...], int | None]:
    """The moves to the end of the game, and the foul that kept Black from blocking, if one did."""
    line, foul = [], None
    step: AttackerProof | DefenderProof | None = proof
    while step:
        if isinstance(step, AttackerProof):
            fives = board.attackers_fives()
            move, step = (fives.bit_length() - 1, None) if fives else (step.move, step.then)
            board = board.attack(move)
        else:
            legal = [point for point in members(board.empty) if defender_may_play(board, point)]
            fives = board.attackers_fives()
            if fives.bit_count() == 1 and fives.bit_length() - 1 not in legal:
                foul = fives.bit_length() - 1
            if not legal:  # Black has only fouls left, and has lost.
                break
            move = _longest_defence(board, step, legal)
            board, step = board.defend(move), step.replies.get(move, step.otherwise)
        line.append(move)
    return tuple(line), foul


def _longest_defence(board: Board, proof: DefenderProof, legal: list[int]) -> int:
    """Of equally long ones, that which lies most in the attacker's way."""

    def merit(point: int) -> tuple[int, int]:
        in_the_way = board.attacker & board.geometry.through[point]
        ends_at_once = board.defend(point).attackers_fives()
        return 1 if ends_at_once else proof.replies.get(point, proof.otherwise).plies, in_the_way

    return max(legal, key=merit)
