"""Jobs that time training: the whole loop, its parts, and the machine's matrix products."""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from azjax.config.files import override
from azjax.config.settings import Config
from azjax.core.compiling import on_cpu
from azjax.core.devices import REPLICATED, SHARDED, Devices
from azjax.learn.alphazero import AlphaZero
from azjax.learn.setup import Setup
from azjax.learn.steps import finish
from azjax.nets.flops import forward_flops, training_flops
from azjax.nets.network import Network, Weights
from azjax.runs.benchmark.timing import Job

# A CPU gets a smaller version of a preset whose iteration would take it more than seconds.
CPU_SLOTS, CPU_BATCH, CPU_FLOPS = 96, 128, 5e10
WARM_UP_FLOPS, MOST_WARM_UP_ITERATIONS = 2e11, 10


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
        return Job(self._iterate, self.positions)

    def learning_job(self) -> Job:
        alphazero, steps = self.alphazero, self.alphazero.steps_a_call
        flops = self.training_flops * alphazero.config.learning.batch_size * steps

        def learn() -> list[Any]:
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


def matmul_job(dtype: Any = jnp.float32) -> Job:
    """At the default precision, as a network's products are."""
    side = 2048 if on_cpu() else 8192
    matrix = jax.random.normal(jax.random.key(0), (side, side), dtype)
    # Plain `jit`: XLA's default kernels are the fastest for a large product, and use every core.
    product = jax.jit(functools.partial(jnp.matmul, precision="highest"))
    return Job(lambda: [product(matrix, matrix) for _ in range(3)], 3 * 2 * side**3 / 1e9)


def network_job(devices: Devices, network: Network, weights: Any, states: Any, calls: int) -> Job:
    """The bare network on a batch of states, with its inputs ready."""

    def loop(weights: Weights, inputs: Any) -> Any:
        def call(_: Array, inputs: Any) -> Any:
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
