"""A proof-number search, whose numbers start from a guide's advice.

A node's cost is a guess at the work that its proof still needs: the least among the attacker's
moves, or the sum over the defences. Like df-pn, the search stays below a node until its cost passes
a limit, beyond which another attack looks cheaper. Advice decides how soon a proof is found, never
whether one is true.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from azjax.games.gomoku.prover.board import Board, members
from azjax.games.gomoku.prover.budget import NodeBudget
from azjax.games.gomoku.prover.fouls import attacker_may_play
from azjax.games.gomoku.prover.imitation import Imitator, model_against
from azjax.games.gomoku.prover.proofs import (
    AttackerProof,
    DefenderProof,
    by_every_reply,
    by_move,
    defences,
)

# From an `[N, N]` board of 1, -1 and 0, and the player to move, to `[N * N]` move logits and a
# value from -1 to 1 for that player. Either side may have passed.
Guide = Callable[[np.ndarray, int], tuple[np.ndarray, float]]

# A piece of advice takes far longer than a node, and counts as this many.
NODES_AN_ADVICE = 40

DOUBT = 10.0  # how fast a position's cost rises as the attacker's chance falls
SURPRISE = 0.7  # a move's cost is multiplied by (best prior / its prior) to this power
QUIET = 20.0  # how much more a move costs if its threat is yet to be proved
PATIENCE = 1.5  # an attack is left once it costs this many times the next best
LIKELY = 0.3  # defences with this prior are all looked at before any is searched
UNLIKELY_COST = 0.1  # of each defence, on top of what its prior adds
SIBLING_MODELS = 2  # how many proofs against other defences are imitated
ROUNDING = 1 + 1e-9  # so that a child is never refused the limit that its parent chose it under


class Advice(NamedTuple):
    """A guide's policy and value, as the search uses them."""

    priors: np.ndarray  # [N * N] for the mover; 0 on stones
    chance: float  # that the attacker wins


class Adviser:
    """Asks a guide once about each position, for one attacker. Without one, it counts windows."""

    def __init__(self, guide: Guide | None, budget: NodeBudget) -> None:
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


def _cost_of(chance: float) -> float:
    return 1 + DOUBT * (1 - chance) / (chance + 0.02)


class ProofSearch:
    """The nodes of one attacker's search, shared between transpositions."""

    def __init__(self, imitator: Imitator, adviser: Adviser, budget: NodeBudget) -> None:
        self.imitator, self.adviser, self.budget = imitator, adviser, budget
        self._attacking: dict[int, AttackerNode] = {}
        self._defending: dict[int, DefenderNode] = {}

    def __len__(self) -> int:
        return len(self._attacking) + len(self._defending)

    def attacking(self, board: Board, guess: float, model: AttackerProof | None) -> "AttackerNode":
        if board.stones not in self._attacking:
            self._attacking[board.stones] = AttackerNode(board, guess, model)
        return self._attacking[board.stones]

    def defending(self, board: Board, guess: float, model: DefenderProof | None) -> "DefenderNode":
        if board.stones not in self._defending:
            self._defending[board.stones] = DefenderNode(board, guess, model)
        return self._defending[board.stones]


class AttackerNode:
    """The attacker moves, and needs one win."""

    def __init__(self, board: Board, guess: float, model: AttackerProof | None) -> None:
        self.board, self.cost, self.model = board, guess, model
        self.proof: AttackerProof | None = None
        self._guess = guess
        self._expanded = False
        self._untried: list[int] = []  # the next to try is the last
        self._factors: np.ndarray | None = None  # by move, on its cost
        self._tried: list[tuple[float, int, DefenderNode]] = []  # factors, moves and their nodes

    def advance(self, search: ProofSearch, limit: float) -> None:
        """Works until there is a proof, or the cost is above `limit`."""
        if not self._expanded and not self.proof:
            self._expand(search)
        while not self.proof:
            search.budget.spend()
            best, self.cost = None, math.inf
            if self._untried:
                self.cost = self._guess * self._factor(self._untried[-1])
            second = math.inf
            for factor, move, child in self._tried:
                if child.proof:
                    self.settle(search, by_move(self.board, move, child.proof))
                    return
                cost = factor * child.cost
                if cost <= self.cost:
                    best, self.cost, second = (factor, child), cost, self.cost
                else:
                    second = min(second, cost)
            if self.cost > limit or self.cost == math.inf:
                return
            if best:
                factor, child = best
                child.advance(search, min(limit, second * PATIENCE) / factor * ROUNDING)
            else:
                self._try_next(search)

    def settle(self, search: ProofSearch, proof: AttackerProof) -> None:
        self.proof, self.cost = proof, 0.0
        self._untried, self._tried = [], []
        search.imitator.remember_attack(self.board, proof)

    def _expand(self, search: ProofSearch) -> None:
        board, self._expanded = self.board, True
        threats = board.defenders_fives()
        if proof := search.imitator.attack(board, [self.model] if self.model else []):
            self.settle(search, proof)
        elif board.left < 5 or threats.bit_count() > 1 or not board.empty:
            pass  # A shorter win is a win by fours, and the imitator found none.
        elif threats:
            self._untried = [threats.bit_length() - 1]
        else:
            priors, chance = search.adviser(board, attacker_moves=True)
            self._untried = np.argsort(priors, kind="stable")[-board.empty.bit_count() :].tolist()
            self._factors = (priors.max() / np.maximum(priors, 1e-12)) ** SURPRISE
            self._guess = _cost_of(chance)

    def _factor(self, move: int) -> float:
        return 1.0 if self._factors is None else float(self._factors[move])

    def _try_next(self, search: ProofSearch) -> None:
        move = self._untried.pop()
        if attacker_may_play(self.board, move):
            model = self.model.then if self.model and self.model.move == move else None
            child = search.defending(self.board.attack(move), self._guess, model)
            # Once a move has a cost of its own, its prior matters less.
            self._tried.append((math.sqrt(self._factor(move)), move, child))


class DefenderNode:
    """The defender moves. A pass must lose, and so must each move that upsets the proof of that."""

    def __init__(self, board: Board, guess: float, model: DefenderProof | None) -> None:
        self.board, self.cost, self.model = board, guess, model
        self.proof: DefenderProof | None = None
        self._guess = guess
        self._passed: AttackerNode | None = None
        self._threat: AttackerProof | None = None
        self._untried: list[tuple[float, int]] = []  # priors and moves; the next to try is the last
        self._open: dict[int, AttackerNode] = {}
        self._replies: dict[int, AttackerProof] = {}

    def advance(self, search: ProofSearch, limit: float) -> None:
        """Works until there is a proof, or the cost is above `limit`."""
        if self.proof or self.cost == math.inf:
            return
        if not self._passed:
            self._expand(search)
        if self._passed and not self._threat:
            self._prove_threat(search, self._passed, limit)
        if self._threat:
            self._refute_defences(search, self._threat, limit)

    def _expand(self, search: ProofSearch) -> None:
        board = self.board
        if board.defenders_fives() or board.left < 2 or not board.empty:
            self.cost = math.inf
        elif proof := search.imitator.defence(board, self.model):
            self.proof, self.cost = proof, 0.0
        else:
            model = self.model.otherwise if self.model else None
            self._passed = search.attacking(board.passed(), self._guess, model)
            if threat := search.imitator.attack(board.passed(), [model] if model else []):
                self._passed.settle(search, threat)

    def _prove_threat(self, search: ProofSearch, passed: AttackerNode, limit: float) -> None:
        board = self.board
        if not passed.proof:
            self.cost = QUIET * max(self._guess, passed.cost)
            if self.cost > limit:
                return
            self._guess = _cost_of(search.adviser(board, attacker_moves=False).chance)
            if QUIET * self._guess <= limit:
                passed.advance(search, limit / QUIET * ROUNDING)
            self.cost = QUIET * max(self._guess, passed.cost)
        if passed.proof:
            moves = defences(board, passed.proof)
            if len(moves) > 1:
                priors, chance = search.adviser(board, attacker_moves=False)
                self._untried = sorted((float(priors[move]), move) for move in moves)
                self._guess = _cost_of(chance)
            else:
                self._untried = [(1.0, move) for move in moves]
            self._threat = passed.proof

    def _refute_defences(self, search: ProofSearch, threat: AttackerProof, limit: float) -> None:
        while True:
            search.budget.spend()
            for move, child in list(self._open.items()):
                if child.proof:
                    self._replies[move] = child.proof
                    del self._open[move]
            if not self._open and not self._untried:
                self.proof, self.cost = by_every_reply(self.board, self._replies, threat), 0.0
                search.imitator.remember_defence(self.board, self.proof)
                return
            waiting = sum(prior for prior, _ in self._untried) * self._guess
            self.cost = waiting + UNLIKELY_COST * len(self._untried)
            self.cost += sum(child.cost for child in self._open.values())
            if self.cost > limit or self.cost == math.inf:
                return
            if self._untried and (not self._open or self._untried[-1][0] >= LIKELY):
                self._try_next(search, threat)
            else:
                child = max(self._open.values(), key=lambda child: child.cost)
                child.advance(search, (limit - self.cost + child.cost) * ROUNDING)

    def _try_next(self, search: ProofSearch, threat: AttackerProof) -> None:
        _, move = self._untried.pop()
        after = self.board.defend(move)
        model = model_against(after, threat, self._replies, self.model)
        siblings = list(self._replies.values())
        models = [model, *list(dict.fromkeys(reversed(siblings)))[:SIBLING_MODELS]]
        if proof := search.imitator.attack(after, models, siblings):
            self._replies[move] = proof
        else:
            self._open[move] = search.attacking(after, self._guess, model)
            self._open[move].advance(search, 0.0)
