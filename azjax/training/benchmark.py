"""The speed of the real self-play and training code, beside the machine's own limits."""

import functools
import math
import re
import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from azjax.compiling import compiled, on_cpu
from azjax.config.files import load_config
from azjax.config.settings import GameConfig, NetworkConfig
from azjax.games.replaying import take
from azjax.nets.heads import HEAD_CHANNELS
from azjax.nets.network import Network, Weights
from azjax.parts import Parts
from azjax.search.evaluators import NetworkEvaluator
from azjax.search.tree import Node, TreeSearch
from azjax.storage.arrays import named_leaves
from azjax.storage.catalogue import MAIN, ModelSpec
from azjax.storage.model import Model
from azjax.training.alphazero import AlphaZero
from azjax.training.devices import Devices
from azjax.training.selfplay import Samples

RATIOS = {
    "forward_gflops / matmul_gflops": "at least 0.60",
    "train_gflops / matmul_gflops": "at least 0.45",
    "gumbel32_per_s / network_per_s": "at least 0.85",
    "puct400_per_s / network_per_s": "at least 0.70",
    "puct400_per_s / plain_puct400_per_s": "at least 5",
    "one_game_per_s / network_one_per_s": "at least 0.70",
    "one_game320_per_s / one_game3200_per_s": "at most 1.5",
}
# The baseline alone takes longer than all the rest, so it is timed in every other round.
BASELINE = "plain_puct400_per_s"


class Job(NamedTuple):
    run: Callable[[], Any]
    work: float  # what one run does, in the figure's unit


def benchmark(
    game: GameConfig,
    network: NetworkConfig,
    weights: Weights | None,
    batch: int | None,
    repeats: int,
    tick: Callable[[float], None],
) -> dict[str, Any]:
    """Each figure is the median of `repeats` timings, taken in turn with the others'."""
    bench = _Bench(game, network, weights, batch)
    jobs = bench.jobs()
    times: dict[str, list[float]] = {name: [] for name in jobs}
    rounds = [(n, name) for n in range(repeats + 1) for name in jobs if name != BASELINE or n % 2]
    for done, (_, name) in enumerate(rounds):
        tick(done / len(rounds))
        began = time.perf_counter()
        jax.block_until_ready(jobs[name].run())
        times[name].append(time.perf_counter() - began)

    # Round 0 compiles and warms up. The baseline sits it out, since it was compiled ahead.
    medians = {
        name: statistics.median(t if name == BASELINE else t[1:]) for name, t in times.items()
    }
    compiling = {name: max(0.0, times[name][0] - medians[name]) for name in jobs}
    compiling[BASELINE] = bench.baseline_compile_seconds
    rates = {name: job.work / medians[name] for name, job in jobs.items()}
    rates["forward_gflops"] = rates["network_per_s"] * bench.forward_flops / 1e9
    quotients = {ratio: [rates[name] for name in ratio.split(" / ")] for ratio in RATIOS}
    return {
        "device": jax.devices()[0].device_kind,
        "jax": jax.__version__,
        "network": f"{network.blocks} blocks of {network.channels}, size {game.size} {game.rule}",
        "batch": bench.batch,
        "plain_batch": bench.baseline_batch,
        **{name: round(rate, 2) for name, rate in rates.items()},
        "ratios": {ratio: round(above / below, 3) for ratio, (above, below) in quotients.items()},
        "compile_seconds": {name: round(seconds, 1) for name, seconds in compiling.items()},
    }


def multiply_adds(params: Any, points: int) -> int:
    """Of one position. A kernel is used at each point; once if it is dense or follows pooling."""
    once = re.compile("hidden|value-kernel|overview")
    kernels = {name: p for name, p in named_leaves(params).items() if p.ndim > 1}
    return sum(
        p.size * (1 if once.search(name) or p.shape[0] == points * HEAD_CHANNELS else points)
        for name, p in kernels.items()
    )


class _Bench:
    def __init__(
        self, game: GameConfig, network: NetworkConfig, weights: Weights | None, batch: int | None
    ) -> None:
        self.spec = ModelSpec(game=game, networks={MAIN: network})
        self.network: Network = Model(self.spec, Weights({}, {})).network
        self.key = jax.random.key(0)
        self.weights = weights or compiled(self.network.init)(self.key)
        self.forward_flops = 2 * multiply_adds(self.weights.params, game.size**2)
        # A CPU's batch shrinks as the network grows, to keep the whole to minutes.
        self.batch = batch or (
            max(1, min(32, round(6e8 / self.forward_flops))) if on_cpu() else 1024
        )
        # The baseline gets slower a game as a CPU's batch grows, and would take minutes.
        self.baseline_batch = min(self.batch, 4) if on_cpu() else self.batch
        self.baseline_compile_seconds = 0.0

    def jobs(self) -> dict[str, Job]:
        gumbel = self._plan({"search.simulations": 32, "search.root_moves": 8})
        puct = self._plan(
            {"search.algorithm": "puct", "search.simulations": 400, "search.width": 24}
        )
        start = gumbel.start(self.weights)
        states = start.games.states
        planes = compiled(self.network.planes)(states)
        return {
            "matmul_gflops": self._matmul(),
            "network_per_s": self._network(planes, 96),
            "gumbel32_per_s": Job(
                lambda: [gumbel.self_play(start) for _ in range(3)], 96 * self.batch
            ),
            "puct400_per_s": Job(lambda: puct.self_play(start), 400 * self.batch),
            "train_gflops": self._training(gumbel, start),
            "network_one_per_s": self._network(planes[:1], 800),
            "one_game_per_s": self._one_game(states, 800),
            "one_game320_per_s": self._one_game(states, 320),
            "one_game3200_per_s": self._one_game(states, 3200),
            BASELINE: self._baseline(take(states, slice(self.baseline_batch))),
        }

    def _plan(self, search: dict[str, Any]) -> AlphaZero:
        settings = {
            "game": self.spec.game.model_dump(),
            "network": self.spec.networks[MAIN].model_dump(),
            "search": {"width": 16},
            "play": {},
            "selfplay": {},
            "selfplay.slots": self.batch,
            "selfplay.opening_moves": (4, 8),
            "replay.capacity": 500 * self.batch,
            "learning.batch_size": 128 if on_cpu() else 2048,
        }
        return AlphaZero(
            load_config("laptop", settings | search), Parts(), Devices(jax.devices()[:1])
        )

    def _matmul(self) -> Job:
        side = 2048 if on_cpu() else 8192
        matrix = jax.random.normal(self.key, (side, side))
        # Plain `jit`: XLA's default kernels are the faster ones for a large product.
        product = jax.jit(functools.partial(jnp.matmul, precision="highest"))
        return Job(lambda: [product(matrix, matrix) for _ in range(3)], 3 * 2 * side**3 / 1e9)

    def _network(self, planes: Array, calls: int) -> Job:
        def loop(weights: Weights, planes: Array) -> Array:
            def call(_: Array, planes: Array) -> Array:
                # Each call must need the one before, or XLA would make only one.
                logits, value, _ = self.network.apply(weights, planes)
                return planes.at[0, 0, 0, 0].add(1e-12 * (logits.sum() + value.sum()))

            return jax.lax.fori_loop(0, calls, call, planes)

        return Job(functools.partial(compiled(loop), self.weights, planes), calls * len(planes))

    def _training(self, plan: AlphaZero, start: Any) -> Job:
        ones, actions = jnp.ones(self.batch), self.network.game.num_actions
        policy = jnp.full((self.batch, actions), 1 / actions)
        samples = Samples(start.games.states, policy, ones, ones > 0, jnp.stack([ones, -ones], 1))
        replay = plan.remember(jax.tree.map(jnp.copy, start.replay), samples)
        state, steps = start._replace(replay=replay), 6
        # The backward pass costs twice the forward one, except that the input needs no gradient.
        stem = 2 * multiply_adds(self.weights.params["stem"], self.spec.game.size**2)
        flops = (3 * self.forward_flops - stem) * plan.config.learning.batch_size
        return Job(lambda: [plan.learn(state) for _ in range(steps)], steps * flops / 1e9)

    def _one_game(self, states: Any, simulations: int) -> Job:
        """Several positions for the short searches, so that no one position's shape decides."""
        thinker, count = Model(self.spec, self.weights).thinker(), math.ceil(1600 / simulations)
        chosen = [take(jax.device_get(states), index % self.batch) for index in range(count)]
        empty = jax.device_get(self.network.game.init())

        def run() -> None:
            for state in chosen:
                thinker.think(state, simulations)
            thinker.think(empty, 0)  # so that the next run reuses nothing

        return Job(run, count * simulations)

    def _baseline(self, states: Any) -> Job:
        """As in mctx's examples: its own policy and loop, every move, and no tactics."""
        game = self.network.game
        rules = TreeSearch(game, NetworkEvaluator(self.network), simulations=400)

        def search(weights: Weights, key: Array, states: Any) -> Array:
            logits, value, proven = rules.evaluate(weights, key, states)
            root = mctx.RootFnOutput(
                prior_logits=logits, value=value, embedding=Node(states, None, proven)
            )
            illegal = ~jax.vmap(game.legal_actions)(states)
            return mctx.muzero_policy(weights, key, root, rules.expand, 400, illegal).action

        began, arguments = time.perf_counter(), (self.weights, self.key, states)
        program = compiled(search).lower(*arguments).compile()  # type: ignore[attr-defined]
        self.baseline_compile_seconds = time.perf_counter() - began
        return Job(functools.partial(program, *arguments), 400 * self.baseline_batch)
