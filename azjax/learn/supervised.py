"""The same learner on batches that are given, with the loss on held-out games."""

import functools
from collections.abc import Callable
from typing import Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.core.devices import AXIS, REPLICATED, SHARDED
from azjax.learn.algorithm import Algorithm
from azjax.learn.losses import Terms
from azjax.learn.samples import Batch
from azjax.learn.setup import Setup
from azjax.learn.state import Metrics, TrainState
from azjax.learn.steps import Steps
from azjax.nets.network import Weights
from azjax.search.evaluators import MASKED

HELD_OUT = "held_out_"


class BatchStream(Protocol):
    def batch(self, step: int) -> Batch:
        """That of the run's optimiser step. It must be the same whenever it is asked for."""

    def held_out(self) -> list[Batch]: ...


class FromBatches(Algorithm):
    """An algorithm whose batches are made outside the devices."""

    def learn(
        self, state: TrainState, steps: int, batch_at: Callable[[int], Batch]
    ) -> Steps[TrainState]:
        """Gradient descent, after which the latest weights play."""
        state = yield from self.optimise(
            state, steps, lambda step: self.devices.put(batch_at(step), SHARDED)
        )
        return state._replace(champion=state.learner.average)

    def draw(self, data: Batch, key: Array) -> Batch:
        if self.config.replay.symmetries:
            return self.setup.targets.randomly_turned(key, data)
        return data

    def data_shapes(self) -> Batch:
        game, targets, size = self.setup.game, self.setup.targets, self.config.learning.batch_size

        def blank() -> Batch:
            states = jax.vmap(lambda _: game.init())(jnp.zeros(size))
            return targets.batch(states, targets.zeros(size))

        return self.devices.laid_out(jax.eval_shape(blank), SHARDED)


class Supervised(FromBatches):
    def __init__(self, setup: Setup, stream: BatchStream) -> None:
        super().__init__(setup)
        self.stream = stream
        self._judge = self.devices.program(self._judge_one_batch, (REPLICATED, SHARDED), REPLICATED)

    def iteration(self, state: TrainState) -> Steps[TrainState]:
        steps = self.config.data.steps
        first = state.counters.iteration * steps
        return self.learn(state, steps, lambda step: self.stream.batch(first + step))

    def summarise(self, state: TrainState) -> tuple[TrainState, Metrics]:
        steps = self.config.data.steps
        positions = steps * self.config.learning.batch_size
        state, metrics = self.count(state, steps=steps, positions=positions, games=0)
        judged = jax.device_get([self._judge(state.champion, batch) for batch in self._held_out])
        names = judged[0] if judged else ()
        return state, metrics | {
            HELD_OUT + name: float(np.mean([terms[name] for terms in judged])) for name in names
        }

    @functools.cached_property
    def _held_out(self) -> list[Batch]:
        return self.devices.put(self.stream.held_out(), SHARDED)

    def _judge_one_batch(self, weights: Weights, batch: Batch) -> Terms:
        network = self.setup.network
        prediction = network.apply(weights, network.inputs(batch.states))
        legal = jax.vmap(network.game.legal_actions)(batch.states)
        favourite = jnp.where(legal, prediction.logits, MASKED).argmax(axis=-1)
        accuracy = (favourite == batch.policy.argmax(axis=-1)).mean()
        _, terms = self.setup.loss.judge(prediction, batch)
        return jax.lax.pmean(terms | {"accuracy": accuracy}, AXIS)
