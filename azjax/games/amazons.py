"""The rules of Amazons."""

import dataclasses
import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.config.files import validate
from azjax.config.settings import GameConfig
from azjax.core.batching import select
from azjax.core.game import square_symmetries
from azjax.errors import UserError
from azjax.games.amazons_territory import territory_planes
from azjax.games.points import GridNotation

ARROW = 2
DIRECTIONS = (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)
# White's amazons. Black's are their images in the centre.
STARTS = {10: (60, 69, 93, 96), 8: (40, 47, 58, 61), 6: (24, 29, 31, 34)}


class AmazonsState(NamedTuple):
    board: Array  # [N, N] int8: 1 White, -1 Black, 2 an arrow; row 0 at the top
    player: Array  # [] int8: who moves; 0 is White
    phase: Array  # [] int8: 0 to choose an amazon, 1 to move it, 2 to shoot
    selected: Array  # [] int16: its square, or -1
    outcome: Array  # [] int8: 1 if White has won, -1 if Black has


@functools.cache
def queen_rays(size: int) -> list[list[list[int]]]:
    """For each square and direction, the squares on the way to the edge."""

    def ray(row: int, column: int, down: int, right: int) -> list[int]:
        steps = ((row + k * down, column + k * right) for k in range(1, size))
        return [r * size + c for r, c in steps if 0 <= r < size and 0 <= c < size]

    return [[ray(*divmod(square, size), *step) for step in DIRECTIONS] for square in range(size**2)]


@dataclasses.dataclass(frozen=True)
class Amazons:
    """An amazon moves as a queen, and then shoots an arrow likewise. Who cannot move loses.

    A turn is three actions by one player, each a square, `row * size + column`: the amazon, where
    it goes, and where its arrow lands. White is player 0.

    Args:
        size: the board's side, 10, 8 or 6.

    >>> Amazons(6).init().board[0].tolist()
    [0, -1, 0, 0, -1, 0]
    """

    size: int = 10

    num_symmetries = 8

    def __post_init__(self) -> None:
        validate(GameConfig, {"name": "amazons", "size": self.size})

    @property
    def num_actions(self) -> int:
        return self.size**2

    @property
    def max_steps(self) -> int:
        return 3 * (self.num_actions - 8)

    def init(self) -> AmazonsState:
        white = np.isin(self._squares, STARTS[self.size])
        board = jnp.asarray(white.astype(np.int8) - white[::-1, ::-1])
        return AmazonsState(board, jnp.int8(0), jnp.int8(0), jnp.int16(-1), jnp.int8(0))

    def step(self, state: AmazonsState, action: Array) -> AmazonsState:
        own, square, shooting = 1 - 2 * state.player, self._squares == action, state.phase == 2
        board = jnp.where((self._squares == state.selected) & ~shooting, 0, state.board)
        board = jnp.where(square, jnp.where(shooting, ARROW, own), board)
        stuck = shooting & ~self._mobile(board, -own).any()
        played = AmazonsState(
            board,
            state.player ^ shooting,
            (state.phase + 1) % 3,
            jnp.int16(jnp.where(shooting, -1, action)),
            jnp.where(stuck, own, 0),
        )
        legal = (self.legal_actions(state) & square.reshape(-1)).any()
        return select(
            self.is_terminal(state), state, select(legal, played, state._replace(outcome=-own))
        )

    def observe(self, state: AmazonsState) -> Array:
        """`[N, N, 8]`: the mover's amazons, the opponent's, arrows, empty squares, the selected
        amazon, and a plane for each phase."""
        own, board = 1 - 2 * state.player, state.board
        planes = [board == own, board == -own, board == ARROW, board == 0]
        planes.append(self._squares == state.selected)
        planes.extend(jnp.full(board.shape, state.phase == phase) for phase in range(3))
        return jnp.stack(planes, axis=-1, dtype=jnp.float32)

    def planes(self, state: AmazonsState, name: str) -> Array:
        """`territory` is `[N, N, 13]`: `territory_planes`, and the legal actions."""
        if name == "rich":
            return self.observe(state)
        if name != "territory":
            raise UserError(f"Amazons has no input planes {name}; choose plain or territory.")
        movers = jnp.where(state.board == ARROW, ARROW, state.board * (1 - 2 * state.player))
        legal = self.legal_actions(state).reshape(self.size, self.size, 1)
        return jnp.concatenate([territory_planes(movers), legal], axis=-1)

    def legal_actions(self, state: AmazonsState) -> Array:
        rays, direction, distance = (jnp.asarray(t)[state.selected] for t in _geometry(self.size))
        free = jnp.append(state.board.reshape(-1) == 0, False)[rays].argmin(axis=-1)
        mobile = self._mobile(state.board, 1 - 2 * state.player).reshape(-1)
        return jnp.where(state.phase == 0, mobile, distance <= free[direction])

    def to_play(self, state: AmazonsState) -> Array:
        return state.player.astype(jnp.int32)

    def is_terminal(self, state: AmazonsState) -> Array:
        return state.outcome != 0

    def returns(self, state: AmazonsState) -> Array:
        return jnp.stack([state.outcome, -state.outcome], dtype=jnp.float32)

    def transform(
        self, state: AmazonsState, policy: Array, symmetry: Array
    ) -> tuple[AmazonsState, Array]:
        source = jnp.asarray(square_symmetries(self.size))[symmetry]
        board = state.board.reshape(-1)[source].reshape(state.board.shape)
        selected = jnp.where(state.selected < 0, -1, (source == state.selected).argmax())
        return state._replace(board=board, selected=jnp.int16(selected)), policy[source]

    @property
    def notation(self) -> "AmazonsNotation":
        return AmazonsNotation(self)

    @property
    def _squares(self) -> np.ndarray:
        return np.arange(self.num_actions).reshape(self.size, self.size)

    def _mobile(self, board: Array, own: Array) -> Array:
        """`[N, N]`: the amazons with an empty square beside them."""
        empty, size = jnp.pad(board == 0, 1), self.size
        beside = (empty[1 + r : 1 + r + size, 1 + c : 1 + c + size] for r, c in DIRECTIONS)
        return (board == own) & functools.reduce(jnp.logical_or, beside)


class AmazonsNotation(GridNotation):
    """A turn is written `d1-d7/g7`."""

    turn_is = "the amazon, where it goes, and its arrow"
    turn_length = 3

    @property
    def example(self) -> str:
        return {10: "d1-d7/g7", 8: "c1-c6/e6", 6: "b1-b4/d4"}[self.game.size]

    def format_turn(self, actions: Sequence[int]) -> str:
        names = [self.format_move(square) for square in actions]
        return "{}-{}/{}".format(*names) if len(names) == 3 else " ".join(names)

    def parse_moves(self, text: str) -> list[int]:
        return super().parse_moves(re.sub(r"[-–/()]", " ", text))  # noqa: RUF001

    def board(self, state: AmazonsState) -> np.ndarray:
        """In the state, White is 1."""
        return np.where(state.board == ARROW, ARROW, -state.board)

    def why_illegal(self, state: AmazonsState, action: int) -> str:
        square = self.format_move(action)
        if state.phase == 0:
            return f"is illegal: you have no amazon on {square} that can move"
        piece = "amazon" if state.phase == 1 else "arrow"
        return f"is illegal: the {piece} has no free line to {square}"


@functools.cache
def _geometry(size: int) -> tuple[np.ndarray, ...]:
    """From each square: its `[8, N]` rays, padded with a square off the board; and the direction
    and distance of each other square, which is N if no queen could go there."""
    squares = size**2
    rays = np.full((squares, 8, size), squares, np.int32)
    direction, distance = np.zeros((squares, squares), np.int32), np.full((squares, squares), size)
    for square, its_rays in enumerate(queen_rays(size)):
        for index, ray in enumerate(its_rays):
            rays[square, index, : len(ray)] = ray
            direction[square, ray], distance[square, ray] = index, 1 + np.arange(len(ray))
    return rays, direction, distance
