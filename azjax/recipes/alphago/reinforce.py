"""Stage 3: REINFORCE, against a pool of earlier selves."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.arena.matches import play_match
from azjax.arena.openings import varied_openings
from azjax.config.plugins import Plugins
from azjax.config.settings import Config, PlayConfig
from azjax.core import hosts
from azjax.core.batching import take
from azjax.core.devices import Devices
from azjax.core.game import Game
from azjax.engines.engine import Engine
from azjax.engines.search_engine import search_engine
from azjax.learn.losses import Terms
from azjax.learn.replay import Batch
from azjax.nets.heads import Prediction
from azjax.nets.network import Network, Weights
from azjax.runs.plan import TrainState
from azjax.runs.runner import Pause
from azjax.runs.stored_games import played_positions
from azjax.runs.supervised import FromBatches
from azjax.search.building import build_search
from azjax.search.evaluators import MASKED
from azjax.search.tree import SearchResult
from azjax.storage.model import load_weights
from azjax.storage.run import Metrics, RunFolder


def reinforce_loss(prediction: Prediction, batch: Batch, game: Game) -> tuple[Array, Terms]:
    """-(z - b) log p(a), for the move played. The batch's values are z - b."""
    legal = jax.vmap(game.legal_actions)(batch.states)
    log_policy = jax.nn.log_softmax(jnp.where(legal, prediction.logits, MASKED))
    played = jnp.where(batch.policy > 0, log_policy, 0.0).sum(axis=-1)
    return -(batch.value * played).mean(), {}


@dataclasses.dataclass(frozen=True)
class _Sampling:
    search: Any

    def __call__(self, params: Weights, key: Array, states: Any) -> SearchResult:
        return self.search(params, key, states, temperature=1.0)


def sampling_player(network: Network, weights: Weights) -> Engine:
    """It draws its moves from the bare policy."""
    bare = PlayConfig(simulations=0, width=0, tactics=False)
    return search_engine(_Sampling(build_search(network, bare)), weights)


class Reinforce(FromBatches):
    """An iteration plays `selfplay.slots` games, and learns once from each of its own moves."""

    def __init__(self, config: Config, plugins: Plugins, devices: Devices, run: RunFolder) -> None:
        super().__init__(config, plugins, devices)
        self.run = run

    def cycle(self, state: TrainState, pause: Pause) -> tuple[TrainState, Metrics]:
        # The champion stands still within an iteration, so a resumed one plays the same games.
        rng = np.random.default_rng([self.config.seed, state.counters.iteration])
        moves, score = self._play(state, rng, functools.partial(pause, state, "self-play"))
        size, count = self.config.learning.batch_size, len(moves.value)
        rows = np.resize(rng.permutation(count), (math.ceil(count / size), size))

        def batch_at(step: int) -> Batch:
            # The baseline is the mean result, found here since each device sees only its share.
            batch = take(moves, rows[step])
            return batch._replace(value=batch.value - batch.value.mean())

        state = self.learn_from(state, len(rows), batch_at, pause)
        return state, {"pool_score": score}

    def close(self, state: TrainState) -> tuple[TrainState, Metrics]:
        steps, config = state.counters.tick, self.config
        return self.count(state, steps, steps * config.learning.batch_size, config.selfplay.slots)

    def _play(
        self, state: TrainState, rng: np.random.Generator, tick: Callable[[float], None]
    ) -> tuple[Batch, float]:
        pool = self.run.snapshots()
        rival = load_weights(pool[rng.integers(len(pool))][1], self.network)
        learner, opponent = (
            sampling_player(self.network, w) for w in (hosts.local(state.champion), rival)
        )
        seed = int(rng.integers(2**31))
        openings = varied_openings(self.game, math.ceil(self.config.selfplay.slots / 2), seed)
        games = play_match(self.game, (learner, opponent), openings, seed, tick=tick)
        played = played_positions(
            self.game, [g.moves for g in games], [g.first_return for g in games]
        )
        sides, chosen_from = np.array(
            [(g.first_side, len(openings[n // 2])) for n, g in enumerate(games)]
        ).T
        own = (played.mover == sides[played.game]) & (played.ply >= chosen_from[played.game])
        return take(played.batch, own), float(np.mean([game.score for game in games]))
