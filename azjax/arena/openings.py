"""The openings of a match."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from azjax.core.compiling import compiled
from azjax.core.game import Game
from azjax.core.random_openings import random_opening
from azjax.errors import UserError
from azjax.games.gomoku.rules import Gomoku
from azjax.records.openings import BALANCED_15, read_openings

Opening = tuple[int, ...]
DRAWS = 1024


def varied_openings(game: Game, count: int, seed: int | Sequence[int]) -> list[Opening]:
    """Different openings: on 15x15 the balanced ones first, and otherwise short random ones.

    They repeat only on a board too small to have so many.
    """
    rng = np.random.default_rng(seed)
    found: list[Opening] = []
    if isinstance(game, Gomoku) and game == Gomoku(15, game.rule):
        balanced = _balanced(game)
        found = [balanced[index] for index in rng.permutation(len(balanced))]
    while len(found) < count:
        drawn = np.asarray(_draw_openings(game)(rng.integers(2**32, dtype=np.uint32)))
        candidates = found + [tuple(row[row >= 0].tolist()) for row in drawn]
        # The same moves in another order are the same opening.
        more = list({(frozenset(m[0::2]), frozenset(m[1::2])): m for m in candidates}.values())
        if len(more) == len(found):
            break
        found = more
    return repeated(found, count)


def repeated(openings: Sequence[Opening], count: int) -> list[Opening]:
    return [openings[index % len(openings)] for index in range(count)]


def file_openings(game: Gomoku, path: Path) -> list[Opening]:
    """A file's openings, each checked to be legal and to leave a game to play."""
    openings = read_openings(path, game.size)
    for number, moves in openings.items():
        try:
            if game.position(moves).over:
                raise UserError("this opening ends the game; remove it.")
        except UserError as error:
            raise error.at(f"{path}, line {number}") from None
    return [tuple(moves) for moves in openings.values()]


@functools.lru_cache(maxsize=8)
def _draw_openings(game: Game) -> Callable[..., Any]:
    def draw(seed: jax.Array) -> jax.Array:
        keys = jax.random.split(jax.random.key(seed), DRAWS)
        return jax.vmap(lambda key: random_opening(game, key, 2, 4)[1])(keys)

    return compiled(draw)


@functools.cache
def _balanced(game: Gomoku) -> list[Opening]:
    return file_openings(game, BALANCED_15)
