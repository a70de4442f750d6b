"""Positions to learn from that lie on disk: a data set or game records, a chunk at a time."""

import functools
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from azjax.config.settings import Config
from azjax.core.batching import concatenate, stack, take
from azjax.core.game import Game
from azjax.core.stepping import PASS_OVER, advance
from azjax.errors import UserError
from azjax.games.gomoku.game import Gomoku
from azjax.learn.replay import Batch
from azjax.records.judging import judge, start_states
from azjax.records.reading import find_records
from azjax.records.record import Choices, Record
from azjax.storage.arrays import named_leaves
from azjax.storage.dataset import DataFolder, Shard, decode_policy
from azjax.wording import counted

GAMES_AT_ONCE = 256


class Examples(NamedTuple):
    batch: Batch
    lot: np.ndarray  # [B] from 0 to 1: a hash of the game's moves, to hold whole games out by


class Chunk(NamedTuple):
    positions: int
    load: Callable[[], Examples]


class Played(NamedTuple):
    """Positions of some games. The policy is the move played, and the value is the result."""

    batch: Batch
    game: np.ndarray  # [B] which one
    ply: np.ndarray  # [B] its moves so far
    mover: np.ndarray  # [B]


def find_chunks(config: Config, game: Game, note: Callable[[str], None]) -> list[Chunk]:
    path, rules, opening = Path(config.data.path or ""), config.game, config.data.opening_moves
    if (folder := DataFolder(path)).exists:
        load = functools.partial(_shard_examples, folder, game, config.replay.td_lambda, opening)
        shards = folder.manifest()["shards"]
        chunks = [Chunk(shard.positions, functools.partial(load, shard)) for shard in shards]
    else:
        found = list(find_records(path, Choices(usual=rules)))
        records = [r for r in found if isinstance(r, Record) and r.game == rules and r.moves]
        if len(records) < len(found):
            note(
                f"Left out {len(found) - len(records):,} of {counted(len(found), 'game')} as "
                f"unreadable, empty, or not {rules.rule} on size {rules.size}."
            )
        # A tournament's files are in order of opening, and a pool should have many. Reversed,
        # so that this is not the lot that holds games out.
        records.sort(key=lambda record: lot_of(record.moves[::-1]))
        load = functools.partial(_judged_examples, opening)
        chunks = [
            Chunk(sum(len(r.moves) for r in group), functools.partial(load, group))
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
        pool = concatenate([*left, _record_positions(group).batch])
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


def played_positions(
    game: Game, games: Sequence[Sequence[int]], returns: Sequence[float], starts: Any = None
) -> Played:
    """Every position before a move. `returns` are player 0's."""
    states = stack([jax.device_get(game.init())] * len(games)) if starts is None else starts
    actions, plies = np.full(len(games), PASS_OVER), []
    for ply in range(max(map(len, games)) + 1):
        states, status = advance(game, states, actions)
        actions = np.array([moves[ply] if ply < len(moves) else PASS_OVER for moves in games])
        policy = (actions[:, None] == np.arange(game.num_actions)).astype(np.float32)
        value = (np.array(returns) * (1 - 2 * status.to_play)).astype(np.float32)
        places = np.arange(len(games)), np.full(len(games), ply), status.to_play
        plies.append(take(Played(Batch(states, policy, value), *places), actions != PASS_OVER))
    return concatenate(plies)


def lot_of(moves: Sequence[int] | np.ndarray) -> float:
    return zlib.crc32(np.asarray(moves, "<i4").tobytes()) / 2**32


def _judged_examples(opening: int | None, records: Sequence[Record]) -> Examples:
    played = _record_positions([verdict.record for verdict in judge(records)])
    return Examples(
        played.batch, np.array([lot_of(r.moves[:opening]) for r in records])[played.game]
    )


def _record_positions(records: Sequence[Record]) -> Played:
    returns = [{"black": 1, "white": -1}.get(record.result or "", 0) for record in records]
    game, moves = Gomoku.from_config(records[0].game), [record.moves for record in records]
    return played_positions(game, moves, returns, start_states(records))


def _shard_examples(
    folder: DataFolder, game: Game, td_lambda: float, opening: int | None, shard: Shard
) -> Examples:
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
    lots = [lot_of(moves[:opening]) for moves in arrays["moves"]]
    return Examples(batch, np.repeat(lots, lengths))
