"""Which records are held out: whole openings, since the games of one share many positions."""

import collections
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from azjax.core.symmetries import square_symmetries
from azjax.records.record import Record

# Three stones tell apart the openings of a Gomocup league, of renju and of swap2.
OPENING_MOVES = 3
ALWAYS_LEARNT = 1.0


class Split(NamedTuple):
    places: list[float]  # each game's, from 0 to 1; those below `data.held_out` are held out
    first_judged: int = 0  # a held-out game's positions before this ply are in other games too


def split_by_opening(records: Sequence[Record], share: float) -> Split:
    """Holds out about this share of the games. Of two openings or more, each side gets one.

    Where all the games begin alike, an opening goes on to the first move at which they differ.
    """
    for moves in range(OPENING_MOVES, max((len(record.moves) for record in records), default=0)):
        openings = [_opening(r, moves) if len(r.moves) > moves else None for r in records]
        sizes = collections.Counter(filter(None, openings))
        if len(sizes) > 1:
            break
    else:
        return Split([ALWAYS_LEARNT] * len(records))
    # An opening with more games than are wanted comes after those with fewer.
    wanted = share * len(records)
    order = sorted(sizes, key=lambda key: (max(sizes[key], wanted), zlib.crc32(key), key))
    counts = np.array([sizes[key] for key in order])
    middles = (counts.cumsum() - counts / 2) / len(records)
    middles[0], middles[-1] = 0, ALWAYS_LEARNT
    places = dict(zip(order, middles.tolist(), strict=True))
    return Split([places[key] if key else ALWAYS_LEARNT for key in openings], moves)


def _opening(record: Record, moves: int) -> bytes:
    """The stones after so many moves, whatever their order, and however the board is turned."""
    size, played = record.grid.size, record.moves[:moves]
    board = np.zeros(size * size, np.int8)
    for player, stones in enumerate(record.setup):
        own = (*stones, *played[player ^ record.first_player :: 2])
        board[[point for point in own if point < board.size]] = 1 + player  # but for passes
    return min(turned.tobytes() for turned in board[square_symmetries(size)])
