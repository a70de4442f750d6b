"""Stage 3: REINFORCE, against a pool of earlier selves."""

import dataclasses
import functools
import math
from collections.abc import Callable

import numpy as np
from jax import Array

from azjax.arena.matches import play_match
from azjax.arena.openings import varied_openings
from azjax.config.settings import PlayConfig
from azjax.core import hosts
from azjax.core.batching import take
from azjax.core.game import Game
from azjax.core.types import PRNGKey, State
from azjax.engines.engine import Engine
from azjax.engines.search_engine import search_engine
from azjax.learn.losses import Terms, policy_cross_entropy
from azjax.learn.samples import Batch
from azjax.learn.setup import Setup
from azjax.learn.state import Metrics, TrainState
from azjax.learn.steps import LongStep, Progress, Steps
from azjax.learn.supervised import FromBatches
from azjax.nets.network import Network, Prediction, Weights
from azjax.runs.datasets.played import played_positions
from azjax.search.building import build_search
from azjax.search.tree import SearchResult


def reinforce_loss(prediction: Prediction, batch: Batch, game: Game) -> tuple[Array, Terms]:
    """-(z - b) log p(a), for the move played. The batch's values are z - b."""
    return (batch.value * policy_cross_entropy(prediction, batch, game)).mean(), {}


@dataclasses.dataclass(frozen=True)
class _Sampling:
    search: Callable[..., SearchResult]

    def __call__(self, params: Weights, key: PRNGKey, states: State) -> SearchResult:
        return self.search(params, key, states, temperature=1.0)


def sampling_player(network: Network, weights: Weights, softness: float = 1.0) -> Engine:
    """It draws its moves from the bare policy."""
    bare = PlayConfig(simulations=0, width=0, tactics=False, softness=softness)
    return search_engine(_Sampling(build_search(network, bare)), weights)


class Reinforce(FromBatches):
    """An iteration plays `selfplay.slots` games, and learns once from each of its own moves.

    `draw_opponent` gives the weights of an earlier self.
    """

    def __init__(
        self, setup: Setup, draw_opponent: Callable[[np.random.Generator], Weights]
    ) -> None:
        super().__init__(setup)
        self.draw_opponent = draw_opponent

    def iteration(self, state: TrainState) -> Steps[TrainState]:
        # The champion stands still within an iteration, so a resumed one plays the same games.
        rng = np.random.default_rng([self.config.seed, state.counters.iteration])
        play = functools.partial(self._play, state.champion, rng)
        moves, score = yield LongStep(state, "self-play", play)
        size, count = self.config.learning.batch_size, len(moves.value)
        rows = np.resize(rng.permutation(count), (math.ceil(count / size), size))

        def batch_at(step: int) -> Batch:
            # The baseline is the mean result, found here since each device sees only its share.
            batch = take(moves, rows[step])
            return batch._replace(value=batch.value - batch.value.mean())

        state = yield from self.learn(state, len(rows), batch_at)
        return state._replace(match_results={"pool_score": score})

    def summarise(self, state: TrainState) -> tuple[TrainState, Metrics]:
        steps, config = state.counters.step, self.config
        positions = steps * config.learning.batch_size
        return self.count(state, steps=steps, positions=positions, games=config.selfplay.slots)

    def _play(
        self, champion: Weights, rng: np.random.Generator, progress: Progress
    ) -> tuple[Batch, float]:
        """The champion's own moves after the openings, and its score."""
        game, network = self.setup.game, self.setup.network
        learner = sampling_player(network, hosts.local(champion))
        opponent = sampling_player(network, self.draw_opponent(rng))
        seed = int(rng.integers(2**31))
        openings = varied_openings(game, math.ceil(self.config.selfplay.slots / 2), seed)
        games = play_match(game, (learner, opponent), openings, seed, tick=progress)
        played = played_positions(game, [g.moves for g in games], [g.first_return for g in games])
        learners_side = np.array([g.first_side for g in games])[played.game]
        opening_length = np.array([len(opening) for opening in openings])[played.game // 2]
        own = (played.mover == learners_side) & (played.ply >= opening_length)
        return take(played.batch, own), float(np.mean([g.score for g in games]))
