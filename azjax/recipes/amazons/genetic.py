"""The paper's stochastic graph genetic algorithm (SGGA), which picks a node of a search tree."""

import collections
import math
import random
from collections.abc import Sequence

from azjax.recipes.amazons.tree import Tree

DOWNWARDS = 0.8
MAX_GENERATIONS = 2000


def boltzmann_fitness(tree: Tree, values: Sequence[float], temperature: float) -> list[float]:
    """1 for the best of a position's turns, and less by a factor of e for each `temperature` lost.

    The turns of a search differ by hundredths, so a draw in proportion to their values is blind.
    """
    best: dict[int, float] = {}
    for node, value in zip(tree, values, strict=True):
        best[node.parent] = max(value, best.get(node.parent, value))
    losses = (best[node.parent] - value for node, value in zip(tree, values, strict=True))
    return [math.exp(-loss / temperature) for loss in losses]


def evolve(tree: Tree, values: Sequence[float], rng: random.Random) -> int:
    """The node that the algorithm picks.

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
