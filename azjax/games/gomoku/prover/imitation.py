"""Proofs that need no guide: those already known, wins by fours, and copies of similar proofs.

Most defences change little, so the proof against one is tried against the next (Kawano's
simulation). Only the branches whose conditions fail are walked again.
"""

import collections
from collections.abc import Sequence

from azjax.games.gomoku.prover.board import Board, members
from azjax.games.gomoku.prover.budget import NodeBudget
from azjax.games.gomoku.prover.fouls import attacker_may_play, may_become_foul
from azjax.games.gomoku.prover.fours import four_points, win_by_fours
from azjax.games.gomoku.prover.proofs import (
    AttackerProof,
    DefenderProof,
    by_every_reply,
    by_five,
    by_move,
    defences,
)

FOURS_NODES = 120
RECENT_PROOFS = 4
MOST_REMEMBERED = 200_000
NEVER = 10**6  # the plies of a model that is no proof, and so holds nowhere


class Imitator:
    """Finds such proofs for one attacker, and keeps them in a transposition table."""

    def __init__(self, budget: NodeBudget) -> None:
        self._budget = budget
        self._attacks: dict[int, AttackerProof] = {}
        self._defences: dict[int, DefenderProof] = {}
        self._recent: dict[int, collections.deque[AttackerProof]] = collections.defaultdict(
            lambda: collections.deque(maxlen=RECENT_PROOFS)
        )
        self._failures: set[tuple[int, int, DefenderProof]] = set()
        self._reaches: dict[tuple[int, int], int] = {}  # of the searches of fours that failed

    def attack(
        self,
        board: Board,
        models: Sequence[AttackerProof] = (),
        others: Sequence[AttackerProof] = (),
    ) -> AttackerProof | None:
        """A win for the attacker, who moves. `others` are taken only if they hold as they are."""
        self._budget.spend()
        if board.left < 1:
            return None
        if fives := board.attackers_fives():
            return by_five(board, fives.bit_length() - 1)
        proof = self._attacks.get(board.stones)
        if proof and proof.plies <= board.left:
            return proof
        proof = None
        for known in (*models, *self._recent[board.last], *others):
            if (not proof or known.plies < proof.plies) and known.holds_on(board):
                proof = known
        if proof:
            return proof
        proof = self._by_fours(board)
        for model in models:
            proof = proof or self._following(board, model)
        if proof:
            self.remember_attack(board, proof)
        return proof

    def defence(self, board: Board, model: DefenderProof | None) -> DefenderProof | None:
        """A loss for the defender, who moves and has no five to make."""
        proof = self._defences.get(board.stones)
        if proof and proof.plies <= board.left:
            return proof
        if not model or (board.stones, board.left, model) in self._failures:
            return None
        if model.holds_on(board):
            return model
        proof = self._refuting_all(board, model)
        if proof:
            self.remember_defence(board, proof)
        else:
            self._failures.add((board.stones, board.left, model))
        return proof

    def in_three_stones(self, board: Board) -> AttackerProof | None:
        """A win within 5 plies, where `attack` has found none. It misses none."""
        for move in members(board.defenders_fives() or _may_threaten_at_once(board)):
            if attacker_may_play(board, move):
                after = board.attack(move)
                if not after.defenders_fives() and (then := self._refuting_all(after, None)):
                    return by_move(board, move, then)
        return None

    def likely_threats(self, board: Board) -> int:
        """The points that add to a line of fours, where `attack` has found no win."""
        geometry = board.geometry
        reach = self._reaches.get(
            (board.stones, board.left), board.attacker >> geometry.lacking_three
        )
        return geometry.cover(reach & geometry.all_windows) & board.empty

    def remember_attack(self, board: Board, proof: AttackerProof) -> None:
        if len(self._attacks) + len(self._defences) + len(self._failures) > MOST_REMEMBERED:
            self._attacks, self._defences, self._failures = {}, {}, set()
        self._attacks[board.stones] = proof
        self._recent[board.last].appendleft(proof)

    def remember_defence(self, board: Board, proof: DefenderProof) -> None:
        self._defences[board.stones] = proof

    def _by_fours(self, board: Board) -> AttackerProof | None:
        key = board.stones, board.left
        if key in self._reaches:
            return None
        proof, reach, _ = win_by_fours(board, self._budget, FOURS_NODES)
        if len(self._reaches) > MOST_REMEMBERED:
            self._reaches = {}
        if not proof:
            self._reaches[key] = reach
        return proof

    def _following(self, board: Board, model: AttackerProof) -> AttackerProof | None:
        move = model.move
        if not board.empty >> move & 1 or not attacker_may_play(board, move):
            return None
        after = board.attack(move)
        then = None if after.defenders_fives() else self.defence(after, model.then)
        return by_move(board, move, then) if then else None

    def _refuting_all(self, board: Board, model: DefenderProof | None) -> DefenderProof | None:
        threat = self.attack(board.passed(), [model.otherwise] if model else [])
        if not threat:
            return None
        replies: dict[int, AttackerProof] = {}
        fours = board.defenders_fours()
        # Fours come last, since their proofs are copies of all the others together.
        for move in sorted(defences(board, threat), key=lambda move: fours >> move & 1):
            after = board.defend(move)
            reply = self.attack(after, [model_against(after, threat, replies, model)])
            if not reply:
                return None
            replies[move] = reply
        return by_every_reply(board, replies, threat)


def _may_threaten_at_once(board: Board) -> int:
    """Every point after which the attacker could win in 3 plies, where it cannot now.

    The stone must add to the winning line, unless it changes whether a point is a foul.
    """
    roles, geometry = board.roles, board.geometry
    # A four with two ends that does not win is a foul of Black's.
    for ends in four_points(board).values():
        if ends.bit_count() > 1 or (
            roles.defender_has_fouls and may_become_foul(board, ends.bit_length() - 1)
        ):
            return board.empty
    return geometry.cover(board.attacker >> geometry.lacking_three) & board.empty


def model_against(
    after: Board,
    threat: AttackerProof,
    replies: dict[int, AttackerProof],
    model: DefenderProof | None,
) -> AttackerProof:
    """The likeliest way to win after a defence, given the `replies` to other defences so far, and
    the proof of a similar position."""
    known = model.replies.get(after.last) if model else None
    fives = after.defenders_fives()
    if not fives:
        return known or threat
    block = fives.bit_length() - 1
    if known and known.move == block:
        return known
    # Block the four, and go on as if it had not been played.
    as_before = DefenderProof(NEVER, 0, 0, 0, (model.replies if model else {}) | replies, threat)
    return AttackerProof(NEVER, 0, 0, 0, block, as_before)
