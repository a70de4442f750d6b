"""What a league and a sweep's report cost, beside the plainest code for the same work.

    python experiments/matches/overhead.py [--quick]

Times are CPU seconds. `--quick` does only the small sizes, and stores nothing.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import jax
import numpy as np

import azjax
from azjax.arena.openings import BATCH
from azjax.arena.ratings import BradleyTerry, Pairing, Score
from azjax.core.batching import stack
from azjax.core.stepping import PASS_OVER, advance
from azjax.engines.players import RandomPlayer, Turn
from azjax.runs.sweeps.folder import SweepFolder
from azjax.runs.sweeps.pairing import Snapshot, pair_up
from azjax.runs.sweeps.plan import SweepConfig
from azjax.runs.sweeps.results import write_results
from azjax.runs.sweeps.sweeping import summarise
from azjax.storage.folders import write_json

LEAGUES = (6, 114), (18, 112)  # players, and games a match: 1,710 and 17,136 games
VARIANTS, SEEDS, MARKS = (5, 50), 5, 4
PLAIN_PLOT = """
import json, sys
from matplotlib.figure import Figure

results = json.load(open(sys.argv[1] + "/results.json"))
names = [variant["variant"] for variant in results["variants"]]
figure = Figure((11, max(4.5, 1 + 0.3 * len(names))))
curves, differences = figure.subplots(1, 2)
for name in names:
    points = [point for point in results["curves"] if point["variant"] == name]
    x, elo, ends = ([p[key] for p in points] for key in ("seconds", "elo", "elo_interval"))
    curves.plot(x, elo, label=name)
    curves.fill_between(x, *zip(*ends), alpha=0.15)
curves.legend()
differences.plot([variant["elo"] for variant in results["variants"]], names, "o")
figure.savefig(sys.argv[1] + "/plain.png", dpi=100)
"""


def timed(work, *arguments):
    began = time.process_time()
    return work(*arguments), time.process_time() - began


def row(work, seconds, plain):
    ratio = round(seconds / plain, 2)
    return {"work": work, "seconds": round(seconds, 3), "plain": round(plain, 3), "ratio": ratio}


def plain_moves(count):
    """The rules and the player alone, on batches that are always full."""
    game, player, rng = azjax.Gomoku(), RandomPlayer(), np.random.default_rng(0)
    start = advance(game, stack([jax.device_get(game.init())] * BATCH), [PASS_OVER] * BATCH)
    for step in range(count // BATCH):
        if step % 100 == 0:  # about a random game's length
            states, status = start
        legal = status.legal | status.over[:, None]
        turns = [Turn(seat, (), None, legal[seat]) for seat in range(BATCH)]
        states, status = advance(game, states, player.choose(rng, turns, BATCH))


def league(players, games):
    result, playing = timed(lambda: azjax.match(*["random"] * players, games=games))
    _, rating = timed(result.summary)
    played = [game for match in result.matches for game in match.games]
    _, plain = timed(plain_moves, sum(len(game.moves) for game in played))
    work = f"a league of {len(played):,} random games, played and rated"
    return row(work, playing + rating, plain) | {"of_which_rating": round(rating, 3)}


def process_seconds(*arguments):
    before = os.times()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])  # the children's user and system times


def sweep(variants):
    rng, names = np.random.default_rng(0), [f"variant {number}" for number in range(variants)]
    runs = [
        [Snapshot(name, seed, mark, mark, mark, "", Path(), "") for mark in range(MARKS)]
        for seed in range(SEEDS)
        for name in names
    ]
    logits = {snapshot: rng.normal(snapshot.iteration / 2, 0.5) for run in runs for snapshot in run}
    pairings = [
        Pairing(a, b, Score(20, rng.binomial(20, 1 / (1 + np.exp(logits[b] - logits[a]))) / 20, 20))
        for a, b in pair_up(runs, opponents=6)
    ]
    config = SweepConfig(variants={name: {} for name in names})
    results, rating = timed(summarise, config, runs, pairings, [], {})
    _, fitting = timed(BradleyTerry, pairings, runs[0][0])
    with tempfile.TemporaryDirectory() as folder:
        write_results(SweepFolder(Path(folder)), results)
        reporting = process_seconds("-m", "azjax", "report", folder)
        plotting = process_seconds("-c", PLAIN_PLOT, folder)
    return [
        row(f"`azjax report` of {len(runs)} runs", reporting, plotting),
        row(f"all intervals of {len(runs)} runs, beside one fit", rating, fitting),
    ]


if __name__ == "__main__":
    sizes = 1 if "--quick" in sys.argv else 2
    league(3, BATCH), sweep(2)  # compiling and importing
    rows = [league(*size) for size in LEAGUES[:sizes]]
    rows += [line for variants in VARIANTS[:sizes] for line in sweep(variants)]
    print(*rows, sep="\n")
    if sizes > 1:
        write_json(Path(__file__).with_name("overhead.json"), {"rows": rows})
