"""PUCT in slices: one compilation serves every budget and clock, and a tree can last."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import mctx
import numpy as np
from jax import Array

from azjax.core.compiling import compiled, compiling_meanwhile
from azjax.core.devices import REPLICATED, shared_out
from azjax.core.stored_programs import StoredProgram
from azjax.engines.batches import Verdict
from azjax.engines.root_report import report_roots
from azjax.engines.spread import Spread
from azjax.search.evaluators import MASKED
from azjax.search.puct import Puct
from azjax.search.reuse import subtree
from azjax.search.rounds import Quota, simulate_in_rounds
from azjax.search.tree import ROOT, move_on, root_moves


class Slices:
    """A search's compiled steps: for a batch of games, or with a `spread`, for one game in rounds.

    A new root is left unevaluated, and `grow` evaluates it like a leaf. So only one program holds
    the network: a second would cost as much again to compile, to load and to keep in memory.
    """

    def __init__(self, search: Puct, spread: Spread | None) -> None:
        search = dataclasses.replace(search, keyed=spread is not None)
        grow = functools.partial(_grown, search, spread)
        self._grow: Any = compiled(grow, donate_argnums=2)
        if spread:
            self._grow = spread.mesh().program(grow, REPLICATED, REPLICATED, donate_argnums=2)
        self._everywhere = spread.mesh().shardings(REPLICATED) if spread else None
        # (weights, states, capacity) -> trees
        self.plant: Any = jax.jit(
            functools.partial(_planted, search), static_argnums=2, out_shardings=self._everywhere
        )
        # (states, earlier trees) -> trees
        self.replant: Any = jax.jit(_replanted, out_shardings=self._everywhere)
        # trees -> RootReport
        self.report: Any = compiled(functools.partial(report_roots, search))

    def place(self, weights: Any) -> Any:
        """The weights, where the other steps want them."""
        return jax.device_put(weights, self._everywhere)

    def grow(
        self, weights: Any, seed: np.uint32, trees: mctx.Tree, least: int, most: int
    ) -> tuple[mctx.Tree, Verdict]:
        """Runs from `least` to `most` more simulations. It consumes the trees that it is given."""
        trees, verdict = self._grow(weights, seed, trees, np.array([least, most], np.int32))
        return jax.block_until_ready(trees), jax.device_get(verdict)

    def compile_all(self, weights: Any, states: Any, capacity: int) -> None:
        """The small programs get ready while the large one compiles, or loads."""
        trees = self.plant(weights, states, capacity)
        largest = self._grow.lower(weights, np.uint32(0), trees, np.zeros(2, np.int32))
        with compiling_meanwhile([largest]):
            self.replant.lower(states, trees).compile()
            self.report.lower(trees).compile()

    def stored(self, weights: Any, states: Any, capacity: int) -> dict[str, StoredProgram]:
        """The steps for this one shape of search, for `StoredSlices`."""
        trees = self.plant(weights, states, capacity)
        lowered = {
            "grow": self._grow.lower(weights, np.uint32(0), trees, np.zeros(2, np.int32)),
            "plant": self.plant.lower(weights, states, capacity),
            "replant": self.replant.lower(states, trees),
            "report": self.report.lower(trees),
        }
        return {name: StoredProgram.of(step) for name, step in lowered.items()}


class StoredSlices(Slices):
    """Steps that another process has compiled. They take the weights as a list of arrays."""

    def __init__(self, steps: Mapping[str, Callable[..., Any]], spread: Spread) -> None:
        devices = spread.mesh()
        self._grow = devices.paced(steps["grow"])
        self.replant, self.report = steps["replant"], steps["report"]
        self.plant = lambda weights, states, capacity: steps["plant"](weights, states)
        self._everywhere = devices.shardings(REPLICATED)


def slices_of(search: Puct, spread: Spread | None = None) -> Slices:
    """Searches that differ only in their number of simulations share their programs."""
    return _shared_slices(dataclasses.replace(search, simulations=0), spread)


_shared_slices = functools.lru_cache(maxsize=32)(Slices)


def _planted(search: Puct, weights: Any, states: Any, capacity: int) -> mctx.Tree:
    tree = search.blank(weights, states, capacity)
    links = "parents", "action_from_parent", "children_index"
    unlinked = {name: jnp.full_like(getattr(tree, name), -1) for name in links}
    return _rooted_at(states, tree.replace(**unlinked))


def _replanted(states: Any, earlier: mctx.Tree) -> mctx.Tree:
    return _rooted_at(states, subtree(earlier, states))


def _grown(
    search: Puct, spread: Spread | None, weights: Any, seed: Array, tree: mctx.Tree, quota: Array
) -> tuple[mctx.Tree, Verdict]:
    # The keys are those of a whole search with this seed, so a batch's slices add up to it.
    plant_key, grow_key, _ = jax.random.split(jax.random.key(seed), 3)
    root_key, _ = jax.random.split(plant_key)
    unevaluated = tree.node_visits[:, ROOT] == 0
    if spread is None:
        tree = search.grow(weights, grow_key, tree, quota[0] + unevaluated, root_key=root_key)
    else:
        opinions = shared_out(functools.partial(search.opinion, weights), spread.devices)
        tree = simulate_in_rounds(
            search,
            grow_key,
            tree,
            Quota(*(quota + unevaluated)),
            leaves=spread.leaves,
            opinions=opinions,
        )
    tree = _with_playable_roots(tree)
    edge, value, proven = search.best_edge(tree)
    forced = (~tree.root_invalid_actions).sum(axis=1) == 1
    action, visits = move_on(root_moves(tree), edge), tree.children_visits[:, ROOT].sum(axis=1)
    return tree, Verdict(action, value, proven, forced, visits)


def _rooted_at(states: Any, tree: mctx.Tree) -> mctx.Tree:
    held = jax.tree.map(
        lambda nodes, root: nodes.at[:, ROOT].set(root), tree.embeddings.state, states
    )
    return _with_playable_roots(tree.replace(embeddings=tree.embeddings._replace(state=held)))


def _with_playable_roots(tree: mctx.Tree) -> mctx.Tree:
    return tree.replace(root_invalid_actions=tree.children_prior_logits[:, ROOT] <= MASKED)
