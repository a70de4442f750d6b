"""Writes a shipped book: random openings that Rapfi rates as even on that board, under that rule.

    python experiments/strength/make_book.py RAPFI 15 renju
    python experiments/strength/make_book.py RAPFI 20 freestyle

The book for freestyle and standard 15x15 was chosen in the same way, under freestyle.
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


rapfi, size, rule = sys.argv[1:]
game = azjax.Gomoku(int(size), rule)
if game not in (azjax.Gomoku(15, "renju"), azjax.Gomoku(20, "freestyle")):
    sys.exit("This writes the books for 15 renju and 20 freestyle only.")
lines = [f"{opening}\n" for opening in itertools.islice(even_openings(rapfi, game), KEPT)]
(BOOKS / f"{game.opening_book}.txt").write_text("".join(lines))
