"""Playing several moves through the rules: given lists, random openings, and forced replies."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.core.batching import select
from azjax.core.compiling import compiled
from azjax.core.game import Game, HasOpenings
from azjax.core.loops import bounded_loop
from azjax.core.types import PRNGKey, State

PASS_OVER = -1  # in place of an action: the state stays as it is
# A longer chain of forced replies is rare, and its rest is searched like any other position.
MOST_REPLIES = 4


class Status(NamedTuple):
    """What the rules say about a batch of states."""

    to_play: np.ndarray  # [B]
    legal: np.ndarray  # [B, A]
    over: np.ndarray  # [B]
    returns: np.ndarray  # [B, 2]


def advance(game: Game, states: State, actions: Sequence[int] | np.ndarray) -> tuple[State, Status]:
    """Plays one action in each of `[B]` states, or none for PASS_OVER. Results are NumPy's."""
    program = getattr(game, "stored_advance", None) or advancing_program(game)
    return jax.device_get(program(states, np.asarray(actions, np.int32)))


@functools.cache
def advancing_program(game: Game) -> Any:
    """A game may bring this ready compiled, as its `stored_advance`."""

    def one(state: State, action: Array) -> tuple[State, Status]:
        state = select(action == PASS_OVER, state, game.step(state, jnp.maximum(action, 0)))
        facts = game.to_play, game.legal_actions, game.is_terminal, game.returns
        return state, Status(*(fact(state) for fact in facts))  # type: ignore[arg-type]

    # With the usual options, the sums of a step of 19x19 Go take eight times as long.
    return compiled(jax.vmap(one), tuning="one thread")


def replay_moves(
    game: Game, starts: State, games: Sequence[Sequence[int]]
) -> tuple[State, np.ndarray]:
    """Plays each game from its start, as far as it is legal.

    Returns the `[B]` states reached, and how many moves of each game were played.
    """
    moves = np.full((len(games), max(map(len, games)) + 1), PASS_OVER)
    for row, listed in zip(moves, games, strict=True):
        row[: len(listed)] = listed
    rows, played = np.arange(len(games)), np.zeros(len(games), int)
    states, status = advance(game, starts, np.full(len(games), PASS_OVER))
    while True:
        actions = moves[rows, played]
        exists = (actions >= 0) & (actions < game.num_actions)
        going = exists & ~status.over & status.legal[rows, actions * exists]
        if not going.any():
            return states, played
        states, status = advance(game, states, np.where(going, actions, PASS_OVER))
        played += going


def random_opening(game: Game, key: PRNGKey, fewest: int, most: int) -> tuple[State, Array]:
    """A state after some random moves, and those moves, `[max_steps]` padded with -1.

    The opening stops short of a move that would end the game.
    """
    count_key, moves_key = jax.random.split(key)
    count = jax.random.randint(count_key, (), fewest, most + 1)
    most = min(most, game.max_steps)

    def move(carry: tuple[State, Array], key: PRNGKey) -> tuple[tuple[State, Array], Array]:
        state, left = carry
        logits = game.opening_logits(state) if isinstance(game, HasOpenings) else 0.0
        action = jax.random.categorical(key, jnp.where(game.legal_actions(state), logits, -jnp.inf))
        after = game.step(state, action)
        taken = (left > 0) & ~game.is_terminal(after)
        carry = select(taken, after, state), jnp.where(taken, left - 1, 0)
        return carry, jnp.where(taken, action, -1)

    (state, _), moves = jax.lax.scan(move, (game.init(), count), jax.random.split(moves_key, most))
    return state, jnp.pad(moves, (0, game.max_steps - most), constant_values=-1)


def play_forced_replies(game: Any, states: State, wanted: Array) -> tuple[State, Array]:
    """Plays on while the mover has no choice, in those of the `[B]` states that are `wanted`.

    Returns the states reached, and the replies, `[B, MOST_REPLIES]` padded with -1.
    """
    first = jnp.where(wanted, jax.vmap(game.forced_reply)(states), PASS_OVER)
    return play_while_forced(game, states, first, MOST_REPLIES)


def play_while_forced(game: Any, states: State, actions: Array, most: int) -> tuple[State, Array]:
    """Plays an action or PASS_OVER in each of `[B]` states, and after it any forced replies.

    One loop plays them all, so that the rules are compiled once. Returns the states reached, and
    the moves, `[B, most]` padded with -1.
    """

    def move(count: Array, carry: tuple[State, Array, Array]) -> tuple[State, Array, Array]:
        states, actions, moves = carry
        states = select(actions >= 0, jax.vmap(game.step)(states, actions), states)
        replies = jnp.where(actions >= 0, jax.vmap(game.forced_reply)(states), PASS_OVER)
        return states, replies, moves.at[:, count].set(actions)

    start = states, jnp.int32(actions), jnp.full((len(actions), most), -1)
    states, _, moves = bounded_loop(lambda carry: (carry[1] >= 0).any(), move, start, most)
    return states, moves
