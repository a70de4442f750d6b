"""Trains variants of a preset over several seeds, and rates them all in one round robin.

    python experiments/sweep/sweep.py SWEEP.toml --out DIR [--jobs N] [--data PATH]

The same command resumes. docs/extending.md describes the file.
"""

import argparse
import concurrent.futures
import functools
import itertools
import json
import multiprocessing
import os
import signal
import statistics
import sys
import time
import tomllib
import zlib
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

import azjax
from azjax.arena.ratings import Pairing, Score, fit_ratings
from azjax.config.files import validate
from azjax.config.settings import Count, Natural, Positive, Settings
from azjax.storage.catalogue import find_model, read_spec
from azjax.storage.folders import write_json


class Sweep(Settings):
    config: str = "laptop"
    seeds: list[Natural] = Field(default=[0], min_length=1)
    iterations: Natural | None = None
    cpu_minutes: Positive | None = None
    games: Count = 20
    player: str = "sims=16"
    settings: dict[str, Any] = Field(default={})
    grid: dict[str, list[Any]] = Field(default={})
    variants: dict[str, dict[str, Any]] = Field(default={"": {}})

    @model_validator(mode="after")
    def _comparable(self) -> Self:
        if len(self.points()) * len(set(self.seeds)) < 2 or self.games % 2:
            raise ValueError("a sweep needs two runs or more, and an even number of games")
        return self

    def points(self) -> dict[str, dict[str, Any]]:
        """The settings of each variant at each point of the grid, by name."""
        points = {}
        for (name, changes), *values in itertools.product(
            self.variants.items(), *self.grid.values()
        ):
            point = dict(zip(self.grid, values, strict=True))
            words = [name, *(f"{key}={value}" for key, value in point.items())]
            points[" ".join(words).strip() or self.config] = self.settings | changes | point
        return points


class CpuClock:
    """Ends a run after some CPU time. Unlike wall time, that hardly depends on other jobs.

    The iterations that compile, up to the first that learns, are not counted.
    """

    def __init__(self, path, minutes):
        self.path, self.limit, self.last = path, 60 * minutes, None
        self.spent = json.loads(path.read_text()) if path.exists() else 0.0

    def __call__(self, metrics, model):
        if self.last is not None:
            self.spent += time.process_time() - self.last
            write_json(self.path, self.spent)
        if metrics["policy_loss"] is not None:
            self.last = time.process_time()
        return self.spent >= self.limit


def train(sweep, data, config, run):
    if not sweep.cpu_minutes:
        azjax.train(config, run, iterations=sweep.iterations, data=data)
        return
    clock = CpuClock(run.with_name(f"{run.name}.seconds"), sweep.cpu_minutes)
    if clock.spent < clock.limit:
        azjax.train(config, run, iterations=sweep.iterations or 10**9, data=data, callback=clock)


def play(sweep, first, second, path):
    """A pair's result is kept for as long as neither model changes."""
    names = [f"{run},{sweep.player}" for run in (first, second)]
    ages = [card_of(run)["iterations"] for run in (first, second)]
    terms, seed = [sweep.player, sweep.games, *ages], zlib.crc32(path.name.encode())
    if not path.exists() or json.loads(path.read_text())["terms"] != terms:
        result = azjax.match(*names, games=sweep.games, seed=seed, trust=True)
        pairs = Score.of(result.matches[0].games)
        write_json(path, result.summary() | {"terms": terms, "pairs": pairs})
    return json.loads(path.read_text())


def card_of(run):
    return read_spec(find_model(run)).card


def start_worker(cores):
    """Each of several jobs keeps to one core, where the system allows it."""
    # The pool would catch a KeyboardInterrupt, and hand the worker its next run.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if cores is not None:
        os.sched_setaffinity(0, {cores.get()})
    from azjax.core.compiling import use_compilation_cache

    use_compilation_cache()


def run_sweep(sweep, out, jobs, data):
    runs = {
        (name, seed): out / "runs" / f"{''.join(c if c.isalnum() else '-' for c in name)[:60]}"
        f"-{zlib.crc32(name.encode()):08x}-seed{seed}"
        for name in sweep.points()
        for seed in sweep.seeds
    }
    configs = [azjax.load_config(sweep.config, {"seed": s} | sweep.points()[n]) for n, s in runs]
    for folder in ("runs", "matches"):
        (out / folder).mkdir(parents=True, exist_ok=True)

    context, cores = multiprocessing.get_context("spawn"), None
    if jobs > 1 and hasattr(os, "sched_getaffinity"):
        cores = context.Queue()
        for core in itertools.islice(itertools.cycle(os.sched_getaffinity(0)), jobs):
            cores.put(core)
    with concurrent.futures.ProcessPoolExecutor(jobs, context, start_worker, (cores,)) as pool:
        trained = pool.map(functools.partial(train, sweep, data), configs, runs.values())
        for (name, seed), _ in zip(runs, trained, strict=True):
            print(f"Trained {name}, seed {seed}.", file=sys.stderr, flush=True)
        pairs = list(itertools.combinations(runs, 2))
        matches = [
            pool.submit(play, sweep, a, b, out / "matches" / f"{a.name}+{b.name}.json")
            for a, b in ((runs[first], runs[second]) for first, second in pairs)
        ]
        return rate(runs, pairs, [match.result() for match in matches])


def rate(runs, pairs, results):
    """One row a run, with Elo against the mean of the first variant's seeds."""
    index = {key: number for number, key in enumerate(runs)}
    pairings = [
        Pairing(index[a], index[b], Score(*result["pairs"]))
        for (a, b), result in zip(pairs, results, strict=True)
    ]
    fitted, baseline = fit_ratings(pairings, anchor=0), next(iter(runs))[0]
    zero = statistics.mean(fitted[index[key]][0] for key in runs if key[0] == baseline)
    rows = []
    for (name, seed), run in runs.items():
        elo, low, high = (round(value - zero) for value in fitted[index[name, seed]])
        positions = card_of(run)["positions"]
        row = {"variant": name, "seed": seed, "positions": positions}
        rows.append(row | {"elo": elo, "elo_interval": [low, high]})
    return rows


def plot(rows, path):
    from matplotlib.figure import Figure

    names = list(dict.fromkeys(row["variant"] for row in rows))
    figure = Figure((7, 1.2 + 0.3 * len(names)), layout="constrained")
    axes = figure.subplots()
    for place, name in enumerate(names):
        own = [row for row in rows if row["variant"] == name]
        for offset, row in enumerate(own):
            y = place + 0.5 * ((offset + 0.5) / len(own) - 0.5)
            axes.plot(row["elo_interval"], [y, y], color="#56b4e9", linewidth=1)
            axes.plot(row["elo"], y, "o", color="#0072b2", markersize=4)
        axes.plot(statistics.mean(row["elo"] for row in own), place, "k|", markersize=14)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set_xlabel("Elo: each seed with its 95% interval, and their mean")
    axes.axvline(0, color="grey", linewidth=0.5)
    axes.invert_yaxis()
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=1, help="runs at once, each on one core")
    parser.add_argument("--data", type=Path, help="learn from these games, not by self-play")
    arguments = parser.parse_args()
    try:
        sweep = validate(Sweep, tomllib.loads(arguments.file.read_text(encoding="utf-8-sig")))
        rows = run_sweep(sweep, arguments.out, arguments.jobs, arguments.data)
    except (ValueError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command resumes.")
    write_json(arguments.out / "results.json", rows)
    for row in rows:
        print("{elo:+5} {elo_interval!s:14} {variant}, seed {seed}".format(**row))
    plot(rows, arguments.out / "elo.png")


if __name__ == "__main__":
    main()
