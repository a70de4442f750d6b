"""A task's turns as batches of one size, and a batch's results as thoughts."""

import concurrent.futures
import dataclasses
import itertools
import threading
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
# A search this long fills a batch with its own leaves, and spends nothing on known results.
LONG_SEARCH = 100


class RootSummary(NamedTuple):
    """`[B]` each: what a search has found."""

    action: PyTree
    value: PyTree  # for the mover
    proven: PyTree
    forced: PyTree  # the root has one playable move
    visits: PyTree = None  # of a search in slices: to the root's moves, a kept tree's included
    lead: PyTree = None  # of such a search: the visits by which its move is ahead of any other


def batch_size(seats: int, simulations: int = 0) -> int:
    """One size, and so one compilation, however many games are left."""
    if not on_cpu():
        return seats
    return 1 if simulations >= LONG_SEARCH else min(seats, CPU_BATCH)


def in_batches(
    task: Task,
    size: int,
    search: Callable[[Task, State, np.uint32], list[Thought]],
    threads: int = 1,
) -> list[Thought]:
    """`search` gets a part of the task, its states padded to `size`, and a seed.

    The thoughts do not depend on how many `threads` share the parts out.
    """
    is_abandoned = threading.Event()

    def stop() -> bool:
        return is_abandoned.is_set() or task.stop()

    def think(first: int, seed: np.uint32) -> list[Thought]:
        turns = task.turns[first : first + size]
        states = stack([turns[row % len(turns)].state for row in range(size)])
        part = dataclasses.replace(task, turns=turns, stop=stop)
        return search(part, states, seed)[: len(turns)]

    firsts = range(0, len(task.turns), size)
    seeds = [task.rng.integers(2**32, dtype=np.uint32) for _ in firsts]
    if min(threads, len(seeds)) <= 1:
        return list(itertools.chain(*map(think, firsts, seeds)))
    with concurrent.futures.ThreadPoolExecutor(threads) as pool:
        try:
            return list(itertools.chain(*pool.map(think, firsts, seeds)))
        finally:
            is_abandoned.set()  # so that Ctrl-C need not wait for the searches under way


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
