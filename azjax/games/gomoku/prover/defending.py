"""Every defence against a threat: the moves after which the opponent has no proven win."""

import contextlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from azjax.config.settings import Rule
from azjax.games.gomoku.prover.best_first import Guide, ProofSearch
from azjax.games.gomoku.prover.board import members
from azjax.games.gomoku.prover.budget import BudgetExhausted, NodeBudget
from azjax.games.gomoku.prover.fouls import defender_may_play
from azjax.games.gomoku.prover.proofs import AttackerProof
from azjax.games.gomoku.prover.proving import Attempt, longest_line, start_of


class FoundDefences(NamedTuple):
    """What `find_defences` found. Each legal move is in either `holding` or `losing`."""

    threat: tuple[int, ...]  # the opponent's win if the mover passed; empty if none was found
    holding: tuple[int, ...]  # the moves that were not refuted, the safest-looking first
    losing: dict[int, AttackerProof]  # by move, the opponent's win after it
    nodes: int


def find_defences(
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
) -> FoundDefences:
    """Finds the opponent's threat, and tries to refute each move. The arguments are `prove`'s.

    A losing move is proven to lose. One that holds may yet lose to a larger budget, so the search
    goes on until a limit ends it. With no threat, every legal move holds.

    >>> board = np.zeros((9, 9), int)
    >>> board[4, 3:6] = 1
    >>> sorted(divmod(move, 9) for move in find_defences(board, 1, nodes=2000).holding)
    [(4, 2), (4, 6)]
    """
    budget = NodeBudget(nodes, seconds, stop)
    start = start_of(board, 1 - player, rule, in_a_row, moves_left, plies)
    search = ProofSearch(guide, budget)
    after = {m: start.defend(m) for m in members(start.empty) if defender_may_play(start, m)}
    fives = [move for move in after if start.defenders_fives() >> move & 1]
    attempts = {m: Attempt(search, after[m]) for m in sorted(after) if m not in fives}
    threat: tuple[int, ...] = ()
    losing: dict[int, AttackerProof] = {}

    passed = Attempt(search, start.passed())
    with contextlib.suppress(BudgetExhausted):
        found = _next_win([passed])
        while found and isinstance(proof := found.root.proof, AttackerProof):
            threat = threat or longest_line(passed.board, proof)[0]
            # One proof refutes every move that leaves its conditions true.
            for move, attempt in list(attempts.items()):
                if attempt is found or proof.holds_on(attempt.board):
                    losing[move] = proof
                    del attempts[move]
                else:
                    attempt.suggest(proof)
            found = _next_win(list(attempts.values()))
    holding = sorted(attempts, key=lambda move: -attempts[move].root.cost)
    return FoundDefences(threat, (*fives, *holding), losing, budget.used)


def _next_win(attempts: list[Attempt]) -> Attempt | None:
    """The cheaper that a proof looks, the more of the work it gets."""
    while hopeful := [attempt for attempt in attempts if attempt.is_open]:
        attempt = min(hopeful, key=lambda attempt: attempt.root.work * attempt.root.cost**0.5)
        attempt.take_turn()
        if attempt.root.proof:
            return attempt
    return None
