"""The student's search: UCT with scores in place of rollouts.

A search is a generator: it yields the options that it wants scored, so that many games can share
each call to the network.
"""

import dataclasses
import math
from collections.abc import Callable, Generator, Sequence

import numpy as np

from azjax.recipes.amazons.boards import Options, WholeTurn, next_board, queen_moves, with_arrows

ROOT = -1
# A position with n visits gets this many times the root of n turns.
WIDENING = 2
MOVE_SHARE = 0.3  # of a turn's rating; the arrow has the rest
MOVE_FEATURE_SHARE = 0.7
# `[C, 6]` for C options: a score from 0 to 1 for the mover, then five features for attention.
Scorer = Callable[[Sequence[Options]], np.ndarray]


@dataclasses.dataclass(eq=False)
class Node:
    """One whole turn in a search tree."""

    board: np.ndarray  # before the turn
    turn: WholeTurn
    parent: int  # its place in the tree's list, or ROOT for a first turn
    depth: int  # 1 for a first turn
    value: float  # for whoever makes the turn
    features: np.ndarray  # [5]
    children: list[int] = dataclasses.field(default_factory=list)


Tree = list[Node]
GrowingTree = Generator[Options, np.ndarray, Tree]


@dataclasses.dataclass
class _Position:
    """What a growing tree knows of its root, or of the position after a node's turn."""

    board: np.ndarray  # from the side of the next mover
    moves: list[WholeTurn]  # that side's queen moves
    value: float  # by negamax, for whoever moved last
    visits: int = 0
    children: list[int] = dataclasses.field(default_factory=list)
    rows: np.ndarray | None = None  # the scorer's, for the moves; one that is tried scores -inf

    @property
    def wants_a_turn(self) -> bool:
        allowed = WIDENING * math.sqrt(max(self.visits, 1))
        return len(self.children) < min(allowed, len(self.moves))


def grow(
    board: np.ndarray, nodes: int, rng: np.random.Generator, temperature: float, exploration: float
) -> GrowingTree:
    """Grows a tree by UCT with progressive widening, a node at each step.

    A step descends by negamax values to a position that has too few turns for its visits. There it
    draws an untried queen move, and then that move's arrow, whose score is the new node's value.

    Args:
        board: `[N * N]`, from the mover's side.
        nodes: the tree's size, unless the game ends sooner.
        temperature: of the softmax over scores from which both are drawn.
        exploration: the weight of UCT's bonus for a branch with few visits.
    """
    tree: Tree = []
    # The root counts as visited already, so that its turns all come first.
    positions = {ROOT: _Position(board, queen_moves(board), 0.0, visits=nodes)}

    def upper_bound(index: int) -> float:
        bonus = math.sqrt(2 * math.log2(len(tree) + 1) / (positions[index].visits + 1))
        return positions[index].value + exploration * bonus

    for _ in range(nodes):
        path, here = [ROOT], positions[ROOT]
        while here.children and not here.wants_a_turn:
            path.append(max(here.children, key=upper_bound))
            here = positions[path[-1]]

        if here.moves:
            if here.rows is None:
                here.rows = np.array((yield Options(here.board, here.moves)))
            move = _draw(rng, here.rows[:, 0], temperature)
            here.rows[move, 0] = -np.inf
            turns = with_arrows(here.board, here.moves[move])
            arrows = yield Options(here.board, turns)
            arrow = _draw(rng, arrows[:, 0], temperature)

            after = next_board(here.board, turns[arrow])
            replies = queen_moves(after)
            value = float(arrows[arrow, 0]) if replies else 1.0
            here.children.append(len(tree))
            positions[len(tree)] = _Position(after, replies, value)
            features = turn_features(here.rows[move, 1:], arrows[arrow, 1:])
            _add(tree, path[-1], here.board, turns[arrow], value, features)

        for index in reversed(path[1:]):
            above = positions[index]
            above.visits += 1
            if above.children:
                above.value = 1 - max(positions[child].value for child in above.children)
    return tree


def random_tree(board: np.ndarray, nodes: int, rng: np.random.Generator) -> Tree:
    """A tree for a teacher to rate. Each untried queen move in it is as likely to come next."""
    tree: Tree = []
    untried = [(ROOT, board, move) for move in queen_moves(board)]
    while untried and len(tree) < nodes:
        parent, board, move = untried.pop(int(rng.random() * len(untried)))
        turns = with_arrows(board, move)
        turn = turns[int(rng.random() * len(turns))]
        after = next_board(board, turn)
        untried += [(len(tree), after, reply) for reply in queen_moves(after)]
        _add(tree, parent, board, turn, 0.0, np.zeros(5, np.float32))
    return tree


def _add(
    tree: Tree, parent: int, board: np.ndarray, turn: WholeTurn, value: float, features: np.ndarray
) -> None:
    if parent != ROOT:
        tree[parent].children.append(len(tree))
    depth = 1 if parent == ROOT else tree[parent].depth + 1
    tree.append(Node(board, turn, parent, depth, value, features))


def run_together(searches: Sequence[GrowingTree], scorer: Scorer) -> list[Tree]:
    """Finishes several searches, with one call to `scorer` for each step of them all."""
    asking, trees = {index: next(search) for index, search in enumerate(searches)}, {}
    while asking:
        ends = np.cumsum([len(options.turns) for options in asking.values()])
        answers = np.split(scorer(list(asking.values())), ends[:-1])
        for index, answer in zip(list(asking), answers, strict=True):
            try:
                asking[index] = searches[index].send(answer)
            except StopIteration as end:
                trees[index] = end.value
                del asking[index]
    return [trees[index] for index in range(len(searches))]


def backed_up(tree: Tree, own: Sequence[float], method: str) -> list[float]:
    """Each node's value, from its `own` and its descendants'.

    `depth` is the paper's normalisation. With m the mean of a node's children, it adds 2^-m at
    the root player's turns and m at the opponent's, and divides by the levels from there down.
    """
    values, height = list(own), max(node.depth for node in tree)
    for index, node in reversed(list(enumerate(tree))):
        below = [values[child] for child in node.children]
        if method == "negamax" and below:
            values[index] = 1 - max(below)
        elif method == "depth":
            mean = sum(below) / len(below) if below else None
            added = 0 if mean is None else 2**-mean if node.depth % 2 else mean
            values[index] = (own[index] + added) / (height + 1 - node.depth)
    return values


def turn_values(ratings: np.ndarray) -> np.ndarray:
    """`[Q]` from the `[Q, 2]` ratings of movements and arrows."""
    return ratings @ [MOVE_SHARE, 1 - MOVE_SHARE]


def turn_features(movement: np.ndarray, arrow: np.ndarray) -> np.ndarray:
    """`[..., 5]`: what graph attention reads of a turn, from the features of its two parts."""
    return MOVE_FEATURE_SHARE * movement + (1 - MOVE_FEATURE_SHARE) * arrow


def best_first_turn(tree: Tree, values: Sequence[float]) -> int:
    """The node of depth 1 that has the highest of the nodes' `values`."""
    return max((i for i, node in enumerate(tree) if node.depth == 1), key=values.__getitem__)


def first_turn(tree: Tree, index: int) -> int:
    """The node of depth 1 on the way to a node."""
    while tree[index].parent != ROOT:
        index = tree[index].parent
    return index


def _draw(rng: np.random.Generator, scores: np.ndarray, temperature: float) -> int:
    ends = np.cumsum(np.exp((scores - scores.max()) / temperature))
    return int(np.searchsorted(ends, rng.random() * ends[-1], side="right"))
