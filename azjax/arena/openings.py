"""The openings of a match."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

import jax
import numpy as np

from azjax.core.batching import stack, take
from azjax.core.compiling import compiled
from azjax.core.game import Game, HasOpeningBook
from azjax.core.notation import required_notation
from azjax.core.stepping import PASS_OVER, advance, random_opening, replay_moves
from azjax.errors import UserError
from azjax.records.openings import BOOKS, read_openings

Opening = tuple[int, ...]
DRAWS = 1024


def varied_openings(game: Game, count: int, seed: int | Sequence[int]) -> list[Opening]:
    """Different openings: those of the game's book first, and then short random ones.

    They repeat only on a board too small to have so many.
    """
    rng = np.random.default_rng(seed)
    found: list[Opening] = []
    if isinstance(game, HasOpeningBook) and game.opening_book:
        book = _book(game, game.opening_book)
        found = [book[index] for index in rng.permutation(len(book))]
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
    """The first `count` openings, going round the list again if it is too short."""
    return [openings[index % len(openings)] for index in range(count)]


def file_openings(game: Game, path: Path) -> list[Opening]:
    """A file's openings, each checked to be legal and to leave a game to play."""
    notation = required_notation(game)
    openings = read_openings(path, notation)
    start = stack([jax.device_get(game.init())])
    for number, moves in openings.items():
        states, (played,) = replay_moves(game, start, [moves])
        _, status = advance(game, states, [PASS_OVER])
        if played < len(moves):
            reason = notation.why_illegal(take(states, 0), moves[played])
            error = UserError(f"{notation.format_move(moves[played])} {reason}.")
            raise error.at(f"{path}, line {number}")
        if status.over[0]:
            raise UserError("this opening ends the game; remove it.").at(f"{path}, line {number}")
    return [tuple(moves) for moves in openings.values()]


@functools.lru_cache(maxsize=8)
def _draw_openings(game: Game) -> Callable[[np.uint32], jax.Array]:
    def draw(seed: jax.Array) -> jax.Array:
        keys = jax.random.split(jax.random.key(seed), DRAWS)
        return jax.vmap(lambda key: random_opening(game, key, 2, 4)[1])(keys)

    return compiled(draw)


@functools.cache
def _book(game: Game, name: str) -> list[Opening]:
    return file_openings(game, BOOKS / f"{name}.txt")
