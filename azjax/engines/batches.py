"""A task's turns as batches of one size, and a batch's results as thoughts."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np

from azjax.core.batching import stack
from azjax.core.compiling import on_cpu
from azjax.core.types import PyTree, State
from azjax.engines.engine import Task, Thought
from azjax.search.proofs import plies_to_end

# A CPU is no faster a game on more than this, and padding the last few games would waste it.
CPU_BATCH = 4
# Searches this long often reach proven results, and only a lone one saves time on those.
LONG_SEARCH = 100


class RootSummary(NamedTuple):
    """`[B]` each: what a search has found."""

    action: PyTree
    value: PyTree  # for the mover
    proven: PyTree
    forced: PyTree  # the root has one playable move
    visits: PyTree = None  # of a search in slices: to the root's moves, a kept tree's included


def batch_size(seats: int, simulations: int = 0) -> int:
    """One size, and so one compilation, however many games are left."""
    if not on_cpu():
        return seats
    return 1 if simulations >= LONG_SEARCH else min(seats, CPU_BATCH)


def in_batches(
    task: Task, size: int, search: Callable[[Task, State, np.uint32], list[Thought]]
) -> list[Thought]:
    """`search` gets a part of the task, its states padded to `size`, and a seed."""
    thoughts = []
    for first in range(0, len(task.turns), size):
        turns = task.turns[first : first + size]
        states = stack([turns[row % len(turns)].state for row in range(size)])
        seed = task.rng.integers(2**32, dtype=np.uint32)
        thoughts += search(dataclasses.replace(task, turns=turns), states, seed)[: len(turns)]
    return thoughts


def bare_thoughts(summary: RootSummary, simulations: int) -> list[Thought]:
    """A thought for each of the `B` roots, with no options."""
    columns = jax.device_get([summary.action, summary.value, summary.proven, summary.forced])
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return [
        Thought(
            action,
            plain_value(value, proven),
            proven,
            forced,
            simulations=simulations,
            plies=plies_to_end(value) if proven and value else None,
        )
        for action, value, proven, forced in rows
    ]


def plain_value(value: float, proven: bool) -> float:
    """The search shrinks a proven result with its distance, which is of no use to a reader."""
    return float(np.sign(value) if proven else value)
