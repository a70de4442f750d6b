"""What an iteration of a variant costs, against one of the baseline's."""

import itertools
from collections.abc import Iterator

import jax

from azjax.learn.steps import finish
from azjax.runs.runner import Stop, Watcher
from azjax.runs.sweeps.clock import now
from azjax.runs.sweeps.jobs import Send
from azjax.runs.sweeps.plan import Trial
from azjax.runs.sweeps.training import COMPILED
from azjax.runs.trainer import Trainer

TIMED_SHARE, FEWEST_TIMED = 0.1, 4  # of the baseline's iterations


def measure_cost(trials: tuple[Trial, Trial], send: Send) -> None:
    """Sends the second's cost. The two take turns, so a change of speed falls on both alike."""
    baseline, variant = trials
    events: list[str] = []

    def hear(event: str, duration_secs: float, **details: str | int) -> None:
        events.append(event)

    # The process ends with this job, so the listener is never removed.
    jax.monitoring.register_event_duration_secs_listener(hear)
    turns = zip(
        _timed_iterations(baseline, events), _timed_iterations(variant, events), strict=True
    )
    count = max(round(TIMED_SHARE * baseline.request.iterations), FEWEST_TIMED)
    usual, own = map(sum, zip(*itertools.islice(turns, count), strict=True))
    send(float(f"{own / usual:.3g}"))


def _timed_iterations(trial: Trial, events: list[str]) -> Iterator[float]:
    """The seconds of each that learns and compiles nothing, in a run that is then thrown away."""
    algorithm = Trainer(trial.request, Stop(0), Watcher()).algorithm
    state = algorithm.init()
    while True:
        events.clear()
        began = now()[trial.sweep.clock]
        state, metrics = algorithm.summarise(finish(algorithm.iteration(state)))
        jax.block_until_ready(state)
        is_typical = metrics["steps"] and COMPILED not in events
        # A run that has had no such iteration in its whole length is timed as it is.
        if is_typical or metrics["iteration"] > trial.request.iterations:
            yield now()[trial.sweep.clock] - began
