"""A proof-number search, whose numbers start from a guide's advice.

A node's cost is a guess at the work that its proof still needs: the least among the attacker's
moves, or the sum over the defences. The attacker tries the cheapest move. Wary turns avoid one that
has had much work, since a guide can be sure and wrong. Advice decides how soon a proof is found,
never whether one is true. Every move is tried in the end, so an infinite cost shows there is none.
"""

import abc
import copy
import math
from collections.abc import Callable, Sequence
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
HOPE = 0.1  # is added to that chance, since a composed win is one that looks unlikely
BREADTH = 0.3  # the prior that the attacker's likely threats share, on top of the guide's
SURPRISE = 0.7  # a move's cost is multiplied by (best prior / its prior) to this power
TRIED = 0.5  # and that factor is raised to this power, once the move has a cost of its own
FRESH_NODES = 100  # in a wary turn, a move looks as costly again for each so many nodes of its work
QUIET = 20.0  # how much more a move costs if its threat is yet to be proved
LIKELY = 0.3  # defences with this prior are all looked at before any is searched
UNLIKELY_COST = 0.1  # of each defence, on top of what its prior adds
SIBLING_MODELS = 2  # how many proofs against other defences are imitated
TURN = 0.3  # a node's turn adds this share to its work
FEWEST_GUIDED_PLIES = 7  # within fewer, trying every threat is quicker than asking for advice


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


def _bits(number: int, count: int) -> np.ndarray:
    """`[count]` int8: the lowest bit first."""
    packed = np.frombuffer(number.to_bytes(count // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=count, bitorder="little").view(np.int8)


def _points(board: Board) -> np.ndarray:
    """`[N * N]` int8: 1 for Black, -1 for White."""
    sides = _bits(board.stones, 2 * board.geometry.area).reshape(2, -1)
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
    return 1 + DOUBT * (1 - chance) / (chance + HOPE)


class ProofSearch:
    """The nodes of one attacker's search, shared between transpositions."""

    def __init__(self, guide: Guide | None, budget: NodeBudget) -> None:
        self.imitator, self.adviser, self.budget = Imitator(budget), Adviser(guide, budget), budget
        self.is_wary = False  # whether this turn avoids the moves that have had much work
        self._attacking: dict[int, AttackerNode] = {}
        self._defending: dict[int, DefenderNode] = {}

    def afresh(self) -> "ProofSearch":
        """For another limit on the plies: with the same proofs and advice, but no nodes."""
        other = copy.copy(self)
        other._attacking, other._defending = {}, {}
        return other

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


class Node(abc.ABC):
    """A position in the search. An infinite cost shows that there is no proof."""

    def __init__(self, board: Board, guess: float) -> None:
        self.board, self.cost, self._guess = board, guess, guess
        self.work = 0  # the nodes spent here and below

    def take_turn(self, search: ProofSearch, until: float = math.inf) -> None:
        """Adds a share to the work done here, and ends by `until`, a count of the budget's."""
        budget = search.budget
        before = budget.used
        until = min(until, before + TURN * self.work)
        self._step(search, until)
        while budget.used < until and 0 < self.cost < math.inf:
            self._step(search, until)
        budget.spend()
        self.work += budget.used - before

    @abc.abstractmethod
    def _step(self, search: ProofSearch, until: float) -> None:
        """Does the next piece of work, here or in one child's turn, and updates the cost."""


class AttackerNode(Node):
    """The attacker moves, and needs one win."""

    def __init__(self, board: Board, guess: float, model: AttackerProof | None) -> None:
        super().__init__(board, guess)
        self.model = model
        self.proof: AttackerProof | None = None
        self._expanded = False
        # Moves, and the factors on their costs. The next to try is the last.
        self._untried: Sequence[int] | np.ndarray = ()
        self._factors: Sequence[float] | np.ndarray = ()
        self._tried: list[tuple[float, int, DefenderNode]] = []  # factors, moves and their nodes

    def settle(self, search: ProofSearch, proof: AttackerProof) -> None:
        self.proof, self.cost = proof, 0.0
        self._untried, self._factors, self._tried = (), (), []
        search.imitator.remember_attack(self.board, proof)

    def _step(self, search: ProofSearch, until: float) -> None:
        if self.proof:
            return
        if not self._expanded:
            self._expand(search)
        elif child := self._choose(search):
            child.take_turn(search, until)
            if child.cost == math.inf:
                self._tried = [tried for tried in self._tried if tried[2] is not child]
        if not self.proof:
            self._update(search)

    def _expand(self, search: ProofSearch) -> None:
        board, imitator, self._expanded = self.board, search.imitator, True
        threats, is_short = board.defenders_fives(), board.left < FEWEST_GUIDED_PLIES
        proof = imitator.attack(board, [self.model] if self.model else [])
        if not proof and is_short and board.left >= 5:
            proof = imitator.in_three_stones(board)
        if proof:
            self.settle(search, proof)
        elif is_short or threats.bit_count() > 1 or not board.empty:
            pass
        elif threats:
            self._untried, self._factors = [threats.bit_length() - 1], [1.0]
        else:
            priors, chance = search.adviser(board, attacker_moves=True)
            likely = _bits(imitator.likely_threats(board), board.geometry.area)
            priors = priors + likely * (BREADTH / max(likely.sum(), 1))
            self._untried = np.argsort(priors, kind="stable")[-board.empty.bit_count() :]
            self._factors = (priors.max() / priors[self._untried]) ** SURPRISE
            self._guess = _cost_of(chance)

    def _choose(self, search: ProofSearch) -> "DefenderNode | None":
        best, least = None, self._untried_cost()
        for factor, _, child in self._tried:
            cost = factor * child.cost * (1 + search.is_wary * child.work / FRESH_NODES)
            if cost < least:
                best, least = child, cost
        return best or (self._try_next(search) if len(self._untried) else None)

    def _try_next(self, search: ProofSearch) -> "DefenderNode | None":
        move, factor = int(self._untried[-1]), float(self._factors[-1])
        self._untried, self._factors = self._untried[:-1], self._factors[:-1]
        if not attacker_may_play(self.board, move):
            return None
        model = self.model.then if self.model and self.model.move == move else None
        child = search.defending(self.board.attack(move), self._guess, model)
        self._tried.append((factor**TRIED, move, child))
        return child

    def _update(self, search: ProofSearch) -> None:
        self.cost = self._untried_cost()
        for factor, move, child in self._tried:
            if child.proof:
                self.settle(search, by_move(self.board, move, child.proof))
                return
            if factor * child.cost < self.cost:
                self.cost = factor * child.cost

    def _untried_cost(self) -> float:
        return self._guess * float(self._factors[-1]) if len(self._factors) else math.inf


class DefenderNode(Node):
    """The defender moves. A pass must lose, and so must each move that upsets the proof of that."""

    def __init__(self, board: Board, guess: float, model: DefenderProof | None) -> None:
        super().__init__(board, guess)
        self.model = model
        self.proof: DefenderProof | None = None
        self._passed: AttackerNode | None = None
        self._threat: AttackerProof | None = None
        self._advised = False
        self._untried: list[tuple[float, int]] = []  # priors and moves; the next to try is the last
        self._open: dict[int, AttackerNode] = {}
        self._replies: dict[int, AttackerProof] = {}

    def _step(self, search: ProofSearch, until: float) -> None:
        if self.proof or self.cost == math.inf:
            return
        passed = self._passed
        if not passed:
            passed = self._expand(search)
        elif self._threat:
            self._refute(search, self._threat, until)
        elif not self._advised and passed.board.left >= FEWEST_GUIDED_PLIES:
            self._advised = True
            self._guess = _cost_of(search.adviser(self.board, attacker_moves=False).chance)
        else:
            passed.take_turn(search, until)
        if passed and passed.proof and not self._threat:
            self._list_defences(search, passed.proof)
        if self._threat:
            self._update(search, self._threat)
        elif passed:
            self.cost = QUIET * max(self._guess, passed.cost)

    def _expand(self, search: ProofSearch) -> AttackerNode | None:
        board = self.board
        if board.defenders_fives() or board.left < 2 or not board.empty:
            self.cost = math.inf
        elif proof := search.imitator.defence(board, self.model):
            self.proof, self.cost = proof, 0.0
        else:
            model, passed = self.model.otherwise if self.model else None, board.passed()
            self._passed = search.attacking(passed, self._guess, model)
            if threat := search.imitator.attack(passed, [model] if model else []):
                self._passed.settle(search, threat)
        return self._passed

    def _list_defences(self, search: ProofSearch, threat: AttackerProof) -> None:
        self._threat, moves = threat, defences(self.board, threat)
        if len(moves) > 1 and self.board.left >= FEWEST_GUIDED_PLIES:
            priors, chance = search.adviser(self.board, attacker_moves=False)
            self._untried = sorted((float(priors[move]), move) for move in moves)
            self._guess = _cost_of(chance)
        else:
            self._untried = [(1 / len(moves), move) for move in moves]

    def _refute(self, search: ProofSearch, threat: AttackerProof, until: float) -> None:
        hardest = max(self._open.values(), key=lambda child: child.cost, default=None)
        is_all_proven = not hardest or hardest.proof
        if self._untried and (is_all_proven or self._untried[-1][0] >= LIKELY):
            self._try_next(search, threat)
        elif hardest:
            hardest.take_turn(search, until)

    def _update(self, search: ProofSearch, threat: AttackerProof) -> None:
        for move, child in list(self._open.items()):
            if child.proof:
                self._replies[move] = child.proof
                del self._open[move]
        if self._open or self._untried:
            waiting = sum(prior for prior, _ in self._untried) * self._guess
            self.cost = waiting + UNLIKELY_COST * len(self._untried)
            self.cost += sum(child.cost for child in self._open.values())
        else:
            self.proof, self.cost = by_every_reply(self.board, self._replies, threat), 0.0
            search.imitator.remember_defence(self.board, self.proof)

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
            self._open[move].take_turn(search, 0)
