"""How fast and how strong is the search of one position, beside another revision's?

    python experiments/speed/one_position.py speed REVISION [HEAD]
    python experiments/speed/one_position.py growth HEAD
    python experiments/speed/one_position.py match REVISION [HEAD] [--games 200] [--seconds 0.2]
    python experiments/speed/one_position.py small REVISION [HEAD] [--games 200] [--simulations 16]

Each needs an idle Linux machine, and adds its figures to results/one_position.json.
"""

import argparse
import json
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from revisions import git, unpack

import azjax
from azjax.arena.openings import varied_openings
from azjax.engines.gomocup import GomocupPlayer

RESULTS = Path(__file__).parent / "results" / "one_position.json"
GAME = azjax.Gomoku()
# It uses only public names, so that any revision can run it.
ANALYSING = """
import json, resource, sys, time
import azjax

model, simulations, openings = azjax.load(), int(sys.argv[1]), json.loads(sys.argv[2])
model.analyze(openings[0], sims=simulations, seconds=0.001)  # compiles
began = time.perf_counter()
for opening in openings:
    model.analyze(opening, sims=simulations)
seconds = time.perf_counter() - began
print(simulations * len(openings) / seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def analysing(source, simulations, positions):
    openings = json.dumps(varied_openings(GAME, positions, seed=0))
    command = [sys.executable, "-c", ANALYSING, str(simulations), openings]
    rate, kilobytes = subprocess.check_output(command, cwd=source, text=True).split()
    return {"simulations_per_s": round(float(rate)), "peak_megabytes": int(kilobytes) // 1024}


def speed(sources, arguments):
    rounds = [[analysing(source, 4000, positions=4) for source in sources] for _ in range(2)]
    before, after = ([figures["simulations_per_s"] for figures in side] for side in zip(*rounds))  # noqa: B905
    ratio = statistics.mean(after) / statistics.mean(before)
    return {"before": before, "after": after, "ratio": round(ratio, 2)}


def growth(sources, arguments):
    """The short search runs before the long one and after it, since a machine's speed drifts."""
    counts = 10_000, 100_000, 10_000
    first, long, last = (analysing(sources[0], count, positions=1) for count in counts)
    short = statistics.mean(figures["simulations_per_s"] for figures in (first, last))
    slowdown = round(short / long["simulations_per_s"], 2)
    return {"10,000": [first, last], "100,000": long, "time_a_simulation": slowdown}


class Before(GomocupPlayer):
    def __init__(self, source, seconds, simulations):
        project = git("show", f"{source.name.removeprefix('source-')}:pyproject.toml")
        brain = tomllib.loads(project)["project"]["scripts"]["pbrain-azjax"]
        start = f"import pkgutil, sys; sys.path.insert(0, {str(source)!r}); "
        start += f"pkgutil.resolve_name({brain!r})()"
        super().__init__(GAME, [sys.executable, "-c", start], 1, 600, 1, os.cpu_count())
        # One untimed move, so that neither brain plays from threats alone while it compiles.
        self.choose(None, [azjax.Position().turn()], 1)
        self._processes[0].ask(["INFO max_node 0", "RESTART"], 10)
        self._boards.clear()
        self.nodes, self.seconds = simulations, seconds


class After(Before):
    """A match reports its players by the names of their classes."""


def play(sources, games, seconds=600, simulations=None):
    before = Before(sources[0], seconds, simulations)
    after = After(sources[1], seconds, simulations)
    return azjax.match(after, before, games=games).summary()


def match(sources, arguments):
    limit = {"seconds": arguments.seconds}
    return play(sources, arguments.games, **limit) | limit


def small(sources, arguments):
    """Equal simulations, so few that leaves chosen together could weaken the search."""
    limit = {"simulations": arguments.simulations}
    return play(sources, arguments.games, **limit) | limit


def main():
    measures = {measure.__name__: measure for measure in (speed, growth, match, small)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("measure", choices=measures)
    parser.add_argument("before")
    parser.add_argument("after", nargs="?", default="HEAD")
    parser.add_argument("--games", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=0.2)
    parser.add_argument("--simulations", type=int, default=16)
    arguments = parser.parse_args()
    revisions = [arguments.before, arguments.after]
    with tempfile.TemporaryDirectory() as folder:
        sources = [unpack(revision, Path(folder)) for revision in revisions]
        figures = measures[arguments.measure](sources, arguments)
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    figures["revisions"] = [git("rev-parse", "--short", revision) for revision in revisions]
    figures["machine"] = f"{os.cpu_count()} x {processor}, Python {platform.python_version()}"
    stored = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    RESULTS.write_text(json.dumps(stored | {arguments.measure: figures}, indent=2) + "\n")
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
