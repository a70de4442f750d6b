"""Writes the shipped book for renju: random openings that Rapfi rates as even under that rule.

    python experiments/strength/make_renju_openings.py RAPFI

The other rules' book was chosen in the same way under freestyle, where Black has no fouls.
"""

import itertools
import sys
from pathlib import Path

import jax

import azjax
from azjax.core.stepping import random_opening
from azjax.records.openings import BOOKS

sys.path.insert(0, str(Path(__file__).parents[1]))
from rapfi import EVEN, evaluation, rating

KEPT, FEWEST_MOVES, MOST_MOVES = 100, 3, 7


def even_openings(rapfi, game):
    draw = jax.jit(lambda key: random_opening(game, key, FEWEST_MOVES, MOST_MOVES)[1])
    for seed in itertools.count():
        moves = [move for move in draw(jax.random.key(seed)).tolist() if move >= 0]
        has_a_choice = evaluation(rapfi, game, moves, nodes=1000)
        if has_a_choice and abs(rating(rapfi, game, moves)) <= EVEN:
            yield " ".join(map(game.format_move, moves))


openings = even_openings(sys.argv[1], azjax.Gomoku(rule="renju"))
lines = [f"{opening}\n" for opening in itertools.islice(openings, KEPT)]
(BOOKS / "balanced15_renju.txt").write_text("".join(lines))
