"""A data set or game records as chunks that load on demand, with some of their games held out."""

import collections
import functools
import json
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from azjax.config.settings import Config, DataConfig
from azjax.core.batching import take
from azjax.core.game import square_symmetries
from azjax.errors import UserError
from azjax.learn.samples import Batch
from azjax.learn.target_set import TargetSet
from azjax.records.adjudication import adjudicate
from azjax.records.reading import find_records
from azjax.records.record import Choices, Record, game_in_words
from azjax.runs.datasets.fingerprint import fingerprint_of
from azjax.runs.datasets.played import in_groups, record_positions, with_own_targets
from azjax.runs.datasets.reading import game_rows, shard_batch
from azjax.storage.dataset import DataFolder, Shard
from azjax.wording import counted

# Three stones tell apart the openings of a Gomocup league, of renju and of swap2.
OPENING_MOVES = 3
ALWAYS_LEARNT = 1.0


class Examples(NamedTuple):
    """A chunk's positions, with the number that says whether each is held out."""

    batch: Batch
    game_hash: np.ndarray  # [B] from 0 to 1; a game is held out if this is below `data.held_out`


class Chunk(NamedTuple):
    """Some whole games, which `load` reads."""

    positions: int
    load: Callable[[], Examples]
    fingerprint: str = ""  # of its games


def find_chunks(config: Config, targets: TargetSet, note: Callable[[str], None]) -> list[Chunk]:
    """Of the data set or the records at `data.path`. `note` is told of any games left out."""
    path, opening = Path(config.data.path or ""), config.data.opening_moves
    if (folder := DataFolder(path)).exists:
        load = functools.partial(_shard_examples, folder, targets, opening)
        shards = folder.manifest()["shards"]
        folder.require_present(shards)
        chunks = [Chunk(s.positions, functools.partial(load, s), s.sha256) for s in shards]
    else:
        chunks = _record_chunks(_usable_records(path, config, note), config.data, targets)
    if not chunks:
        raise UserError(f"{path} holds no games to learn from; check it, and the [game] settings.")
    return chunks


def hash_of(moves: Sequence[int] | np.ndarray) -> float:
    """From 0 to 1."""
    return zlib.crc32(np.asarray(moves, "<i4").tobytes()) / 2**32


def _usable_records(path: Path, config: Config, note: Callable[[str], None]) -> list[Record]:
    rules = config.game
    found = list(find_records(path, Choices(usual=rules)))
    records = [r for r in found if isinstance(r, Record) and r.game == rules and r.moves]
    records = [record for record in records if not record.has_renju_pass]
    if len(records) < len(found):
        note(
            f"Left out {len(found) - len(records):,} of {counted(len(found), 'game')} as "
            f"unreadable, empty, with a pass, or not {game_in_words(rules)}."
        )
    if config.learning.value_weight:
        records = _with_results(records, note)
    # A tournament's files are in order of opening, and a pool should have many. The moves are
    # reversed, so that this is not the hash that holds games out. The files' names play no part.
    return sorted(records, key=lambda record: (hash_of(record.moves[::-1]), _contents(record)))


def _with_results(records: list[Record], note: Callable[[str], None]) -> list[Record]:
    """The value would learn a game with no result as a draw."""
    unstated = [record for record in records if not record.result]
    replayed = zip(unstated, adjudicate(unstated), strict=True)
    undecided = {id(record) for record, found in replayed if not found.record.result}
    way_out = "to learn from the moves alone, set learning.value_weight = 0"
    if records and len(undecided) == len(records):
        raise UserError(f"none of the games has a result for the value to learn; {way_out}.")
    if undecided:
        note(f"Left out {counted(len(undecided), 'game')} with no result; {way_out}.")
    return [record for record in records if id(record) not in undecided]


def _contents(record: Record) -> str:
    return json.dumps([record.setup, record.first_player, record.moves, record.result])


def _record_chunks(records: list[Record], data: DataConfig, targets: TargetSet) -> list[Chunk]:
    if data.opening_moves:
        split = Split([hash_of(record.moves[: data.opening_moves]) for record in records])
    else:
        split = split_by_opening(records, data.held_out)

    def load(games: Sequence[Record], places: Sequence[float]) -> Examples:
        played = record_positions([found.record for found in adjudicate(games)])
        examples = Examples(with_own_targets(targets, played), np.array(places)[played.game])
        is_learnt = examples.game_hash >= data.held_out
        return take(examples, is_learnt | (played.ply >= split.first_held_out))

    return [
        Chunk(
            sum(len(game.moves) for game in games),
            functools.partial(load, games, places),
            fingerprint_of(map(_contents, games)),
        )
        for games, places in zip(in_groups(records), in_groups(split.places), strict=True)
    ]


def _shard_examples(
    folder: DataFolder, targets: TargetSet, opening: int | None, shard: Shard
) -> Examples:
    columns = folder.read(shard)
    hashes = np.array([hash_of(moves[:opening]) for moves in columns["moves"]])
    return Examples(shard_batch(targets, columns), hashes[game_rows(columns)])


class Split(NamedTuple):
    places: list[float]  # each game's, from 0 to 1; those below `data.held_out` are held out
    first_held_out: int = 0  # a held-out game's positions before this ply are in other games too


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
