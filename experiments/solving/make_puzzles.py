"""Makes puzzles of positions from games, where Rapfi finds a forced win in 11 to 29 plies.

    python experiments/solving/make_puzzles.py GAMES path/to/pbrain-rapfi --rule renju > FILE

The prover has no part in choosing them. A game gives at most one.
"""

import argparse
import json
import random
import re
import sys
from pathlib import Path

import azjax
from azjax.games.points import format_move

sys.path.insert(0, str(Path(__file__).parents[1]))
from rapfi import evaluation

NODES = 100_000
LENGTHS, EACH = (range(11, 15), range(15, 21), range(21, 30)), 10


def plies_to_win(rapfi, game, moves):
    """Rapfi's, for the mover; None if it finds no win."""
    mate = re.fullmatch(r"\+M(\d+)", evaluation(rapfi, game, moves, NODES))
    return int(mate[1]) if mate else None


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("games", help="a file, folder or zip of records")
    parser.add_argument("rapfi", type=Path)
    parser.add_argument("--rule", default="freestyle")
    arguments = parser.parse_args()
    records, rng = azjax.read_records(arguments.games, rule=arguments.rule), random.Random(0)
    rng.shuffle(records)
    wanted, seen = dict.fromkeys(LENGTHS, EACH), set()
    for record in records:
        game, moves = record.game, record.moves[: -rng.randrange(9, 24, 2)]
        if len(moves) < 5 or moves in seen:
            continue
        seen.add(moves)
        plies = plies_to_win(arguments.rapfi.resolve(), game, moves)
        for lengths in LENGTHS:
            if plies in lengths and wanted[lengths]:
                wanted[lengths] -= 1
                text = "".join(format_move(move, game.size) for move in moves)
                puzzle = {"moves": text, "result": "win", "plies": plies}
                print(json.dumps(puzzle | {"rule": game.rule, "size": game.size}), flush=True)
        if not any(wanted.values()):
            break


if __name__ == "__main__":
    main()
