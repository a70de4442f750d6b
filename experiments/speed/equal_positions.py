"""Does `laptop` learn as much from a position as another revision's did?

    python experiments/speed/equal_positions.py fcc7ef1 [HEAD] --runs DIR [--out FILE]

Each revision trains its own `laptop` from nothing on the same number of positions, with the rate's
cosine spanning them. The two then play a match. The same command resumes.
"""

import argparse
import json
import math
import tomllib
from pathlib import Path

from revisions import git, metrics_of, start_training, unpack

import azjax

POSITIONS, GAMES, SIMULATIONS = 204_800, 400, 32


def train(revision, run):
    source = unpack(revision, run.parent)
    preset = tomllib.loads((source / "azjax/config/presets/laptop.toml").read_text())
    iterations = math.floor(POSITIONS / preset["selfplay"]["slots"] / preset["selfplay"]["moves"])
    settings = {"iterations": iterations, "learning.schedule.horizon": iterations}
    process = start_training(source, run, settings | {"rating.every": 0})
    process.communicate()
    if process.returncode:
        raise SystemExit(process.returncode)
    positions = metrics_of(run)[-1]["positions"]
    return {"revision": git("rev-parse", "--short", revision), "positions": positions}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("before")
    parser.add_argument("after", nargs="?", default="HEAD")
    parser.add_argument("--runs", type=Path, required=True, help="a folder for the two runs")
    default = Path(__file__).parent / "results/equal_positions.json"
    parser.add_argument("--out", type=Path, default=default)
    arguments = parser.parse_args()
    runs = {name: arguments.runs.resolve() / name for name in ("after", "before")}
    trained = {name: train(getattr(arguments, name), run) for name, run in runs.items()}
    players = [f"{run},sims={SIMULATIONS}" for run in runs.values()]
    summary = azjax.match(*players, games=GAMES).summary()
    del summary["players"]  # They hold paths.
    result = trained | {"simulations": SIMULATIONS, "after against before": summary}
    arguments.out.write_text(json.dumps(result, indent=2) + "\n")
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
