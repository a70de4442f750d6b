"""All that azjax knows of the inside of pgx's Go state. A point here is pgx's own, never turned."""

import functools
import operator
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.core.types import State
from azjax.games.go.light_board import find_chains

if TYPE_CHECKING:
    import pgx


def labels(inner: State) -> Array:
    """`[P]`: equal within a chain; above 0 for the mover's, and 0 where empty."""
    return inner._x.board * _movers_sign(inner)


def history(inner: State) -> Array:
    """`[8, P]`: the last boards, newest first, with 1 for the mover and -1 for the opponent."""
    boards = inner._x.board_history
    return jnp.where(boards == 2, 0, boards) * _movers_sign(inner)  # 2: before the game began


def ko(inner: State) -> Array:
    """`[P]` bool: the point where the mover may not take back at once, if there is one."""
    return np.arange(len(inner._x.board)) == inner._x.ko


def passes(inner: State) -> Array:
    """How many of the last moves were passes."""
    return inner._x.consecutive_pass_count


def without_repeats(inner: State, size: int) -> State:
    """Bars the moves that bring an earlier board back, which pgx allows and then scores as lost."""
    keys, sign = _zobrist_keys(size), _movers_sign(inner)
    captured = find_chains(labels(inner).reshape(size, size)).captured.reshape(-1, size)
    difference = np.uint32(0)  # [earlier board, move]
    for word in range(2):
        empty, own, opposing = (jnp.asarray(keys[..., word])[stone] for stone in (0, sign, -sign))
        earlier = inner._x.hash_history[:, word]
        lifted = _hash_of(captured, (opposing ^ empty).reshape(size, size))
        after = earlier[inner._x.step_count - 1] ^ own ^ empty ^ lifted
        difference |= after ^ earlier[:, None]
    barred = jnp.append(difference.min(axis=0) == 0, False) & ~inner.terminated
    return inner.replace(legal_action_mask=inner.legal_action_mask & ~barred)


def set_up(env: "pgx.Env", start: State, chains: np.ndarray, player: int) -> State:
    """A first state with stones on the board. `chains` `[P]` are in pgx's labels."""
    stones, game = np.sign(chains), start._x
    keys = _zobrist_keys(round(len(chains) ** 0.5))
    hashes = game.hash_history.copy()
    # The last place is written only by the move that ends the longest game.
    hashes[-1] = np.bitwise_xor.reduce(keys[stones, np.arange(len(stones))])
    game = game._replace(
        step_count=np.int32(player),  # pgx tells the mover from it
        board=chains,
        board_history=np.broadcast_to(stones, game.board_history.shape),
        hash_history=hashes,
    )
    legal = _legal_actions(env, game)
    return start.replace(
        _x=game, current_player=start._player_order[player], legal_action_mask=legal
    )


@functools.partial(jax.jit, static_argnums=0)
def _legal_actions(env: "pgx.Env", game: State) -> Array:
    return env._game.legal_action_mask(game)


def _hash_of(sets: Array, keys: Array) -> Array:
    """`[S]`: the xor of the `[N, N]` keys of the points in each of `[S, N]` bitboards."""
    # A column at a time, since XLA reduces along two axes several times as slowly.
    columns = ((sets >> column & 1) * keys[:, column] for column in range(len(keys)))
    return jnp.bitwise_xor.reduce(functools.reduce(operator.xor, columns), axis=1)


def _movers_sign(inner: State) -> Array:
    return 1 - 2 * inner._x.color


def _zobrist_keys(size: int) -> np.ndarray:
    """`[3, P, 2]`: by stone (0, 1 or -1) and point, the two words that pgx's hash is made of."""
    from pgx._src.games.go import ZOBRIST_BOARD

    return np.asarray(ZOBRIST_BOARD)[:, : size * size]
