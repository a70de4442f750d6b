"""Does the search of self-play still improve on the network that it teaches?

    python experiments/plateau/search_gap.py OUT.json NAME=MODEL ...

Both sides have the tactics and the solver of the model's self-play. The search has no noise.
"""

import argparse
from pathlib import Path

from factorial import OPENINGS

import azjax
from azjax.core.compiling import use_compilation_cache
from azjax.storage.folders import write_json

GAMES = 200


def gap(model):
    search = azjax.load(model).card["config"]["search"]
    shared = ",".join(f"{key}={search[key]}" for key in ("solver", "width", "softness"))
    searching = f"{model},{shared},search=gumbel,sims={search['simulations']}"
    summary = azjax.match(
        searching, f"{model},{shared},sims=0", games=GAMES, openings=OPENINGS
    ).summary()
    return {"simulations": search["simulations"]} | {
        key: summary[key] for key in ("games", "elo", "elo_interval")
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("models", nargs="+", metavar="NAME=MODEL")
    arguments = parser.parse_args()
    use_compilation_cache()
    result = {}
    for name, model in (text.split("=", 1) for text in arguments.models):
        result[name] = gap(model)
        print(name, result[name], flush=True)
    write_json(arguments.out, result)


if __name__ == "__main__":
    main()
