"""Asking an engine about many positions."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from azjax.analysis.findings import Analysis
from azjax.analysis.position import Position
from azjax.config.settings import MAX_SIMULATIONS
from azjax.core.compiling import on_cpu
from azjax.engines.engine import Budget, Engine, Task
from azjax.errors import UserError

# Positions in one task. Progress shows between tasks.
CPU_TASK, ACCELERATOR_TASK = 4, 256


def analyse(
    engine: Engine,
    positions: Sequence[Position],
    budget: Budget,
    progress: Callable[[float], None] = lambda share: None,
) -> list[Analysis]:
    """The budget is for each position. The same call gives the same results, if it has no clock."""
    simulations, seconds = budget.simulations, budget.seconds
    if simulations is not None and not 0 <= simulations <= MAX_SIMULATIONS:
        raise UserError(f"sims must be from 0 to {MAX_SIMULATIONS}, not {simulations}.")
    if seconds is not None and not 0 < seconds < math.inf:
        raise UserError(f"seconds must be above 0, not {seconds}.")
    for position in positions:
        position.require_unfinished()
    size = 1 if len(positions) == 1 else CPU_TASK if on_cpu() else ACCELERATOR_TASK
    analyses: list[Analysis] = []
    for first in range(0, len(positions), size):
        progress(first / len(positions))
        some = positions[first : first + size]
        turns = [position.turn(seat) for seat, position in enumerate(some)]
        task = Task(turns, budget, rng=np.random.default_rng(0), wanted="analysis", seats=size)
        analyses += map(Analysis.of, some, engine.think(task))
    return analyses
