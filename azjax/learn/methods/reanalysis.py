"""Reanalysis: stored positions are searched again by the newest network, for fresher targets.

Schrittwieser et al., "Online and offline reinforcement learning by planning with a learned model"
(2021).
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from azjax.core.types import PRNGKey, State
from azjax.learn.sampling import ReplayView
from azjax.learn.targets import SearchValue
from azjax.search.tree import SearchResult


@dataclasses.dataclass(frozen=True)
class Reanalysis:
    """The new search takes the place of a position's own, in its policy, its value and its extras.

    That search has a share of 1 - λ in the TD(λ) value. The rest of the game keeps its share.
    """

    td_lambda: float
    targets = (SearchValue(),)

    def reanalyse(
        self,
        key: PRNGKey,
        replay: ReplayView,
        count: int,
        search: Callable[[PRNGKey, State], SearchResult],
    ) -> tuple[Array, dict[str, Array]]:
        """`[count]` places, and by name their new targets."""
        draw_key, search_key = jax.random.split(key)
        index = replay.draw(draw_key, count)
        old: Any = replay.batch(index)
        new = search(search_key, old.states)
        value = old.value + (1 - self.td_lambda) * (new.value - old.search_value)
        fresh = {"policy": new.policy, "value": value, "search_value": new.value}
        if "policy_weight" in replay:  # Playout caps may have left the position without a policy.
            fresh["policy_weight"] = jnp.ones(count)
        return index, fresh | (new.extras or {})
