"""Go, behind the Game protocol."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy
from jax import Array

from azjax.config.games import GO_KOMI
from azjax.core.types import State
from azjax.errors import UserError
from azjax.games.go import pgx_state
from azjax.games.go.bitboards import area, to_bits, to_points
from azjax.games.go.light_board import LightBoard, light_board
from azjax.games.go.notation import GoNotation
from azjax.games.go.planes import alphago_planes
from azjax.games.go.rollouts import NUM_PATTERNS, pattern_numbers, play_out
from azjax.games.pgx import PgxGame, PgxState, load_pgx


class KomiState(NamedTuple):
    """A `PgxState` that carries its own komi, so that one compiled program serves every komi."""

    inner: State
    moves: Array
    view: Array
    komi: Array  # [] float32


@dataclasses.dataclass(frozen=True)
class Go(PgxGame):
    """`go_9x9` or `go_19x19`, scored by area with every stone alive.

    An action is `row * size + column` with row 0 at the top, and the last one is the pass. A move
    that would bring back an earlier board is illegal. The komi is `komi`, except `with_komi`.
    """

    margin_weight: float = dataclasses.field(default=0.0, repr=False)

    komi = GO_KOMI
    num_patterns = NUM_PATTERNS

    @property
    def size(self) -> int:
        return math.isqrt(self.num_actions)

    @property
    def pass_action(self) -> int:
        return self.num_actions - 1

    @property
    def notation(self) -> GoNotation:
        return GoNotation(self)

    def step(self, state: PgxState, action: Array) -> PgxState:
        played = super().step(PgxState(state.inner, state.moves, state.view), action)
        inner = pgx_state.without_repeats(played.inner, self.size)
        return state._replace(inner=inner, moves=played.moves)

    def returns(self, state: PgxState) -> Array:
        if not (isinstance(state, KomiState) or self.margin_weight):
            return super().returns(state)  # pgx has counted already, with the usual komi.
        score, weight = self.score(state), self.margin_weight
        # A lead of one row of the board gives a half. Even a rout still gains by a point more.
        margin = jnp.arctan(score / self.size) * 2 / jnp.pi
        blacks = ((1 - weight) * jnp.sign(score) + weight * margin) * self.is_terminal(state)
        return jnp.stack([blacks, -blacks])

    def with_margin(self, weight: float) -> "Go":
        return dataclasses.replace(self, margin_weight=weight)

    def with_komi(self, state: PgxState, komi: float) -> State:
        """The same position, in a game that is scored with this komi. A whole one allows draws."""
        return KomiState(state.inner, state.moves, state.view, jnp.float32(komi))

    def komi_of(self, state: PgxState) -> Array | float:
        return state.komi if isinstance(state, KomiState) else self.komi

    def with_stones(self, black: Sequence[int], white: Sequence[int], player: int) -> PgxState:
        """A first state with stones already placed, and `player` to move. Not for compiled code."""
        points = [*black, *white]
        if len(set(points)) < len(points) or not set(points) <= set(range(self.pass_action)):
            raise UserError("a setup stone is off the board, or on top of another.")
        board = np.zeros((self.size, self.size), np.int32)
        board.flat[list(black)], board.flat[list(white)] = 1, -1
        inner = pgx_state.set_up(*load_pgx(self.name), _pgx_labels(board).ravel(), player)
        inner = jax.tree.map(jnp.asarray, inner.replace(observation=None))
        return self.init()._replace(inner=inner)

    def labels(self, state: PgxState) -> Array:
        """`[N, N]`: equal within a chain; above 0 for the mover's, and 0 where empty."""
        return self._seen(state, pgx_state.labels(state.inner))

    def board(self, state: PgxState) -> Array:
        """`[N, N]`: 1 for Black, -1 for White, and 0 for an empty point."""
        return jnp.sign(self.labels(state)) * (1 - 2 * self.to_play(state))

    def owners(self, state: PgxState) -> Array:
        """`[N, N]`: 1 for Black's area, -1 for White's, and 0 for a point that is neither's."""
        black, white = (to_bits(self.board(state) == stone) for stone in (1, -1))
        return jnp.int32(to_points(area(black, white))) - to_points(area(white, black))

    def score(self, state: PgxState) -> Array:
        """Black's area, less White's and the komi."""
        return self.owners(state).sum() - self.komi_of(state)

    def opening_logits(self, state: PgxState) -> Array:
        """Any point on the third line or above."""
        inside = np.pad(np.ones((self.size - 4,) * 2, bool), 2)
        return jnp.where(np.append(inside, False), 0.0, -30.0)

    def planes(self, state: PgxState, name: str) -> Array:
        """`alphago` is the paper's 48 planes and then the colour, and `rich` is those with no
        ladders read. `patterns` is `[N, N, 4]`."""
        if name in ("alphago", "rich"):
            legal = self.legal_actions(state)[:-1].reshape(self.size, self.size)
            history = self._seen(state, pgx_state.history(state.inner))
            board, labels = self._light_board(state), self.labels(state)
            planes = alphago_planes(board, labels, history, legal, ladders=name == "alphago")
            return jnp.dstack([planes, jnp.full_like(planes[..., 0], self.to_play(state) == 0)])
        if name == "patterns":
            return pattern_numbers(self._light_board(state))
        raise UserError(f"Go has no planes {name!r}; choose plain, rich, alphago or patterns.")

    def roll_out(self, state: PgxState, choose: Callable[[Array, Array, Array], Array]) -> Array:
        """Nobody fills an own eye, or passes while there is another move, unless to win at once."""
        passes, sign = pgx_state.passes(state.inner), 1 - 2 * self.to_play(state)
        ends_now = self.is_terminal(state) | (passes == 1) & (self.score(state) * sign > 0)
        moves_left = jnp.where(ends_now, 0, self.max_steps - jnp.int32(state.moves))
        movers_lead = play_out(self._light_board(state), passes, moves_left, choose)
        black_wins = jnp.sign(movers_lead * sign - self.komi_of(state))
        returns = jnp.stack([black_wins, -black_wins])
        return jnp.where(self.is_terminal(state), self.returns(state), returns)

    def _light_board(self, state: PgxState) -> LightBoard:
        now, before = self._seen(state, pgx_state.history(state.inner)[:2])
        ko, last = self._seen(state, pgx_state.ko(state.inner)), (now != 0) & (before == 0)
        return light_board(self.labels(state), ko, last)

    def _seen(self, state: PgxState, by_point: Array) -> Array:
        """`[..., P]` of pgx's, as `[..., N, N]` in the state's view."""
        turned = by_point[..., jnp.asarray(self._sources[0])[state.view]]
        return turned.reshape(*by_point.shape[:-1], self.size, self.size)


def _pgx_labels(board: np.ndarray) -> np.ndarray:
    """pgx labels a chain with its first point plus one, and with its colour's sign."""
    labels, by_liberty = np.zeros_like(board), scipy.ndimage.binary_dilation(board == 0)
    for stone in (1, -1):
        numbers, chains = scipy.ndimage.label(board == stone)
        for number in range(1, chains + 1):
            chain = numbers == number
            if not by_liberty[chain].any():
                raise UserError("some setup stones have no liberty.")
            labels[chain] = stone * (chain.argmax() + 1)
    return labels
