"""Any search as an engine."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.core.batching import take
from azjax.core.compiling import compiled
from azjax.core.types import Params, State
from azjax.engines.batches import RootSummary, bare_thoughts, batch_size, in_batches
from azjax.engines.directing import Direction, directed_search
from azjax.engines.engine import Engine, Task, Thought
from azjax.engines.puct_engine import PuctEngine
from azjax.errors import UserError
from azjax.search.tree import TreeSearch, run_search


def search_engine(search: Any, weights: Params = None, **puct_options: Any) -> Engine:
    """An engine for any search.

    Args:
        search: a function of `(weights, key, states)` that gives a `SearchResult`. It can be
            directed if it is a `TreeSearch`, as all that `build_search` gives are.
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
        run = functools.partial(_whole_program(search), self.weights, seed)
        if not isinstance(search, TreeSearch):
            return bare_thoughts(run(states), getattr(search, "simulations", 0))
        direction, thoughts = Direction.of(search.game, task.turns, states), []
        if not direction.is_directed.all():
            thoughts = bare_thoughts(run(states), search.simulations)
        # Each alone, since one game's root may be a leaf of another's tree.
        for row in np.flatnonzero(direction.is_directed):
            alone = slice(row, row + 1)
            summary = run(take(states, alone), direction.allowed[alone])
            thoughts[alone] = bare_thoughts(summary, search.simulations)
        return direction.qualified(thoughts)


@functools.lru_cache(maxsize=32)
def _whole_program(search: Any) -> Callable[..., RootSummary]:
    def run(weights: Params, seed: Array, states: State, allowed: Any = None) -> RootSummary:
        chosen = search if allowed is None else directed_search(search, weights, states, allowed)
        result = run_search(chosen, weights, jax.random.key(seed), states)
        action, proven = result.action, result.proven
        if allowed is not None:  # A user's own search may pay no heed to its evaluator's logits.
            is_allowed = allowed[0, action]
            action = jnp.where(is_allowed, action, jnp.argmax(result.policy + 2 * allowed))
            proven &= is_allowed
        return RootSummary(action, result.value, proven, jnp.zeros_like(proven))

    return compiled(run)
