"""How fast is each thing that a user waits for, beside another revision?

    python experiments/speed/table.py BEFORE [AFTER] [--rows train review ...]

It needs an idle Linux machine. The two revisions take turns, with the libraries installed now, and
only through names that the manual shows. The rows of wide.py time the later one alone.
Each row's figures go into results/table.json.
"""

import argparse
import json
import os
import platform
import re
import statistics
import tempfile
from pathlib import Path

import wide
from revisions import Revision, git

import azjax
from azjax.arena.openings import varied_openings
from azjax.engines.gomocup import GomocupPlayer

RESULTS = Path(__file__).parent / "results" / "table.json"
GAME = azjax.Gomoku()
# The start of a game that gomoku15 played against itself.
GAME_TEXT = """
e12 d11 a9 c11 e11 f10 d10 f12 f9 e8 e7 g11 h10 e13 f14 g9 g8 h7 f6 h12 i13 d8 e9 f7 g6 h6 i7
g12 g13 j9 j11 i10 k8 i5 h5 k9 i9 l8 j10 j4 g7 h8 j12 j13 e5 g4 d4 c3 d6 b8 c8 h4 f4 j6 k7 g3 f2
e3 d5 k3
"""
MOVES = GAME_TEXT.split()
# Training is timed between these, once both revisions have compiled everything and are learning.
FIRST_POSITIONS, LAST_POSITIONS = 3072, 24_576
ANALYSING = """
import json, sys, time
import azjax

simulations, positions, size, rule = json.loads(sys.argv[1])
model = azjax.load("renju15" if rule == "renju" else "gomoku15")
positions = [azjax.Position(moves, size=size, rule=rule) for moves in positions]
model.analyze(positions[0], sims=simulations, seconds=0.001)  # compiles
began = time.perf_counter()
done = sum(model.analyze(p, sims=simulations).to_dict()["simulations"] for p in positions)
print(done / (time.perf_counter() - began))
"""


def in_turns(revisions, measure, rounds=2):
    """Each revision's figures in each round, and the ratio of their medians, after to before."""
    taken = [[measure(revision) for revision in revisions] for _ in range(rounds)]
    return {name: compared(taken, name) for name in taken[0][0]}


def compared(taken, name):
    before, after = ([round(pair[side][name], 2) for pair in taken] for side in (0, 1))
    ratio = statistics.median(after) / statistics.median(before)
    return {"before": before, "after": after, "ratio": round(ratio, 2)}


def simulations_a_second(revision, positions, simulations=4000, cores=2, size=15, rule="freestyle"):
    job = json.dumps([simulations, positions, size, rule])
    return float(revision.python("-c", ANALYSING, job, cores=cores))


def one_position(revisions):
    """Simulations a second at 4,000, in three openings and three positions of a game."""
    positions = [*varied_openings(GAME, 3, seed=0), *(" ".join(MOVES[:n]) for n in (14, 24, 36))]

    def measure(revision):
        return {
            "one core": simulations_a_second(revision, positions, cores=1),
            "two cores": simulations_a_second(revision, positions),
        }

    return in_turns(revisions, measure)


def other_positions(revisions):
    """Simulations a second on two cores, for searches unlike those that azjax was tuned on."""
    positions = [" ".join(MOVES[:count]) for count in (4, 12)]

    def measure(revision):
        return {
            "20x20": simulations_a_second(revision, positions, size=20),
            "renju": simulations_a_second(revision, positions, rule="renju"),
            "a crowded board": simulations_a_second(revision, [" ".join(MOVES)]),
            "40,000 simulations": simulations_a_second(revision, positions[1:], 40_000),
        }

    return in_turns(revisions, measure, rounds=1)


def on_a_clock(revisions):
    """The later brain's score against the earlier, at 0.2 seconds a move and one core each."""

    class Before(GomocupPlayer):
        def __init__(self, revision):
            super().__init__(GAME, revision.brain, nodes=1, seconds=600, processes=1, cores=1)
            # One untimed move, so that neither brain plays from threats alone while it compiles.
            self.choose(None, [azjax.Position().turn()], 1)
            self._processes[0].ask(["INFO max_node 0", "RESTART"], 10)
            self._boards.clear()
            self.nodes, self.seconds = None, 0.2

    class After(Before):
        """A match reports its players by the names of their classes."""

    return azjax.match(After(revisions[1]), Before(revisions[0]), game=GAME, games=200).summary()


def positions_a_second(lines):
    first = next(line for line in lines if line["positions"] >= FIRST_POSITIONS)
    positions, seconds = (lines[-1][key] - first[key] for key in ("positions", "seconds"))
    return positions / seconds


def train(revisions):
    """`laptop` from nothing, with an empty compilation cache."""

    def measure(revision):
        with tempfile.TemporaryDirectory() as scratch:
            lines = revision.train(Path(scratch, "run"), LAST_POSITIONS, cache=Path(scratch))
        return {
            "positions a second": positions_a_second(lines),
            "seconds to the first learning": next(line for line in lines if line["steps"])["wall"],
        }

    return in_turns(revisions, measure)


def renju(revisions):
    """The later revision's self-play under each rule, in positions a second, with one network."""
    revision, rates = revisions[1], {}
    with tempfile.TemporaryDirectory() as scratch:
        young = Path(scratch, "young")
        revision.train(young, LAST_POSITIONS)
        for rule in ("freestyle", "renju"):
            no_learning = "--set", "replay.min_positions=100000"
            options = "--init", young, "--set", f"game.rule={rule}", *no_learning
            lines = revision.train(Path(scratch, rule), LAST_POSITIONS, *options)
            rates[rule] = round(positions_a_second(lines))
    return rates | {"cost": round(rates["freestyle"] / rates["renju"], 2)}


def match(revisions):
    """The whole command, with a warm cache. The games differ, so it counts their moves."""
    players = "gomoku15,sims=200", "gomoku15,sims=200"

    def measure(revision):
        with tempfile.TemporaryDirectory() as scratch:
            games = Path(scratch, "games.sgf")
            seconds = revision.timed("match", *players, "--games", 16, "--save", games)
            moves = sum(len(record.moves) for record in azjax.read_records(games))
        return {"seconds": seconds, "moves a second": moves / seconds}

    for revision in revisions:
        revision.timed("match", *players, "--games", 4)
    return in_turns(revisions, measure, rounds=1)


def review(revisions):
    """The whole command for 60 moves, with a warm cache."""
    for revision in revisions:
        revision.timed("analyze", " ".join(MOVES[:4]), "--review")
    return in_turns(
        revisions, lambda r: {"seconds": r.timed("analyze", " ".join(MOVES), "--review")}
    )


def analyze(revisions):
    """From the command to its end, with an empty compilation cache and then with a full one."""

    def measure(revision):
        with tempfile.TemporaryDirectory() as cache:
            cold, warm = (revision.timed("analyze", "h8 i9 j9", cache=cache) for _ in range(2))
        return {"cold seconds": cold, "warm seconds": warm}

    return in_turns(revisions, measure)


def bench(revisions):
    """`azjax bench` of the later revision, with stock mctx and the machine's matrix rate."""
    return json.loads(revisions[1].python("-m", "azjax", "bench", "--json"))


ROWS = one_position, other_positions, on_a_clock, train, renju, match, review, analyze, bench
ROWS += wide.ROWS


def main():
    rows = {row.__name__: row for row in ROWS}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("before")
    parser.add_argument("after", nargs="?", default="HEAD")
    parser.add_argument("--rows", nargs="+", choices=rows, default=list(rows))
    parser.add_argument("--out", type=Path, default=RESULTS)
    arguments = parser.parse_args()
    names = [git("rev-parse", "--short", name) for name in (arguments.before, arguments.after)]
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    machine = f"{os.cpu_count()} x {processor}, Python {platform.python_version()}"
    with tempfile.TemporaryDirectory() as folder:
        revisions = [Revision(name, Path(folder, str(side))) for side, name in enumerate(names)]
        for row in arguments.rows:
            result = {"revisions": names, "machine": machine, "figures": rows[row](revisions)}
            print(row, json.dumps(result["figures"]), flush=True)
            stored = json.loads(arguments.out.read_text()) if arguments.out.exists() else {}
            arguments.out.write_text(json.dumps(stored | {row: result}, indent=2) + "\n")


if __name__ == "__main__":
    main()
