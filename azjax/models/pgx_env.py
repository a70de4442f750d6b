"""Any game as a `pgx.Env`."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pgx
from jax import Array
from pgx._src import struct

from azjax.config.plugins import as_sequence, name_of
from azjax.config.settings import GameConfig
from azjax.core.batching import select, take
from azjax.core.game import Game, input_planes
from azjax.core.notation import Notation, notation_of
from azjax.core.types import PRNGKey, State
from azjax.drawing.pictures import board_picture
from azjax.drawing.svg import Picture, tiled
from azjax.games.building import build_game
from azjax.version import VERSION

BOARDS_SHOWN = 4


def id_of(game: Game) -> str:
    """Its class, and none of its settings. The prefix keeps it apart from pgx's own names."""
    return f"azjax-{type(game).__name__.lower()}"


@struct.dataclass
class EnvState(pgx.State):
    """pgx's fields, and the game's own state as `_x`, where pgx's games keep theirs."""

    _x: State
    _first_id: Array  # [] int32: the id of the game's player 0
    _game: Game = struct.field(pytree_node=False)

    @property
    def env_id(self) -> str:
        return id_of(self._game)

    def to_svg(self, **pgx_style: Any) -> str:
        return self._picture().svg

    def save_svg(self, filename: str | Path, **pgx_style: Any) -> None:
        self._picture().save(filename)

    def _picture(self) -> Picture:
        """The first boards of a batch. A game with no notation shows its first two planes."""
        notation = notation_of(self._game) or Notation(self._game)
        rows = itertools.islice(np.ndindex(self.terminated.shape), BOARDS_SHOWN)
        boards = [np.asarray(notation.board(take(jax.device_get(self._x), row))) for row in rows]
        no_line = np.zeros_like(boards[0], bool)
        return tiled([[board_picture(b, [], no_line, columns=notation.columns) for b in boards]])


class GameEnv(pgx.Env):
    """`azjax.as_pgx` makes one."""

    version, num_players = f"azjax-{VERSION}", 2

    def __init__(self, game: Game, inputs: Sequence[str]) -> None:
        self.game = build_game(GameConfig(name=name_of(game)), game)  # which checks it
        self.inputs = tuple(as_sequence(inputs))
        jax.eval_shape(self._init, jax.random.key(0))  # which checks those

    @property
    def id(self) -> str:
        return id_of(self.game)

    def step(self, state: EnvState, action: Array, key: Array | None = None) -> EnvState:
        """pgx's own would choose among whole states three times, to do what a `Game` has done."""
        return self._step(state, action, key)

    def _init(self, key: PRNGKey) -> EnvState:
        first_id = jnp.int32(jax.random.bernoulli(key))
        return self._state(self.game.init(), first_id, jnp.int32(0), jnp.bool(False))

    def _step(self, state: EnvState, action: Array, key: Array | None) -> EnvState:
        ended = state.terminated | state.truncated
        played = select(state.truncated, state._x, self.game.step(state._x, action))
        after = self._state(played, state._first_id, state._step_count + ~ended, state.truncated)
        returns = jnp.float32(self.game.returns(played))
        by_id = jnp.where(state._first_id == 0, returns, returns[::-1])
        return after.replace(rewards=jnp.where(ended, 0, by_id))

    def _observe(self, state: EnvState, player_id: Array) -> Array:
        return state.observation

    def _state(self, own: State, first_id: Array, steps: Array, truncated: Array) -> EnvState:
        over = self.game.is_terminal(own)
        return EnvState(
            current_player=jnp.int32(self.game.to_play(own)) ^ first_id,
            observation=input_planes(self.game, self.inputs, own),
            rewards=jnp.zeros(2, jnp.float32),
            terminated=over,
            truncated=truncated,
            legal_action_mask=self.game.legal_actions(own) | over,
            _step_count=steps,
            _x=own,
            _first_id=first_id,
            _game=self.game,
        )
