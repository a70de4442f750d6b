"""Trains each game by one recipe, compares the two sides' rules, and plays Fairy-Stockfish.

    python experiments/small_chess/measure.py DIR [GAME...]

The same command resumes. It needs `fairy-stockfish` on the PATH.
"""

import collections
import sys
from pathlib import Path

import jax
import numpy as np
from fairy import TRANSLATORS, FairyStockfish, legal_moves

import azjax
from azjax.core.batching import stack
from azjax.core.compiling import use_compilation_cache
from azjax.core.cores import use_cores
from azjax.core.stepping import PASS_OVER, advance
from azjax.storage.folders import write_json

HERE = Path(__file__).parent
GAMES, RANDOM_GAMES = 200, 128
# Our simulations, and its nodes.
MATCHES = (200, 2000), (200, 200)


def compare_rules(name):
    """Counts the positions of random games, by whether both sides allow the same moves."""
    game, rng = azjax.PgxGame(name), np.random.default_rng(0)
    states = stack([jax.device_get(game.init())] * RANDOM_GAMES)
    lines, actions = [[] for _ in range(RANDOM_GAMES)], [PASS_OVER] * RANDOM_GAMES
    going, positions, ours = range(RANDOM_GAMES), [], []
    while going:
        states, status = advance(game, states, actions)
        actions = [PASS_OVER] * RANDOM_GAMES
        for row in going:
            position, legal = TRANSLATORS[name](lines[row]), np.flatnonzero(status.legal[row])
            positions.append(position)
            if status.over[row]:
                ours.append("won" if status.returns[row].any() else "drawn")
            else:
                ours.append(set(map(position.move, legal.tolist())))
                actions[row] = int(rng.choice(legal))
                lines[row].append(actions[row])
        going = [row for row in going if not status.over[row]]

    def verdict(our, their):
        if isinstance(our, str):
            return f"{our}, and it has {'moves' if their else 'none'}"
        return "same moves" if our == their else "it has more" if our < their else "other moves"

    pairs = zip(ours, legal_moves(positions), strict=True)
    return dict(collections.Counter(verdict(*pair) for pair in pairs))


def main():
    use_compilation_cache()
    use_cores(1)
    for name in sys.argv[2:] or TRANSLATORS:
        run = Path(sys.argv[1], name)
        card = azjax.train(HERE / "settings.toml", run, overrides={"game.name": name}).card
        result = {key: card[key] for key in ("positions", "games", "seconds")}
        result["rules"] = compare_rules(name)
        print(name, result, flush=True)
        for simulations, nodes in MATCHES:
            players = f"{run},sims={simulations}", FairyStockfish(name, nodes)
            summary = azjax.match(*players, games=GAMES).summary()
            del summary["players"]  # They hold paths.
            result[f"{simulations} simulations against {nodes} nodes"] = summary
            print(simulations, nodes, summary, flush=True)
        write_json(HERE / f"{name}.json", result)


if __name__ == "__main__":
    main()
