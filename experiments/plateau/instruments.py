"""What has a model learnt? Scores its bare network on the games of a league's best engines.

    python experiments/plateau/instruments.py GAMES OUT.json NAME=MODEL ...

GAMES are a league's records, on a board of any one size. Positions that the tactics decide are left
out, since a search never asks the network about them.
"""

import argparse
import collections
import functools
from pathlib import Path

import jax
import numpy as np
from scipy.special import log_softmax

import azjax
from azjax.core.batching import stack, take
from azjax.core.compiling import use_compilation_cache
from azjax.core.cores import use_cores
from azjax.core.stepping import replay_moves
from azjax.storage.folders import write_json

BEST_ENGINES, POSITIONS, OPENING_MOVES = 5, 8000, 10
TEMPERATURES = np.arange(0.5, 3.01, 0.1)
RULED_OUT = 0.005


def games_among_the_best(path):
    """Those that ended in a five, between two of the engines with the most such wins."""
    won = [record for record in azjax.read_records(path) if record.reason == "five"]
    wins = collections.Counter(record.players[record.result == "white"] for record in won)
    best = {name for name, _ in wins.most_common(BEST_ENGINES)}
    return [record for record in won if best.issuperset(record.players)]


def played_positions(game, records):
    """States, the moves played in them, and the games' results for the mover."""
    places = [(r, ply) for r in records for ply in range(OPENING_MOVES, len(r.moves))]
    drawn = np.random.default_rng(0).choice(len(places), POSITIONS, replace=False)
    places = [places[index] for index in drawn]
    empty = stack([jax.device_get(game.init())] * POSITIONS)
    states, _ = replay_moves(game, empty, [record.moves[:ply] for record, ply in places])
    moves = np.array([record.moves[ply] for record, ply in places])
    results = np.array([1 if (len(r.moves) - ply) % 2 else -1 for r, ply in places])
    tactics = jax.device_get(jax.jit(jax.vmap(game.tactics))(states))
    allowed = tactics.moves[np.arange(POSITIONS), moves]
    open_question = ~tactics.proven & (tactics.moves.sum(axis=1) > 1) & allowed
    return take((states, moves, results), open_question)


@functools.partial(jax.jit, static_argnums=0)
def predict(network, weights, states):
    """`[B, A]` logits of the moves that the tactics allow, and `[B]` values."""
    logits, values, _ = network.apply(weights, network.inputs(states))
    return jax.numpy.where(jax.vmap(network.game.tactics)(states).moves, logits, -np.inf), values


def scores(model, states, moves, results):
    logits, values = jax.device_get(predict(model.network, model.weights, states))

    def log_prior(temperature):
        return log_softmax(logits / temperature, axis=1)[np.arange(len(moves)), moves]

    best_temperature = max(TEMPERATURES, key=lambda temperature: log_prior(temperature).mean())
    figures = {
        "policy_loss": -log_prior(1).mean(),
        "best_temperature": best_temperature,
        "policy_loss_at_best_temperature": -log_prior(best_temperature).mean(),
        "moves_found": (logits.argmax(axis=1) == moves).mean(),
        "moves_ruled_out": (log_prior(1) < np.log(RULED_OUT)).mean(),
        "value_loss": ((values - results) ** 2).mean(),
    }
    return {name: round(float(figure), 3) for name, figure in figures.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in "games", "out":
        parser.add_argument(name, type=Path)
    parser.add_argument("models", nargs="+", metavar="NAME=MODEL")
    arguments = parser.parse_args()
    use_compilation_cache()
    use_cores(1)
    records = games_among_the_best(arguments.games)
    rules = records[0].game
    played = played_positions(azjax.Gomoku(rules.size, rules.rule), records)
    engines = sorted({name for record in records for name in record.players})
    result = {"engines": engines, "games": len(records), "positions": len(played[1]), "models": {}}
    for name, model in (text.split("=", 1) for text in arguments.models):
        result["models"][name] = scores(azjax.load(model).for_game(rules), *played)
        print(name, *result["models"][name].values(), flush=True)
    write_json(arguments.out, result)


if __name__ == "__main__":
    main()
