"""Everything that training needs to go on. A checkpoint names its arrays by their paths here."""

from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from azjax.core import hosts
from azjax.core.types import PRNGKey, PyTree
from azjax.errors import UserError
from azjax.learn.learner import LearnerState
from azjax.nets.network import Weights

Metrics = dict[str, Any]


class Counters(NamedTuple):
    """Where a run stands, in Python numbers, which do not overflow."""

    # Sums over this iteration's optimiser steps. While those go on, these stay on the devices.
    losses: dict[str, Any]
    iteration: int = 0  # how many are finished
    step: int = 0  # moves and optimiser steps done in this iteration
    positions: int = 0
    games: int = 0

    @property
    def iteration_and_step(self) -> np.ndarray:
        """`[2]`, for `step_key`."""
        return np.array([self.iteration, self.step], np.uint32)


class TrainState(NamedTuple):
    """A run between two steps. The games and the replay are sharded, and the rest is replicated."""

    key: PRNGKey
    games: PyTree  # `Games`, under self-play
    replay: PyTree  # `Replay`, likewise
    learner: LearnerState
    champion: Weights  # the weights that play
    counters: Counters
    # Set as an iteration ends, and taken by its summary, so no checkpoint holds them.
    match_results: Metrics | None = None

    def after_move(self, steps: int = 1, **changes: PyTree) -> "TrainState":
        """So many steps further, with these fields changed."""
        counters = self.counters._replace(step=self.counters.step + steps)
        return self._replace(counters=counters, **changes)

    def after_optimiser_steps(
        self, steps: int, learner: LearnerState, losses: dict[str, Array]
    ) -> "TrainState":
        """So many steps further, with the learner and the sums of losses that they gave."""
        counters = self.counters._replace(step=self.counters.step + steps, losses=losses)
        return self._replace(counters=counters, learner=learner)

    def with_losses_fetched(self) -> "TrainState":
        """Waits for the sums, and makes them Python numbers. One bad loss has spoilt its sum."""
        counters = self.counters
        losses = {name: float(total) for name, total in hosts.local(counters.losses).items()}
        if not np.isfinite(list(losses.values())).all():
            raise UserError(
                f"the loss is no longer finite in iteration {counters.iteration + 1}, so the run "
                "stops at its last good checkpoint; fork that with a lower learning.rate.",
                argument="fork",
            )
        return self._replace(counters=counters._replace(losses=losses))


def step_key(key: PRNGKey, iteration_and_step: Array) -> Array:
    """A step's key depends on its place in the run alone, so a resumed run draws the same."""
    iteration, step = iteration_and_step
    return jax.random.fold_in(jax.random.fold_in(key, iteration), step)
