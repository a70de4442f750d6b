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
from azjax.games.gomoku.prover.imitation import Imitator, model_against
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


class Attacker:
    """What one side's attempts share: the proofs and the advice so far, and the search's nodes."""

    def __init__(self, guide: Guide | None, budget: NodeBudget) -> None:
        self.search = ProofSearch(Imitator(budget), Adviser(guide, budget), budget)

    def attempt(self, board: Board, *, moves_first: bool = True) -> "Attempt":
        """A search for a win within `board.left` plies."""
        start = self.search.attacking if moves_first else self.search.defending
        return Attempt(self.search, start(board, 1.0, None))

    def forget_nodes(self) -> None:
        """Before another limit on the plies, since a node is known by its stones alone."""
        self.search = ProofSearch(self.search.imitator, self.search.adviser, self.search.budget)


class Attempt:
    """The search for a win from one position."""

    def __init__(self, search: ProofSearch, root: AttackerNode | DefenderNode) -> None:
        self._search, self.root, self.board, self.nodes = search, root, root.board, 0

    @property
    def hopeless(self) -> bool:
        return self.root.cost == math.inf or len(self._search) > MOST_POSITIONS

    def suggest(self, proof: AttackerProof) -> None:
        """The win in a similar position, to imitate."""
        if isinstance(self.root, AttackerNode) and not self.root.model:
            self.root.model = model_against(self.board, proof, {}, None)

    def take_turn(self) -> None:
        budget = self._search.budget
        before = budget.used
        budget.spend()
        self.root.advance(self._search, self.root.cost * TURN)
        self.nodes += budget.used - before


def prove(
    board: np.ndarray,
    player: int,
    *,
    rule: Rule = "freestyle",
    in_a_row: int = 5,
    moves_left: int | None = None,
    plies: int | None = None,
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
        plies: looks only for a win or a loss within so many.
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
    budget = NodeBudget(nodes, seconds, stop)
    sides = [Attacker(guide, budget), Attacker(guide, budget)]
    attempts = [
        side.attempt(
            start_of(board, who, rule, in_a_row, moves_left, plies), moves_first=who == player
        )
        for side, who in zip(sides, (player, 1 - player), strict=True)
    ]
    winner = proof = None
    with contextlib.suppress(BudgetExhausted):
        winner = attempt = next_win(attempts)
        budget.allow_only(budget.used + SHORTENING_NODES)
        while winner and attempt and attempt.root.proof:
            proof = attempt.root.proof
            if not shorten:
                break
            side = sides[attempts.index(winner)]
            side.forget_nodes()
            board_within = winner.board.within(proof.plies - 2)
            attempt = next_win([side.attempt(board_within, moves_first=winner is attempts[0])])
    if not winner or not proof:
        return Outcome("unknown", (), None, None, None, budget.used)
    line, foul = longest_line(winner.board, proof)
    result: Result = "win" if winner is attempts[0] else "loss"
    return Outcome(result, line, proof.plies, foul, proof, budget.used)


def start_of(
    board: np.ndarray, attacker: int, rule: Rule, in_a_row: int, *limits: int | None
) -> Board:
    """The position as this attacker sees it, who must win within each of the `limits`."""
    points, geometry = np.ravel(board).tolist(), geometry_of(len(board), in_a_row)
    start = Board.of(geometry, Roles(rule, attacker), points)
    if (start.attacker | start.defender) & geometry.fives:
        raise UserError("the board already holds a winning line; choose an earlier position.")
    return start.within(min(n for n in (points.count(0), MOST_PLIES, *limits) if n is not None))


def next_win(attempts: list[Attempt]) -> Attempt | None:
    """The cheaper that a proof looks, the more of the work it gets."""
    while hopeful := [attempt for attempt in attempts if not attempt.hopeless]:
        attempt = min(hopeful, key=lambda attempt: attempt.nodes * attempt.root.cost)
        attempt.take_turn()
        if attempt.root.proof:
            return attempt
    return None


def longest_line(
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
