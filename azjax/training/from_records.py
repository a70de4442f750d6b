"""Game records as training positions."""

from collections.abc import Iterator, Sequence

import jax
import numpy as np

from azjax.errors import UserError
from azjax.games.gomoku import Gomoku
from azjax.games.replaying import PASS_OVER, advance, take
from azjax.records.judging import start_states
from azjax.records.record import Record
from azjax.training.replay import Batch

GAMES_AT_ONCE = 256


def record_batches(records: Sequence[Record], batch_size: int, seed: int = 0) -> Iterator[Batch]:
    """Every position before a move, once, in NumPy batches; the last batch may be short.

    The policy is the move played, and the value is the result for the mover, or 0 if there is none.
    Positions are shuffled among 256 random games at a time, so memory stays small.
    """
    if len({record.game for record in records}) > 1:
        raise UserError("these records differ in size or rule; pass those of one game at a time.")
    rng, left = np.random.default_rng(seed), list[Batch]()
    shuffled = [records[index] for index in rng.permutation(len(records))]
    for first in range(0, len(shuffled), GAMES_AT_ONCE):
        parts = [*left, *_positions(shuffled[first : first + GAMES_AT_ONCE])]
        pool = jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts)
        order = rng.permutation(len(pool.value))
        whole = len(order) - len(order) % batch_size
        for start in range(0, whole, batch_size):
            yield take(pool, order[start : start + batch_size])
        left = [take(pool, order[whole:])]
    yield from (batch for batch in left if len(batch.value))


def _positions(records: Sequence[Record]) -> Iterator[Batch]:
    """The positions of each ply in turn."""
    game, states = Gomoku.from_config(records[0].game), start_states(records)
    for_black = np.array([{"black": 1, "white": -1}.get(r.result or "", 0) for r in records])
    for ply in range(max(len(record.moves) for record in records) + 1):
        actions = np.array([r.moves[ply] if ply < len(r.moves) else PASS_OVER for r in records])
        policy = np.float32(actions[:, None] == np.arange(game.num_actions))
        value = np.float32(for_black * (1 - 2 * states.player))
        yield take(Batch(states, policy, value), actions != PASS_OVER)  # type: ignore[arg-type]
        states, _ = advance(game, states, actions)
