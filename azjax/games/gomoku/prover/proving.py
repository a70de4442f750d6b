"""The prover's entry: is a position won or lost, and how?"""

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from azjax.config.settings import Rule
from azjax.errors import UserError
from azjax.games.gomoku.prover.best_first import AttackerNode, DefenderNode, Guide, ProofSearch
from azjax.games.gomoku.prover.board import Board, Roles, geometry_of, members
from azjax.games.gomoku.prover.budget import BudgetExhausted, NodeBudget
from azjax.games.gomoku.prover.fouls import defender_may_play
from azjax.games.gomoku.prover.fours import win_by_fours
from azjax.games.gomoku.prover.imitation import model_against
from azjax.games.gomoku.prover.proofs import AttackerProof, DefenderProof

# The search recurses, a few calls for each ply.
MOST_PLIES = 120
# A search ends at this many positions, which take about a gigabyte.
MOST_POSITIONS = 100_000
# To shorten a proof briefly is to spend as many nodes as it took, and these.
BRIEF_NODES = 20_000
# A search of fours in any order has one node for so many of the rest, and at first this many.
NODES_A_FOUR, FIRST_FOURS = 8, 256
# So many nodes, and this share of all, go where the guide says, however much has gone there before.
FIRST_TRUST, TRUST = 10_000, 0.25
# The side whose win looks cheaper gets more of the work, up to this many times the other's.
MOST_LEAD = 30.0
# The search just below the known length gets this many times the work of that from the least.
DESCENTS_LEAD = 2

Result = Literal["win", "loss", "unknown"]
Shorten = bool | Literal["briefly"]


class Outcome(NamedTuple):
    """What `prove` found."""

    result: Result  # for the mover
    line: tuple[int, ...]  # legal actions to the five, against the longest defence found
    plies: int | None  # the game ends within this many, whatever the loser does
    foul: int | None  # the point on which Black may not block the line's last four
    proof: AttackerProof | DefenderProof | None  # the winner's whole strategy
    nodes: int
    # Whether every shorter win was ruled out; with no result, every win within the limit of plies.
    is_exhaustive: bool


class Attempt:
    """The search for a win from one position, within `board.left` plies."""

    def __init__(self, search: ProofSearch, board: Board, *, moves_first: bool = True) -> None:
        self.search, self.board, self.moves_first = search, board, moves_first
        start = search.attacking if moves_first else search.defending
        self.root: AttackerNode | DefenderNode = start(board, 1.0, None)
        self._fours: int | None = FIRST_FOURS  # the next search of fours, until one was whole
        self._trusting = 0  # the work of the turns that were not wary

    @property
    def is_open(self) -> bool:
        """Whether more work could find a proof."""
        return not self.is_refuted and len(self.search) <= MOST_POSITIONS

    @property
    def is_refuted(self) -> bool:
        return self.root.cost == math.inf

    def within(self, plies: int) -> "Attempt":
        return Attempt(self.search.afresh(), self.board.within(plies), moves_first=self.moves_first)

    def suggest(self, proof: AttackerProof) -> None:
        """The win in a similar position, to imitate."""
        if isinstance(self.root, AttackerNode) and not self.root.model:
            self.root.model = model_against(self.board, proof, {}, None)

    def take_turn(self) -> None:
        root, search = self.root, self.search
        search.is_wary = self._trusting > FIRST_TRUST + TRUST * root.work
        before = root.work
        root.take_turn(search)
        self._trusting += (root.work - before) * (not search.is_wary)
        is_due = self._fours and root.work > NODES_A_FOUR * self._fours and not root.proof
        if is_due and self._fours and isinstance(root, AttackerNode):
            found = win_by_fours(self.board, search.budget, self._fours, any_order=True)
            self._fours = None if found.is_whole else 2 * self._fours
            if found.proof:
                root.settle(search, found.proof)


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
    shorten: Shorten = "briefly",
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
        shorten: whether to go on after the first proof, until the shortest is proven.
            `briefly` gives that up sooner, for a caller who is waiting.

    >>> board = np.zeros((9, 9), int)
    >>> board[4, 3:6] = 1
    >>> outcome = prove(board, 0, nodes=1000)
    >>> outcome.result, outcome.plies
    ('win', 3)
    """
    budget = NodeBudget(nodes, seconds, stop)
    own, other = (
        Attempt(
            ProofSearch(guide, budget),
            start_of(board, attacker, rule, in_a_row, moves_left, plies),
            moves_first=attacker == player,
        )
        for attacker in (player, 1 - player)
    )
    winner, proof, is_shortest = None, None, False
    with contextlib.suppress(BudgetExhausted):
        if winner := _first_to_win(own, other):
            proof = winner.root.proof
            if shorten == "briefly":
                budget.allow_only(budget.used + BRIEF_NODES)
            for found in _shorter_proofs(winner) if shorten else ():
                proof, is_shortest = found
    if not winner or not proof:
        is_none = own.is_refuted and other.is_refuted
        return Outcome("unknown", (), None, None, None, budget.used, is_none)
    line, foul = longest_line(winner.board, proof)
    result: Result = "win" if winner.moves_first else "loss"
    return Outcome(result, line, proof.plies, foul, proof, budget.used, is_shortest)


def start_of(
    board: np.ndarray, attacker: int, rule: Rule, in_a_row: int, *limits: int | None
) -> Board:
    """The position as this attacker sees it, who must win within each of the `limits`."""
    points, geometry = np.ravel(board).tolist(), geometry_of(len(board), in_a_row)
    start = Board.of(geometry, Roles(rule, attacker), points)
    if (start.attacker | start.defender) & geometry.fives:
        raise UserError("the board already holds a winning line; choose an earlier position.")
    return start.within(min(n for n in (points.count(0), MOST_PLIES, *limits) if n is not None))


def _first_to_win(own: Attempt, other: Attempt) -> Attempt | None:
    while own.is_open or other.is_open:
        # In a composed problem the mover often looks lost, so it soon gets half at least.
        least = 1.0 if other.root.work > FIRST_TRUST else 1 / MOST_LEAD
        lead = min(max(other.root.cost / own.root.cost, least), MOST_LEAD)
        attempt = _behind(own, other, lead)
        attempt.take_turn()
        if attempt.root.proof:
            return attempt
    return None


def _shorter_proofs(won: Attempt) -> Iterator[tuple[AttackerProof | DefenderProof, bool]]:
    """Ever shorter proofs, and whether each is the shortest.

    One search descends from the known length, and one climbs from the least, until they meet.
    """
    proof = won.root.proof
    assert proof
    descent, climb = won.within(proof.plies - 2), won.within(2 - won.moves_first)
    while climb.board.left < proof.plies and not descent.is_refuted:
        have_met = climb.board.left == descent.board.left
        if not descent.is_open and (have_met or not climb.is_open):
            return
        attempt = descent if have_met else _behind(descent, climb, DESCENTS_LEAD)
        attempt.take_turn()
        if attempt.root.proof:
            proof = attempt.root.proof
            yield proof, False
            descent = won.within(proof.plies - 2)
        elif climb.is_refuted:
            climb = won.within(climb.board.left + 2)
    yield proof, True


def _behind(first: Attempt, second: Attempt, lead: float) -> Attempt:
    """The open one that is due a turn, if the first is to have `lead` times the second's work."""
    is_due = not second.is_open or first.root.work <= lead * second.root.work
    return first if first.is_open and is_due else second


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
