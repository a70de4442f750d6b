"""Positions to learn from that lie on disk: a data set or game records, a chunk at a time."""

import functools
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from azjax.config.settings import GameConfig
from azjax.errors import UserError
from azjax.games.gomoku import Gomoku
from azjax.games.protocol import Game
from azjax.games.replaying import PASS_OVER, advance, concatenate, take
from azjax.records.judging import judge, start_states
from azjax.records.reading import find_records
from azjax.records.record import Choices, Record
from azjax.storage.arrays import named_leaves
from azjax.storage.dataset import DataFolder, Shard, decode_policy
from azjax.training.replay import Batch

GAMES_AT_ONCE = 256


class Examples(NamedTuple):
    batch: Batch
    lot: np.ndarray  # [B] from 0 to 1: a hash of the game's moves, to hold whole games out by


class Chunk(NamedTuple):
    positions: int
    load: Callable[[], Examples]


def find_chunks(
    path: Path, config: GameConfig, game: Game, td_lambda: float, note: Callable[[str], None]
) -> list[Chunk]:
    if (folder := DataFolder(path)).exists:
        load = functools.partial(_shard_examples, folder, game, td_lambda)
        shards = folder.manifest()["shards"]
        chunks = [Chunk(shard.positions, functools.partial(load, shard)) for shard in shards]
    else:
        found = list(find_records(path, Choices(usual=config)))
        records = [r for r in found if isinstance(r, Record) and r.game == config and r.moves]
        if len(records) < len(found):
            note(
                f"{len(found) - len(records)} of the {len(found)} games are left out: they are "
                f"unreadable, empty, or not {config.rule} on size {config.size}."
            )
        chunks = [
            Chunk(sum(len(r.moves) for r in group), functools.partial(_judged_examples, group))
            for group in _groups(records)
        ]
    if not chunks:
        raise UserError(f"{path} holds no games to learn from; check it, and the [game] settings.")
    return chunks


def record_batches(records: Sequence[Record], batch_size: int, seed: int = 0) -> Iterator[Batch]:
    """Every position before a move, once, in NumPy batches; the last batch may be short.

    The policy is the move played, and the value is the result for the mover, or 0 if there is none.
    Positions are shuffled among 256 random games at a time, so memory stays small.
    """
    if len({record.game for record in records}) > 1:
        raise UserError("these records differ in size or rule; pass those of one game at a time.")
    rng, left = np.random.default_rng(seed), list[Batch]()
    for group in _groups([records[index] for index in rng.permutation(len(records))]):
        pool = concatenate([*left, _record_examples(group).batch])
        order = rng.permutation(len(pool.value))
        whole = len(order) - len(order) % batch_size
        for start in range(0, whole, batch_size):
            yield take(pool, order[start : start + batch_size])
        left = [take(pool, order[whole:])]
    yield from (batch for batch in left if len(batch.value))


def _groups(records: Sequence[Record]) -> list[Sequence[Record]]:
    return [
        records[first : first + GAMES_AT_ONCE] for first in range(0, len(records), GAMES_AT_ONCE)
    ]


def _judged_examples(records: Sequence[Record]) -> Examples:
    return _record_examples([verdict.record for verdict in judge(records)])


def _record_examples(records: Sequence[Record]) -> Examples:
    game, states, plies = Gomoku.from_config(records[0].game), start_states(records), []
    for_black = np.array([{"black": 1, "white": -1}.get(r.result or "", 0) for r in records])
    lots = np.array([_lot(np.array(record.moves)) for record in records])
    for ply in range(max(len(record.moves) for record in records) + 1):
        actions = np.array([r.moves[ply] if ply < len(r.moves) else PASS_OVER for r in records])
        policy = np.float32(actions[:, None] == np.arange(game.num_actions))
        value = np.float32(for_black * (1 - 2 * states.player))
        plies.append(take(Examples(Batch(states, policy, value), lots), actions != PASS_OVER))  # type: ignore[arg-type]
        states, _ = advance(game, states, actions)
    return concatenate(plies)


def _shard_examples(folder: DataFolder, game: Game, td_lambda: float, shard: Shard) -> Examples:
    """The value targets are those that the replay would hold."""
    arrays, like = folder.read(shard), {"state": jax.eval_shape(game.init)}
    states = jax.tree.unflatten(jax.tree.structure(like), [arrays[n] for n in named_leaves(like)])
    lengths = np.unique(arrays["game"], return_counts=True)[1]
    sign = 1 - 2 * np.float32(arrays["to_play"])
    searched, target = sign * arrays["value"], sign * arrays["outcome"]
    for before_end in range(lengths.max()):
        rows = (np.cumsum(lengths) - 1 - before_end)[lengths > before_end]
        later = target[rows + 1] if before_end else target[rows]
        target[rows] = (1 - td_lambda) * searched[rows] + td_lambda * later
    batch = Batch(states["state"], decode_policy(arrays["policy"]), sign * target)  # type: ignore[arg-type]
    return Examples(batch, np.repeat([_lot(moves) for moves in arrays["moves"]], lengths))


def _lot(moves: np.ndarray) -> float:
    return zlib.crc32(moves.astype("<i4").tobytes()) / 2**32
