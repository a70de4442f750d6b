"""Judges networks on the fixed test in seconds, and sorts their large errors by cause.

    python experiments/plateau/value_errors.py OUT.json NAME=MODEL ...

Positions that tactics or the solver prove are left out, since a search never uses their values.
"""

import argparse
import json
from pathlib import Path

import jax
import numpy as np
from label_positions import TEST

import azjax
from azjax.core.batching import stack
from azjax.core.compiling import use_compilation_cache
from azjax.core.cores import use_cores
from azjax.core.stepping import replay_moves
from azjax.storage.folders import write_json

GAME = azjax.Gomoku(15)
LARGE_ERROR, SHORT_WIN, SOLVER = 0.3, 13, 96


def read_test():
    """The states, each candidate's rank, its label, and the moves to a proven end or else 0."""
    lines, ranks, labels, plies = [], [], [], []
    for row in map(json.loads, TEST.read_text().splitlines()):
        for rank, candidate in enumerate(row["candidates"]):
            lines.append(GAME.notation.parse_moves(f"{row['moves']} {candidate['line']}"))
            ranks.append(rank)
            labels.append(candidate["value"])
            plies.append(candidate["plies"] or 0)
    states, _ = replay_moves(GAME, stack([jax.device_get(GAME.init())] * len(lines)), lines)
    return states, np.array(ranks), np.array(labels), np.array(plies)


def kinds_of_position(states, ranks, labels, plies):
    """A `[B]` mask for each row of the table."""
    is_won, is_lost = (plies > 0) & (labels > 0), (plies > 0) & (labels < 0)
    after_a_pass = states._replace(player=1 - states.player)
    is_threatened = np.asarray(GAME.forced_wins(after_a_pass, SOLVER).action >= 0)
    return {
        "all": np.ones(len(labels), bool),
        "the mover wins soon": is_won & (plies <= SHORT_WIN),
        "the mover wins later": is_won & (plies > SHORT_WIN),
        "the mover loses": is_lost,
        "no proof, and the opponent threatens a win by fours": (plies == 0) & is_threatened,
        "no proof, and no such threat": (plies == 0) & ~is_threatened,
        "after the search's move": ranks == 0,
        "after its second or third": ranks > 0,
    }


def errors_by_kind(model, states, labels, kinds):
    evaluate = jax.jit(model.search(solver=SOLVER).evaluate)
    _, values, proven = jax.device_get(evaluate(model.weights, jax.random.key(0), states))
    errors = values - labels
    is_large = np.abs(errors) > LARGE_ERROR

    def figures(chosen):
        return {
            "positions": int(chosen.sum()),
            "large_errors": int(is_large[chosen].sum()),
            "mean_error": round(float(errors[chosen].mean()), 3),
            "rms_error": round(float(np.sqrt((errors[chosen] ** 2).mean())), 3),
            "share_of_squared_error": round(
                float((errors[chosen] ** 2).sum() / (errors[~proven] ** 2).sum()), 3
            ),
        }

    return {kind: figures(mask & ~proven) for kind, mask in kinds.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("models", nargs="+", metavar="NAME=MODEL")
    arguments = parser.parse_args()
    use_compilation_cache()
    use_cores(1)
    states, ranks, labels, plies = read_test()
    kinds, result = kinds_of_position(states, ranks, labels, plies), {}
    for name, model in (text.split("=", 1) for text in arguments.models):
        result[name] = errors_by_kind(azjax.load(model), states, labels, kinds)
        for kind, figures in result[name].items():
            print(name, kind, *figures.values(), sep="\t")
    write_json(arguments.out, result)


if __name__ == "__main__":
    main()
