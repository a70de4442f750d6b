"""The rules of Gomoku."""

import dataclasses
import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.config.files import validate
from azjax.config.settings import GameConfig, Rule
from azjax.core.batching import select
from azjax.core.game import ForcedWin, Tactics
from azjax.core.symmetries import square_symmetries
from azjax.errors import UserError
from azjax.games import points as notation
from azjax.games.gomoku import renju
from azjax.games.gomoku.bitboards import first_point, point_lines
from azjax.games.gomoku.kept_points import KeptPoints, keep_points
from azjax.games.gomoku.solver import Attack, Solver
from azjax.games.gomoku.tactics import find_tactics
from azjax.games.gomoku.threats import Side, Threats, find_threats, threat_masks, winning_stones

AGES = 8


class GomokuState(NamedTuple):
    board: Array  # [N, N] int8: 1 Black, -1 White, 0 empty; row 0 at the top
    player: Array  # [] int8: who moves; 0 is Black
    moves: Array  # [] int16: how many have been played
    recent: Array  # [R] int16: the latest moves, newest first, or -1; all stones if they get lifted
    over: Array  # [] bool
    outcome: Array  # [] int8: 1 if Black has won, -1 if White has
    fouls: Array | None  # [N, N] bool under renju: the points forbidden to Black


@dataclasses.dataclass(frozen=True)
class Gomoku:
    """Players take turns to place a stone, and a line of `in_a_row` wins.

    Black is player 0. An action is `row * size + column`. The arguments are the `[game]` settings.

    >>> game = Gomoku(size=3, in_a_row=3)
    >>> game.returns(game.position("a1 a2 b1 b2 c1")).tolist()
    [1.0, -1.0]
    """

    size: int = 15
    rule: Rule = "freestyle"
    in_a_row: int = 5
    max_moves: int | None = None
    max_stones: int | None = None

    num_symmetries = 8

    def __post_init__(self) -> None:
        validate(GameConfig, dataclasses.asdict(self))

    @classmethod
    def from_config(cls, config: GameConfig) -> "Gomoku":
        return cls(**config.model_dump(exclude={"name", "options"}))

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
        point = self._points == action
        board = jnp.where(point, stone, state.board)
        if self.max_stones:
            board = jnp.where(self._points == state.recent[-1], 0, board)
        played = self.arrange(board, 1 - state.player)._replace(
            moves=state.moves + 1, recent=jnp.roll(state.recent, 1).at[0].set(jnp.int16(action))
        )
        drawn = (played.moves >= self.max_steps) | (board != 0).all()
        stuck = ~self.legal_actions(played).any() & ~drawn  # Black, with only fouls left
        won = self._side(played, state.player).fives(0).any() | stuck
        played = played._replace(over=won | drawn, outcome=jnp.where(won, stone, 0))
        legal = (self.legal_actions(state) & point.reshape(-1)).any()
        forfeited = state._replace(over=jnp.bool(True), outcome=-stone)
        return select(state.over, state, select(legal, played, forfeited))

    def observe(self, state: GomokuState) -> Array:
        """`[N, N, 4]`: the mover's stones, the opponent's, the last move, and 1 if Black moves.

        Where stones get lifted, the third plane marks them all, fading with age.
        """
        stone, marked = 1 - 2 * state.player, state.recent[: None if self.max_stones else 1]
        recency = (self._points[..., None] == marked) * (1 - np.arange(len(marked)) / len(marked))
        black = jnp.full(state.board.shape, state.player == 0)
        planes = [state.board == stone, state.board == -stone, recency.sum(axis=-1), black]
        return jnp.stack(planes, axis=-1, dtype=jnp.float32)

    def legal_actions(self, state: GomokuState) -> Array:
        return self._open_to(state, state.player).reshape(-1)

    def to_play(self, state: GomokuState) -> Array:
        return state.player.astype(jnp.int32)

    def is_terminal(self, state: GomokuState) -> Array:
        return state.over

    def returns(self, state: GomokuState) -> Array:
        return jnp.stack([state.outcome, -state.outcome], dtype=jnp.float32)

    # What self-play and search can use beyond the Game protocol.

    def planes(self, state: GomokuState, name: str) -> Array:
        """`[N, N, 24]` for `threats`, `[N, N, 2]` for `fouls`, and `[N, N, 8]` for `ages`."""
        if name == "ages":
            planes = [self._points == move for move in state.recent[:AGES]]
        elif name == "fouls":
            fouls = (state.board == 0) & ~self._open_to(state, 0)
            planes = [fouls, jnp.full(fouls.shape, state.player == 0)]
        elif name == "threats":
            self._require_fixed_stones()
            stone = 1 - 2 * state.player
            planes = [state.board == stone, state.board == -stone, state.board == 0]
            planes.append(self._points == state.recent[0])
            for player in (state.player, 1 - state.player):
                masks = threat_masks(_threats(self, state, player))
                planes.extend(mask & self._open_to(state, player) for mask in masks)
        else:
            raise UserError(f"Gomoku has no planes {name!r}; choose plain, threats, fouls or ages.")
        # Several times faster on a CPU than stacking last and casting.
        return jnp.moveaxis(jnp.where(jnp.stack(planes), 1.0, 0.0), 0, -1)

    def kept_points(self, state: GomokuState, count: int) -> KeptPoints:
        """The `count` empty points that matter most, or fewer."""
        marks = []
        if state.fouls is not None:  # Who has fouls, and where they are.
            for has_fouls in (state.player == 0, state.player == 1):
                marks += [jnp.full(state.fouls.shape, has_fouls), state.fouls & has_fouls]
        return keep_points(*self._sides(state), state.board == 0, count, marks)

    def forced_reply(self, state: GomokuState) -> Array:
        self._require_fixed_stones()
        ours, theirs = self._sides(state)
        threats = theirs.toward_five(1)
        block = first_point(threats, self.size)
        # One five may be completed in several directions, but two points cannot both be blocked.
        hopeless = threats & ~point_lines(block, self.size)
        forced = threats.any() & ~(hopeless | ours.fives(1)).any() & ~state.over
        forced &= self.legal_actions(state)[block] & (self.max_steps - state.moves >= 2)
        return jnp.where(forced, block, -1)

    def tactics(self, state: GomokuState) -> Tactics:
        self._require_fixed_stones()
        return find_tactics(
            *self._sides(state),
            legal=self._open_to(state, state.player),
            moves_left=self.max_steps - state.moves,
            opponent_has_fouls=(self.rule == "renju") & (state.player == 1),
        )

    def forced_wins(self, states: GomokuState, budget: int) -> ForcedWin:
        """Wins by continuous fours, among the first `budget` fours tried in each state."""

        def attack(state: GomokuState) -> Attack:
            ours, theirs = self._sides(state)
            moves_left = jnp.where(state.over, 0, self.max_steps - state.moves)
            return Attack(ours.own, theirs.own, ours.empty, moves_left, state.player == 0)

        self._require_fixed_stones()
        return Solver(self.size, self.in_a_row, self.rule).solve(jax.vmap(attack)(states), budget)

    def transform(
        self, state: GomokuState, policy: Array, symmetry: Array
    ) -> tuple[GomokuState, Array]:
        sources = square_symmetries(self.size)
        source, target = (jnp.asarray(t)[symmetry] for t in (sources, sources.argsort(axis=1)))
        board, fouls = jax.tree.map(
            lambda plane: plane.reshape(-1)[source].reshape(plane.shape), (state.board, state.fouls)
        )
        recent = jnp.where(state.recent < 0, -1, target[state.recent]).astype(jnp.int16)
        return state._replace(board=board, fouls=fouls, recent=recent), policy[source]

    def pack(self, state: GomokuState) -> GomokuState:
        """The same state with two bits a point, and a third for renju's fouls."""
        masks = [state.board == 1, state.board == -1, state.fouls]
        bits = jnp.packbits(jnp.stack([mask for mask in masks if mask is not None]))
        return state._replace(board=bits, fouls=None)

    def unpack(self, packed: GomokuState) -> GomokuState:
        count = (3 if self.rule == "renju" else 2) * self.num_actions
        bits = jnp.unpackbits(packed.board, count=count).astype(jnp.int8)
        black, white, *fouls = bits.reshape(-1, self.size, self.size)
        return packed._replace(board=black - white, fouls=fouls[0] == 1 if fouls else None)

    def opening_logits(self, state: GomokuState) -> Array:
        """The first stone goes anywhere, seldom on the edge; the others near the stones so far."""
        places = np.stack(np.divmod(np.arange(self.num_actions), self.size), axis=-1)
        from_edge = np.minimum(places, self.size - 1 - places).min(axis=-1)
        nearness = (((places[:, None] - places) ** 2).sum(axis=-1) + 4.0) ** -2
        pull = (state.board != 0).reshape(-1) @ nearness.astype(np.float32)
        return jnp.log((pull + 1e-9) * (1.0 + from_edge))

    # For people and files.

    def arrange(self, board: Array, player: Array) -> GomokuState:
        """The unfinished state with these `[N, N]` stones on the board, and `player` to move."""
        fouls = renju.find_fouls(board == 1, board == 0) if self.rule == "renju" else None
        return self.init()._replace(
            board=jnp.int8(board),
            player=jnp.int8(player),
            moves=(board != 0).sum(dtype=jnp.int16),
            fouls=fouls,
        )

    def set_up(self, board: Array, player: Array) -> GomokuState:
        """`arrange`, for stones that may already have ended the game."""
        state = self.arrange(board, player)
        black, white = (self._side(state, jnp.int8(side)).fives(0).any() for side in (0, 1))
        outcome = jnp.int8(black) - jnp.int8(white)
        return state._replace(over=black | white | (board != 0).all(), outcome=outcome)

    def position(self, moves: str | list[int] = "") -> GomokuState:
        """The state after some moves, as text or actions. An illegal one raises `UserError`."""
        state = _init(self)
        for action in notation.parse_moves(moves, self.size) if isinstance(moves, str) else moves:
            state = self.play(state, action)
        return state

    def play(self, state: GomokuState, action: int) -> GomokuState:
        """`step`, outside compiled code: an illegal move raises `UserError` with the reason."""
        reason = self.why_illegal(state, action)
        if reason:
            raise UserError(f"{self.format_move(action)} {reason}.")
        return _step(self, state, np.int32(action))

    def why_illegal(self, state: GomokuState, action: int) -> str | None:
        """What is wrong with a move, in words that follow its name; None if it is legal."""
        state = jax.device_get(state)
        point = divmod(int(action), self.size)
        if state.over:
            return "comes after the end of the game"
        if not 0 <= action < self.num_actions:
            return "is off the board"
        if state.board[point]:
            return "is already taken"
        if state.fouls is not None and state.player == 0 and state.fouls[point]:
            name = renju.foul_name(state.board == 1, state.board == 0, *point)
            return f"makes {name}, a foul for Black"
        return None

    def format_move(self, action: int) -> str:
        return notation.format_move(action, self.size)

    def winning_line(self, state: GomokuState) -> Array:
        """`[N, N]` bool: the stones of the line that won, if one did."""
        return winning_stones(self._side(state, (1 - state.outcome) // 2))

    @property
    def _points(self) -> np.ndarray:
        return np.arange(self.num_actions).reshape(self.size, self.size)

    def _side(self, state: GomokuState, player: Array) -> Side:
        exact = player == 0 if self.rule == "renju" else self.rule == "standard"
        return Side.of(state.board == 1 - 2 * player, state.board == 0, self.in_a_row, exact)

    def _sides(self, state: GomokuState) -> tuple[Side, Side]:
        """The mover's view of the lines, and the opponent's.

        The network, tactics and the solver all start from this, and XLA computes it once for them.
        """
        return self._side(state, state.player), self._side(state, 1 - state.player)

    def _open_to(self, state: GomokuState, player: Array | int) -> Array:
        empty = state.board == 0
        return empty if state.fouls is None else empty & ~(state.fouls & (player == 0))

    def _require_fixed_stones(self) -> None:
        if self.max_stones:
            raise UserError("threats and tactics do not allow for max_stones; turn them off.")


# Jitted so that it is traced once, not four times: tracing is most of a warm start.
@functools.partial(jax.jit, static_argnums=0)
def _threats(game: Gomoku, state: GomokuState, player: Array) -> Threats:
    return find_threats(game._side(state, player))


_init = jax.jit(Gomoku.init, static_argnums=0)
_step = jax.jit(Gomoku.step, static_argnums=0)
