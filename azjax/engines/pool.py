"""Searches that come and go, sharing batches: threads advance each by a slice in turn."""

import collections
import concurrent.futures
import dataclasses
import functools
import os
import threading
from collections.abc import Callable, Hashable
from typing import Any

import jax
import jax.numpy as jnp
import mctx
import numpy as np

from azjax.core.batching import stack, take
from azjax.core.compiling import compiled, on_cpu
from azjax.engines.thinker import Thought, grow_replanted, slices_of
from azjax.search.puct import Puct

SLICE = 48
CPU_BATCH, ACCELERATOR_BATCH = 4, 32
MOST_THREADS = 8


class Overloaded(Exception):
    """Too many searches are under way."""


@dataclasses.dataclass(eq=False)
class _Job:
    search: Puct
    state: Any
    left: int  # simulations
    owner: Hashable
    future: concurrent.futures.Future[Thought]
    tree: Any = None
    taken: bool = False  # a thread is advancing it


class SearchPool:
    """Keeps the latest `kept_trees` owners' trees, of `capacity` nodes, for their next search."""

    def __init__(self, weights: Any, capacity: int, kept_trees: int, max_jobs: int) -> None:
        self.weights, self.capacity = weights, capacity
        self.kept_trees, self.max_jobs = kept_trees, max_jobs
        self.batch = CPU_BATCH if on_cpu() else ACCELERATOR_BATCH
        self._jobs: list[_Job] = []
        self._trees: collections.OrderedDict[Hashable, mctx.Tree] = collections.OrderedDict()
        self._blanks: dict[Puct, mctx.Tree] = {}
        self._changed, self._closed = threading.Condition(), False
        # So small a batch keeps only one core busy.
        count = min(os.cpu_count() or 1, MOST_THREADS) if on_cpu() else 1
        self._threads = [threading.Thread(target=self._work, daemon=True) for _ in range(count)]
        for thread in self._threads:
            thread.start()

    def prepare(self, search: Puct, state: Any) -> None:
        """Compiles a search on the caller's thread, so that those under way do not wait for it."""
        self._blanks[search] = search.blank(self.weights, stack([state]), self.capacity)
        for count in (1, self.batch):
            jobs = [_Job(search, state, 1, None, concurrent.futures.Future()) for _ in range(count)]
            self._advance(jobs)

    def submit(
        self, search: Puct, state: Any, simulations: int, owner: Hashable = None
    ) -> concurrent.futures.Future[Thought]:
        """The search must have been prepared. With no owner, no tree is reused or kept."""
        job = _Job(search, state, simulations, owner, concurrent.futures.Future())
        with self._changed:
            if len(self._jobs) >= self.max_jobs:
                raise Overloaded
            job.future.set_running_or_notify_cancel()
            self._jobs.append(job)
            self._changed.notify()
        return job.future

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def _work(self) -> None:
        while jobs := self._next_batch():
            try:
                self._advance(jobs)
            except Exception as error:  # The callers get it, and other searches go on.
                for job in jobs:
                    if not job.future.done():
                        job.future.set_exception(error)
            with self._changed:
                others = [job for job in self._jobs if job not in jobs]
                self._jobs = others + [job for job in jobs if not job.future.done()]
                for job in jobs:
                    job.taken = False
                self._changed.notify_all()

    def _next_batch(self) -> list[_Job]:
        """The job that has waited longest, with others of its kind."""
        with self._changed:
            self._changed.wait_for(lambda: self._closed or not all(j.taken for j in self._jobs))
            if self._closed:
                return []
            waiting = [job for job in self._jobs if not job.taken]
            jobs = [job for job in waiting if job.search == waiting[0].search][: self.batch]
            # On a CPU an empty place in a batch costs as much as a full one.
            jobs = jobs[:1] if on_cpu() and len(jobs) < self.batch - 1 else jobs
            for job in jobs:
                job.taken = True
        return jobs

    def _advance(self, jobs: list[_Job]) -> None:
        search = jobs[0].search
        plant, grow, conclude = slices_of(search)
        for job in jobs:
            if job.tree is None:
                with self._changed:
                    earlier = self._trees.pop(job.owner, None)
                earlier = earlier or jax.device_put(self._blanks[search])
                job.tree = plant(stack([job.state]), earlier)
        budgets = [min(job.left, SLICE) for job in jobs]
        if len(jobs) == 1:
            trees = [grow(self.weights, jobs[0].tree, np.int32(budgets[0]))]
        else:
            rows = np.resize(np.arange(len(jobs)), self.batch)
            padded = [jobs[row].tree for row in rows], np.array(budgets, np.int32)[rows]
            trees = _grow_together(search)(self.weights, *padded)
        for job, tree, budget in zip(jobs, jax.block_until_ready(trees), budgets, strict=False):
            job.tree, job.left = tree, job.left - budget
            if not job.left:
                self._keep(job)
                job.future.set_result(take(jax.device_get(conclude(tree)), 0))

    def _keep(self, job: _Job) -> None:
        if job.owner is None:
            return
        with self._changed:
            self._trees[job.owner] = job.tree
            while len(self._trees) > self.kept_trees:
                self._trees.popitem(last=False)


@functools.lru_cache(maxsize=16)
def _grow_together(search: Puct) -> Callable[..., list[mctx.Tree]]:
    def grow(weights: Any, trees: list[mctx.Tree], budgets: jax.Array) -> list[mctx.Tree]:
        joined = jax.tree.map(lambda *leaves: jnp.concatenate(leaves), *trees)
        joined = grow_replanted(search, weights, joined, budgets)
        return [take(joined, slice(row, row + 1)) for row in range(len(trees))]

    return compiled(grow)
