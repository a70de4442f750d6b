"""How fast does `azjax train` run, beside another revision's? It needs an idle Linux machine.

    python experiments/speed/compare.py REVISION [HEAD] [--rounds 2] [--out FILE]

The two take turns. Each trains its own `laptop` from nothing, with an empty compilation cache.
"""

import argparse
import json
import os
import platform
import re
import statistics
import tempfile
import time
from pathlib import Path

from revisions import git, metrics_of, start_training, unpack

# The speed is taken between these, once both revisions have compiled everything and are learning.
FIRST_POSITIONS, LAST_POSITIONS = 3072, 12_288
SHARED = {"network.blocks": 3, "network.channels": 32, "search.simulations": 16}


def measure(source, size):
    with tempfile.TemporaryDirectory() as scratch:
        run, began = Path(scratch, "run"), time.monotonic()
        settings = SHARED | {"game.size": size}
        process = start_training(source, run, settings, cache=Path(scratch, "cache"))
        finished_at = []
        for line in process.stdout:
            if re.match(r"\s*\d+\s+\d+:\d\d", line):
                finished_at.append(time.monotonic() - began)
                if metrics_of(run)[-1]["positions"] >= LAST_POSITIONS:
                    process.terminate()
        usage = os.wait4(process.pid, 0)[2]
        lines = metrics_of(run)
    first, last = (
        next(line for line in lines if line["positions"] >= positions)
        for positions in (FIRST_POSITIONS, LAST_POSITIONS)
    )
    learnt = next(index for index, line in enumerate(lines) if line["steps"])
    positions, seconds = (last[key] - first[key] for key in ("positions", "seconds"))
    return {
        "positions_per_s": round(positions / seconds, 1),
        "seconds_to_first_iteration": round(finished_at[0], 1),
        "seconds_to_first_learning": round(finished_at[learnt], 1),
        "peak_megabytes": round(usage.ru_maxrss / 1024),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("before")
    parser.add_argument("after", nargs="?", default="HEAD")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results/compare.json")
    arguments = parser.parse_args()
    revisions = {"before": arguments.before, "after": arguments.after}
    cases = {"before": ("before", 15), "after": ("after", 15), "after on 20x20": ("after", 20)}
    rounds = {name: [] for name in cases}
    with tempfile.TemporaryDirectory() as scratch:
        sources = {name: unpack(revision, Path(scratch)) for name, revision in revisions.items()}
        for _ in range(arguments.rounds):
            for name, (revision, size) in cases.items():
                rounds[name].append(measure(sources[revision], size))
                print(name, rounds[name][-1], flush=True)

    def ratio(key, above, below):
        medians = [statistics.median(r[key] for r in rounds[name]) for name in (above, below)]
        return round(medians[0] / medians[1], 2)

    result = {
        "revisions": {name: git("rev-parse", "--short", r) for name, r in revisions.items()},
        "machine": f"{len(os.sched_getaffinity(0))} cores, {platform.machine()}",
        "after / before": {key: ratio(key, "after", "before") for key in rounds["after"][0]},
        "cost on 20x20 / on 15x15": ratio("positions_per_s", "after", "after on 20x20"),
        "rounds": rounds,
    }
    arguments.out.write_text(json.dumps(result, indent=2) + "\n")
    print(json.dumps({key: result[key] for key in result if key != "rounds"}, indent=2))


if __name__ == "__main__":
    main()
