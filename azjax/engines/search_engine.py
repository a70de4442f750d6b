"""Any search as an engine."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from azjax.core.compiling import compiled
from azjax.core.types import Params, State
from azjax.engines.batches import RootSummary, bare_thoughts, batch_size, in_batches
from azjax.engines.engine import Engine, Task, Thought
from azjax.engines.puct_engine import PuctEngine
from azjax.errors import UserError
from azjax.search.tree import run_search


def search_engine(search: Any, weights: Params = None, **puct_options: Any) -> Engine:
    """An engine for any search.

    Args:
        search: a function of `(weights, key, states)` that gives a `SearchResult`.
        weights: the search's.
        puct_options: `PuctEngine`'s, for a search that can run in slices.
    """
    if getattr(search, "is_anytime", False):
        return PuctEngine(search, weights, **puct_options)
    return WholeSearchEngine(search, weights)


class WholeSearchEngine(Engine):
    """A search that runs as one call, such as Gumbel, whose schedule is fixed when it compiles."""

    def __init__(self, search: Any, weights: Params = None) -> None:
        self.search, self.weights = search, weights

    def think(self, task: Task) -> list[Thought]:
        if task.budget.seconds is not None:
            raise UserError("only PUCT can search to a clock; give this search simulations.")
        return in_batches(task, batch_size(task.seats), self._search)

    def _search(self, task: Task, states: State, seed: np.uint32) -> list[Thought]:
        search = self.search
        if task.budget.simulations is not None:
            search = dataclasses.replace(search, simulations=task.budget.simulations)
        summary = _whole_program(search)(self.weights, seed, states)
        return bare_thoughts(summary, getattr(search, "simulations", 0))


@functools.lru_cache(maxsize=32)
def _whole_program(search: Any) -> Callable[..., RootSummary]:
    def run(weights: Params, seed: jax.Array, states: State) -> RootSummary:
        result = run_search(search, weights, jax.random.key(seed), states)
        return RootSummary(
            result.action, result.value, result.proven, jnp.zeros_like(result.proven)
        )

    return compiled(run)
