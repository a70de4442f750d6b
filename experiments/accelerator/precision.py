"""Does bfloat16 train as well as float32? Short runs of `laptop`, and a match between them.

python experiments/accelerator/precision.py [--iterations N] [--seeds N] [--games N] [--out FILE]
"""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

import azjax
from azjax.config.files import override
from azjax.core.compiling import use_compilation_cache
from azjax.models.model import Model
from azjax.storage.catalogue import MAIN

PRECISIONS = "bfloat16", "float32"
SIMULATIONS = 16


def train(run, precision, seed, iterations):
    changes = {"network.precision": precision, "seed": seed, "rating.every": 0}
    changes["learning.schedule.horizon"] = iterations
    model = azjax.train("laptop", run, overrides=changes, iterations=iterations)
    last_fifth = azjax.Run(run).metrics[-iterations // 5 :]
    names = "policy_loss", "value_loss"
    return model, {name: round(statistics.mean(m[name] for m in last_fifth), 3) for name in names}


def as_player(model):
    """Both play in float32, so that the match compares only what was learnt."""
    networks = {MAIN: override(model.network.config, {"precision": "float32"})}
    model = Model(model.spec.model_copy(update={"networks": networks}), model.weights)
    return model.with_search(simulations=SIMULATIONS, solver=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--iterations", type=int, default=20)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--games", type=int, default=100, help="for each seed")
    parser.add_argument(
        "--out", type=Path, default=Path(__file__).parent / "results/precision.json"
    )
    options = parser.parse_args()
    use_compilation_cache()
    result = {"iterations": options.iterations, "simulations": SIMULATIONS, "seeds": []}
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(options.seeds):
            figures, players = {}, []
            for precision in PRECISIONS:
                run = Path(folder, f"{precision}-{seed}")
                model, figures[precision] = train(run, precision, seed, options.iterations)
                players.append(as_player(model))
            # Unless both have learnt something, an even score between them says nothing.
            untrained = as_player(azjax.load(f"{run}@0"))
            for name, rival, games in (
                ("bfloat16_against_float32", players[1], options.games),
                ("bfloat16_against_untrained", untrained, 20),
            ):
                summary = azjax.match(players[0], rival, games=games, seed=seed).summary()
                figures[name] = {key: summary[key] for key in ("games", "score", "score_interval")}
            print(figures, flush=True)
            result["seeds"].append(figures)
    options.out.write_text(json.dumps(result, indent=2) + "\n")


if __name__ == "__main__":
    main()
