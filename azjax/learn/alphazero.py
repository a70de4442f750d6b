"""The AlphaZero cycle (Silver et al., 2017 and 2018)."""

import math

import jax
import numpy as np
from jax import Array

from azjax.config.parts import network_entry
from azjax.core import hosts
from azjax.core.compiling import Call
from azjax.core.devices import REPLICATED, SHARDED, own_key
from azjax.core.types import PRNGKey
from azjax.learn.algorithm import Algorithm, mean
from azjax.learn.gating import Gate
from azjax.learn.replay import Replay, ReplayBuffer
from azjax.learn.resigning import NEVER, safe_threshold
from azjax.learn.samples import Batch, Samples
from azjax.learn.selfplay import Games, SelfPlay
from azjax.learn.setup import Setup
from azjax.learn.state import Metrics, TrainState, step_key
from azjax.learn.steps import Step, Steps, Underway
from azjax.nets.network import Weights

# A call from Python takes a third as long as a small network's optimiser step.
STEPS_A_CALL = 16


class AlphaZero(Algorithm):
    """Self-play with a search, and then gradient descent towards what that search found.

    Args:
        setup: the run's game, network, learner and devices.
        gate: if given, new weights must win a match before they play, as in AlphaGo Zero.
    """

    def iteration(self, state: TrainState) -> Steps[TrainState]:
        """One turn of the AlphaZero cycle. The runner may save and stop at any step."""
        state = yield from self.self_play(state)
        state = yield from self.learn(state)
        state = yield from self.promote(state)
        return state

    def self_play(self, state: TrainState) -> Steps[TrainState]:
        """The champion moves in every game, and the replay remembers what its search found."""
        moves = self.config.selfplay.moves
        for move in range(state.counters.step, moves):
            yield Step(state, "self-play", move / moves)
            games, samples = self.play_move(state)
            yield Underway(samples)
            state = state.after_move(games=games, replay=self.remember(state.replay, samples))
        return state

    def learn(self, state: TrainState) -> Steps[TrainState]:
        """Gradient descent on batches from the replay."""
        steps, data = self._optimiser_steps(state), self.data(state)
        return self.optimise(state, steps, lambda step: data, moves=self.config.selfplay.moves)

    def promote(self, state: TrainState) -> Steps[TrainState]:
        """The latest weights play next; or, behind a gate, the last to have passed it."""
        if self.gate:
            return (yield from self.gate.contest(state))
        return state._replace(champion=state.learner.average)

    def __init__(self, setup: Setup, gate: Gate | None = None) -> None:
        config, devices = setup.config, setup.devices
        self.slot_share = devices.share("selfplay.slots", config.selfplay.slots)
        super().__init__(setup)
        self.gate = gate
        self.player = SelfPlay.from_config(
            setup.network, config.search, config.selfplay, setup.own_search
        )
        self.buffer = ReplayBuffer(
            setup.game,
            window=math.ceil(config.replay.capacity / config.selfplay.slots),
            td_lambda=config.replay.td_lambda,
            symmetries=config.replay.symmetries,
            newest_share=config.replay.newest_share,
            targets=setup.targets.own,
        )
        # On a CPU, a convolution's gradient runs 10 to 30 times slower inside a loop.
        if network_entry(config.network.architecture).has_small_kernels:
            self.steps_a_call = STEPS_A_CALL
        inputs = REPLICATED, REPLICATED, REPLICATED, SHARDED, REPLICATED
        self.play_program = devices.program(self._play_one_move, inputs, SHARDED)
        self.remember = devices.program(self.buffer.add, SHARDED, SHARDED, donate_argnums=0)

    def play_move(self, state: TrainState) -> tuple[Games, Samples]:
        """Starts the champion's search and move in every slot; it leaves the state as it is."""
        counters, schedule = state.counters, self.config.search.temperature
        temperature = [value for start, value in schedule if start <= counters.iteration][-1]
        return self.play_program(
            state.champion, state.key, counters.iteration_and_step, state.games, temperature
        )

    def data(self, state: TrainState) -> tuple[Replay, Array]:
        """What `draw` gets: the replay, and `[slots]` positions played before it began."""
        lost = np.full(self.config.selfplay.slots, self._lost_positions(state), np.int32)
        return state.replay, self.devices.put(lost, SHARDED)

    def draw(self, data: tuple[Replay, Array], key: PRNGKey) -> Batch:
        replay, lost = data
        return self.buffer.sample(replay, key, self.batch_share, lost)

    def summarise(self, state: TrainState) -> tuple[TrainState, Metrics]:
        selfplay, tally = self.config.selfplay, hosts.whole(state.games.tally)
        replay_size = int(self._replay_sizes(state).sum())
        games, moves, wins, draws = (int(count.sum()) for count in tally)
        state, metrics = self.count(
            state,
            steps=state.counters.step - selfplay.moves,
            positions=selfplay.slots * selfplay.moves,
            games=games,
        )
        cleared = self.devices.put(jax.tree.map(np.zeros_like, tally), SHARDED)
        resigning = state.games.resigning
        if resigning:
            threshold = safe_threshold(hosts.whole(resigning.evidence), selfplay.false_resignations)
            everywhere = self.devices.put(np.full(selfplay.slots, threshold, np.float32), SHARDED)
            resigning = resigning._replace(threshold=everywhere)
            metrics["resign_threshold"] = None if threshold == NEVER else round(threshold, 2)
        state = state._replace(games=state.games._replace(tally=cleared, resigning=resigning))
        return state, metrics | {
            "game_length": mean(moves, games),
            "black_win_rate": mean(wins, games),
            "draw_rate": mean(draws, games),
            "replay_size": replay_size,
        }

    def first_games(self, weights: Weights, key: PRNGKey) -> tuple[Games, Replay]:
        slots = self.config.selfplay.slots
        return self.player.init(weights, key, slots), self.buffer.init(slots)

    def calls(self) -> dict[str, Call]:
        state = self.shapes
        arguments = state.champion, state.key, state.counters.iteration_and_step, state.games, 1.0
        return {"search": Call(self.play_program, arguments)} | super().calls()

    def data_shapes(self) -> tuple[Replay, Array]:
        return self.shapes.replay, self.shapes.replay.written

    def _optimiser_steps(self, state: TrainState) -> int:
        """For an iteration whose self-play ends with this state."""
        config, sizes = self.config, self._replay_sizes(state)
        # Each device draws its part of a batch from its own slots.
        if sizes.sum() < config.replay.min_positions or not sizes.all():
            return 0
        # While a lost replay fills again, a position is drawn no more often than in an unbroken
        # run. Otherwise a trained network would overfit the first few games.
        filled = sizes.sum() / self._replay_sizes(state, as_if_unbroken=True).sum()
        played = config.selfplay.slots * config.selfplay.moves
        samples = config.learning.reuse * played * filled + config.learning.epochs * sizes.sum()
        return math.ceil(samples / config.learning.batch_size)

    def _replay_sizes(self, state: TrainState, *, as_if_unbroken: bool = False) -> np.ndarray:
        """`[devices]`: the positions that each can sample, once the iteration's moves are made."""
        finished, lost = hosts.whole(state.replay.finished), self._lost_positions(state)
        if as_if_unbroken:
            finished, lost = finished + lost, 0
        sizes = self.buffer.sizes(state.replay._replace(finished=finished), lost)
        return np.reshape(sizes, (self.devices.count, -1)).sum(axis=1)

    def _lost_positions(self, state: TrainState) -> int:
        """Of each slot: those of the run's earlier pieces, whose replays were left behind."""
        selfplay, counters = self.config.selfplay, state.counters
        played = counters.positions // selfplay.slots + min(counters.step, selfplay.moves)
        return max(played - int(hosts.local(state.replay.written)[0]), 0)

    def _play_one_move(
        self,
        champion: Weights,
        key: PRNGKey,
        iteration_and_step: Array,
        games: Games,
        temperature: Array,
    ) -> tuple[Games, Samples]:
        return self.player(champion, own_key(step_key(key, iteration_and_step)), games, temperature)
