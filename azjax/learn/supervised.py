"""The same learner on batches that are given, with the loss on held-out games."""

import functools
from collections.abc import Callable
from typing import Protocol

import jax
import jax.numpy as jnp
import numpy as np

from azjax.core.devices import AXIS, REPLICATED, SHARDED
from azjax.core.types import PRNGKey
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
    """A `Supervised` run's batches, as NumPy arrays of `learning.batch_size` rows."""

    def batch(self, step: int) -> Batch:
        """That of the run's optimiser step. It must be the same whenever it is asked for."""

    def held_out(self) -> list[Batch]:
        """Batches that are never learnt from, for validation."""


class FromBatches(Algorithm):
    """An algorithm whose batches are made outside the devices."""

    def learn(
        self, state: TrainState, steps: int, batch_at: Callable[[int], Batch]
    ) -> Steps[TrainState]:
        """Gradient descent, after which the latest weights play."""
        state = yield from self.optimise(
            state, steps, lambda _, step: self.devices.put(batch_at(step), SHARDED)
        )
        return state._replace(champion=state.learner.average)

    def draw(self, data: Batch, key: PRNGKey) -> Batch:
        if self.config.replay.symmetries:
            return self.setup.targets.randomly_turned(key, data)
        return data

    def data_shapes(self) -> Batch:
        shapes = self.setup.targets.batch_shapes(self.config.learning.batch_size)
        return self.devices.laid_out(shapes, SHARDED)


class Supervised(FromBatches):
    """Supervised learning: `data.steps` optimiser steps an iteration, on the stream's batches."""

    def __init__(self, setup: Setup, stream: BatchStream) -> None:
        super().__init__(setup)
        self.stream = stream
        self._validate = self.devices.program(
            self._held_out_terms, (REPLICATED, SHARDED), REPLICATED
        )

    def iteration(self, state: TrainState) -> Steps[TrainState]:
        steps = self.config.data.steps
        first = state.counters.iteration * steps
        return self.learn(state, steps, lambda step: self.stream.batch(first + step))

    def summarise(self, state: TrainState) -> tuple[TrainState, Metrics]:
        steps = self.config.data.steps
        positions = steps * self.config.learning.batch_size
        state, metrics = self.count(state, steps=steps, positions=positions, games=0)
        by_batch = jax.device_get(
            [self._validate(state.champion, batch) for batch in self._held_out]
        )
        names = by_batch[0] if by_batch else ()
        return state, metrics | {
            HELD_OUT + name: float(np.mean([terms[name] for terms in by_batch])) for name in names
        }

    @functools.cached_property
    def _held_out(self) -> list[Batch]:
        return self.devices.put(self.stream.held_out(), SHARDED)

    def _held_out_terms(self, weights: Weights, batch: Batch) -> Terms:
        network = self.setup.network
        prediction = network.apply(weights, network.inputs(batch.states))
        legal = jax.vmap(network.game.legal_actions)(batch.states)
        favourite = jnp.where(legal, prediction.logits, MASKED).argmax(axis=-1)
        accuracy = (favourite == batch.policy.argmax(axis=-1)).mean()
        _, terms = self.setup.loss.judge(prediction, batch)
        return jax.lax.pmean(terms | {"accuracy": accuracy}, AXIS)
