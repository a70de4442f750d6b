"""A position with its history, in any game that has a notation."""

import copy
import dataclasses
import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

import jax
import numpy as np
from rich.text import Text

from azjax.config.files import validate
from azjax.config.games import colours_of, game_entry
from azjax.config.plugins import game_settings
from azjax.config.settings import GameConfig
from azjax.core.batching import stack, take
from azjax.core.game import Game
from azjax.core.notation import required_notation
from azjax.core.stepping import PASS_OVER, Status, advance
from azjax.core.types import State
from azjax.drawing.pictures import Mark, board_picture
from azjax.drawing.svg import Picture
from azjax.drawing.text import draw_board
from azjax.engines.players import Turn
from azjax.errors import UserError
from azjax.games.building import build_game
from azjax.games.points import parse_moves
from azjax.records.record import Record, Result, game_config, renju_pass, result_of
from azjax.records.replaying import after_renju_pass, start_states

Moves = str | Sequence[int]


class Ply(NamedTuple):
    """A state on the way to a position, and what the rules say of it."""

    state: State
    status: Status


class Position:
    """The board after some moves, or after a record's. It never changes, and draws itself.

    Args:
        moves: as text, such as `h8 i9`; as actions; or a record, which states its own game.
        size, rule: Gomoku's, for moves that come with neither a record nor `game`.
        game: another game than Gomoku, or your own. It needs a notation.

    >>> Position("h8 i9").play("g7").up_to(2).moves
    ['h8', 'i9']
    """

    def __init__(
        self,
        moves: Moves | Record = "",
        size: int = 15,
        rule: str = "freestyle",
        *,
        game: Game | None = None,
    ) -> None:
        if isinstance(moves, Record):
            record = moves
        elif game is None:
            record = Record(game_config(size=size, rule=rule), ())
        else:
            record = Record(validate(GameConfig, game_settings(game)), ())
        self.game: Any = build_game(record.game, game)
        self.notation = required_notation(self.game)
        self.record = dataclasses.replace(record, moves=())
        self.plies: tuple[Ply, ...] = (self._after(_start_of(record, self.game), PASS_OVER),)
        played = self.play(record.moves if isinstance(moves, Record) else moves)
        self.plies = played.plies
        # Go's players may have agreed on dead stones, so their result holds.
        is_by_the_rules = played.result and not (record.is_go and record.result)
        self.record = dataclasses.replace(
            played.record,
            result=played.result if is_by_the_rules else record.result,
            reason=record.reason,
            margin=record.margin,
        )

    def play(self, moves: Moves) -> "Position":
        """The position after further moves. An illegal one raises `UserError`."""
        if isinstance(moves, str) and renju_pass(self.record.game) is not None:
            moves = parse_moves(moves, self.record.game.size, passes=True)
        plies, actions = list(self.plies), self._actions(moves)
        for action in actions:
            if reason := self._why_illegal(plies[-1], action):
                exists = 0 <= action < self.game.num_actions
                name = f", {self.notation.format_move(action)}," if exists else ""
                raise UserError(f"move {len(plies)}{name} {reason}.")
            plies.append(self._after(plies[-1].state, action))
        return self._with((*self.record.moves, *actions), plies)

    def play_turn(self, moves: Moves) -> "Position":
        """`play`, for exactly one turn of the mover."""
        notation, position, actions = self.notation, self, self._actions(moves)
        not_one_turn = UserError(f"a turn is {notation.turn_is}, such as {notation.example}.")
        for action in actions:
            if position.mover != self.mover:
                raise not_one_turn
            if reason := self._why_illegal(position.plies[-1], action):
                raise UserError(f"{notation.format_turn(actions)} {reason}.")
            position = position.play([action])
        if len(actions) < notation.turn_length and position.is_turn_of(self.mover):
            raise not_one_turn
        return position

    def up_to(self, move: int) -> "Position":
        """The position after this many of the moves."""
        if not 0 <= move <= len(self.record.moves):
            raise UserError(f"there is no move {move}; choose from 0 to {len(self.record.moves)}.")
        return self._with(self.record.moves[:move], self.plies[: move + 1])

    def before_last_turn_of(self, player: int) -> "Position | None":
        """Where that player's latest turn began, not counting one that begins here."""
        theirs = [ply.status.to_play == player for ply in self.plies[:-1]]
        starts = [ply for ply, own in enumerate(theirs) if own and not (ply and theirs[ply - 1])]
        return self.up_to(starts[-1]) if starts else None

    def turn(self, seat: int = 0) -> Turn:
        """The position as an engine takes it. An engine keeps one tree for each `seat`."""
        return Turn(seat, self.record.moves, self.state, self.plies[-1].status.legal)

    @property
    def state(self) -> State:
        """The game's state, with no batch axis."""
        return self.plies[-1].state

    @property
    def states(self) -> tuple[State, ...]:
        """After each number of moves, from 0."""
        return tuple(ply.state for ply in self.plies)

    @property
    def moves(self) -> list[str]:
        """Their names, in the order played."""
        return [self.notation.format_move(action) for action in self.record.moves]

    @property
    def colours(self) -> tuple[Result, Result]:
        """Of player 0, and of player 1."""
        return cast(tuple[Result, Result], colours_of(self.record.game.name))

    @property
    def mover(self) -> int:
        """The player to move: 0 or 1."""
        return int(self.plies[-1].status.to_play)

    @property
    def to_play(self) -> Result:
        """The mover's colour."""
        return self.colours[self.mover]

    def is_turn_of(self, player: int) -> bool:
        """Whether the game goes on, with player 0 or 1 to move."""
        return self.mover == player and not self.result

    @property
    def result(self) -> Result | None:
        """`black`, `white` or `draw`; None while the game goes on."""
        status = self.plies[-1].status
        return result_of(status.returns[self.colours.index("black")]) if status.over else None

    @property
    def score(self) -> float | None:
        """Black's lead in points as the board stands, in a game such as Go."""
        return self.notation.score(self.state)

    @property
    def win_rate(self) -> float | None:
        """Black's, once the game is over: 1, 0, or a half for a draw."""
        return {"black": 1.0, "white": 0.0, "draw": 0.5, None: None}[self.result]

    @property
    def board(self) -> np.ndarray:
        """`[H, W]`: 1 for Black, -1 for White, 2 for a blocked point, and 0 for an empty one."""
        board = np.asarray(self.notation.board(self.state))
        if board.ndim != 2 or board.shape[1] > len(self.notation.columns):
            raise UserError(
                "a notation's board must be [H, W], with a letter in `columns` for each column, "
                f"not {list(board.shape)}."
            )
        return board

    @property
    def winning_line(self) -> np.ndarray:
        """`[H, W]` bool."""
        is_won = self.result in self.colours
        line = self.notation.winning_line(self.state) if is_won else None
        return np.zeros_like(self.board, bool) if line is None else np.asarray(line)

    def require_unfinished(self) -> None:
        """Raises `UserError` if the game is over."""
        if self.result:
            ending = "is drawn" if self.result == "draw" else f"is won by {self.result.title()}"
            raise UserError(
                f"the game {ending} after move {len(self.record.moves)}, so there is no move to "
                "find; choose an earlier position, or review the game."
            )

    def picture(
        self,
        marks: Mapping[int, Mark] | None = None,
        heat: np.ndarray | None = None,
        full: float | None = None,
    ) -> Picture:
        """The board, with its stones numbered.

        Args:
            marks: labelled discs, by action.
            heat: `[A]` or `[H, W]` shares to shade the points by: blue above 0, and orange below.
            full: the heat that gets the deepest colour, in place of 1. The stones then show their
                heat, and not their numbers.
        """
        marked = {}
        for action, mark in (marks or {}).items():
            if (point := self.notation.point(self.state, action)) is not None:
                marked[point] = mark
        if heat is not None:
            heat = np.ravel(heat if np.shape(heat) == self.board.shape else self.by_point(heat))
        played, columns = self._points_played, self.notation.columns
        return board_picture(self.board, played, self.winning_line, marked, heat, columns, full)

    def by_point(self, by_action: np.ndarray) -> np.ndarray:
        """`[H, W]` from `[A]`: at each point, the sum over the actions that show there."""
        sums = np.zeros(self.board.shape)
        for action, share in enumerate(by_action):
            if share and (point := self.notation.point(self.state, action)) is not None:
                sums.flat[point] += share
        return sums

    def __rich__(self) -> Text:
        last = [-1, *self._points_played][-1]
        forbidden = self.notation.forbidden(self.state)
        return draw_board(self.board, last, self.winning_line, self.notation.columns, forbidden)

    def __repr__(self) -> str:
        return self.__rich__().plain

    def _repr_svg_(self) -> str:
        return self.picture().svg

    @property
    def _points_played(self) -> list[int]:
        """Where each move shows on the board, or -1."""
        played = zip(self.plies, self.record.moves, strict=False)
        points = (self.notation.point(ply.state, action) for ply, action in played)
        return [-1 if point is None else point for point in points]

    def _actions(self, moves: Moves) -> list[int]:
        if isinstance(moves, str):
            return self.notation.parse_moves(moves)
        try:
            return list(map(operator.index, moves))
        except TypeError:
            raise UserError(
                f"moves are one string, such as {self.notation.example}, or a list of actions, "
                "which are whole numbers."
            ) from None

    def _why_illegal(self, ply: Ply, action: int) -> str | None:
        if ply.status.over:
            return "comes after the end of the game"
        if action == renju_pass(self.record.game):
            return None
        if not 0 <= action < self.game.num_actions:
            return "is off the board"
        return None if ply.status.legal[action] else self.notation.why_illegal(ply.state, action)

    def _after(self, state: State, action: int) -> Ply:
        if action == renju_pass(self.record.game):
            state, action = after_renju_pass(state), PASS_OVER
        return Ply(*take(advance(self.game, stack([state]), [action]), 0))

    def _with(self, moves: tuple[int, ...], plies: Sequence[Ply]) -> "Position":
        other = copy.copy(self)
        other.plies = tuple(plies)
        other.record = dataclasses.replace(self.record, moves=moves, result=other.result)
        return other


def _start_of(record: Record, game: Any) -> State:
    is_set_up = record.has_setup and game_entry(record.game.name).has_records
    state = take(start_states([record]), 0) if is_set_up else game.init()
    if record.is_go and record.komi not in (None, game.komi):
        state = game.with_komi(state, record.komi)
    return jax.device_get(state)


Source = Moves | Record | Position


def as_position(source: Source, usual: GameConfig, game: Game | None = None) -> Position:
    """Bare moves are taken to be of the `usual` game. `game` is a user's own object for that."""
    if isinstance(source, Position):
        return source
    if isinstance(source, Record):
        return Position(source, game=game if source.game == usual else None)
    return Position(Record(usual, ()), game=game).play(source)
