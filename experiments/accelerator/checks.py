"""The checks of on_device.py. Each yields its figures as it finds them, and fails by raising.

python experiments/accelerator/checks.py CHECK FOLDER SECONDS [--small] [--alone]
"""

import argparse
import concurrent.futures
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import jax
import numpy as np

import azjax
from azjax.config.files import override
from azjax.core import loops
from azjax.core.compiling import use_compilation_cache
from azjax.core.devices import Devices
from azjax.core.stepping import random_opening
from azjax.learn.alphazero import AlphaZero
from azjax.learn.setup import Setup
from azjax.nets.network import Network
from azjax.runs import resources
from azjax.storage.folders import write_json
from azjax.storage.run import RunFolder

ROOT = Path(__file__).parents[2]
AZJAX = [sys.executable, "-m", "azjax"]


class Sizes(NamedTuple):
    preset: str
    tests: list[str]  # whose answers do not depend on a network's precision
    test_workers: int  # 0 runs them in pytest's own process
    resumed_preset: str
    positions: int  # on which the device must agree with the CPU
    slots: list[int]
    bench_games: int
    rating_every: int
    rating_games: int
    most_iterations: int
    shrunk: dict[str, int]  # settings of the runs


FULL = Sizes(
    preset="gpu",
    tests=[
        "games/gomoku/test_rules.py",
        "games/gomoku/batched/test_renju.py",
        "games/gomoku/batched/test_tactics.py",
        "games/gomoku/batched/test_solver.py",
        "search/test_against_mctx.py",
        "search/test_proofs.py",
        "search/test_accelerator_forms.py",
        "learn/test_replay.py",
    ],
    test_workers=4,
    resumed_preset="laptop",
    positions=512,
    slots=[1024, 4096, 16384],
    bench_games=1024,
    rating_every=10,
    rating_games=100,
    most_iterations=1000,
    shrunk={},
)
SMALL = Sizes(
    preset="tiny",
    tests=["learn/test_replay.py"],
    test_workers=1,
    resumed_preset="tiny",
    positions=16,
    slots=[8, 16],
    bench_games=2,
    rating_every=4,
    rating_games=4,
    most_iterations=5,
    shrunk={"selfplay.slots": 32, "network.channels": 8, "learning.batch_size": 32},
)


def tests(sizes, folder, seconds):
    report, workers = folder / "tests.xml", sizes.test_workers
    command = [sys.executable, "-m", "pytest", "-q", f"-n{workers}", f"--junitxml={report}"]
    command.append("--optimised")
    finished = subprocess.run([*command, *(f"tests/{test}" for test in sizes.tests)], cwd=ROOT)
    counts = ElementTree.parse(report).find("testsuite").attrib
    yield {name: int(counts[name]) for name in ("tests", "failures", "errors", "skipped")}
    finished.check_returncode()


def agreement(sizes, folder, seconds):
    """The rules must agree exactly, and the shipped network in float32 nearly."""
    device, cpu, model = jax.devices()[0], jax.devices("cpu")[0], azjax.load()
    game, network = model.game, model.network
    yield {"device": device.device_kind, "devices": jax.device_count(), "jax": jax.__version__}

    def on(place, function, *arguments):
        return jax.device_get(jax.jit(function)(*jax.device_put(arguments, place)))

    def knowledge(states):
        tactics = jax.vmap(game.tactics)(states)
        wins = game.forced_wins(states, 12).action
        return jax.vmap(game.legal_actions)(states), tactics.moves, tactics.proven, wins

    def opinions(place, precision):
        typed = Network(game, override(network.config, {"precision": precision}))

        def predict(weights, states):
            logits, value, _ = typed.apply(weights, typed.inputs(states))
            return jax.nn.softmax(logits, where=jax.vmap(game.legal_actions)(states)), value

        return on(place, predict, model.weights, states)

    keys = jax.random.split(jax.random.key(0), sizes.positions)
    states = on(cpu, jax.vmap(lambda key: random_opening(game, key, 4, 30)[0]), keys)
    found = zip(on(device, knowledge, states), on(cpu, knowledge, states), strict=True)
    rules_agree = all(np.array_equal(ours, theirs) for ours, theirs in found)
    yield {"positions": sizes.positions, "rules_tactics_and_solver_agree": rules_agree}

    (true_policy, true_value), gaps = opinions(cpu, "float32"), {}
    for precision in ("float32", "bfloat16"):
        policy, value = opinions(device, precision)
        gaps[precision] = {
            "largest_policy_gap": float(abs(policy - true_policy).max()),
            "largest_value_gap": float(abs(value - true_value).max()),
            "same_favourite": float((policy.argmax(1) == true_policy.argmax(1)).mean()),
        }
    yield gaps
    assert rules_agree
    assert max(gaps["float32"]["largest_policy_gap"], gaps["float32"]["largest_value_gap"]) < 1e-3


def kill_and_resume(sizes, folder, seconds):
    """A run that was killed must end with the weights of one that was not."""
    preset, iterations = sizes.resumed_preset, 6
    flags = f"{os.environ.get('XLA_FLAGS', '')} --xla_gpu_deterministic_ops=true"
    environment = os.environ | {"XLA_FLAGS": flags}
    whole, killed = RunFolder(folder / "whole"), RunFolder(folder / "killed")

    def training(run):
        settings = {"iterations": iterations, "rating.every": 0, "checkpoints.minutes": 0.0}
        return [*train_command(preset, run, settings | sizes.shrunk), "--cores", "1"]

    with subprocess.Popen(training(killed), env=environment) as process:
        while len(killed.metrics()) < 3 and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    killed_after = len(killed.metrics())
    yield {"killed_after": killed_after, "iterations": iterations}
    assert 3 <= killed_after < iterations
    for run in (killed, whole):
        subprocess.run(training(run), env=environment, check=True)
    weights = [jax.tree.leaves(azjax.load(run.path).weights) for run in (killed, whole)]
    is_exact = all(map(np.array_equal, *weights))
    yield {"same_weights": is_exact}
    assert is_exact


def training(sizes, folder, seconds):
    """The preset itself, rated more often. Its speed leaves out iterations that compile or rate."""
    run, every = RunFolder(folder / "run"), sizes.rating_every
    settings = {"rating.every": every, "rating.games": sizes.rating_games}
    settings |= {"iterations": sizes.most_iterations, **sizes.shrunk}
    # The rest of the time is for the last step, and the last save.
    command = [*train_command(sizes.preset, run, settings), "--minutes", str(0.8 * seconds / 60)]
    busy = {}  # by the iteration under way
    with subprocess.Popen(command) as process:
        while process.poll() is None:
            busy.setdefault(len(run.metrics()) + 1, []).extend(gpu_percentages())
            yield training_figures(run, busy)
            time.sleep(0.2)
    figures = training_figures(run, busy)
    yield figures
    assert process.returncode == 0 and figures.get("elo")


def training_figures(run, busy):
    lines = run.metrics()
    learning = [line for line in lines if line["policy_loss"] is not None]
    pairs = itertools.pairwise(learning)
    # A rated iteration's snapshot is saved in the time of the next.
    steady = [(a, b) for a, b in pairs if "elo" not in a and "elo" not in b]
    if not steady:
        return {"iterations": len(lines)}
    rate = statistics.median(
        (b["positions"] - a["positions"]) / max(b["seconds"] - a["seconds"], 0.01)
        for a, b in steady
    )
    samples = [percent for _, line in steady for percent in busy.get(line["iteration"], [])]
    return {
        "iterations": len(lines),
        "positions_per_s": round(rate),
        "percent_busy": round(statistics.mean(samples)) if samples else None,
        "policy_loss": [learning[0]["policy_loss"], learning[-1]["policy_loss"]],
        "elo": [
            {key: line[key] for key in ("iteration", "elo", "elo_interval")}
            for line in lines
            if "elo" in line
        ],
    }


def gpu_percentages():
    """For how much of the last moment each NVIDIA GPU ran a kernel."""
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits"]
    return [int(word) for word in subprocess.check_output(query).split() if word.isdigit()]


def slots(sizes, folder, seconds):
    """Self-play alone, on one device, from random weights."""
    moves, algorithms = 8, {}
    for count in sizes.slots:
        config = azjax.load_config(sizes.preset, {"selfplay.slots": count})
        algorithms[count] = AlphaZero(Setup.build(config, Devices(jax.devices()[:1])))
    # All are compiled before any is timed.
    with concurrent.futures.ThreadPoolExecutor() as pool:
        lowered = (algorithm.calls()["search"].lower() for algorithm in algorithms.values())
        programs = list(pool.map(lambda program: program.compile(), lowered))
    for (count, algorithm), program in zip(algorithms.items(), programs, strict=True):
        state, times = algorithm.init(), []
        for _ in range(2 * moves):  # The first half brings the games past their openings.
            began = time.perf_counter()
            state = state.after_move(games=jax.block_until_ready(algorithm.play_move(state)[0]))
            times.append(time.perf_counter() - began)
        simulations = count * algorithm.config.search.simulations
        rate = round(simulations / statistics.median(times[moves:]))
        yield {
            count: {"simulations_per_s": rate, "working_memory": resources.working_bytes(program)}
        }


def slots_in_graphs(sizes, folder, seconds):
    """on_device.py has XLA put the loops into CUDA graphs."""
    return at_the_presets_size(sizes, folder, seconds)


def at_the_presets_size(sizes, folder, seconds):
    own_size = min(azjax.load_config(sizes.preset).selfplay.slots, max(sizes.slots))
    return slots(sizes._replace(slots=[own_size]), folder, seconds)


def slots_ending_early(sizes, folder, seconds):
    """With loops that end as soon as they can, and so wait for the host at each turn."""
    loops.LONGEST_FIXED_LOOP = 0
    return at_the_presets_size(sizes, folder, seconds)


def bench(sizes, folder, seconds):
    options = ["--preset", sizes.preset, "--games", str(sizes.bench_games), "--repeats", "1"]
    yield json.loads(subprocess.check_output([*AZJAX, "bench", *options, "--json"]))


def train_command(preset, run, settings):
    options = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    return [*AZJAX, "train", preset, "--run", str(run.path), *options]


def main():
    every = tests, agreement, kill_and_resume, training, slots, bench
    every += slots_in_graphs, slots_ending_early
    checks = {check.__name__: check for check in every}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("check", choices=checks)
    parser.add_argument("folder", type=Path, help="an empty one, which gets figures.json")
    parser.add_argument("seconds", type=float)
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--alone", action="store_true")
    options = parser.parse_args()
    use_compilation_cache()
    figures, sizes = {}, SMALL if options.small else FULL
    if options.alone:
        sizes = sizes._replace(test_workers=0)
    for found in checks[options.check](sizes, options.folder, options.seconds):
        figures |= found
        write_json(options.folder / "figures.json", figures)


if __name__ == "__main__":
    main()
