"""How does a model do under swap2, and how even are its openings by Rapfi's measure?

python experiments/swap2/measure.py RAPFI [--model MODEL --out DIR] [--only match|openings]
"""

import argparse
import sys
from pathlib import Path

import numpy as np

import azjax
from azjax.core.compiling import use_compilation_cache
from azjax.engines.swap2 import answer_swap2
from azjax.storage.catalogue import DEFAULT_MODEL
from azjax.storage.folders import write_json

sys.path.insert(0, str(Path(__file__).parents[1]))
from rapfi import EVEN, RATING_NODES, rating

GAMES, SIMULATIONS, NODES = 200, 32, 10_000
OPENINGS, OPENING_SIMULATIONS = 50, 800
BOUNDS = EVEN, 150, 300


def match(model, rapfi):
    engine = azjax.load(model).engine(cores=1, tree_nodes=4 * SIMULATIONS, sims=SIMULATIONS)
    opponent = f"engine:{rapfi},nodes={NODES},processes=1"
    summary = azjax.match(engine, opponent, games=GAMES, opening="swap2").summary()
    del summary["players"]  # One holds a path.
    return {"simulations": SIMULATIONS, "nodes": NODES} | summary


def openings(model, rapfi):
    """Its proposals, beside as many of the random openings from which it picks them."""
    model, rng = azjax.load(model), np.random.default_rng(0)
    engine, empty = model.engine(cores=1), model.position()
    task = azjax.Task([empty.turn()], azjax.Budget(OPENING_SIMULATIONS), rng=rng)
    proposed = [answer_swap2(model.game, engine, task).stones for _ in range(OPENINGS)]
    drawn = [model.game.swap2_stones(rng, empty.state, 3) for _ in range(OPENINGS)]
    return {
        "simulations": OPENING_SIMULATIONS,
        "nodes": RATING_NODES,
        "proposed": rated(rapfi, [empty.play(stones) for stones in proposed]),
        "random": rated(rapfi, [empty.play(stones) for stones in drawn]),
    }


def rated(rapfi, positions):
    ratings = [rating(rapfi, position.game, position.record.moves) for position in positions]
    sizes = np.abs(ratings)
    return {
        "distinct": len({position.record.moves for position in positions}),
        "median_size": float(np.median(sizes)),
        "median_for_white": float(np.median(ratings)),
        "within": {bound: int((sizes <= bound).sum()) for bound in BOUNDS},
        "for_white": {" ".join(p.moves): r for p, r in zip(positions, ratings, strict=True)},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rapfi", help="the engine's program")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent)
    parser.add_argument("--only", choices=["match", "openings"])
    arguments = parser.parse_args()
    use_compilation_cache()
    for measure in (openings, match):
        if arguments.only in (None, measure.__name__):
            result = measure(arguments.model, arguments.rapfi)
            write_json(arguments.out / f"{measure.__name__}.json", result)


if __name__ == "__main__":
    main()
