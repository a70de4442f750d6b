"""Timing several jobs in turn, so that a machine's changing speed touches all alike."""

import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import jax


class Job(NamedTuple):
    run: Callable[[], Any]
    work: float  # what one run does, in the figure's unit
    slow: bool = False  # it is timed only in every other round


class Timing(NamedTuple):
    rate: float  # work a second, by the median run
    compile_seconds: float
    result: Any  # of the last run


def time_jobs(
    jobs: dict[str, Job], repeats: int, progress: Callable[[float], None] = lambda share: None
) -> dict[str, Timing]:
    """Runs each job once to compile it, and then `repeats` times."""
    turns = list(jobs)
    for round_number in range(repeats):
        turns += [name for name, job in jobs.items() if not (job.slow and round_number % 2)]
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    results = {}
    for done, name in enumerate(turns):
        progress(done / len(turns))
        began = time.perf_counter()
        results[name] = jax.block_until_ready(jobs[name].run())
        seconds[name].append(time.perf_counter() - began)

    timings = {}
    for name, (first, *later) in seconds.items():
        median = statistics.median(later)
        timings[name] = Timing(jobs[name].work / median, max(0.0, first - median), results[name])
    return timings
