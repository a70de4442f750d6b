"""The same learner on stored positions, with the loss on held-out games after each iteration."""

import functools
from collections.abc import Callable

import jax
import numpy as np
from jax import Array

from azjax.config.plugins import Plugins
from azjax.config.settings import Config
from azjax.core.batching import concatenate, take
from azjax.core.devices import AXIS, COPIED, SPLIT, Devices, own_key
from azjax.errors import UserError
from azjax.learn.learner import LearnerState
from azjax.learn.losses import Terms
from azjax.learn.replay import Batch, randomly_turned
from azjax.nets.network import Weights
from azjax.runs.plan import Plan, TrainState, key_at
from azjax.runs.runner import Pause
from azjax.runs.stored_games import Chunk, find_chunks
from azjax.search.evaluators import MASKED
from azjax.storage.run import HELD_OUT, Metrics


class FromBatches(Plan):
    """A plan whose batches are made outside the devices."""

    def __init__(self, config: Config, plugins: Plugins, devices: Devices) -> None:
        super().__init__(config, plugins, devices)
        inputs = COPIED, COPIED, COPIED, SPLIT, COPIED
        self._learn = devices.program(self._learn_one_step, inputs, COPIED)

    def learn_from(
        self, state: TrainState, steps: int, batch_at: Callable[[int], Batch], pause: Pause
    ) -> TrainState:
        for step in range(state.counters.tick, steps):
            pause(state, "learning", step / steps)
            batch, factor = self.devices.put(batch_at(step), SPLIT), self.rate_factor(state)
            learner, losses = self._learn(state.learner, state.key, state.moment, batch, factor)
            state = state.ticked(losses, learner=learner)
        return state._replace(champion=state.learner.average)

    def _learn_one_step(
        self, learner: LearnerState, key: Array, moment: Array, batch: Batch, factor: Array
    ) -> tuple[LearnerState, Terms]:
        if self.config.replay.symmetries:
            batch = randomly_turned(self.game, own_key(key_at(key, moment)), batch)
        return self.learner.update(learner, batch, factor)


class Supervised(FromBatches):
    """It learns from `chunks`, or else from whatever is at `data.path`."""

    def __init__(
        self,
        config: Config,
        plugins: Plugins,
        devices: Devices,
        note: Callable[[str], None] = print,
        chunks: list[Chunk] | None = None,
    ) -> None:
        super().__init__(config, plugins, devices)
        self.path, self.chunks = config.data.path, chunks or find_chunks(config, self.game, note)
        self._pool: tuple[list[int], Batch] | None = None
        self._judge = devices.program(self._judge_one_batch, (COPIED, SPLIT), COPIED)

    def cycle(self, state: TrainState, pause: Pause) -> tuple[TrainState, Metrics]:
        steps = self.config.data.steps
        first = state.counters.iteration * steps
        return self.learn_from(state, steps, lambda step: self._batch(first + step), pause), {}

    def close(self, state: TrainState) -> tuple[TrainState, Metrics]:
        steps = self.config.data.steps
        state, metrics = self.count(state, steps, steps * self.config.learning.batch_size, 0)
        judged = jax.device_get([self._judge(state.champion, batch) for batch in self._held_out])
        names = judged[0] if judged else ()
        return state, metrics | {
            HELD_OUT + name: float(np.mean([terms[name] for terms in judged])) for name in names
        }

    def _batch(self, step: int) -> Batch:
        """A function of the seed and the step alone, so that a resumed run draws the same.

        Each pass over the data visits the chunks in a new order, a pool of them at a time.
        """
        config, size = self.config, self.config.learning.batch_size
        sizes = np.array([chunk.positions for chunk in self.chunks])
        epoch, offset = divmod(step * size, int(sizes.sum()))
        order = np.random.default_rng([config.seed, 0, epoch]).permutation(len(sizes))
        ends = np.cumsum(sizes[order])
        # What is left over joins the last pool, since it could be too small to learn from.
        pools = ((ends - 1) // config.data.pool).clip(max=max(ends[-1] // config.data.pool - 1, 0))
        members = sorted(order[pools == pools[np.searchsorted(ends, offset, side="right")]])
        if self._pool is None or self._pool[0] != members:
            self._pool = None
            self._pool = members, concatenate([self._part(index, False) for index in members])
        pool = self._pool[1]
        if not len(pool.value):
            raise UserError(
                f"too few games in {self.path} are left to learn from; lower data.held_out."
            )
        return take(
            pool, np.random.default_rng([config.seed, 1, step]).integers(len(pool.value), size=size)
        )

    @functools.cached_property
    def _held_out(self) -> list[Batch]:
        """The same positions whatever the seed or the network, in whole batches."""
        data, size, parts = self.config.data, self.config.learning.batch_size, list[Batch]()
        for index in range(len(self.chunks) if data.held_out else 1):
            parts.append(self._part(index, True))
            if sum(len(part.value) for part in parts) >= data.held_out_positions:
                break
        held = concatenate(parts)
        rows = np.random.default_rng(0).permutation(len(held.value))[: data.held_out_positions]
        batches = np.resize(rows, (-(-len(rows) // size), size))
        return [self.devices.put(take(held, batch), SPLIT) for batch in batches]

    def _part(self, index: int, held_out: bool) -> Batch:
        batch, lot = self.chunks[index].load()
        return take(batch, (lot < self.config.data.held_out) == held_out)

    def _judge_one_batch(self, weights: Weights, batch: Batch) -> Terms:
        prediction = self.network.apply(weights, self.network.inputs(batch.states))
        legal = jax.vmap(self.game.legal_actions)(batch.states)
        favourite = jax.numpy.where(legal, prediction.logits, MASKED).argmax(axis=-1)
        accuracy = (favourite == batch.policy.argmax(axis=-1)).mean()
        return jax.lax.pmean(self.loss.judge(prediction, batch)[1] | {"accuracy": accuracy}, AXIS)
