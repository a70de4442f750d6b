"""pgx's two-player deterministic games, behind the Game protocol."""

import dataclasses
import functools
import pkgutil
from typing import TYPE_CHECKING, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.config.games import GAMES
from azjax.core.batching import select
from azjax.core.game import square_symmetries
from azjax.core.notation import Notation
from azjax.core.types import State
from azjax.errors import UserError, suggest

if TYPE_CHECKING:
    import pgx

# pgx's two-player deterministic games, and the most steps that each can last.
PGX_STEPS = {
    "animal_shogi": 256,
    "chess": 512,
    "connect_four": 42,
    "gardner_chess": 256,
    "go_9x9": 162,
    "go_19x19": 722,
    "hex": 122,
    "othello": 124,
    "shogi": 512,
    "tic_tac_toe": 9,
}


class PgxState(NamedTuple):
    inner: State  # pgx's, less its observation, which is most of a chess state's 46 KB
    moves: Array  # [] int16
    view: Array  # [] int8: the symmetry under which planes and actions are seen


@dataclasses.dataclass(frozen=True)
class PgxGame:
    """One of pgx's games. Actions are pgx's own, and player 0 is whoever moves first.

    Args:
        name: pgx's name for the game, such as `othello` or `go_9x9`.

    >>> PgxGame("connect_four").num_actions
    7
    """

    name: str

    def __new__(cls, name: str = "", **its_own_fields: object) -> "PgxGame":
        """A game that has a subclass of its own, as Go has, is made as that."""
        if cls is PgxGame and name in PGX_STEPS:
            return object.__new__(pkgutil.resolve_name(GAMES[name].code))
        return object.__new__(cls)

    def __post_init__(self) -> None:
        if self.name not in PGX_STEPS:
            hint = suggest(self.name, PGX_STEPS)
            raise UserError(f"{self.name} is not a two-player deterministic pgx game; {hint}")

    @property
    def num_actions(self) -> int:
        return len(load_pgx(self.name).start.legal_action_mask)

    @property
    def max_steps(self) -> int:
        return PGX_STEPS[self.name]

    def init(self) -> PgxState:
        inner = jax.tree.map(jnp.asarray, load_pgx(self.name).start.replace(observation=None))
        return PgxState(inner, jnp.int16(0), jnp.int8(0))

    def step(self, state: PgxState, action: Array) -> PgxState:
        env, start = load_pgx(self.name)
        real = jnp.asarray(self._sources[1])[state.view, action]
        inner = env.step(state.inner.replace(observation=start.observation), real)
        inner = jax.tree.map(lambda new, old: new.astype(old.dtype), inner, start)
        # pgx zeroes the rewards of a finished game that is stepped again.
        played = PgxState(inner.replace(observation=None), state.moves + 1, state.view)
        return select(self.is_terminal(state), state, played)

    def observe(self, state: PgxState) -> Array:
        env, start = load_pgx(self.name)
        planes = env.observe(state.inner.replace(observation=start.observation))
        points = planes.reshape(-1, planes.shape[-1])
        if self.num_symmetries > 1:
            points = points[jnp.asarray(self._sources[0])[state.view]]
        return points.reshape(planes.shape).astype(jnp.float32)

    def legal_actions(self, state: PgxState) -> Array:
        legal = state.inner.legal_action_mask
        if self.num_symmetries > 1:
            legal = legal[jnp.asarray(self._sources[1])[state.view]]
        return legal

    def to_play(self, state: PgxState) -> Array:
        return jnp.int32(state.inner.current_player != self._first_id)

    def is_terminal(self, state: PgxState) -> Array:
        return state.inner.terminated | (state.moves >= self.max_steps)

    def returns(self, state: PgxState) -> Array:
        return jnp.roll(state.inner.rewards, self._first_id)

    @property
    def num_symmetries(self) -> int:
        return len(self._sources[0])

    def transform(self, state: PgxState, policy: Array, symmetry: Array) -> tuple[PgxState, Array]:
        """pgx's state stays as it is, and only the view of it turns."""
        points, actions = self._sources
        view = jnp.asarray(_compositions(points))[state.view, symmetry]
        return state._replace(view=view), policy[jnp.asarray(actions)[symmetry]]

    @property
    def notation(self) -> Notation | None:
        return ConnectFourNotation(self) if self.name == "connect_four" else None

    @property
    def action_points(self) -> np.ndarray | None:
        height, width, _ = load_pgx(self.name).start.observation.shape
        # These games count squares file by file, and turn the board for their planes.
        points = np.arange(height * width).reshape(height, width)
        if self.name in ("chess", "gardner_chess"):  # an action is a square, then a kind of move
            return np.repeat(np.rot90(points, -1).ravel(), self.num_actions // points.size)
        if self.name in ("shogi", "animal_shogi"):  # a kind of move, then a square
            return np.resize(np.rot90(points, 1).ravel(), self.num_actions)
        return None

    def pack(self, state: PgxState) -> PgxState:
        """Masks of actions take one bit each."""
        return jax.tree.map(lambda a: jnp.packbits(a) if self._is_mask(a) else a, state)

    def unpack(self, packed: PgxState) -> PgxState:
        def restored(like: Array, bits: Array) -> Array:
            return jnp.unpackbits(bits, count=like.size) == 1 if self._is_mask(like) else bits

        return jax.tree.map(restored, jax.eval_shape(self.init), packed)

    def _is_mask(self, array: Array) -> bool:
        return array.dtype == bool and array.shape == (self.num_actions,)

    @property
    def _first_id(self) -> int:
        """pgx deals out the players' ids at random."""
        return int(load_pgx(self.name).start.current_player)

    @functools.cached_property
    def _sources(self) -> tuple[np.ndarray, np.ndarray]:
        """`[S, H * W]` and `[S, A]`: under each symmetry, where points and actions come from."""
        height, width, _ = load_pgx(self.name).start.observation.shape
        points, actions = np.arange(height * width), np.arange(self.num_actions)
        if self.name == "connect_four":
            mirrored = points.reshape(height, width)[:, ::-1].ravel()
            return np.stack([points, mirrored]), np.stack([actions, actions[::-1]])
        if self.name.startswith(("go_", "othello", "tic_tac_toe")):
            turned, passing = square_symmetries(width), np.tile(actions[len(points) :], (8, 1))
            return turned, np.hstack([turned, passing])
        return points[None], actions[None]


def _compositions(sources: np.ndarray) -> np.ndarray:
    """`[S, S]`: the one symmetry that does the work of a first and then a second."""
    numbers = {tuple(source): number for number, source in enumerate(sources)}
    table = [[numbers[tuple(first[second])] for second in sources] for first in sources]
    return np.array(table, np.int8)


class _Loaded(NamedTuple):
    env: "pgx.Env"
    start: State  # in NumPy arrays


@functools.cache
def load_pgx(name: str) -> _Loaded:
    """pgx's environment of this name, and its first state."""
    # pgx makes arrays as it is imported, and this may first be called inside a trace.
    with jax.core.eval_context():
        import pgx

        env = pgx.make(name)
        return _Loaded(env, jax.device_get(jax.jit(env.init)(jax.random.PRNGKey(0))))


class ConnectFourNotation(Notation):
    """A move is a column, by its letter or its number."""

    example = "d or 4"
    move_is = "a column"

    def format_move(self, action: int) -> str:
        return self.columns[action]

    def parse_moves(self, text: str) -> list[int]:
        return super().parse_moves(text.translate(str.maketrans("1234567", "abcdefg")))

    def point(self, state: State, action: int) -> int:
        board = self.board(state)
        lowest_empty_row = int((board[:, action] == 0).sum()) - 1
        return lowest_empty_row * board.shape[1] + action

    def why_illegal(self, state: State, action: int) -> str:
        return "is a full column"
