"""What every way of training shares: the first state, the learning step, and the sums."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.core.compiling import Call, compiled
from azjax.core.devices import REPLICATED, SHARDED, own_key
from azjax.core.types import PRNGKey, PyTree
from azjax.learn.learner import LearnerState, rate_factor
from azjax.learn.losses import Terms
from azjax.learn.samples import Batch
from azjax.learn.setup import Setup
from azjax.learn.state import Counters, Metrics, TrainState, step_key
from azjax.learn.steps import Step, Steps
from azjax.learn.target_set import Sums
from azjax.nets.network import Weights

# Of a TrainState's arrays: the key, the games, the replay, the learner and the champion.
LAYOUT = REPLICATED, SHARDED, SHARDED, REPLICATED, REPLICATED
Learnt = tuple[LearnerState, Terms, Sums]


class Algorithm:
    """`init`, and an `iteration` of short steps. Subclasses say where the batches come from.

    Each program is compiled once. What changes during a run is an argument.
    """

    steps_a_call = 1  # optimiser steps in one compiled call

    def __init__(self, setup: Setup) -> None:
        self.setup, self.config, self.devices = setup, setup.config, setup.devices
        self.batch_share = self.devices.share(
            "learning.batch_size", self.config.learning.batch_size
        )
        self.loss_terms = self._find_loss_terms()
        self._first_counters = Counters(dict.fromkeys([*self.loss_terms, "gradient_norm"], 0.0))
        inputs = REPLICATED, REPLICATED, REPLICATED, REPLICATED, SHARDED, REPLICATED
        outputs = REPLICATED, REPLICATED, SHARDED
        self.learn_program = self.devices.program(self._learn, inputs, outputs)
        layout = self.devices.shardings(LAYOUT)
        self.first_program = compiled(self._first_arrays, tuning="run once", out_shardings=layout)

    def init(self, weights: Weights | None = None) -> TrainState:
        """A new run's state, from random weights unless some are given."""
        return self._first_state(self.first_program(jax.device_get(weights)))

    def iteration(self, state: TrainState) -> Steps[TrainState]:
        """One iteration's work, from wherever in it the state stands."""
        raise NotImplementedError

    def summarise(self, state: TrainState) -> tuple[TrainState, Metrics]:
        """Turns a finished iteration's sums into its metrics, and clears them for the next."""
        raise NotImplementedError

    def draw(self, data: PyTree, key: PRNGKey) -> Batch:
        """Inside the learning step: one device's part of a batch, from its part of the data."""
        raise NotImplementedError

    def optimiser_step(
        self,
        learner: LearnerState,
        data: PyTree,
        written: Sums,
        key: PRNGKey,
        factor: Array | float,
    ) -> Learnt:
        """Inside the learning step: one batch, drawn and learnt from.

        `written` are the replay's targets that learning writes back to, as they now stand.
        """
        return *self.setup.learner.update(learner, self.draw(data, key), factor), written

    def written_back(self, data: PyTree) -> Sums:
        """Inside the learning step: `written` before the first batch."""
        return {}

    def batch_shapes(self, size: int) -> Batch:
        """Those of what the loss gets."""
        return self.setup.targets.batch_shapes(size)

    def first_games(self, weights: Weights, key: PRNGKey) -> tuple[PyTree, PyTree]:
        """The games and the replay of a new run."""
        return None, None

    def data_shapes(self) -> PyTree:
        """Those of what `draw` gets, over all devices."""
        raise NotImplementedError

    def calls(self) -> dict[str, Call]:
        """An iteration's large programs, in the order of their use."""
        state = self.shapes
        sum_shape = jax.ShapeDtypeStruct((), jnp.float32)
        sums = self.devices.laid_out(dict.fromkeys(state.counters.losses, sum_shape), REPLICATED)
        place, data = state.counters.iteration_and_step, self.data_shapes()
        arguments = state.learner, sums, state.key, place, data, 1
        return {"learning": Call(self.learn_program, arguments)}

    @functools.cached_property
    def shapes(self) -> TrainState:
        """A state's shapes, and how each array is laid out over the devices."""
        shapes = jax.eval_shape(self.first_program, None)
        return self._first_state(tuple(map(self.devices.laid_out, shapes, LAYOUT)))

    def keys(self) -> Array:
        """The seed's keys: for the whole run, for the first weights, and for the first games."""
        return jax.random.split(jax.random.PRNGKey(self.config.seed), 3)

    def optimise(
        self,
        state: TrainState,
        steps: int,
        data_at: Callable[[TrainState, int], PyTree],
        *,
        after: int = 0,
    ) -> Steps[TrainState]:
        """An iteration's `steps` optimiser steps, which come `after` so many steps of other work.

        `data_at(state, step)` is what that step draws its batch from.
        """
        while (done := state.counters.step - after) < steps:
            yield Step(state, "learning", done / steps)
            state = self.update(state, data_at(state, done), min(self.steps_a_call, steps - done))
        return state.with_losses_fetched()

    def update(self, state: TrainState, data: PyTree, steps: int) -> TrainState:
        """Starts one compiled call, of at most `steps_a_call` optimiser steps."""
        counters, sums = state.counters, state.counters.losses
        if not isinstance(sums["gradient_norm"], Array):
            sums = self.devices.put({name: np.float32(sums[name]) for name in sums}, REPLICATED)
        learner, sums, written = self.learn_program(
            state.learner, sums, state.key, counters.iteration_and_step, data, steps
        )
        if written:
            replay = state.replay._replace(targets=state.replay.targets | written)
            state = state._replace(replay=replay)
        return state.after_optimiser_steps(steps, learner, sums)

    def count(
        self, state: TrainState, *, steps: int, positions: int, games: int
    ) -> tuple[TrainState, Metrics]:
        """The part of `summarise` that every algorithm shares."""
        before = state.counters
        after = self._first_counters._replace(
            iteration=before.iteration + 1,
            positions=before.positions + positions,
            games=before.games + games,
        )
        metrics = {
            "iteration": after.iteration,
            "positions": after.positions,
            "games": after.games,
            **{name: mean(before.losses[name], steps) for name in sorted(before.losses)},
            "steps": int(state.learner.steps),
            **(state.match_results or {}),
        }
        return state._replace(counters=after, match_results=None), metrics

    def _learn(
        self,
        learner: LearnerState,
        sums: Terms,
        key: PRNGKey,
        iteration_and_step: Array,
        data: PyTree,
        steps: Array,
    ) -> Learnt:
        """After `steps` steps: the learner, the sums of losses, and what was written back."""
        factor = rate_factor(self.config.learning.schedule, jnp.int32(iteration_and_step[0]))

        def one_step(step: Array | int, carry: Learnt) -> Learnt:
            learner, sums, written = carry
            batch_key = own_key(step_key(key, iteration_and_step.at[1].add(jnp.uint32(step))))
            learner, terms, written = self.optimiser_step(learner, data, written, batch_key, factor)
            return learner, {name: sums[name] + jnp.float32(terms[name]) for name in sums}, written

        first = learner, sums, self.written_back(data)
        if self.steps_a_call == 1:
            return one_step(0, first)
        return jax.lax.fori_loop(0, steps, one_step, first)

    def _first_arrays(self, weights: Weights | None) -> tuple[PyTree, ...]:
        key, weights_key, games_key = self.keys()
        weights = weights or self.setup.network.init(weights_key)
        games, replay = self.first_games(weights, games_key)
        return key, games, replay, self.setup.learner.init(weights), weights

    def _first_state(self, arrays: tuple[PyTree, ...]) -> TrainState:
        key, games, replay, learner, champion = arrays
        return TrainState(key, games, replay, learner, champion, self._first_counters)

    def _find_loss_terms(self) -> list[str]:
        """Their names, found by tracing the loss on a blank batch."""
        setup, prediction = self.setup, self.setup.network.prediction_shapes
        batch = self.batch_shapes(len(prediction.value))
        return list(jax.eval_shape(setup.loss.judge, prediction, batch)[1])


def mean(total: float, count: int) -> float | None:
    """None if nothing was counted."""
    return total / count if count else None
