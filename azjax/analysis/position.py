"""A Gomoku position with its history."""

import copy
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np

from azjax.config.settings import GameConfig
from azjax.core.batching import stack, take
from azjax.drawing.board import Mark, board_picture
from azjax.drawing.svg import Picture
from azjax.drawing.text import draw_board
from azjax.errors import UserError
from azjax.games.gomoku.rules import Gomoku
from azjax.games.points import parse_moves
from azjax.records.judging import start_states, winning_lines
from azjax.records.record import COLOURS, Record, Result, game_config, result_of

Moves = str | Sequence[int]


class Position:
    """The board after some moves, or after a record's. It never changes, and draws itself.

    >>> Position("h8 i9").play("g7").up_to(2).moves
    ['h8', 'i9']
    """

    def __init__(self, moves: Moves | Record = "", size: int = 15, rule: str = "freestyle") -> None:
        record = (
            moves if isinstance(moves, Record) else Record(game_config(size=size, rule=rule), ())
        )
        self.game = Gomoku.from_config(record.game)
        self.record = dataclasses.replace(record, moves=())
        self.states: tuple[Any, ...] = (take(start_states([record]), 0),)
        played = self.play(record.moves if isinstance(moves, Record) else moves)
        self.states = played.states
        self.record = dataclasses.replace(
            played.record, result=played.result or record.result, reason=record.reason
        )

    def play(self, moves: Moves) -> "Position":
        """The position after further moves. An illegal one raises `UserError`."""
        game, states = self.game, list(self.states)
        actions = parse_moves(moves, game.size) if isinstance(moves, str) else list(map(int, moves))
        for action in actions:
            if reason := game.why_illegal(states[-1], action):
                name = f", {game.format_move(action)}," * (0 <= action < game.num_actions)
                raise UserError(f"move {len(states)}{name} {reason}.")
            states.append(jax.device_get(game.play(states[-1], action)))
        return self._with((*self.record.moves, *actions), states)

    def up_to(self, move: int) -> "Position":
        """The position after this many of the moves."""
        if not 0 <= move <= len(self.record.moves):
            raise UserError(f"there is no move {move}; choose from 0 to {len(self.record.moves)}.")
        return self._with(self.record.moves[:move], self.states[: move + 1])

    @property
    def state(self) -> Any:
        return self.states[-1]

    @property
    def moves(self) -> list[str]:
        return [self.game.format_move(action) for action in self.record.moves]

    @property
    def to_play(self) -> Result:
        return COLOURS[self.state.player]

    @property
    def result(self) -> Result | None:
        """`black`, `white` or `draw`; None while the game goes on."""
        return result_of(self.state.outcome) if self.state.over else None

    @property
    def winning_line(self) -> np.ndarray:
        """`[N, N]` bool."""
        if not self.state.outcome:
            return np.zeros_like(self.state.board, bool)
        return winning_lines(self.game, stack([self.state]))[0]

    def require_unfinished(self) -> None:
        if self.result:
            ending = "is drawn" if self.result == "draw" else f"is won by {self.result.title()}"
            raise UserError(
                f"the game {ending} after move {len(self.record.moves)}, so there is no move to "
                "find; choose an earlier position, or review the game."
            )

    def picture(
        self, marks: Mapping[int, Mark] | None = None, heat: np.ndarray | None = None
    ) -> Picture:
        return board_picture(self.state.board, self.record.moves, self.winning_line, marks, heat)

    def __rich__(self) -> Any:
        return draw_board(self.state.board, (-1, *self.record.moves)[-1], self.winning_line)

    def __repr__(self) -> str:
        return self.__rich__().plain

    def _repr_svg_(self) -> str:
        return self.picture().svg

    def _with(self, moves: tuple[int, ...], states: Sequence[Any]) -> "Position":
        other = copy.copy(self)
        other.states = tuple(states)
        other.record = dataclasses.replace(self.record, moves=moves, result=other.result)
        return other


Source = Moves | Record | Position


def as_position(source: Source, usual: GameConfig) -> Position:
    """Bare moves are taken to be of the `usual` game."""
    if isinstance(source, Position):
        return source
    return (
        Position(source) if isinstance(source, Record) else Position(Record(usual, ())).play(source)
    )
