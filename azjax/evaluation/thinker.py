"""One game's search, in slices: any budget or clock with one compilation, and a tree that lasts."""

import concurrent.futures
import functools
import math
import time
from typing import Any, NamedTuple

import jax
import mctx
import numpy as np
from jax import Array

from azjax.compiling import compiled
from azjax.games.replaying import stack
from azjax.search.puct import Puct
from azjax.search.tree import best_line
from azjax.storage.model import Model

DEFAULT_CAPACITY = 2**14
LINE_LENGTH = 12
SLICE_SECONDS = 0.05


class Thought(NamedTuple):
    action: int
    value: float  # -1 to 1, for the mover
    simulations: int  # new ones, on top of any that the tree had kept
    line: list[int]  # the expected moves, starting with `action`


class Thinker:
    """Keeps the part of its tree that lies below each new position it is asked about."""

    def __init__(self, model: Model, capacity: int = DEFAULT_CAPACITY) -> None:
        self._search, self._weights = model.search(simulations=0), model.weights
        self._plant, self._grow, self._conclude = _programs(self._search)
        self._capacity = capacity
        self._tree: mctx.Tree | None = None

    def think(
        self, state: Any, simulations: int | None = None, deadline: float = math.inf
    ) -> Thought:
        """Searches until `simulations` are done, or until `deadline` on `time.monotonic`.

        With a deadline alone, a forced move is answered after one simulation.
        """
        states = stack([state])
        # The programs consume the tree, so none must be left here if one is interrupted.
        tree, self._tree = self._tree, None
        if tree is None:
            tree = self._first_tree(states)
        tree, choices = self._plant(self._weights, states, tree)
        limit = (1 if choices.item() == 1 else math.inf) if simulations is None else simulations

        done, began = 0, time.monotonic()
        while done < limit:
            now = time.monotonic()
            rate = done / max(now - began, 1e-6)
            # A slice takes at most half the time left, in case it runs slower than the last.
            budget = int(min(limit - done, max(1, rate * min(SLICE_SECONDS, (deadline - now) / 2))))
            if now + (2 / rate if done else 0) >= deadline:
                break
            tree = jax.block_until_ready(self._grow(self._weights, tree, np.int32(budget)))
            done += budget

        value, line = jax.device_get(self._conclude(tree))
        self._tree = tree
        return Thought(int(line[0]), float(value), done, line[line >= 0].tolist())

    def _first_tree(self, states: Any) -> mctx.Tree:
        """A blank tree. Meanwhile the two large programs compile, or load, side by side."""
        tree = jax.device_put(self._search.blank(self._weights, states, self._capacity))
        calls = (self._grow, (tree, np.int32(0))), (self._plant, (states, tree))
        with concurrent.futures.ThreadPoolExecutor() as pool:
            compiling = [pool.submit(f.lower(self._weights, *rest).compile) for f, rest in calls]
        for job in compiling:
            job.result()
        return tree


@functools.lru_cache(maxsize=8)
def _programs(search: Puct) -> tuple[Any, ...]:
    # Without noise the key only breaks ties, and a fixed one makes slices equal one long search.
    def plant(weights: Any, states: Any, earlier: mctx.Tree) -> tuple[mctx.Tree, Array]:
        tree = search.plant(weights, jax.random.key(0), states, earlier)
        return tree, (~tree.root_invalid_actions).sum()

    def grow(weights: Any, tree: mctx.Tree, budget: Array) -> mctx.Tree:
        return search.grow(weights, jax.random.key(0), tree, budget)

    def conclude(tree: mctx.Tree) -> tuple[Array, Array]:
        edge, value, _ = search.best_edge(tree)
        return value[0], best_line(tree, edge, LINE_LENGTH)[0]

    return compiled(plant, donate_argnums=2), compiled(grow, donate_argnums=1), compiled(conclude)
