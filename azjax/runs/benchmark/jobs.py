"""The jobs that the benchmark times: training and its parts, and searches beside stock mctx's.

They take turns, so that a machine's changing speed touches all alike.
"""

import functools
import math
import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import mctx
import numpy as np
from jax import Array
from jax.typing import DTypeLike

from azjax.config.files import override
from azjax.config.settings import Config
from azjax.core.batching import take
from azjax.core.compiling import on_cpu
from azjax.core.devices import REPLICATED, SHARDED, Devices
from azjax.core.types import Params, PyTree, State
from azjax.engines.engine import Budget, Task
from azjax.engines.players import Turn
from azjax.learn.alphazero import AlphaZero
from azjax.learn.setup import Setup
from azjax.learn.steps import finish
from azjax.models.model import Model
from azjax.nets.flops import forward_flops, training_flops
from azjax.nets.network import Network, Weights
from azjax.search.evaluators import MASKED
from azjax.search.puct import Puct
from azjax.search.tree import TreeSearch

# A CPU gets a smaller version of a preset whose iteration would take it more than seconds.
CPU_SLOTS, CPU_BATCH, CPU_FLOPS = 96, 128, 5e10
WARM_UP_FLOPS, MOST_WARM_UP_ITERATIONS = 2e11, 10
LONG_SEARCH = 1000  # simulations, above which a job is `slow`


class Job(NamedTuple):
    """Some work that can be run again and again."""

    run: Callable[[], PyTree]
    work: float  # what one run does, in the figure's unit
    slow: bool = False  # it is timed only in every other round


class Timing(NamedTuple):
    """How fast a job ran."""

    rate: float  # work a second, by the median run
    compile_seconds: float
    result: PyTree  # of the last run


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


def sized_for_timing(config: Config, network: Network, games: int | None) -> Config:
    """The settings with no matches and no wait before learning, and cut down to suit a CPU."""
    slots, moves = games or config.selfplay.slots, config.selfplay.moves
    batch_size = config.learning.batch_size
    if on_cpu():
        flops = forward_flops(network)
        if not games:
            slots = min(slots, CPU_SLOTS, 2 * math.ceil(CPU_FLOPS / (2 * 400 * flops)))
        batch_size = min(batch_size, CPU_BATCH)
        moves = min(moves, math.ceil(CPU_FLOPS / (slots * config.search.simulations * flops)))
    changes = {
        "selfplay.slots": slots,
        "selfplay.moves": moves,
        "learning.batch_size": batch_size,
        "replay.min_positions": 1,
        "replay.capacity": max(
            config.replay.capacity * slots // config.selfplay.slots, slots * moves
        ),
        "gating.every": 0,
    }
    return override(config, changes)


class Training:
    """A run in memory, which goes on a little each time that it is timed."""

    def __init__(self, config: Config, devices: Devices, weights: Weights | None) -> None:
        self.alphazero = alphazero = AlphaZero(Setup.build(config, devices))
        self.positions = config.selfplay.slots * config.selfplay.moves
        self.samples: list[int] = []  # learnt from, by iteration
        self.forward_flops = forward_flops(alphazero.setup.network)
        self.training_flops = training_flops(alphazero.setup.network)
        # One position from each slot counts as a drawn game, so that learning starts at once.
        state = alphazero.init(weights)
        _, samples = alphazero.play_move(state)
        drawn = jnp.zeros_like(samples.returns)
        samples = samples._replace(ended=jnp.ones_like(samples.ended), returns=drawn)
        self.state = state._replace(replay=alphazero.remember(state.replay, samples))

    def warm_up(self) -> None:
        """Brings the games past their openings, and gives new weights some opinions."""
        for _ in range(min(MOST_WARM_UP_ITERATIONS, int(WARM_UP_FLOPS // self._search_flops))):
            self._iterate()

    def loop_job(self) -> Job:
        """A whole iteration, in positions."""
        return Job(self._iterate, self.positions)

    def learning_job(self) -> Job:
        """Optimiser steps alone, in GFLOPs."""
        alphazero, steps = self.alphazero, self.alphazero.steps_a_call
        flops = self.training_flops * alphazero.config.learning.batch_size * steps

        def learn() -> list[PyTree]:
            data = alphazero.data(self.state)
            return [alphazero.update(self.state, data, steps) for _ in range(3)]

        return Job(learn, 3 * flops / 1e9)

    @property
    def flops_a_position(self) -> float:
        """Of search and learning. The few evaluations of openings are left out."""
        learning = self.training_flops * sum(self.samples) / len(self.samples)
        return (self._search_flops + learning) / self.positions

    @property
    def _search_flops(self) -> int:
        evaluations = self.alphazero.config.search.simulations + 1  # the root's too
        return self.positions * evaluations * self.forward_flops

    def _iterate(self) -> None:
        before = int(self.state.learner.steps)
        learnt = finish(self.alphazero.iteration(self.state))
        self.state, metrics = self.alphazero.summarise(learnt)
        self.samples.append((metrics["steps"] - before) * self.alphazero.config.learning.batch_size)


def matmul_job(dtype: DTypeLike = jnp.float32) -> Job:
    """At the default precision, as a network's products are."""
    side = 2048 if on_cpu() else 8192
    matrix = jax.random.normal(jax.random.key(0), (side, side), dtype)
    # Plain `jit`: XLA's default kernels are the fastest for a large product, and use every core.
    product = jax.jit(functools.partial(jnp.matmul, precision="highest"))
    return Job(lambda: [product(matrix, matrix) for _ in range(3)], 3 * 2 * side**3 / 1e9)


def network_job(
    devices: Devices, network: Network, weights: Params, states: State, calls: int
) -> Job:
    """The bare network on a batch of states, with its inputs ready."""

    def loop(weights: Weights, inputs: PyTree) -> PyTree:
        def call(_: Array, inputs: PyTree) -> PyTree:
            # Each call must need the one before, or XLA would make only one.
            logits, value, _extras = network.apply(weights, inputs)
            never = jnp.isnan(logits.sum() + value.sum())
            return jax.tree.map(lambda leaf: _first_zeroed_if(never, leaf), inputs)

        return jax.lax.fori_loop(0, calls, call, inputs)

    program = devices.program(loop, (REPLICATED, SHARDED), SHARDED)
    inputs = devices.program(network.inputs, SHARDED, SHARDED)(states)
    return Job(functools.partial(program, weights, inputs), calls * len(states.player))


def _first_zeroed_if(condition: Array, array: Array) -> Array:
    first = (0,) * array.ndim
    return array.at[first].set(jnp.where(condition, jnp.zeros((), array.dtype), array[first]))


def our_tree(search: TreeSearch, weights: Params, states: State) -> mctx.Tree:
    """The trees that the search builds for `[B]` states."""
    return search(weights, jax.random.key(0), states).tree


def stock_tree(search: Puct, weights: Params, states: State) -> mctx.Tree:
    """mctx's own loop, with the search's evaluator, width and rule of selection."""
    key = jax.random.key(0)
    prior, moves, value, proven = search.opinion(weights, key, states)
    node = search.root_node(states, moves, proven)
    return mctx.search(
        weights,
        key,
        root=mctx.RootFnOutput(prior_logits=prior, value=value, embedding=node),
        recurrent_fn=search.expand,
        root_action_selection_fn=search.selection.root,
        interior_action_selection_fn=search.selection.interior,
        num_simulations=search.simulations,
        invalid_actions=prior <= MASKED,
    )


def batch_job(
    devices: Devices,
    tree_of: Callable[..., mctx.Tree],
    search: TreeSearch,
    weights: Params,
    states: State,
) -> Job:
    """`tree_of` is `our_tree` or `stock_tree`. A run gives each game's mean depth, `[B]`."""

    def depths(weights: Params, states: State) -> Array:
        # A simulation visits one node at each level below the root.
        visits = tree_of(search, weights, states).node_visits[:, 1:]
        return visits.sum(axis=1) / search.simulations

    program = devices.program(depths, (REPLICATED, SHARDED), SHARDED)
    simulations = search.simulations * len(states.player)
    slow = search.simulations > LONG_SEARCH
    return Job(functools.partial(program, weights, states), simulations, slow)


def one_game_job(model: Model, states: State, simulations: int) -> Job:
    """Several positions for the short searches, so that no one position's shape decides."""
    engine, count = model.engine(), math.ceil(1600 / simulations)
    chosen = [take(states, index % len(states.player)) for index in range(count)]
    turns = [Turn(0, (), state, np.asarray(model.game.legal_actions(state))) for state in chosen]

    def run() -> None:
        for turn in turns:
            engine.think(Task([turn], Budget(simulations, is_exact=True)))
        engine.close()  # so that the next run reuses nothing

    return Job(run, count * simulations, slow=simulations > LONG_SEARCH)
