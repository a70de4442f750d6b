"""PUCT in slices: any budget or clock with one compilation, and trees that last."""

import functools
import math
import time
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mctx
import numpy as np
from jax import Array

from azjax.core.batching import stack, take
from azjax.core.compiling import compiled, compiling_meanwhile
from azjax.search.evaluators import MASKED
from azjax.search.proofs import edge_plies, settled_results
from azjax.search.puct import Puct
from azjax.search.reuse import subtree
from azjax.search.tree import ROOT, best_line

DEFAULT_CAPACITY = 2**14
LINE_LENGTH = 12
SLICE_SECONDS = 0.05


class Thought(NamedTuple):
    """What a tree says of its root. `K` counts the root's edges; a batch leads with `B`."""

    edge: Any  # [] the one to play
    value: Any  # [] -1 to 1, for the mover
    proven: Any  # []
    playable: Any  # [K]
    priors: Any  # [K]
    visits: Any  # [K]
    values: Any  # [K] where visited
    settled: Any  # [K] the value is exact
    lines: Any  # [K, LINE_LENGTH] each edge's move, then the expected ones, padded with -1
    plies: Any  # [K] how much of its line each edge is: its move, and any forced replies

    @property
    def line(self) -> list[int]:
        return [int(action) for action in self.lines[self.edge] if action >= 0]

    @property
    def action(self) -> int:
        return self.line[0]


class Slices(NamedTuple):
    """A search's compiled steps. The first two consume the trees that they are given."""

    plant: Any  # (states, earlier trees) -> trees
    grow: Any  # (weights, trees, budget) -> trees
    conclude: Any  # trees -> Thought


def replanted(states: Any, earlier: mctx.Tree) -> mctx.Tree:
    """What the trees hold below `[B]` states. A root that is new to them is left unevaluated.

    `grow_replanted` evaluates it, so that only one program holds the network. A second would cost
    as much again to compile, to load and to keep in memory.
    """
    tree = subtree(earlier, states)
    held = jax.tree.map(
        lambda all_, root: all_.at[:, ROOT].set(root), tree.embeddings.state, states
    )
    return _with_playable_roots(tree.replace(embeddings=tree.embeddings._replace(state=held)))


def grow_replanted(search: Puct, weights: Any, tree: mctx.Tree, budget: Array) -> mctx.Tree:
    """The trees after `budget` more simulations, a scalar or `[B]`."""
    # A fixed key makes slices equal one long search. Each simulation still has its own draws.
    key, unevaluated = jax.random.key(0), tree.node_visits[:, ROOT] == 0
    return _with_playable_roots(search.grow(weights, key, tree, budget + unevaluated))


def _with_playable_roots(tree: mctx.Tree) -> mctx.Tree:
    return tree.replace(root_invalid_actions=tree.children_prior_logits[:, ROOT] <= MASKED)


_plant = jax.jit(replanted, donate_argnums=1)


@functools.lru_cache(maxsize=16)
def slices_of(search: Puct) -> Slices:
    def conclude(tree: mctx.Tree) -> Thought:
        visits = tree.children_visits[:, ROOT]
        edges = jnp.broadcast_to(jnp.arange(visits.shape[1]), visits.shape)
        return Thought(
            *search.best_edge(tree),
            playable=~tree.root_invalid_actions,
            priors=jax.nn.softmax(tree.children_prior_logits[:, ROOT]),
            visits=visits,
            values=tree.summary().qvalues,
            settled=settled_results(tree, slice(None), ROOT)[0],
            lines=jax.vmap(lambda edge: best_line(tree, edge, LINE_LENGTH), 1, 1)(edges),
            plies=edge_plies(tree, tree.children_index[:, ROOT]),
        )

    grow = compiled(functools.partial(grow_replanted, search), donate_argnums=1)
    return Slices(_plant, grow, compiled(conclude))


class Thinker:
    """Keeps the part of each tree that lies below the next position it is asked about."""

    def __init__(self, search: Puct, weights: Any, capacity: int = DEFAULT_CAPACITY) -> None:
        self._search, self._weights, self._capacity = search, weights, capacity
        self._slices = slices_of(search)
        self.trees: mctx.Tree | None = None
        self.simulations = 0  # in the latest search, on top of any that the trees had kept

    def think(self, state: Any, simulations: int | None, seconds: float = math.inf) -> Thought:
        return take(self.think_all(stack([state]), simulations, seconds), 0)

    def think_all(self, states: Any, simulations: int | None, seconds: float = math.inf) -> Thought:
        """Searches `[B]` states until `simulations` are done, or for `seconds` after compiling.

        With a clock alone, a forced move is answered after one simulation.
        """
        plant, grow, conclude = self._slices
        # The programs consume the trees, so none must be left here if one is interrupted.
        trees, self.trees = self.trees, None
        if trees is None:
            trees = self._first_trees(states)
        trees = grow(self._weights, plant(states, trees), np.int32(0))
        deadline = time.monotonic() + seconds
        forced = ((~np.asarray(trees.root_invalid_actions)).sum(axis=1) == 1).all()
        limit = (1 if forced else math.inf) if simulations is None else simulations

        done, began = 0, time.monotonic()
        while done < limit:
            now = time.monotonic()
            rate = done / max(now - began, 1e-6)
            # A slice takes at most half the time left, in case it runs slower than the last.
            budget = int(min(limit - done, max(1, rate * min(SLICE_SECONDS, (deadline - now) / 2))))
            if now + (2 / rate if done else 0) >= deadline:
                break
            trees = jax.block_until_ready(grow(self._weights, trees, np.int32(budget)))
            done += budget
        self.trees, self.simulations = trees, done
        return jax.device_get(conclude(trees))

    def _first_trees(self, states: Any) -> mctx.Tree:
        """Blank trees. The small programs get ready while the large one compiles, or loads."""
        plant, grow, conclude = self._slices
        trees = jax.device_put(self._search.blank(self._weights, states, self._capacity))
        with compiling_meanwhile([grow.lower(self._weights, trees, np.int32(0))]):
            plant.lower(states, trees).compile()
            conclude.lower(trees).compile()
        return trees
