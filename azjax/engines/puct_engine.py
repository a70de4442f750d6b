"""Our own engine: PUCT and its weights."""

import collections
import contextlib
import dataclasses
import functools
import math
import threading
from typing import Any

import mctx
import numpy as np

from azjax.core.stepping import PASS_OVER, advance
from azjax.engines.batches import batch_size, in_batches
from azjax.engines.engine import Budget, Engine, Task, Thought
from azjax.engines.slices import Slices, slices_of
from azjax.engines.spread import Spread
from azjax.engines.thinking import Thinking
from azjax.search.puct import Puct
from azjax.search.uct import Uct

FEWEST_NODES, USUAL_NODES, MOST_NODES = 2**7, 2**14, 2**18


class PuctEngine(Engine):
    """PUCT in slices, to any budget. Several threads may use it at once.

    Args:
        search: its `simulations` are the budget of a task that sets none.
        weights: the search's.
        nodes: the size of a tree that is kept or analysed; by default it suits the budget.
        kept_trees: the latest this many seats keep their trees.
        spread: how the search of a single position uses the machine; by default, all of it.
        slices: the steps of that search on a tree of `nodes`, if they are already compiled.
    """

    def __init__(
        self,
        search: Puct,
        weights: Any = None,
        *,
        nodes: int | None = None,
        kept_trees: int = 1,
        spread: Spread | None = None,
        slices: Slices | None = None,
    ) -> None:
        self.search, self.weights, self.nodes, self.kept_trees = search, weights, nodes, kept_trees
        self.spread = spread or Spread.usual()
        self._trees: collections.OrderedDict[int, mctx.Tree] = collections.OrderedDict()
        self._trees_lock = threading.Lock()
        self._ready: dict[tuple[int, int], tuple[Slices, Any]] = {}
        if slices and nodes:
            self._ready[1, nodes] = slices, slices.place(weights)

    def think(self, task: Task) -> list[Thought]:
        task = dataclasses.replace(
            task, budget=task.budget.or_else(Budget(self.search.simulations))
        )
        alone = task.budget.seconds is not None or _keeps_trees(task)
        size = 1 if alone else batch_size(task.seats, task.budget.simulations or 0)
        with self.spread.in_force() if size == 1 else contextlib.nullcontext():
            return self._in_batches(task, size, alone)

    def close(self) -> None:
        self._trees.clear()

    def _in_batches(self, task: Task, size: int, alone: bool) -> list[Thought]:
        search = functools.partial(self._search, size, self._nodes_for(task, size))
        if task.wanted != "move" or alone or not task.budget.simulations:
            return in_batches(task, size, search)
        # A first look, with no simulations, finds the forced moves, which need none.
        looks = in_batches(dataclasses.replace(task, budget=Budget(0)), size, search)
        open_turns = [turn for turn, look in zip(task.turns, looks, strict=True) if not look.forced]
        searched = iter(in_batches(dataclasses.replace(task, turns=open_turns), size, search))
        return [look if look.forced else next(searched) for look in looks]

    def _search(
        self, size: int, nodes: int, task: Task, states: Any, seed: np.uint32
    ) -> list[Thought]:
        slices, weights = self._programs(task, states, size, nodes)
        with self._trees_lock:
            earlier = self._trees.pop(task.turns[0].seat, None) if _keeps_trees(task) else None
        if earlier is None:
            trees = slices.plant(weights, states, nodes)
        else:
            trees = slices.replant(states, earlier)
        thinking = Thinking(self.search.game, slices, weights, seed, trees)
        # A tree has no node in the middle of forced replies, but may have what follows them.
        if not (thinking.is_new and thinking.is_forced):
            earlier = None
        thinking.run(task)
        if _keeps_trees(task):
            self._keep(task.turns[0].seat, earlier or thinking.trees)
        return thinking.conclusions(task, states)

    def _programs(self, task: Task, states: Any, size: int, nodes: int) -> tuple[Slices, Any]:
        """The steps for this shape of search, and the weights as they want them."""
        if (size, nodes) not in self._ready:
            # UCT stays the textbook's, one leaf at a time and each with a rollout of its own.
            in_rounds = size == 1 and not isinstance(self.search, Uct)
            slices = slices_of(self.search, self.spread if in_rounds else None)
            weights = slices.place(self.weights)
            if task.wanted != "move":  # All of it now, so that no later move has to wait.
                slices.compile_all(weights, states, nodes)
                advance(self.search.game, states, [PASS_OVER] * size)
            self._ready[size, nodes] = slices, weights
        return self._ready[size, nodes]

    def _nodes_for(self, task: Task, batch: int) -> int:
        """Few sizes, so that few programs are compiled. A full tree still searches, less deeply."""
        simulations = task.budget.simulations
        if _keeps_trees(task):
            return self.nodes or USUAL_NODES
        needed = MOST_NODES // 4 if simulations is None else max(simulations, 1)
        fitting = 2 ** math.ceil(math.log2(needed))
        # A narrow tree is cheap enough to have the size that games and analyses have compiled.
        least = USUAL_NODES if batch == 1 and self.search.width else FEWEST_NODES
        return self.nodes or min(max(fitting, least), MOST_NODES)

    def _keep(self, seat: int, trees: mctx.Tree) -> None:
        with self._trees_lock:
            self._trees[seat] = trees
            while len(self._trees) > self.kept_trees:
                self._trees.popitem(last=False)


def _keeps_trees(task: Task) -> bool:
    """A match that counts simulations does not, so that it can run many games as one batch."""
    return task.wanted == "reasons" or (task.wanted == "move" and task.budget.seconds is not None)
