"""How many puzzles does the prover solve in a given time?

    python experiments/solving/measure.py PUZZLES --seconds 2 --out FILE [--minutes M]

PUZZLES has a JSON object a line. A puzzle from play has `moves`, the `result` for the mover, the
`plies` of a known win, and `rule` and `size` unless they are freestyle and 15. A composed one is a
win, and has a `kind`, an `sgf`, and perhaps the most `plies` allowed. Each search ends at its first
proof, and uses one core. The same command resumes.
"""

import argparse
import collections
import json
import math
import platform
import re
import subprocess
import time
from pathlib import Path

import azjax
from azjax.analysis.solving import solve
from azjax.core.compiling import use_compilation_cache
from azjax.records.reading import records_in
from azjax.records.record import Choices

LENGTHS = {"under 15": 14, "15 to 20": 20, "over 20": math.inf}


def processor():
    listing = Path("/proc/cpuinfo")
    named = listing.exists() and re.search(r"model name\s*: (.*)", listing.read_text())
    return named[1] if named else platform.processor()


def attempt(model, puzzle, seconds, clock):
    is_composed = "sgf" in puzzle
    if is_composed:
        position = azjax.Position(records_in(puzzle["sgf"], Choices())[0])
    else:
        size, rule = puzzle.get("size", 15), puzzle.get("rule", "freestyle")
        position = azjax.Position(puzzle["moves"], size, rule)
    search = model.solve if model else solve
    search(position, nodes=1)  # compiles
    start = clock()
    solution = search(
        position,
        plies=puzzle.get("plies") if is_composed else None,
        seconds=math.inf,
        stop=lambda: clock() > start + seconds,
        shorten=False,
    )
    return {
        "group": puzzle["kind"] if is_composed else group_of(puzzle),
        "expected": puzzle.get("result", "win"),
        "result": solution.result,
        "plies": solution.plies,
        "seconds": round(clock() - start, 2),
    }


def group_of(puzzle):
    lengths = next(name for name, plies in LENGTHS.items() if puzzle["plies"] <= plies)
    return "losses" if puzzle["result"] == "loss" else f"wins in {lengths}"


def solved(attempts):
    groups = collections.defaultdict(list)
    for one in attempts:
        groups[one["group"]].append(one["result"] == one["expected"])
    return {name: f"{sum(group)} of {len(group)}" for name, group in groups.items()}


def summary(attempts):
    return {
        "solved": solved(attempts),
        "solved_of_every_second": solved(attempts[1::2]),  # the search was not tuned on these
        "opposite_result": sum(a["result"] not in (a["expected"], "unknown") for a in attempts),
        "longest_seconds": max(a["seconds"] for a in attempts),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("puzzles", type=Path)
    parser.add_argument("--seconds", type=float, default=2.0, help="for each puzzle")
    parser.add_argument("--cpu-time", action="store_true", help="count that, for a busy machine")
    parser.add_argument("--model", default="gomoku15", help="or none, for no network")
    parser.add_argument("--minutes", type=float, default=math.inf, help="stop after this long")
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    deadline = time.monotonic() + 60 * arguments.minutes
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    use_compilation_cache()
    model = None if arguments.model == "none" else azjax.load(arguments.model)
    puzzles = [json.loads(line) for line in arguments.puzzles.read_text().splitlines()]
    setting = {
        "puzzles": arguments.puzzles.name,
        "seconds": arguments.seconds,
        "cpu_time": arguments.cpu_time,
        "model": arguments.model,
        "processor": processor(),
        "revision": subprocess.getoutput("git rev-parse --short HEAD"),
    }
    stored = json.loads(arguments.out.read_text()) if arguments.out.exists() else setting
    if {key: stored[key] for key in setting} != setting:
        raise SystemExit(f"{arguments.out} holds another measurement; choose a new file.")
    attempts = stored.get("attempts", [])
    while len(attempts) < len(puzzles) and time.monotonic() < deadline:
        attempts.append(attempt(model, puzzles[len(attempts)], arguments.seconds, clock))
        result = setting | summary(attempts) | {"attempts": attempts}
        arguments.out.write_text(json.dumps(result, indent=1) + "\n")
    print(json.dumps(summary(attempts), indent=2))


if __name__ == "__main__":
    main()
