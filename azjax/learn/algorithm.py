"""What every way of training shares: the first state, the learning step, and the sums."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from azjax.core.compiling import compiled
from azjax.core.devices import COPIED, SPLIT, own_key
from azjax.learn.learner import LearnerState, rate_factor
from azjax.learn.losses import Terms
from azjax.learn.samples import Batch
from azjax.learn.setup import Setup
from azjax.learn.state import Counters, Metrics, TrainState, step_key
from azjax.learn.steps import Step, Steps
from azjax.nets.network import Weights

# Of a TrainState's arrays: the key, the games, the replay, the learner and the champion.
LAYOUT = COPIED, SPLIT, SPLIT, COPIED, COPIED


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
        inputs = COPIED, COPIED, COPIED, SPLIT, COPIED, COPIED
        self.learn_program = self.devices.program(self._learn, inputs, COPIED)

    def init(self, weights: Weights | None = None) -> TrainState:
        """A new run's state, from random weights unless some are given."""
        layout = self.devices.shardings(LAYOUT)
        first = compiled(self._first_arrays, tuning="run once", out_shardings=layout)
        return self._first_state(first(jax.device_get(weights)))

    def iteration(self, state: TrainState) -> Steps[TrainState]:
        """One iteration's work, from wherever in it the state stands."""
        raise NotImplementedError

    def summarise(self, state: TrainState) -> tuple[TrainState, Metrics]:
        """Turns a finished iteration's sums into its metrics, and clears them for the next."""
        raise NotImplementedError

    def draw(self, data: Any, key: Array) -> Batch:
        """Inside the learning step: one device's part of a batch, from its part of the data."""
        raise NotImplementedError

    def first_games(self, weights: Weights, key: Array) -> tuple[Any, Any]:
        """The games and the replay of a new run."""
        return None, None

    def lowered(self) -> Iterable[Any]:
        """The large programs in the order of their use, each traced when it is asked for."""
        return []

    @functools.cached_property
    def shapes(self) -> TrainState:
        """A state's shapes, and how each array is laid out over the devices."""

        def laid_out(sharding: Any, tree: Any) -> Any:
            return jax.tree.map(
                lambda a: jax.ShapeDtypeStruct(a.shape, a.dtype, sharding=sharding), tree
            )

        shapes = jax.eval_shape(self._first_arrays, None)
        return self._first_state(jax.tree.map(laid_out, self.devices.shardings(LAYOUT), shapes))

    def keys(self) -> Array:
        """The seed's keys: for the whole run, for the first weights, and for the first games."""
        return jax.random.split(jax.random.PRNGKey(self.config.seed), 3)

    def optimise(
        self, state: TrainState, steps: int, data_at: Callable[[int], Any], *, moves: int = 0
    ) -> Steps[TrainState]:
        """An iteration's `steps` optimiser steps, which come after its `moves` of self-play.

        `data_at(step)` is what that step draws its batch from.
        """
        while (done := state.counters.step - moves) < steps:
            yield Step(state, "learning", done / steps)
            state = self.update(state, data_at(done), min(self.steps_a_call, steps - done))
        return state

    def update(self, state: TrainState, data: Any, steps: int) -> TrainState:
        """The state after one compiled call, of at most `steps_a_call` optimiser steps."""
        counters = state.counters
        factor = rate_factor(self.config.learning.schedule, counters.iteration)
        learner, losses = self.learn_program(
            state.learner, state.key, counters.iteration_and_step, data, factor, steps
        )
        losses = jax.device_get(losses)
        for step in range(steps):
            state = state.after_optimiser_step({name: float(losses[name][step]) for name in losses})
        return state._replace(learner=learner)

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
        key: Array,
        iteration_and_step: Array,
        data: Any,
        factor: Array,
        steps: Array,
    ) -> tuple[LearnerState, Terms]:
        """The learner after `steps` steps, and each term of the loss by step, `[steps_a_call]`."""

        def one_step(step: Any, carry: tuple[LearnerState, Terms]) -> tuple[LearnerState, Terms]:
            learner, losses = carry
            batch_key = own_key(step_key(key, iteration_and_step.at[1].add(jnp.uint32(step))))
            learner, terms = self.setup.learner.update(learner, self.draw(data, batch_key), factor)
            return learner, {name: losses[name].at[step].set(terms[name]) for name in terms}

        start = (
            learner,
            {name: jnp.zeros(self.steps_a_call) for name in self._first_counters.losses},
        )
        if self.steps_a_call == 1:
            return one_step(0, start)
        return jax.lax.fori_loop(0, steps, one_step, start)

    def _first_arrays(self, weights: Weights | None) -> tuple[Any, ...]:
        key, weights_key, games_key = self.keys()
        weights = weights or self.setup.network.init(weights_key)
        games, replay = self.first_games(weights, games_key)
        return key, games, replay, self.setup.learner.init(weights), weights

    def _first_state(self, arrays: tuple[Any, ...]) -> TrainState:
        key, games, replay, learner, champion = arrays
        return TrainState(key, games, replay, learner, champion, self._first_counters)

    def _find_loss_terms(self) -> list[str]:
        """Their names, found by tracing the loss on a blank batch."""
        setup = self.setup

        def terms(prediction: Any) -> Terms:
            states = jax.vmap(lambda _: setup.game.init())(prediction.value)
            batch = setup.targets.batch(states, setup.targets.zeros(len(prediction.value)))
            return setup.loss.judge(prediction, batch)[1]

        return list(jax.eval_shape(terms, setup.network.prediction_shapes))


def mean(total: float, count: int) -> float | None:
    return total / count if count else None
