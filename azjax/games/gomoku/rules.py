"""The rules of Gomoku, and no more. `game.py` adds what searches, networks and people need."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.config.files import validate
from azjax.config.settings import GameConfig, Rule
from azjax.core.batching import select
from azjax.errors import UserError
from azjax.games.gomoku.batched.bitboards import to_lines
from azjax.games.gomoku.batched.fouls import find_fouls
from azjax.games.gomoku.batched.threats import Side, winning_stones

AGES = 8
# Jitted so that it is traced once: tracing is most of a warm start.
_to_lines = jax.jit(to_lines)


class GomokuState(NamedTuple):
    board: Array  # [N, N] int8: 1 Black, -1 White, 0 empty; row 0 at the top
    player: Array  # [] int8: who moves; 0 is Black
    moves: Array  # [] int16: how many have been played
    recent: Array  # [R] int16: the latest moves, newest first, or -1; all stones if they get lifted
    over: Array  # [] bool
    outcome: Array  # [] int8: 1 if Black has won, -1 if White has
    fouls: Array | None  # [N, N] bool under renju: the points forbidden to Black


@dataclasses.dataclass(frozen=True)
class Rules:
    """The part of `Gomoku` that decides which moves are legal, and who has won."""

    size: int = 15
    rule: Rule = "freestyle"
    in_a_row: int = 5
    max_moves: int | None = None
    max_stones: int | None = None

    def __post_init__(self) -> None:
        validate(GameConfig, dataclasses.asdict(self))

    @property
    def num_actions(self) -> int:
        return self.size**2

    @property
    def max_steps(self) -> int:
        limit = self.max_moves or self.num_actions
        return limit if self.max_stones else min(limit, self.num_actions)

    def init(self) -> GomokuState:
        board = jnp.zeros((self.size, self.size), jnp.int8)
        return GomokuState(
            board=board,
            player=jnp.int8(0),
            moves=jnp.int16(0),
            recent=jnp.full(2 * self.max_stones if self.max_stones else AGES, -1, jnp.int16),
            over=jnp.bool(False),
            outcome=jnp.int8(0),
            fouls=board != 0 if self.rule == "renju" else None,
        )

    def step(self, state: GomokuState, action: Array) -> GomokuState:
        stone = 1 - 2 * state.player
        point = self.points == action
        board = jnp.where(point, stone, state.board)
        if self.max_stones:
            board = jnp.where(self.points == state.recent[-1], 0, board)
        played = self.arrange(board, 1 - state.player)._replace(
            moves=state.moves + 1, recent=jnp.roll(state.recent, 1).at[0].set(jnp.int16(action))
        )
        drawn = (played.moves >= self.max_steps) | (board != 0).all()
        stuck = ~self.legal_actions(played).any() & ~drawn  # Black, with only fouls left
        won = self.side(played, state.player).fives(0).any() | stuck
        played = played._replace(over=won | drawn, outcome=jnp.where(won, stone, 0))
        legal = (self.legal_actions(state) & point.reshape(-1)).any()
        forfeited = state._replace(over=jnp.bool(True), outcome=-stone)
        return select(state.over, state, select(legal, played, forfeited))

    def legal_actions(self, state: GomokuState) -> Array:
        return self.open_to(state, state.player).reshape(-1)

    def to_play(self, state: GomokuState) -> Array:
        return state.player.astype(jnp.int32)

    def is_terminal(self, state: GomokuState) -> Array:
        return state.over

    def returns(self, state: GomokuState) -> Array:
        return jnp.stack([state.outcome, -state.outcome], dtype=jnp.float32)

    def arrange(self, board: Array, player: Array) -> GomokuState:
        """The unfinished state with these `[N, N]` stones on the board, and `player` to move."""
        fouls = find_fouls(board == 1, board == 0) if self.rule == "renju" else None
        return self.init()._replace(
            board=jnp.int8(board),
            player=jnp.int8(player),
            moves=(board != 0).sum(dtype=jnp.int16),
            fouls=fouls,
        )

    def set_up(self, board: Array, player: Array) -> GomokuState:
        """`arrange`, for stones that may already have ended the game."""
        state = self.arrange(board, player)
        black, white = (self.side(state, jnp.int8(side)).fives(0).any() for side in (0, 1))
        outcome = jnp.int8(black) - jnp.int8(white)
        return state._replace(over=black | white | (board != 0).all(), outcome=outcome)

    def winning_line(self, state: GomokuState) -> Array:
        """`[N, N]` bool: the stones of the line that won, if one did."""
        return winning_stones(self.side(state, (1 - state.outcome) // 2))

    @property
    def points(self) -> np.ndarray:
        """`[N, N]`: each point's action."""
        return np.arange(self.num_actions).reshape(self.size, self.size)

    def side(self, state: GomokuState, player: Array) -> Side:
        """One player's stones and the empty points, as bitboards."""
        exact = player == 0 if self.rule == "renju" else self.rule == "standard"
        black, white = _to_lines(state.board == np.array([1, -1], np.int8)[:, None, None])
        own = jnp.where(player == 0, black, white)
        empty = to_lines(np.ones(state.board.shape, bool)) & ~black & ~white
        return Side(own, empty, own * exact, self.size, self.in_a_row)

    def sides(self, state: GomokuState) -> tuple[Side, Side]:
        """The mover's view of the lines, and the opponent's.

        The network, tactics and the solver all start from this, and XLA computes it once for them.
        """
        return self.side(state, state.player), self.side(state, 1 - state.player)

    def open_to(self, state: GomokuState, player: Array | int) -> Array:
        """`[N, N]` bool: where this player could place a stone."""
        empty = state.board == 0
        return empty if state.fouls is None else empty & ~(state.fouls & (player == 0))

    def require_fixed_stones(self) -> None:
        if self.max_stones:
            raise UserError("threats and tactics do not allow for max_stones; turn them off.")
