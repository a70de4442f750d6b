"""Where games start. A start is a list of moves, so a game's history and plies are always whole."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.config.plugins import short_name
from azjax.core.batching import select
from azjax.core.compiling import row_by_row
from azjax.core.game import Game
from azjax.core.shapes import require_shape
from azjax.core.types import PRNGKey, State
from azjax.errors import UserError
from azjax.learn.sampling import ReplayView

# From `(game, key, openings)`, and `replay` if it names that, to `[B, n]` moves padded with -1.
Starts = Callable[..., Array]


@dataclasses.dataclass(frozen=True, eq=False)
class ListedStarts:
    """Starts from one of `L` lists of moves, drawn uniformly, after some of its moves.

    Args:
        moves: all the lists, end to end.
        first: `[L]` where each begins.
        fewest, most: `[L]` how many of its moves a start has.
    """

    moves: np.ndarray
    first: np.ndarray
    fewest: np.ndarray
    most: np.ndarray

    def __call__(self, game: Game, key: PRNGKey, openings: Array) -> Array:
        list_key, length_key = jax.random.split(key)
        chosen = jax.random.randint(list_key, (len(openings), 1), 0, len(self.first))
        first, fewest, most = (jnp.asarray(a)[chosen] for a in (self.first, self.fewest, self.most))
        length = jax.random.randint(length_key, chosen.shape, fewest, most + 1)
        ply = jnp.arange(self.most.max())
        return jnp.where(ply < length, jnp.asarray(self.moves)[first + ply], -1)


def reads_replay(starts: Starts) -> bool:
    return "replay" in inspect.signature(starts).parameters


def run_starts(
    starts: Starts, game: Game, key: PRNGKey, openings: Array, replay: ReplayView | None
) -> Array:
    """`[B, max_steps]`: the moves that `starts` gives in place of these `openings`.

    Starts that read the replay leave the openings as they are while it has no position.
    """
    if not reads_replay(starts):
        return _padded(starts, game, starts(game, key, openings), len(openings))
    if replay is None:
        return openings
    moves = _padded(starts, game, starts(game, key, openings, replay=replay), len(openings))
    return jnp.where(replay.size > 0, moves, openings)


def play_starts(game: Game, moves: Array) -> tuple[State, Array]:
    """Plays `[B, n]` moves, each row up to one that is -1, is illegal or would end the game.

    Returns the `[B]` states reached, and how many moves of each row were played.
    """
    return jax.vmap(row_by_row(functools.partial(_play_start, game)))(moves)


def _play_start(game: Game, moves: Array) -> tuple[State, Array]:
    def is_listed(ply: Array) -> Array:
        action = moves.at[ply].get(mode="fill", fill_value=-1)
        return (action >= 0) & (action < game.num_actions)

    def move(carry: tuple[State, Array, Array]) -> tuple[State, Array, Array]:
        state, ply, _ = carry
        after = game.step(state, moves[ply])
        is_taken = ~game.is_terminal(after)  # An illegal move ends the game too.
        return select(is_taken, after, state), ply + is_taken, is_taken & is_listed(ply + 1)

    start = game.init(), jnp.int32(0), is_listed(jnp.int32(0))
    state, played, _ = jax.lax.while_loop(lambda carry: carry[2], move, start)
    return state, played


def _padded(starts: Starts, game: Game, moves: Any, batch: int) -> Array:
    part = f"the starts {short_name(starts)}"
    shape: tuple[int, ...] = getattr(moves, "shape", ())
    width = shape[-1] if len(shape) == 2 else game.max_steps
    require_shape(part, "its moves", moves, (batch, width), "iu")
    if width > game.max_steps:
        raise UserError(f"{part} must give at most {game.max_steps} moves a row, not {width}.")
    return jnp.pad(jnp.int32(moves), ((0, 0), (0, game.max_steps - width)), constant_values=-1)
