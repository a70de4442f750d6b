"""The stochastic graph genetic algorithm (SGGA): a population that wanders over a search tree."""

import collections
import random
from collections.abc import Sequence

from azjax.recipes.amazons.tree import Tree

DOWNWARDS = 0.8
MAX_GENERATIONS = 2000


def evolve(tree: Tree, values: Sequence[float], rng: random.Random) -> int:
    """The first leaf to be drawn often enough: twice at the deepest level, and twice as often for
    each level above. Failing that, the most drawn node."""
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
