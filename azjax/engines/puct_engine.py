"""Our own engine: PUCT and its weights."""

import collections
import dataclasses
import functools
import math
import threading
import time
from collections.abc import Callable
from typing import Any

import jax
import mctx
import numpy as np

from azjax.core.batching import take
from azjax.core.stepping import PASS_OVER, advance
from azjax.engines.batches import Verdict, bare_thoughts, batch_size, in_batches
from azjax.engines.engine import Budget, Engine, Task, Thought
from azjax.engines.pacing import slice_sizes
from azjax.engines.proof_lines import proof_lines
from azjax.engines.root_report import RootReport, variations
from azjax.engines.slices import slices_of
from azjax.search.puct import Puct

USUAL_NODES, BATCH_NODES, MOST_NODES = 2**14, 2**11, 2**18
REPORT_SECONDS = 0.25


class PuctEngine(Engine):
    """PUCT in slices, to any budget. Several threads may use it at once.

    Args:
        search: its `simulations` are the budget of a task that sets none.
        weights: the search's.
        nodes: the size of a tree that is kept or analysed; by default it suits the budget.
        kept_trees: the latest this many seats keep their trees.
    """

    def __init__(
        self, search: Puct, weights: Any = None, *, nodes: int | None = None, kept_trees: int = 1
    ) -> None:
        self.search, self.weights, self.nodes, self.kept_trees = search, weights, nodes, kept_trees
        self._slices = slices_of(search)
        self._trees: collections.OrderedDict[int, mctx.Tree] = collections.OrderedDict()
        self._trees_lock = threading.Lock()
        self._compiled_for: set[tuple[int, int]] = set()

    def think(self, task: Task) -> list[Thought]:
        if task.budget == Budget():
            task = dataclasses.replace(task, budget=Budget(self.search.simulations))
        alone = task.budget.seconds is not None or _keeps_trees(task)
        size = 1 if alone else batch_size(task.seats, task.budget.simulations or 0)
        if task.wanted != "move" or alone or not task.budget.simulations:
            return in_batches(task, size, self._search)
        # A first look, with no simulations, finds the forced moves, which need none.
        looks = in_batches(dataclasses.replace(task, budget=Budget(0)), size, self._search)
        open_turns = [turn for turn, look in zip(task.turns, looks, strict=True) if not look.forced]
        searched = iter(in_batches(dataclasses.replace(task, turns=open_turns), size, self._search))
        return [look if look.forced else next(searched) for look in looks]

    def close(self) -> None:
        self._trees.clear()

    def _search(self, task: Task, states: Any, seed: np.uint32) -> list[Thought]:
        """One batch. The clock starts once the programs are compiled and the roots evaluated."""
        grow = functools.partial(self._slices.grow, self.weights, seed)
        trees, verdict = jax.block_until_ready(grow(self._planted(task, states), np.int32(0)))
        simulations, seconds = task.budget
        done, reported = 0, time.monotonic()
        deadline = reported + (math.inf if seconds is None else seconds)
        for size in slice_sizes(simulations, deadline, task.stop):
            trees, verdict = jax.block_until_ready(grow(trees, np.int32(size)))
            done += size
            if simulations is None and _is_decided(task, jax.device_get(verdict)):
                break
            if task.report and time.monotonic() > reported + REPORT_SECONDS:
                so_far = self._so_far(trees, verdict, done)
                for turn, thought in zip(task.turns, so_far, strict=False):
                    task.report(turn, thought)
                reported = time.monotonic()

        if _keeps_trees(task):
            self._keep(task.turns[0].seat, trees)
        if task.wanted == "move":
            return bare_thoughts(verdict, done)
        thoughts = self._so_far(trees, verdict, done)
        for row, line in self._proof_lines(states, trees, grow, deadline).items():
            best, *others = thoughts[row].options
            thoughts[row] = thoughts[row]._replace(options=[best._replace(line=line), *others])
        if task.wanted == "analysis":
            trees = jax.device_get(trees)
            for row in range(len(task.turns)):
                found = variations(self.search.game, take(trees, row))
                thoughts[row] = thoughts[row]._replace(variations=found)
        return thoughts

    def _planted(self, task: Task, states: Any) -> mctx.Tree:
        size = len(jax.tree.leaves(states)[0])
        nodes = self._nodes_for(task, size)
        if task.wanted != "move" and (size, nodes) not in self._compiled_for:
            # All of it now, so that no later move has to wait.
            self._slices.compile_all(self.weights, states, nodes)
            advance(self.search.game, states, [PASS_OVER] * size)
            self._compiled_for.add((size, nodes))
        with self._trees_lock:
            earlier = self._trees.pop(task.turns[0].seat, None) if _keeps_trees(task) else None
        if earlier is None:
            return self._slices.plant(self.weights, states, nodes)
        return self._slices.replant(states, earlier)

    def _nodes_for(self, task: Task, batch: int) -> int:
        """Few sizes, so that few programs are compiled. A full tree still searches, less deeply."""
        if _keeps_trees(task):
            return self.nodes or USUAL_NODES
        simulations = task.budget.simulations
        needed = MOST_NODES // 4 if simulations is None else max(simulations, 1)
        fitting = 2 ** math.ceil(math.log2(needed))
        if task.wanted == "move":
            return fitting
        least = USUAL_NODES if batch == 1 else BATCH_NODES
        return self.nodes or min(max(fitting, least), MOST_NODES)

    def _keep(self, seat: int, trees: mctx.Tree) -> None:
        with self._trees_lock:
            self._trees[seat] = trees
            while len(self._trees) > self.kept_trees:
                self._trees.popitem(last=False)

    def _so_far(self, trees: mctx.Tree, verdict: Verdict, done: int) -> list[Thought]:
        report = jax.device_get(self._slices.report(trees))
        return [
            thought._replace(options=take(report, row).options())
            for row, thought in enumerate(bare_thoughts(verdict, done))
        ]

    def _proof_lines(
        self, states: Any, trees: mctx.Tree, grow: Callable[..., Any], deadline: float
    ) -> dict[int, list[int]]:
        def look(later: Any) -> RootReport:
            nonlocal trees
            trees, _ = grow(self._slices.replant(later, trees), np.int32(0))
            return jax.device_get(self._slices.report(trees))

        report = jax.device_get(self._slices.report(trees))
        return proof_lines(self.search.game, states, report, look, deadline)


def _keeps_trees(task: Task) -> bool:
    """A match that counts simulations does not, so that it can run many games as one batch."""
    return task.wanted == "reasons" or (task.wanted == "move" and task.budget.seconds is not None)


def _is_decided(task: Task, verdict: Verdict) -> bool:
    """Whether more time could change the answer. An analysis wants a forced move's value too."""
    return bool((verdict.proven | (verdict.forced & (task.wanted != "analysis"))).all())
