"""AlphaGo Zero's gate: a candidate must beat the champion to take over self-play."""

import dataclasses
import functools
from collections.abc import Callable

from azjax.config.settings import GatingConfig
from azjax.learn.state import TrainState
from azjax.learn.steps import LongStep, Progress, Steps
from azjax.nets.network import Weights

# The candidate's score, from `(candidate, champion, iteration, progress)`.
Match = Callable[[Weights, Weights, int, Progress], float]


@dataclasses.dataclass(frozen=True)
class Gate:
    """Every `config.every` iterations, the average weights `play` the champion for its place."""

    config: GatingConfig
    play: Match

    def contest(self, state: TrainState) -> Steps[TrainState]:
        """If a contest is due, the state with its winner as the champion."""
        iteration = state.counters.iteration + 1
        if iteration % self.config.every:
            return state
        candidate, champion = state.learner.average, state.champion
        match = functools.partial(self.play, candidate, champion, iteration)
        score = yield LongStep(state, "gating", match)
        passes = score > self.config.threshold
        return state._replace(
            champion=candidate if passes else champion,
            match_results={"gate_score": score, "promoted": passes},
        )
