"""Games that are only lists of moves, such as records, as positions to learn from."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np

from azjax.core.batching import concatenate, rebatched, stack, take
from azjax.core.game import Game
from azjax.core.stepping import PASS_OVER, advance
from azjax.core.types import State
from azjax.errors import UserError
from azjax.games.building import build_game
from azjax.learn.samples import Batch
from azjax.learn.target_set import TargetSet, targets_of_games
from azjax.records.record import Record
from azjax.records.replaying import start_states

GAMES_AT_ONCE = 256
T = TypeVar("T")


class Played(NamedTuple):
    """Positions of some games. The policy is the move played, and the value is the result."""

    batch: Batch
    game: np.ndarray  # [B] which one
    ply: np.ndarray  # [B] its moves so far
    mover: np.ndarray  # [B]


def record_batches(records: Sequence[Record], batch_size: int, seed: int = 0) -> Iterator[Batch]:
    """Every position before a move, once, in NumPy batches; the last batch may be short.

    A batch has `states`, the move played as a one-hot `policy` `[B, A]`, and `value` `[B]`: the
    result for the mover, or 0 if there is none.

    Args:
        records: of one size and rule, as `read_records` gives.
        batch_size: positions a batch.
        seed: shuffles the positions among 256 random games at a time, so memory stays small.
    """
    if len({record.game for record in records}) > 1:
        raise UserError("these records differ in size or rule; pass those of one game at a time.")
    rng = np.random.default_rng(seed)
    shuffled = [records[index] for index in rng.permutation(len(records))]
    pools = (record_positions(group).batch for group in in_groups(shuffled))
    yield from rebatched(pools, batch_size, rng)


def in_groups(games: Sequence[T]) -> list[Sequence[T]]:
    firsts = range(0, len(games), GAMES_AT_ONCE)
    return [games[first : first + GAMES_AT_ONCE] for first in firsts]


def record_positions(records: Sequence[Record]) -> Played:
    """Every position before a move, of records that share their rules."""
    returns = [{"black": 1, "white": -1}.get(record.result or "", 0) for record in records]
    game, moves = build_game(records[0].game), [record.moves for record in records]
    return played_positions(game, moves, returns, start_states(records))


def played_positions(
    game: Game, games: Sequence[Sequence[int]], returns: Sequence[float], starts: State = None
) -> Played:
    """Every position before a move, ply by ply.

    Args:
        games: the actions of each of `G` games, all legal.
        returns: `[G]`, for player 0.
        starts: `[G]` first states, if they are not the game's own.
    """
    states = stack([jax.device_get(game.init())] * len(games)) if starts is None else starts
    actions, plies = np.full(len(games), PASS_OVER), []
    for ply in range(max(map(len, games)) + 1):
        states, status = advance(game, states, actions)
        actions = np.array([moves[ply] if ply < len(moves) else PASS_OVER for moves in games])
        policy: Any = (actions[:, None] == np.arange(game.num_actions)).astype(np.float32)
        value = (np.array(returns) * (1 - 2 * status.to_play)).astype(np.float32)
        every_game = Played(
            Batch(states, policy, value),
            game=np.arange(len(games)),
            ply=np.full(len(games), ply),
            mover=status.to_play,
        )
        plies.append(take(every_game, actions != PASS_OVER))
    return concatenate(plies)


def with_own_targets(targets: TargetSet, played: Played) -> Batch:
    """The positions with a user's targets too. The move and the result stand in for a search."""
    batch, game, ply = played.batch, played.game, played.ply
    if not targets.own or not len(game):
        return batch
    # One column more, so that every game has a ply with no position.
    rows = np.full((game.max() + 1, targets.game.max_steps + 1), -1)
    rows[game, ply] = np.arange(len(game))
    action = np.argmax(batch.policy, axis=1)
    moves = np.where(rows >= 0, action[rows], -1)[:, :-1]
    made = targets_of_games(
        targets,
        batch,
        ply=ply,
        following=rows[game, ply + 1],
        moves=moves[game],
        first_return=np.asarray(batch.value) * (1 - 2 * played.mover),
    )
    return made._replace(value=batch.value)
