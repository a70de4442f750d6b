"""How many puzzles does the prover solve in a given time?

    python experiments/solving/measure.py PUZZLES --seconds 2 --out FILE [--minutes M]

PUZZLES has a JSON object a line: `moves`, the `result` for the mover, the `plies` of a known win,
and `rule` and `size` unless they are freestyle and 15. The same command resumes.
"""

import argparse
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

LENGTHS = range(1, 9), range(9, 15), range(15, 21), range(21, 1000)


def processor():
    listing = Path("/proc/cpuinfo")
    named = listing.exists() and re.search(r"model name\s*: (.*)", listing.read_text())
    return named[1] if named else platform.processor()


def attempt(model, puzzle, seconds):
    position = azjax.Position(
        puzzle["moves"], puzzle.get("size", 15), puzzle.get("rule", "freestyle")
    )
    if model:
        model.solve(position, nodes=1)  # compiles
    start = time.perf_counter()
    solution = model.solve(position, seconds) if model else solve(position, seconds=seconds)
    return {
        "expected": puzzle["result"],
        "expected_plies": puzzle["plies"],
        "result": solution.result,
        "plies": solution.plies,
        "seconds": round(time.perf_counter() - start, 2),
    }


def summary(attempts):
    wins = [a for a in attempts if a["expected"] == "win"]
    groups = {"losses": [a for a in attempts if a["expected"] == "loss"]}
    for lengths in LENGTHS:
        if group := [a for a in wins if a["expected_plies"] in lengths]:
            plies = [a["expected_plies"] for a in group]
            groups[f"wins in {min(plies)} to {max(plies)}"] = group
    solved = [a for a in attempts if a["result"] == a["expected"]]
    return {
        "solved": {
            name: f"{sum(a in solved for a in group)} of {len(group)}"
            for name, group in groups.items()
            if group
        },
        "opposite_result": sum(a["result"] not in (a["expected"], "unknown") for a in attempts),
        "no_longer_than_expected": sum(a["plies"] <= a["expected_plies"] for a in solved),
        "longest_seconds": max(a["seconds"] for a in attempts),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("puzzles", type=Path)
    parser.add_argument("--seconds", type=float, default=2.0, help="for each puzzle")
    parser.add_argument("--model", default="gomoku15", help="or none, for no network")
    parser.add_argument("--minutes", type=float, default=math.inf, help="stop after this long")
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    deadline = time.monotonic() + 60 * arguments.minutes
    use_compilation_cache()
    model = None if arguments.model == "none" else azjax.load(arguments.model)
    puzzles = [json.loads(line) for line in arguments.puzzles.read_text().splitlines()]
    setting = {
        "puzzles": arguments.puzzles.name,
        "seconds": arguments.seconds,
        "model": arguments.model,
        "processor": processor(),
        "revision": subprocess.getoutput("git rev-parse --short HEAD"),
    }
    stored = json.loads(arguments.out.read_text()) if arguments.out.exists() else setting
    if {key: stored[key] for key in setting} != setting:
        raise SystemExit(f"{arguments.out} holds another measurement; choose a new file.")
    attempts = stored.get("attempts", [])
    while len(attempts) < len(puzzles) and time.monotonic() < deadline:
        attempts.append(attempt(model, puzzles[len(attempts)], arguments.seconds))
        result = setting | summary(attempts) | {"attempts": attempts}
        arguments.out.write_text(json.dumps(result, indent=1) + "\n")
    print(json.dumps(summary(attempts), indent=2))


if __name__ == "__main__":
    main()
