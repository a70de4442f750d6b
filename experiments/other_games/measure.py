"""Do Connect Four and Go learn? Each is trained briefly, and then plays its untrained self.

python experiments/other_games/measure.py DIR [GAME...]
"""

import json
import sys
import time
from pathlib import Path

import azjax
from azjax.core.compiling import use_compilation_cache
from azjax.storage.folders import write_json

PGX_PLANES = Path(__file__).with_name("pgx_planes.toml")
RESULTS = Path(__file__).with_name("results")
# The preset, and the iterations.
RUNS = {"connect_four": ("connect4", 20), "go_9x9": (PGX_PLANES, 100)}
GAMES, SIMULATIONS = 100, 16


def score(*players):
    result = azjax.match(*players, games=GAMES).summary()
    return {key: result[key] for key in ("games", "score", "score_interval")}


def main():
    use_compilation_cache()
    for name in sys.argv[2:] or RUNS:
        (preset, iterations), run = RUNS[name], Path(sys.argv[1], name)
        settings = {"rating.every": 0, "learning.schedule.horizon": iterations}
        began = time.process_time()
        card = azjax.train(preset, run, overrides=settings, iterations=iterations).card
        result = {
            "cpu_minutes": round((time.process_time() - began) / 60, 1),
            "positions": card["positions"],
            "against_untrained": score(f"{run},sims={SIMULATIONS}", f"{run}@0,sims={SIMULATIONS}"),
            "bare_policy_against_random": score(f"{run},sims=0", "random"),
        }
        RESULTS.mkdir(exist_ok=True)
        write_json(RESULTS / f"{name}.json", result)
        print(name, json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
