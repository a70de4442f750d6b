"""PUCT in slices: one compilation serves every budget and clock, and a tree can last."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import mctx
import numpy as np
from jax import Array

from azjax.core.compiling import compiled, compiling_meanwhile
from azjax.engines.batches import Verdict
from azjax.engines.root_report import report_roots
from azjax.search.evaluators import MASKED
from azjax.search.puct import Puct
from azjax.search.reuse import subtree
from azjax.search.tree import ROOT, move_on, root_moves


class Slices:
    """A search's compiled steps, for `[B]` states and trees.

    A new root is left unevaluated, and `grow` evaluates it like a leaf. So only one program holds
    the network: a second would cost as much again to compile, to load and to keep in memory.
    """

    def __init__(self, search: Puct) -> None:
        # (weights, states, capacity) -> trees
        self.plant = jax.jit(functools.partial(_planted, search), static_argnums=2)
        # (states, earlier trees) -> trees
        self.replant = _replant
        # (weights, seed, trees, simulations) -> trees, Verdict. It consumes the trees it is given.
        self.grow: Any = compiled(functools.partial(_grown, search), donate_argnums=2)
        # trees -> RootReport
        self.report: Any = compiled(functools.partial(report_roots, search))

    def compile_all(self, weights: Any, states: Any, capacity: int) -> None:
        """The small programs get ready while the large one compiles, or loads."""
        trees = self.plant(weights, states, capacity)
        with compiling_meanwhile([self.grow.lower(weights, np.uint32(0), trees, np.int32(0))]):
            self.replant.lower(states, trees).compile()
            self.report.lower(trees).compile()


def slices_of(search: Puct) -> Slices:
    """Searches that differ only in their number of simulations share their programs."""
    return _shared_slices(dataclasses.replace(search, simulations=0))


_shared_slices = functools.lru_cache(maxsize=32)(Slices)


def _planted(search: Puct, weights: Any, states: Any, capacity: int) -> mctx.Tree:
    tree = search.blank(weights, states, capacity)
    links = "parents", "action_from_parent", "children_index"
    unlinked = {name: jnp.full_like(getattr(tree, name), -1) for name in links}
    return _rooted_at(states, tree.replace(**unlinked))


@jax.jit
def _replant(states: Any, earlier: mctx.Tree) -> mctx.Tree:
    return _rooted_at(states, subtree(earlier, states))


def _grown(
    search: Puct, weights: Any, seed: Array, tree: mctx.Tree, simulations: Array
) -> tuple[mctx.Tree, Verdict]:
    # The keys are those of a whole search with this seed, so the slices add up to that search.
    plant_key, grow_key, _ = jax.random.split(jax.random.key(seed), 3)
    root_key, _ = jax.random.split(plant_key)
    unevaluated = tree.node_visits[:, ROOT] == 0
    tree = search.grow(weights, grow_key, tree, simulations + unevaluated, root_key=root_key)
    tree = _with_playable_roots(tree)
    edge, value, proven = search.best_edge(tree)
    forced = (~tree.root_invalid_actions).sum(axis=1) == 1
    return tree, Verdict(move_on(root_moves(tree), edge), value, proven, forced)


def _rooted_at(states: Any, tree: mctx.Tree) -> mctx.Tree:
    held = jax.tree.map(
        lambda nodes, root: nodes.at[:, ROOT].set(root), tree.embeddings.state, states
    )
    return _with_playable_roots(tree.replace(embeddings=tree.embeddings._replace(state=held)))


def _with_playable_roots(tree: mctx.Tree) -> mctx.Tree:
    return tree.replace(root_invalid_actions=tree.children_prior_logits[:, ROOT] <= MASKED)
