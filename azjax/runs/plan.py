"""Settings, built into compiled programs: the part that every way of training shares."""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from azjax.config.plugins import Plugins, import_plugin
from azjax.config.settings import Config
from azjax.core.compiling import compiled
from azjax.core.devices import AXIS, COPIED, SPLIT, Devices
from azjax.errors import UserError
from azjax.games.building import build_game
from azjax.learn.learner import Learner, LearnerState, build_optimiser, rate_factor
from azjax.learn.losses import NetworkLoss, alphazero_loss
from azjax.learn.replay import Batch
from azjax.nets.network import Network, Weights
from azjax.runs import memory
from azjax.runs.runner import Pause
from azjax.storage.run import RESERVED_METRICS, Metrics


class Counters(NamedTuple):
    """Where a run stands, in Python numbers, which do not overflow."""

    losses: dict[str, float]  # sums over this iteration's optimiser steps
    iteration: int = 0  # how many are finished
    tick: int = 0  # moves and optimiser steps done in this iteration
    positions: int = 0
    games: int = 0


class TrainState(NamedTuple):
    key: Array
    games: Any  # `Games`, under self-play
    replay: Any  # `Replay`, likewise
    learner: LearnerState
    champion: Weights  # the weights that play
    counters: Counters

    @property
    def moment(self) -> np.ndarray:
        return np.array([self.counters.iteration, self.counters.tick], np.uint32)

    def ticked(self, losses: dict[str, Array] | None = None, **changes: Any) -> "TrainState":
        """The state after one more compiled call."""
        counters, added = self.counters, jax.device_get(losses or {})
        if not np.isfinite(list(added.values())).all():
            raise UserError(
                f"the loss is no longer finite in iteration {counters.iteration + 1}, so the run "
                "stops at its last good checkpoint; fork that with a lower learning.rate.",
                argument="fork",
            )
        sums = {name: total + float(added.get(name, 0)) for name, total in counters.losses.items()}
        return self._replace(
            counters=counters._replace(tick=counters.tick + 1, losses=sums), **changes
        )


LAYOUT = COPIED, SPLIT, SPLIT, COPIED, COPIED  # of a TrainState's arrays


class Plan:
    """A way of training. Subclasses say where the batches come from.

    Each program is compiled once. What changes during a run is an argument.
    """

    def __init__(self, config: Config, plugins: Plugins, devices: Devices) -> None:
        self.config, self.devices, learning = config, devices, config.learning
        self.batch_share = devices.share("learning.batch_size", learning.batch_size)
        self.game = build_game(config.game, plugins.game)
        self.network = Network(self.game, config.network, plugins.network)
        criterion = functools.partial(alphazero_loss, value_weight=learning.value_weight)
        if learning.loss != "alphazero":
            criterion = plugins.loss or import_plugin("loss", learning.loss)
        self.loss = NetworkLoss(self.network, criterion, learning.l2, AXIS)
        optimiser = build_optimiser(learning, plugins.optimiser)
        self.learner = Learner(self.loss, optimiser, learning.average, AXIS)
        self.loss_names = [*self._terms(), "gradient_norm"]
        self._first_counters = Counters(dict.fromkeys(self.loss_names, 0.0))

    def cycle(self, state: TrainState, pause: Pause) -> tuple[TrainState, Metrics]:
        """One iteration's work, from wherever in it the state stands; and any matches' results."""
        raise NotImplementedError

    def close(self, state: TrainState) -> tuple[TrainState, Metrics]:
        """Turns the iteration's sums into its metrics, and clears them."""
        raise NotImplementedError

    def first_games(self, weights: Weights, key: Array) -> tuple[Any, Any]:
        """The games and the replay of a new run."""
        return None, None

    def lowered(self) -> Iterable[Any]:
        """The large programs in the order of their use, each traced when it is asked for."""
        return []

    def memory(self) -> dict[str, memory.Need]:
        weights, network = memory.size_of(self.network.shapes), "network.channels or network.blocks"
        learning = self.batch_share * self._activation_bytes[1]
        return {
            "weights": memory.Need(memory.WEIGHT_COPIES * weights, network),
            "learning": memory.Need(learning, f"learning.batch_size, {network}"),
        }

    def start(self, weights: Weights | None = None) -> TrainState:
        """A new run's state, from random weights unless some are given."""
        layout = self.devices.shardings(LAYOUT)
        first = compiled(self._first_arrays, tuning="run once", out_shardings=layout)
        return TrainState._make((*first(jax.device_get(weights)), self._first_counters))

    @functools.cached_property
    def shapes(self) -> TrainState:
        """A state's shapes, and how each array is laid out over the devices."""
        arrays = jax.tree.map(
            lambda sharding, part: jax.tree.map(
                lambda a: jax.ShapeDtypeStruct(a.shape, a.dtype, sharding=sharding), part
            ),
            self.devices.shardings(LAYOUT),
            jax.eval_shape(self._first_arrays, None),
        )
        return TrainState._make((*arrays, self._first_counters))

    def keys(self) -> Array:
        """The seed's keys: for the whole run, for the first weights, and for the first games."""
        return jax.random.split(jax.random.PRNGKey(self.config.seed), 3)

    def rate_factor(self, state: TrainState) -> float:
        return rate_factor(self.config.learning.schedule, state.counters.iteration)

    def count(
        self, state: TrainState, steps: int, positions: int, games: int
    ) -> tuple[TrainState, Metrics]:
        """The part of `close` that every plan shares."""
        before = state.counters
        totals = {
            "iteration": before.iteration + 1,
            "positions": before.positions + positions,
            "games": before.games + games,
        }
        losses = {name: mean(before.losses[name], steps) for name in sorted(before.losses)}
        metrics = totals | losses | {"steps": int(state.learner.steps)}
        return state._replace(counters=self._first_counters._replace(**totals)), metrics  # type: ignore[arg-type]

    @functools.cached_property
    def _activation_bytes(self) -> tuple[int, int]:
        return memory.activation_bytes(self.network)

    def _first_arrays(self, weights: Weights | None) -> tuple[Any, ...]:
        key, weights_key, games_key = self.keys()
        weights = weights or self.network.init(weights_key)
        return key, *self.first_games(weights, games_key), self.learner.init(weights), weights

    def _terms(self) -> list[str]:
        def judge(prediction: Any) -> Any:
            size = len(prediction.value)
            states = jax.vmap(lambda _: self.game.init())(prediction.value)
            batch = Batch(states, jax.numpy.zeros((size, self.game.num_actions)), prediction.value)
            return self.loss.judge(prediction, batch)[1]

        names = list(jax.eval_shape(judge, self.network.prediction_shapes))
        if taken := RESERVED_METRICS.intersection(names):
            raise UserError(
                f"the loss has a term {min(taken)}, which is a metric's name; rename it."
            )
        return names


def key_at(key: Array, moment: Array) -> Array:
    return jax.random.fold_in(jax.random.fold_in(key, moment[0]), moment[1])


def mean(total: float, count: int) -> float | None:
    return total / count if count else None
