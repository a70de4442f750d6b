"""The benchmark's figures. docs/performance.md says what each one is."""

import time
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from azjax.config.files import override
from azjax.config.settings import Config
from azjax.core import hosts
from azjax.core.batching import take
from azjax.core.compiling import compiled, on_cpu
from azjax.core.devices import REPLICATED, SHARDED, Devices, choose_devices
from azjax.core.game import Game
from azjax.core.stepping import random_opening
from azjax.core.types import Params, State
from azjax.games.building import build_game
from azjax.models.model import Model
from azjax.nets.network import Network
from azjax.runs.benchmark.jobs import (
    Job,
    Training,
    batch_job,
    matmul_job,
    network_job,
    one_game_job,
    our_tree,
    sized_for_timing,
    stock_tree,
    time_jobs,
)
from azjax.search.building import build_search
from azjax.search.tree import TreeSearch
from azjax.storage.catalogue import MAIN, ModelSpec

RATIOS = (
    "loop_gflops / matmul_gflops",
    "forward_gflops / matmul_gflops",
    "train_gflops / matmul_gflops",
    "selfplay_simulations_per_s / network_per_s",
    "gumbel32_per_s / network_per_s",
    "puct400_per_s / network_per_s",
    "puct32_per_s / plain_puct32_per_s",
    "puct400_per_s / plain_puct400_per_s",
    "puct3200_per_s / plain_puct3200_per_s",
    "one_game_per_s / network_one_per_s",
    "one_game320_per_s / one_game3200_per_s",
)
# Games on each CPU device at 3,200 simulations. One alone would let us skip evaluations.
LONG_CPU_GAMES = 2


def benchmark(
    config: Config,
    weights: Params,
    player: Model | None,
    games: int | None,
    repeats: int,
    cores: int | None,
    progress: Callable[[float], None],
) -> dict[str, Any]:
    """Times `config` as it trains, from `weights` if there are any, and `player` as it plays.

    With no player, the network that was trained here plays.
    """
    network = Network(build_game(config.game), config.network)
    config = sized_for_timing(config, network, games)
    devices = choose_devices(config, cores) if on_cpu() else Devices(jax.devices()[:1])
    began = time.perf_counter()
    training = Training(config, devices, weights)
    training.warm_up()
    warm_up_seconds = time.perf_counter() - began
    if player is None:
        spec = ModelSpec(game=config.game, networks={MAIN: config.network}, search=config.play)
        player = Model(spec, jax.device_put(hosts.local(training.state.champion)))

    jobs = _training_jobs(training) | _playing_jobs(player) | _batch_jobs(training)
    timings = time_jobs(jobs, repeats, progress)
    rates = {name: timing.rate for name, timing in timings.items()}
    rates["loop_gflops"] = rates["positions_per_s"] * training.flops_a_position / 1e9
    rates["forward_gflops"] = rates["network_per_s"] * training.forward_flops / 1e9
    quotients = {ratio: [rates[name] for name in ratio.split(" / ")] for ratio in RATIOS}
    compiling = {name: timing.compile_seconds for name, timing in timings.items()}
    compiling["positions_per_s"] += warm_up_seconds
    return {
        "device": jax.devices()[0].device_kind,
        "devices": devices.count,
        "jax": jax.__version__,
        "network": _describe(network),
        "precision": network.dtype.name,
        "player": _describe(player.network),
        "batch": config.selfplay.slots,
        "plain_batch": config.selfplay.slots,
        "long_batch": _long_batch(training),
        **{name: round(rate, 2) for name, rate in rates.items()},
        "ratios": {ratio: round(above / below, 3) for ratio, (above, below) in quotients.items()},
        "mean_depths": {
            name.removesuffix("_per_s"): round(float(np.mean(timing.result)), 1)
            for name, timing in timings.items()
            if "puct" in name
        },
        "compile_seconds": {name: round(seconds, 1) for name, seconds in compiling.items()},
    }


def _training_jobs(training: Training) -> dict[str, Job]:
    alphazero, config, state = training.alphazero, training.alphazero.config, training.state
    simulations = config.selfplay.slots * config.search.simulations
    return {
        "positions_per_s": training.loop_job(),
        "selfplay_simulations_per_s": Job(lambda: alphazero.play_move(training.state), simulations),
        "train_gflops": training.learning_job(),
        "network_per_s": network_job(
            alphazero.devices, alphazero.setup.network, state.champion, state.games.states, calls=96
        ),
        "matmul_gflops": matmul_job(alphazero.setup.network.dtype),
    }


def _playing_jobs(player: Model) -> dict[str, Job]:
    states, alone = _openings(player.game, 5), Devices(jax.devices()[:1])
    weights = alone.put(jax.device_get(player.weights), REPLICATED)
    first = alone.put(take(states, slice(1)), SHARDED)
    return {
        "one_game_per_s": one_game_job(player, states, 800),
        "one_game320_per_s": one_game_job(player, states, 320),
        "one_game3200_per_s": one_game_job(player, states, 3200),
        "network_one_per_s": network_job(alone, player.network, weights, first, calls=800),
    }


def _batch_jobs(training: Training) -> dict[str, Job]:
    alphazero, weights = training.alphazero, training.state.champion
    devices = alphazero.devices
    openings = _openings(alphazero.setup.game, alphazero.config.selfplay.slots)
    many, few = devices.put((openings, take(openings, slice(_long_batch(training)))), SHARDED)

    def search(**settings: Any) -> TreeSearch:
        changed = override(alphazero.config.search, settings | {"reuse_tree": False})
        return build_search(alphazero.setup.network, changed)

    gumbel, in_play = search(algorithm="gumbel", simulations=32), training.state.games.states
    jobs = {"gumbel32_per_s": batch_job(devices, our_tree, gumbel, weights, in_play)}
    # Stock mctx digs on below a settled edge, where we stop. So that both build trees of one shape,
    # nothing is proven, and the searches start far from a game's end.
    plain = {"algorithm": "puct", "width": 24, "dirichlet_weight": 0.0}
    plain |= {"tactics": False, "solver": 0, "proofs": False}
    for simulations, roots in (32, many), (400, many), (3200, few):
        puct = search(simulations=simulations, **plain)
        for prefix, tree_of in ("", our_tree), ("plain_", stock_tree):
            name = f"{prefix}puct{simulations}_per_s"
            jobs[name] = batch_job(devices, tree_of, puct, weights, roots)
    return jobs


def _openings(game: Game, count: int) -> State:
    draw = compiled(jax.vmap(lambda key: random_opening(game, key, 2, 4)[0]), tuning="run once")
    return jax.device_get(draw(jax.random.split(jax.random.key(0), count)))


def _long_batch(training: Training) -> int:
    slots = training.alphazero.config.selfplay.slots
    return min(slots, LONG_CPU_GAMES * training.alphazero.devices.count if on_cpu() else 64)


def _describe(network: Network) -> str:
    config, game = network.config, network.game
    shape = f"{config.blocks} blocks of {config.channels}"
    return f"{shape}, {config.architecture}, size {game.size} {game.rule}"  # type: ignore[attr-defined]
