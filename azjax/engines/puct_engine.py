"""Our own engine: a loop that grows a PUCT tree in slices, and between them looks at the clock."""

import collections
import contextlib
import dataclasses
import functools
import math
import threading
import time
from collections.abc import Callable

import jax
import mctx
import numpy as np

from azjax.core.batching import take
from azjax.core.compiling import on_cpu
from azjax.core.game import Game
from azjax.core.stepping import PASS_OVER, advance, replay_moves
from azjax.core.types import Params, State
from azjax.engines.batches import bare_thoughts, batch_size, in_batches
from azjax.engines.directing import Direction
from azjax.engines.engine import Budget, Engine, Task, Thought
from azjax.engines.puct_step import Parallelism, PuctPrograms, Shape, programs_for
from azjax.engines.puct_tree import RootReport, variations
from azjax.search.puct import Puct

FEWEST_NODES, USUAL_NODES, MOST_NODES = 2**7, 2**14, 2**18
REPORT_SECONDS = 0.25
NO_LIMIT = 2**30
# Slices lengthen as a search goes on, since starting one costs time in proportion to the tree.
SHORTEST_SECONDS, LONGEST_SECONDS, SHARE_OF_TIME_SPENT = 0.05, 0.25, 0.02
# Before the speed is known. On a clock, a single simulation has to do.
FIRST_SLICE = 32


class PuctEngine(Engine):
    """PUCT in slices, to any budget. Several threads may use it at once.

    Between two slices it reports, and asks whether to stop. On a clock or in a game, all the cores
    search one position. The turns of a match or a review are shared out among the cores instead.

    Args:
        search: its `simulations` are the budget of a task that sets none.
        weights: the search's.
        nodes: the size of a tree that is kept or analysed; by default it suits the budget.
        kept_trees: the latest this many seats keep their trees.
        parallelism: how the search of a single position uses the machine; by default, all of it.
        programs: gives those for a shape of search, and their weights, in place of compiling them.
    """

    def __init__(
        self,
        search: Puct,
        weights: Params = None,
        *,
        nodes: int | None = None,
        kept_trees: int = 1,
        parallelism: Parallelism | None = None,
        programs: Callable[[Shape], tuple[PuctPrograms, Params]] | None = None,
    ) -> None:
        self.search, self.weights, self.nodes, self.kept_trees = search, weights, nodes, kept_trees
        self.parallelism = parallelism or Parallelism.usual()
        self._trees: collections.OrderedDict[int, mctx.Tree] = collections.OrderedDict()
        self._trees_lock = threading.Lock()
        self._ready: dict[Shape, tuple[PuctPrograms, Params]] = {}
        self._ready_lock = threading.Lock()
        self._programs_of = programs or self._own_programs

    def think(self, task: Task) -> list[Thought]:
        task = dataclasses.replace(
            task, budget=task.budget.or_else(Budget(self.search.simulations))
        )
        alone = task.budget.seconds is not None or _keeps_trees(task) or task.seats == 1
        size = 1 if alone else batch_size(task.seats, task.budget.simulations or 0)
        parallelism = self.parallelism if alone else self.parallelism.of_one_device()
        shape = Shape(size, self._nodes_for(task, alone), parallelism if size == 1 else None)
        search = functools.partial(self._search, shape)
        threads = 1 if alone or not on_cpu() else self.parallelism.devices
        if size == 1 or task.wanted != "move" or not task.budget.simulations:
            return in_batches(task, size, search, threads)
        # A first look, with no simulations, finds the forced moves, which need no place in a batch.
        looks = in_batches(dataclasses.replace(task, budget=Budget(0)), size, search, threads)
        open_turns = [turn for turn, look in zip(task.turns, looks, strict=True) if not look.forced]
        unforced = dataclasses.replace(task, turns=open_turns)
        searched = iter(in_batches(unforced, size, search, threads))
        return [look if look.forced else next(searched) for look in looks]

    def close(self) -> None:
        self._trees.clear()

    def _search(self, shape: Shape, task: Task, states: State, seed: np.uint32) -> list[Thought]:
        with shape.parallelism.in_force() if shape.parallelism else contextlib.nullcontext():
            return self._search_here(shape, task, states, seed)

    def _search_here(
        self, shape: Shape, task: Task, states: State, seed: np.uint32
    ) -> list[Thought]:
        programs, weights = self._programs(shape, task, states)
        direction = Direction.of(self.search.game, task.turns, states)
        keeps_trees = _keeps_trees(task) and not direction.is_directed.any()
        with self._trees_lock:
            earlier = self._trees.pop(task.turns[0].seat, None) if keeps_trees else None
        if earlier is None:
            trees = programs.init(weights, states, shape.nodes)
        else:
            trees = programs.reroot(states, earlier)
        if direction.is_directed.any():
            trees, _ = programs.grow(weights, seed, trees, 0, 0)
            trees = direction.applied(trees, lambda: programs.guess(weights, states))
        running = _Search(self.search.game, programs, weights, seed, trees, direction)
        # A tree has no node in the middle of forced replies, but may have what follows them.
        if not (running.is_new and running.is_forced):
            earlier = None
        running.run(task)
        if keeps_trees:
            self._keep(task.turns[0].seat, earlier or running.trees)
        return running.conclusions(task, states)

    def _programs(self, shape: Shape, task: Task, states: State) -> tuple[PuctPrograms, Params]:
        """The programs for this shape of search, and the weights as they want them."""
        with self._ready_lock:
            if shape not in self._ready:
                programs, weights = self._programs_of(shape)
                weights = programs.place(weights)
                if task.wanted != "move":  # All of it now, so that no later move has to wait.
                    programs.compile_all(weights, states, shape.nodes)
                    advance(self.search.game, states, [PASS_OVER] * shape.games)
                self._ready[shape] = programs, weights
            return self._ready[shape]

    def _own_programs(self, shape: Shape) -> tuple[PuctPrograms, Params]:
        in_rounds = shape.parallelism if self.search.batches_leaves else None
        return programs_for(self.search, in_rounds), self.weights

    def _nodes_for(self, task: Task, alone: bool) -> int:
        """Few sizes, so that few programs are compiled. A full tree still searches, less deeply."""
        simulations = task.budget.simulations
        if _keeps_trees(task):
            return self.nodes or USUAL_NODES
        needed = MOST_NODES // 4 if simulations is None else max(simulations, 1)
        fitting = 2 ** math.ceil(math.log2(needed))
        # A narrow tree is cheap enough to have the size that games and analyses have compiled.
        least = USUAL_NODES if alone and self.search.width else FEWEST_NODES
        return self.nodes or min(max(fitting, least), MOST_NODES)

    def _keep(self, seat: int, trees: mctx.Tree) -> None:
        with self._trees_lock:
            self._trees[seat] = trees
            while len(self._trees) > self.kept_trees:
                self._trees.popitem(last=False)


def _keeps_trees(task: Task) -> bool:
    """A match that counts simulations does not, so that it can run many games as one batch."""
    return task.wanted == "reasons" or (task.wanted == "move" and task.budget.seconds is not None)


class _Search:
    """One search under way, from the evaluation of its roots to its conclusions.

    It evaluates the roots at once. The clock starts with `run`, and so after any compiling.
    """

    def __init__(
        self,
        game: Game,
        programs: PuctPrograms,
        weights: Params,
        seed: np.uint32,
        trees: mctx.Tree,
        direction: Direction,
    ) -> None:
        self._direction = direction
        self._game, self._programs, self._weights, self._seed = game, programs, weights, seed
        self.trees, self._summary = programs.grow(weights, seed, trees, 0, 0)
        self._kept_visits, self._deadline = int(self._summary.visits[0]), math.inf

    @property
    def is_new(self) -> bool:
        return not self._kept_visits

    @property
    def is_forced(self) -> bool:
        return bool(self._summary.forced.all())

    def run(self, task: Task) -> None:
        """Grows the trees until the budget is spent, the answer is certain, or it is stopped."""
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
            self.trees, self._summary = self._programs.grow(
                self._weights, self._seed, self.trees, size, int(min(left, NO_LIMIT))
            )
            spent += time.monotonic() - began
            if self._is_decided(task) or (budget.saves_time and self._is_out_of_reach(spent)):
                return
            if task.report and time.monotonic() > reported + REPORT_SECONDS:
                for turn, thought in zip(task.turns, self._so_far(self._report()), strict=False):
                    task.report(turn, thought)
                reported = time.monotonic()

    def conclusions(self, task: Task, states: State) -> list[Thought]:
        if task.wanted == "move":
            return self._bare_thoughts()
        report = self._report()
        thoughts = self._so_far(report)
        for row, line in self._proof_lines(states, report).items():
            best, *others = thoughts[row].options
            thoughts[row] = thoughts[row]._replace(options=[best._replace(line=line), *others])
        if task.wanted == "analysis":
            trees = jax.device_get(self.trees)
            for row in range(len(task.turns)):
                found = variations(self._game, take(trees, row), *task.variations)
                thoughts[row] = thoughts[row]._replace(variations=found)
        return thoughts

    @property
    def _done(self) -> int:
        return int(self._summary.visits[0]) - self._kept_visits

    def _is_decided(self, task: Task) -> bool:
        """Whether more of the budget would be wasted. An analysis wants a forced move's value."""
        if task.budget.is_exact:
            return False
        has_no_choice = self._summary.forced & (task.wanted != "analysis")
        is_proven_on_a_clock = self._summary.proven & (task.budget.simulations is None)
        return bool((has_no_choice | is_proven_on_a_clock).all())

    def _is_out_of_reach(self, seconds_spent: float) -> bool:
        """Whether no other move could catch up in visits, even with all the time that is left."""
        simulations_left = (self._deadline - time.monotonic()) * self._done / seconds_spent
        return bool((self._summary.lead > simulations_left).all())

    def _report(self) -> RootReport:
        return jax.device_get(self._programs.report(self.trees))

    def _bare_thoughts(self) -> list[Thought]:
        return self._direction.qualified(bare_thoughts(self._summary, self._done))

    def _so_far(self, report: RootReport) -> list[Thought]:
        return [
            thought._replace(options=take(report, row).options())
            for row, thought in enumerate(self._bare_thoughts())
        ]

    def _proof_lines(self, states: State, report: RootReport) -> dict[int, list[int]]:
        """By row of the `[B]` states: the moves to the end, where they bear out a proven result.

        A proof ends in the tree where tactics or the solver take over. This moves the root along
        the line, and asks those for each further move, with no search.
        """
        game, programs, trees = self._game, self._programs, self.trees
        going, stay = np.array(report.proven), [PASS_OVER] * len(report.proven)
        _, status = advance(game, states, stay)
        claimed = np.sign(report.value) * (1 - 2 * status.to_play)  # for player 0
        lines: list[list[int]] = [[] for _ in going]
        while going.any() and time.monotonic() < self._deadline:
            steps: list[list[int]] = [
                take(report, row).best_moves() if on else [] for row, on in enumerate(going)
            ]
            states, played = replay_moves(game, states, steps)
            for line, step, count in zip(lines, steps, played, strict=True):
                line += step[:count]
            _, status = advance(game, states, stay)
            going &= (played > 0) & ~status.over
            if going.any():
                trees = programs.reroot(states, trees)
                trees, _ = programs.grow(self._weights, self._seed, trees, 0, 0)
                report = jax.device_get(programs.report(trees))
                # Where the winner cannot find the proof again, the rest would be a guess.
                winner_is_to_move = claimed * (1 - 2 * status.to_play) > 0
                going &= report.proven | ~winner_is_to_move
        borne_out = status.over & (np.sign(status.returns[:, 0]) == claimed)
        return {row: line for row, line in enumerate(lines) if borne_out[row] and line}


def next_slice(left: float, seconds_left: float, done: int, seconds_spent: float) -> int:
    """The simulations to run next, of those `left`; 0 when it is time to answer.

    >>> [next_slice(1000, left, done=100, seconds_spent=0.1) for left in (math.inf, 0.02, 0.001)]
    [50, 10, 0]
    """
    if seconds_left <= 0:
        return 0
    if not done:
        is_counted = math.isinf(seconds_left) and not math.isinf(left)
        return int(min(left, FIRST_SLICE if is_counted else 1))
    rate = done / max(seconds_spent, 1e-6)
    seconds = min(max(SHORTEST_SECONDS, SHARE_OF_TIME_SPENT * seconds_spent), LONGEST_SECONDS)
    # At most half the time left, in case this slice runs slower than the last.
    return int(min(left, max(1, rate * seconds), rate * seconds_left / 2))
