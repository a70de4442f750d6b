"""The student's search: UCT with scores in place of rollouts, and two ways to pick a node of it.

A search is a generator: it yields the options that it wants scored, so that many games can share
each call to the network.
"""

import collections
import dataclasses
import math
import random
from collections.abc import Callable, Generator, Sequence

import numpy as np

from azjax.recipes.amazons.boards import Options, WholeTurn, next_board, queen_moves, with_arrows

MOVE_SHARE = 0.3  # of a node's value; the arrow has the rest
MOVE_FEATURE_SHARE = 0.7
# `[C, 6]` for C options: a score from 0 to 1 for the mover, then five features for attention.
Scorer = Callable[[Sequence[Options]], np.ndarray]

DOWNWARDS = 0.8
MAX_GENERATIONS = 2000


@dataclasses.dataclass(eq=False)
class Node:
    """One whole turn in a search tree."""

    board: np.ndarray  # before the turn
    turn: WholeTurn
    parent: int  # its place in the tree's list, or -1 for a first turn
    depth: int  # 1 for a first turn
    value: float  # for whoever makes the turn
    features: np.ndarray  # [5]
    children: list[int] = dataclasses.field(default_factory=list)


Tree = list[Node]
GrowingTree = Generator[Options, np.ndarray, Tree]


def grow(
    board: np.ndarray, nodes: int, rng: np.random.Generator, temperature: float, exploration: float
) -> GrowingTree:
    """Grows a tree. Each step draws one of all its untried queen moves, and then that move's arrow.

    Args:
        board: `[N * N]`, from the mover's side.
        nodes: the tree's size, unless the game ends sooner.
        temperature: of the softmax over scores from which both are drawn.
        exploration: the weight of UCT's bonus for a branch with few visits.
    """
    tree: Tree = []
    moves = queen_moves(board)
    rows = yield Options(board, moves)
    # Each amazon is a root with visits of its own; the nodes' visits come after theirs.
    amazons, owners = np.unique([move[0] for move in moves], return_inverse=True)
    visits, lineage = np.zeros(len(amazons) + nodes), [[root] for root in range(len(amazons))]
    boards, untried = [board] * len(amazons), np.ones(len(moves), bool)

    while len(tree) < nodes and untried.any():
        bonus = exploration * np.sqrt(2 * math.log2(len(tree) + 1) / (visits + 1))
        index = _draw(rng, np.where(untried, rows[:, 0] + bonus[owners], -np.inf), temperature)
        owner, untried[index] = int(owners[index]), False
        turns = with_arrows(boards[owner], moves[index])
        arrows = yield Options(boards[owner], turns)
        arrow = _draw(rng, arrows[:, 0], temperature)

        parent = max(owner - len(amazons), -1)
        value = MOVE_SHARE * rows[index, 0] + (1 - MOVE_SHARE) * arrows[arrow, 0]
        features = turn_features(rows[index, 1:], arrows[arrow, 1:])
        if parent >= 0:
            tree[parent].children.append(len(tree))
        depth = len(lineage[owner])
        tree.append(Node(boards[owner], turns[arrow], parent, depth, float(value), features))
        visits[lineage[owner]] += 1
        lineage.append([*lineage[owner], len(boards)])
        boards.append(next_board(boards[owner], turns[arrow]))

        if len(tree) < nodes and (replies := queen_moves(boards[-1])):
            rows = np.concatenate([rows, (yield Options(boards[-1], replies))])
            owners = np.concatenate([owners, np.full(len(replies), len(boards) - 1)])
            moves, untried = moves + replies, np.concatenate([untried, np.ones(len(replies), bool)])
    return tree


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


def backed_up(tree: Tree, method: str) -> list[float]:
    """Each node's value once its descendants are taken in.

    `depth` is the paper's normalisation. With m the mean of a node's children, it adds 2^-m at
    the root player's turns and m at the opponent's, and divides by the levels from there down.
    """
    values, height = [node.value for node in tree], max(node.depth for node in tree)
    for index, node in reversed(list(enumerate(tree))):
        below = [values[child] for child in node.children]
        if method == "negamax" and below:
            values[index] = 1 - max(below)
        elif method == "depth":
            mean = sum(below) / len(below) if below else None
            added = 0 if mean is None else 2**-mean if node.depth % 2 else mean
            values[index] = (node.value + added) / (height + 1 - node.depth)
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


def first_turn(tree: Tree, index: int) -> WholeTurn:
    """The root's turn on the way to a node."""
    while tree[index].parent >= 0:
        index = tree[index].parent
    return tree[index].turn


def for_root_player(node: Node, value: float) -> float:
    """A value for whoever makes the node's turn, as one for the player at the root."""
    return value if node.depth % 2 else 1 - value


def _draw(rng: np.random.Generator, scores: np.ndarray, temperature: float) -> int:
    ends = np.cumsum(np.exp((scores - scores.max()) / temperature))
    return int(np.searchsorted(ends, rng.random() * ends[-1], side="right"))


def evolve(tree: Tree, values: Sequence[float], rng: random.Random) -> int:
    """The node that the paper's stochastic graph genetic algorithm (SGGA) picks.

    A population wanders over the tree, with `values` as each node's fitness. It picks the first
    leaf to be drawn often enough: twice at the deepest level, and twice as often for each level
    above. Failing that, it picks the most drawn node.
    """
    height, draws = max(node.depth for node in tree), collections.Counter[int]()
    founders = [index for index, node in enumerate(tree) if node.depth == 1]
    fitness = [value + 1e-6 for value in values]

    def fittest(members: Sequence[int], count: int = 1) -> list[int]:
        return rng.choices(members, [fitness[member] for member in members], k=count)

    pool = list(founders)
    for _ in range(MAX_GENERATIONS):
        pair = fittest(pool, 2)
        draws.update(pair)
        for member in pair:
            node = tree[member]
            if not node.children:
                if draws[member] >= 2 ** (height - node.depth + 1):
                    return member
                pool = list(founders)
            elif rng.random() < DOWNWARDS:
                pool += fittest(node.children)
            elif node.parent >= 0:
                pool.append(node.parent)
        if tree[pair[0]].turn[1] == tree[pair[1]].turn[1]:  # crossover: they share a destination
            pool += fittest(pair)
    return draws.most_common(1)[0][0]
