"""The AlphaZero cycle."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.config.plugins import Plugins
from azjax.config.settings import Config
from azjax.core import hosts
from azjax.core.devices import COPIED, SPLIT, Devices, own_key
from azjax.learn.learner import LearnerState
from azjax.learn.losses import Terms
from azjax.learn.replay import Replay, ReplayBuffer
from azjax.learn.resigning import NEVER, safe_threshold
from azjax.learn.selfplay import Games, Samples, SelfPlay
from azjax.nets.network import Weights
from azjax.runs.gating import candidates_score
from azjax.runs.memory import Need, search_need, size_of
from azjax.runs.plan import Plan, TrainState, key_at, mean
from azjax.runs.runner import Pause
from azjax.storage.run import Metrics

# A call from Python takes a third as long as a small network's optimiser step.
STEPS_A_CALL = 16


class AlphaZero(Plan):
    def cycle(self, state: TrainState, pause: Pause) -> tuple[TrainState, Metrics]:
        """One turn of the cycle: play, remember, learn, promote.

        The run may be saved or stopped at any `pause`, so the loops start where the state stands.
        """
        moves = self.config.selfplay.moves
        for move in range(state.counters.tick, moves):
            pause(state, "self-play", move / moves)
            games, samples = self.self_play(state)
            state = state.ticked(games=games, replay=self.remember(state.replay, samples))

        steps = self.steps(state.replay)
        while (step := state.counters.tick - moves) < steps:
            pause(state, "learning", step / steps)
            state = self.learn(state, min(self.steps_a_call, steps - step))

        champion, contest = self.promote(state, pause)
        return state._replace(champion=champion), contest

    def __init__(self, config: Config, plugins: Plugins, devices: Devices) -> None:
        self.slot_share = devices.share("selfplay.slots", config.selfplay.slots)
        super().__init__(config, plugins, devices)
        self.player = SelfPlay.from_config(self.network, config.search, config.selfplay)
        self.buffer = ReplayBuffer(
            self.game,
            math.ceil(config.replay.capacity / config.selfplay.slots),
            config.replay.td_lambda,
            config.replay.symmetries,
            config.replay.newest_share,
        )
        # On a CPU, a convolution's gradient runs 10 to 30 times slower inside a loop.
        self.steps_a_call = STEPS_A_CALL if config.network.architecture == "sparse" else 1
        inputs = COPIED, COPIED, COPIED, SPLIT, COPIED
        self.play_program = devices.program(self._play_one_move, inputs, SPLIT)
        self.learn_program = devices.program(self._learn, (*inputs, COPIED), COPIED)
        self.remember = devices.program(self.buffer.add, SPLIT, SPLIT, donate_argnums=0)

    def self_play(self, state: TrainState) -> tuple[Games, Samples]:
        done = state.counters.iteration
        temperature = [t for start, t in self.config.search.temperature if start <= done][-1]
        return jax.block_until_ready(
            self.play_program(state.champion, state.key, state.moment, state.games, temperature)
        )

    def learn(self, state: TrainState, steps: int = 1) -> TrainState:
        """The state after some optimiser steps, at most `steps_a_call`."""
        learner, losses = self.learn_program(
            state.learner, state.key, state.moment, state.replay, self.rate_factor(state), steps
        )
        losses = jax.device_get(losses)
        for step in range(steps):
            state = state.ticked({name: values[step] for name, values in losses.items()})
        return state._replace(learner=learner)

    def promote(self, state: TrainState, pause: Pause) -> tuple[Weights, Metrics]:
        """The weights that play next: the latest, or behind a gate the last to have passed it."""
        gating, iteration = self.config.gating, state.counters.iteration + 1
        if not gating.every:
            return state.learner.average, {}
        if iteration % gating.every:
            return state.champion, {}
        contenders, tick = (
            (state.learner.average, state.champion),
            functools.partial(pause, state, "gating"),
        )
        score = candidates_score(self.config, self.network, contenders, iteration, tick)
        passes = score > gating.threshold
        return contenders[not passes], {"gate_score": score, "promoted": passes}

    def steps(self, replay: Replay) -> int:
        """Optimiser steps for an iteration that ends with this replay."""
        config, sizes = self.config, self._replay_sizes(replay)
        # Each device draws its part of a batch from its own slots.
        if sizes.sum() < config.replay.min_positions or not sizes.all():
            return 0
        played = config.selfplay.slots * config.selfplay.moves
        samples = config.learning.reuse * played + config.learning.epochs * sizes.sum()
        return math.ceil(samples / config.learning.batch_size)

    def close(self, state: TrainState) -> tuple[TrainState, Metrics]:
        selfplay, tally = self.config.selfplay, hosts.whole(state.games.tally)
        games, moves, wins, draws = (int(count.sum()) for count in tally)
        steps = state.counters.tick - selfplay.moves
        state, metrics = self.count(state, steps, selfplay.slots * selfplay.moves, games)
        cleared = self.devices.put(jax.tree.map(np.zeros_like, tally), SPLIT)
        resigning = state.games.resigning
        if resigning:
            threshold = safe_threshold(hosts.whole(resigning.evidence), selfplay.false_resignations)
            everywhere = self.devices.put(np.full(selfplay.slots, threshold, np.float32), SPLIT)
            resigning = resigning._replace(threshold=everywhere)
            metrics["resign_threshold"] = None if threshold == NEVER else round(threshold, 2)
        state = state._replace(games=state.games._replace(tally=cleared, resigning=resigning))
        return state, metrics | {
            "game_length": mean(moves, games),
            "black_win_rate": mean(wins, games),
            "draw_rate": mean(draws, games),
            "replay_size": int(self._replay_sizes(state.replay).sum()),
        }

    def first_games(self, weights: Weights, key: Array) -> tuple[Games, Replay]:
        slots = self.config.selfplay.slots
        return self.player.init(weights, key, slots), self.buffer.init(slots)

    def lowered(self) -> Iterator[Any]:
        state = self.shapes
        when = state.key, state.moment
        yield self.play_program.lower(state.champion, *when, state.games, 1.0)
        yield self.learn_program.lower(state.learner, *when, state.replay, 1.0, 1)

    def memory(self) -> dict[str, Need]:
        stored = size_of((self.shapes.replay, self.shapes.games)) // self.devices.count
        return super().memory() | {
            "search": search_need(self.player.search, self.slot_share, self._activation_bytes[0]),
            "replay": Need(stored, "replay.capacity or selfplay.slots"),
        }

    def _replay_sizes(self, replay: Replay) -> np.ndarray:
        """`[devices]`: the positions that each can sample."""
        sizes = self.buffer.sizes(replay._replace(finished=hosts.whole(replay.finished)))
        return np.reshape(sizes, (self.devices.count, -1)).sum(axis=1)

    def _play_one_move(
        self, champion: Weights, key: Array, moment: Array, games: Games, temperature: Array
    ) -> tuple[Games, Samples]:
        return self.player(champion, own_key(key_at(key, moment)), games, temperature)

    def _learn(
        self,
        learner: LearnerState,
        key: Array,
        moment: Array,
        replay: Replay,
        factor: Array,
        steps: Array,
    ) -> tuple[LearnerState, Terms]:
        """The learner after `steps` steps, and each term of the loss by step, `[steps_a_call]`."""

        def one_step(step: Any, carry: tuple[LearnerState, Terms]) -> tuple[LearnerState, Terms]:
            learner, losses = carry
            batch_key = own_key(key_at(key, moment.at[1].add(jnp.uint32(step))))
            batch = self.buffer.sample(replay, batch_key, self.batch_share)
            learner, terms = self.learner.update(learner, batch, factor)
            return learner, {name: losses[name].at[step].set(terms[name]) for name in terms}

        start = learner, {name: jnp.zeros(self.steps_a_call) for name in self.loss_names}
        if self.steps_a_call == 1:
            return one_step(0, start)
        return jax.lax.fori_loop(0, steps, one_step, start)
