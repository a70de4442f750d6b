"""The openings of a match."""

import functools
from collections.abc import Callable, Iterable, Sequence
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
BATCH = 32  # as a match has on a CPU, so that the rules are compiled once


def varied_openings(game: Game, count: int, seed: int | Sequence[int]) -> list[Opening]:
    """Different openings: those of the game's book first, and then short random ones.

    They repeat only on a board too small to have so many. A larger count adds to the same list.
    """
    rng = np.random.default_rng(seed)
    # The same moves in another order are the same opening.
    found: dict[tuple[frozenset[int], frozenset[int]], Opening] = {}

    def add(openings: Iterable[Opening]) -> bool:
        known = len(found)
        for moves in openings:
            found.setdefault((frozenset(moves[0::2]), frozenset(moves[1::2])), moves)
        return len(found) > known

    if isinstance(game, HasOpeningBook) and game.opening_book:
        book = _book(game, game.opening_book)
        add(book[index] for index in rng.permutation(len(book)))
    while len(found) < count:
        drawn = np.asarray(_draw_openings(game)(rng.integers(2**32, dtype=np.uint32)))
        if not add(tuple(row[row >= 0].tolist()) for row in drawn):
            break
    return repeated(list(found.values()), count)


def repeated(openings: Sequence[Opening], count: int) -> list[Opening]:
    """The first `count` openings, going round the list again if it is too short."""
    return [openings[index % len(openings)] for index in range(count)]


def file_openings(game: Game, path: Path) -> list[Opening]:
    """A file's openings, each checked to be legal and to leave a game to play."""
    notation = required_notation(game)
    lines = list(read_openings(path, notation).items())
    start = stack([jax.device_get(game.init())] * BATCH)
    for first in range(0, len(lines), BATCH):
        batch = lines[first : first + BATCH]
        padded = [moves for _, moves in batch] + [[]] * (BATCH - len(batch))
        states, played = replay_moves(game, start, padded)
        _, status = advance(game, states, [PASS_OVER] * BATCH)
        for row, (number, moves) in enumerate(batch):
            place = f"{path}, line {number}"
            if played[row] < len(moves):
                move = moves[played[row]]
                reason = notation.why_illegal(take(states, row), move)
                raise UserError(f"{notation.format_move(move)} {reason}.").at(place)
            if status.over[row]:
                raise UserError("this opening ends the game; remove it.").at(place)
    return [tuple(moves) for _, moves in lines]


@functools.lru_cache(maxsize=8)
def _draw_openings(game: Game) -> Callable[[np.uint32], jax.Array]:
    def draw(seed: jax.Array) -> jax.Array:
        keys = jax.random.split(jax.random.key(seed), DRAWS)
        return jax.vmap(lambda key: random_opening(game, key, 2, 4)[1])(keys)

    return compiled(draw)


@functools.cache
def _book(game: Game, name: str) -> list[Opening]:
    return file_openings(game, BOOKS / f"{name}.txt")
