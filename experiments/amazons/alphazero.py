"""Trains the `amazons` preset on one core, and plays it against the greedy heuristic.

python experiments/amazons/alphazero.py RUN
"""

import sys
from pathlib import Path

import azjax
from azjax.core.compiling import use_compilation_cache
from azjax.core.cores import use_cores
from azjax.recipes.amazons.players import Greedy
from azjax.storage.folders import write_json

GAMES, SIMULATIONS = 200, 200


def play(first, second):
    summary = azjax.match(first, second, games=GAMES).summary()
    return {key: summary[key] for key in ("games", "score", "score_interval")}


def main():
    use_compilation_cache()
    use_cores(1)
    run = sys.argv[1]
    card = azjax.train("amazons", run).card
    results = {key: card[key] for key in ("positions", "games", "seconds")}
    results["bare policy against random"] = play(f"{run},sims=0", "random")
    results["bare policy against greedy"] = play(f"{run},sims=0", Greedy())
    results[f"{SIMULATIONS} simulations against greedy"] = play(
        f"{run},sims={SIMULATIONS}", Greedy()
    )
    write_json(Path(__file__).with_name("alphazero.json"), results)
    print(results)


if __name__ == "__main__":
    main()
