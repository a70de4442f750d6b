"""The AlphaZero cycle (Silver et al., 2017 and 2018)."""

import math
from typing import Any

import jax
import numpy as np
from jax import Array

from azjax.config.parts import network_entry
from azjax.core import hosts
from azjax.core.compiling import Call
from azjax.core.devices import REPLICATED, SHARDED, own_key
from azjax.core.types import PRNGKey
from azjax.learn import parts
from azjax.learn.algorithm import Algorithm, Learnt, mean
from azjax.learn.gating import Gate
from azjax.learn.learner import LearnerState, gradients_of
from azjax.learn.replay import Replay
from azjax.learn.resigning import NEVER, safe_threshold
from azjax.learn.samples import Batch, Samples
from azjax.learn.sampling import ReplayView
from azjax.learn.selfplay import Games
from azjax.learn.setup import Setup
from azjax.learn.starts import Starts
from azjax.learn.state import Metrics, TrainState, step_key
from azjax.learn.steps import Step, Steps, Underway
from azjax.learn.target_set import Sums
from azjax.nets.network import Weights

Data = tuple[Replay, Array]  # the replay, and `[slots]` positions played before it began
# A call from Python takes a third as long as a small network's optimiser step.
STEPS_A_CALL = 16


class AlphaZero(Algorithm):
    """Self-play with a search, and then gradient descent towards what that search found.

    Args:
        setup: the run's game, network, learner and devices.
        gate: if given, new weights must win a match before they play, as in AlphaGo Zero.
        openings: the starts that the file `selfplay.openings` lists.
    """

    def iteration(self, state: TrainState) -> Steps[TrainState]:
        """One turn of the AlphaZero cycle. The runner may save and stop at any step."""
        state = yield from self.self_play(state)
        state = yield from self.reanalyse(state)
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

    def reanalyse(self, state: TrainState) -> Steps[TrainState]:
        """If the settings ask for it, stored positions are searched again, for fresh targets."""
        steps = self.reanalysis_steps
        while (done := state.counters.step - self.config.selfplay.moves) < steps:
            if done == 0 and not self._optimiser_steps(state):  # The replay is still filling.
                return state.after_move(steps)
            yield Step(state, "reanalysis", done / steps)
            fresh = self.reanalysis_program(*self._reanalysis_arguments(state, self.data(state)))
            yield Underway(fresh)
            state = state.after_move(replay=self.rewrite(state.replay, *fresh))
        return state

    def learn(self, state: TrainState) -> Steps[TrainState]:
        """Gradient descent on batches from the replay."""
        steps, (_, lost) = self._optimiser_steps(state), self.data(state)
        return self.optimise(
            state, steps, lambda state, _: (state.replay, lost), after=self._steps_before_learning
        )

    def promote(self, state: TrainState) -> Steps[TrainState]:
        """The latest weights play next; or, behind a gate, the last to have passed it."""
        if self.gate:
            return (yield from self.gate.contest(state))
        return state._replace(champion=state.learner.average)

    def __init__(
        self, setup: Setup, gate: Gate | None = None, openings: Starts | None = None
    ) -> None:
        config, devices = setup.config, setup.devices
        self.slot_share = devices.share("selfplay.slots", config.selfplay.slots)
        self.gate = gate
        self.path = path = parts.build_path(setup, openings)
        self.player, self.buffer = path.player, path.buffer
        super().__init__(path.setup)
        # Each step searches as many positions as a move of self-play does.
        share = config.replay.reanalyse
        self.reanalysis_steps = max(round(share * config.selfplay.moves), 1) if share else 0
        # On a CPU, a convolution's gradient runs 10 to 30 times slower inside a loop.
        if network_entry(config.network.architecture).has_small_kernels:
            self.steps_a_call = STEPS_A_CALL
        inputs = REPLICATED, REPLICATED, REPLICATED, SHARDED
        self.play_program = devices.program(
            self._play_one_move, (*inputs, REPLICATED, SHARDED), SHARDED
        )
        self.remember = devices.program(self.buffer.add, SHARDED, SHARDED, donate_argnums=0)
        self.reanalysis_program = devices.program(self._reanalyse_once, inputs, SHARDED)
        self.rewrite = devices.program(self.buffer.write, SHARDED, SHARDED, donate_argnums=0)

    def play_move(self, state: TrainState) -> tuple[Games, Samples]:
        """Starts the champion's search and move in every slot; it leaves the state as it is."""
        counters, schedule = state.counters, self.config.search.temperature
        temperature = [value for start, value in schedule if start <= counters.iteration][-1]
        replay = state.replay if self.path.starts_read_replay else None
        place = counters.iteration_and_step
        return self.play_program(state.champion, state.key, place, state.games, temperature, replay)

    def data(self, state: TrainState) -> Data:
        """What batches are drawn from."""
        lost = np.full(self.config.selfplay.slots, self._lost_positions(state), np.int32)
        return state.replay, self.devices.put(lost, SHARDED)

    def optimiser_step(
        self, learner: LearnerState, data: Data, written: Sums, key: PRNGKey, factor: Array | float
    ) -> Learnt:
        setup, (replay, lost) = self.setup, data
        replay = replay._replace(targets=replay.targets | written)
        batch, index, old_actions = self.buffer.draw(replay, key, self.batch_share, lost)
        gradients, report, prediction = gradients_of(
            setup.loss.with_prediction, learner.weights, batch, setup.learner.group
        )
        learner, terms = setup.learner.apply(learner, gradients, report, factor)
        if written:
            fields = self.buffer.sampler.write_back(prediction, batch, setup.game)
            written = self.written_back(
                (self.buffer.write(replay, index, fields, old_actions), lost)
            )
        return learner, terms, written

    def written_back(self, data: Data) -> Sums:
        return {name: data[0].targets[name] for name in self.path.written_back}

    def batch_shapes(self, size: int) -> Batch:
        return parts.batch_shapes(self.buffer, size)

    def summarise(self, state: TrainState) -> tuple[TrainState, Metrics]:
        selfplay, tally = self.config.selfplay, hosts.whole(state.games.tally)
        replay_size = int(self._replay_sizes(state).sum())
        games, moves, wins, draws = (int(count.sum()) for count in tally)
        state, metrics = self.count(
            state,
            steps=state.counters.step - self._steps_before_learning,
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
        replay = state.replay if self.path.starts_read_replay else None
        place = state.counters.iteration_and_step
        arguments = state.champion, state.key, place, state.games, 1.0, replay
        calls = {"search": Call(self.play_program, arguments)}
        if self.reanalysis_steps:
            again = self._reanalysis_arguments(state, self.data_shapes())
            calls["reanalysis"] = Call(self.reanalysis_program, again)
        return calls | super().calls()

    def data_shapes(self) -> Data:
        return self.shapes.replay, self.shapes.replay.written

    @property
    def _steps_before_learning(self) -> int:
        return self.config.selfplay.moves + self.reanalysis_steps

    def _reanalysis_arguments(self, state: TrainState, data: Data) -> tuple[Any, ...]:
        """The weights are the newest, whether or not they have passed a gate."""
        return state.learner.average, state.key, state.counters.iteration_and_step, data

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
        replay: Replay | None,
    ) -> tuple[Games, Samples]:
        key = own_key(step_key(key, iteration_and_step))
        view = None if replay is None else ReplayView(self.buffer, replay)
        return self.player(champion, key, games, temperature, view)

    def _reanalyse_once(
        self, weights: Weights, key: PRNGKey, iteration_and_step: Array, data: Data
    ) -> tuple[Array, Sums]:
        key, view = own_key(step_key(key, iteration_and_step)), ReplayView(self.buffer, *data)
        return self.path.reanalyse(weights, key, view, self.slot_share)
