"""One search under way, from its first look at the roots to its conclusions."""

import math
import time
from typing import Any

import jax
import mctx
import numpy as np

from azjax.core.batching import take
from azjax.core.game import Game
from azjax.engines.batches import bare_thoughts
from azjax.engines.engine import Task, Thought
from azjax.engines.pacing import next_slice
from azjax.engines.proof_lines import proof_lines
from azjax.engines.root_report import RootReport, variations
from azjax.engines.slices import Slices

REPORT_SECONDS = 0.25
NO_LIMIT = 2**30


class Thinking:
    """It evaluates the roots at once. The clock starts with `run`, and so after any compiling."""

    def __init__(
        self, game: Game, slices: Slices, weights: Any, seed: np.uint32, trees: mctx.Tree
    ) -> None:
        self._game, self._slices, self._weights, self._seed = game, slices, weights, seed
        self.trees, self._verdict = slices.grow(weights, seed, trees, 0, 0)
        self._kept_visits, self._deadline = int(self._verdict.visits[0]), math.inf

    @property
    def is_new(self) -> bool:
        return not self._kept_visits

    @property
    def is_forced(self) -> bool:
        return bool(self._verdict.forced.all())

    def run(self, task: Task) -> None:
        budget, reported, spent = task.budget, time.monotonic(), 0.0
        limit = math.inf if budget.simulations is None else budget.simulations
        if budget.seconds is not None:
            self._deadline = reported + budget.seconds
        # A pool makes a task wait inside `stop`, which must not count as slowness.
        while self._done < limit and not task.stop():
            began, left = time.monotonic(), limit - self._done
            if self._is_decided(task):
                left = 1  # so that the move has a value
            size = next_slice(left, self._deadline - began, self._done, spent)
            if not size:
                return
            self.trees, self._verdict = self._slices.grow(
                self._weights, self._seed, self.trees, size, int(min(left, NO_LIMIT))
            )
            spent += time.monotonic() - began
            if self._is_decided(task):
                return
            if task.report and time.monotonic() > reported + REPORT_SECONDS:
                for turn, thought in zip(task.turns, self._so_far(self._report()), strict=False):
                    task.report(turn, thought)
                reported = time.monotonic()

    def conclusions(self, task: Task, states: Any) -> list[Thought]:
        if task.wanted == "move":
            return bare_thoughts(self._verdict, self._done)
        report = self._report()
        thoughts = self._so_far(report)
        for row, line in self._proof_lines(states, report).items():
            best, *others = thoughts[row].options
            thoughts[row] = thoughts[row]._replace(options=[best._replace(line=line), *others])
        if task.wanted == "analysis":
            trees = jax.device_get(self.trees)
            for row in range(len(task.turns)):
                found = variations(self._game, take(trees, row))
                thoughts[row] = thoughts[row]._replace(variations=found)
        return thoughts

    @property
    def _done(self) -> int:
        return int(self._verdict.visits[0]) - self._kept_visits

    def _is_decided(self, task: Task) -> bool:
        """Whether more of the budget would be wasted. An analysis wants a forced move's value."""
        if task.budget.is_exact:
            return False
        has_no_choice = self._verdict.forced & (task.wanted != "analysis")
        is_proven_on_a_clock = self._verdict.proven & (task.budget.simulations is None)
        return bool((has_no_choice | is_proven_on_a_clock).all())

    def _report(self) -> RootReport:
        return jax.device_get(self._slices.report(self.trees))

    def _so_far(self, report: RootReport) -> list[Thought]:
        return [
            thought._replace(options=take(report, row).options())
            for row, thought in enumerate(bare_thoughts(self._verdict, self._done))
        ]

    def _proof_lines(self, states: Any, report: RootReport) -> dict[int, list[int]]:
        slices, trees = self._slices, self.trees

        def look(later: Any) -> RootReport:
            nonlocal trees
            trees, _ = slices.grow(self._weights, self._seed, slices.replant(later, trees), 0, 0)
            return jax.device_get(slices.report(trees))

        return proof_lines(self._game, states, report, look, self._deadline)
