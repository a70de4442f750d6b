"""Settings, built into the compiled programs of the training loop."""

import math
from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from azjax.compiling import compiled
from azjax.config.settings import Config
from azjax.games.gomoku import Gomoku
from azjax.nets.network import Network, Weights
from azjax.search.configured import selfplay_search
from azjax.training.learner import Learner, LearnerState, build_optimiser, rate_factor
from azjax.training.losses import AlphaZeroLoss
from azjax.training.replay import Replay, ReplayBuffer
from azjax.training.selfplay import Games, Samples, SelfPlay

LOSS_TERMS = ("policy_loss", "value_loss", "gradient_norm")


class Counters(NamedTuple):
    """Where a run stands, in Python numbers, which do not overflow."""

    losses: dict[str, float]  # sums over this iteration's optimiser steps
    iteration: int = 0  # how many are finished
    tick: int = 0  # moves and optimiser steps done in this iteration
    positions: int = 0
    games: int = 0


class TrainState(NamedTuple):
    key: Array
    games: Games
    replay: Replay
    learner: LearnerState
    champion: Weights  # the weights that self-play uses
    counters: Counters


class Plan:
    """Each program is compiled once. What changes during a run is an argument."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.game = Gomoku.from_config(config.game)
        self.network = Network(self.game, config.network)
        self.player = SelfPlay(
            selfplay_search(self.network, config.search),
            config.selfplay.opening_moves,
            config.search.reuse_tree,
            config.selfplay.balance_openings,
            config.selfplay.play_out,
        )
        self.buffer = ReplayBuffer(
            self.game,
            math.ceil(config.replay.capacity / config.selfplay.slots),
            config.replay.td_lambda,
            config.replay.symmetries,
        )
        loss = AlphaZeroLoss(self.network, config.learning.value_weight, config.learning.l2)
        self.learner = Learner(loss, build_optimiser(config.learning), config.learning.average)
        self._self_play = compiled(self._play_one_move)
        self._learn = compiled(self._learn_one_step)
        self.remember = compiled(self.buffer.add, donate_argnums=0)

    def start(self, weights: Weights | None = None) -> TrainState:
        """A new run's state, from random weights unless some are given."""
        return compiled(self._first_state)(weights)._replace(counters=_first_counters())

    def shapes(self) -> TrainState:
        return jax.eval_shape(self._first_state, None)._replace(counters=_first_counters())

    def keys(self) -> Array:
        """The seed's keys: for the whole run, for the first weights, and for the first games."""
        return jax.random.split(jax.random.PRNGKey(self.config.seed), 3)

    def self_play(self, state: TrainState) -> tuple[Games, Samples]:
        done = state.counters.iteration
        temperature = [t for start, t in self.config.search.temperature if start <= done][-1]
        moment = _moment(state)
        return jax.block_until_ready(
            self._self_play(state.champion, state.key, moment, state.games, temperature)
        )

    def learn(self, state: TrainState) -> tuple[LearnerState, dict[str, float]]:
        # One step a call: on a CPU, convolution gradients inside `lax.scan` run 10-30x slower.
        factor = rate_factor(self.config.learning.schedule, state.counters.iteration)
        learner, terms = self._learn(state.learner, state.key, _moment(state), state.replay, factor)
        return learner, {name: float(term) for name, term in jax.device_get(terms).items()}

    def replay_size(self, replay: Replay) -> int:
        return int(self.buffer.sizes(replay).sum())

    def steps(self, replay: Replay) -> int:
        """Optimiser steps for an iteration that ends with this replay."""
        config, size = self.config, self.replay_size(replay)
        if size < config.replay.min_positions:
            return 0
        played = config.selfplay.slots * config.selfplay.moves
        samples = config.learning.reuse * played + config.learning.epochs * size
        return math.ceil(samples / config.learning.batch_size)

    def _first_state(self, weights: Weights | None) -> TrainState:
        key, weights_key, games_key = self.keys()
        weights = weights or self.network.init(weights_key)
        slots = self.config.selfplay.slots
        games = self.player.init(weights, games_key, slots)
        replay, learner = self.buffer.init(slots), self.learner.init(weights)
        return TrainState(key, games, replay, learner, weights, _first_counters())

    def _play_one_move(
        self, champion: Weights, key: Array, moment: Array, games: Games, temperature: Array
    ) -> tuple[Games, Samples]:
        return self.player(champion, _key_at(key, moment), games, temperature)

    def _learn_one_step(
        self, learner: LearnerState, key: Array, moment: Array, replay: Replay, factor: Array
    ) -> tuple[LearnerState, dict[str, Array]]:
        batch = self.buffer.sample(replay, _key_at(key, moment), self.config.learning.batch_size)
        return self.learner.update(learner, batch, factor)


def _first_counters() -> Counters:
    return Counters(dict.fromkeys(LOSS_TERMS, 0.0))


def _moment(state: TrainState) -> np.ndarray:
    return np.array([state.counters.iteration, state.counters.tick], np.uint32)


def _key_at(key: Array, moment: Array) -> Array:
    return jax.random.fold_in(jax.random.fold_in(key, moment[0]), moment[1])
