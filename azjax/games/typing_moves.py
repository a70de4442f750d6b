"""How a person reads and types each game that can be played in the terminal."""

import re
from collections.abc import Sequence
from string import ascii_lowercase
from typing import Any

import numpy as np

from azjax.errors import UserError
from azjax.games.amazons import Amazons
from azjax.games.gomoku.rules import Gomoku
from azjax.games.pgx import PgxGame
from azjax.games.points import format_move, parse_moves


class Notation:
    """Gomoku's; other games change what differs. A turn is one player's run of actions."""

    sides, columns = ("black", "white"), ascii_lowercase

    def __init__(self, game: Any) -> None:
        self.game = game

    @property
    def example(self) -> str:
        return self.format([self.game.size // 2 * (self.game.size + 1)])

    def board(self, state: Any) -> np.ndarray:
        """`[H, W]`: 1 for Black, -1 for White, 2 for an arrow."""
        return state.board

    def winning_line(self, state: Any) -> np.ndarray | None:
        return np.asarray(self.game.winning_line(state)) if state.over else None

    def point(self, state: Any, action: int) -> int:
        """Where on the board the action that led to this state shows, or -1."""
        return action

    def parse(self, text: str) -> list[int]:
        actions = parse_moves(text, self.game.size)
        if len(actions) != 1:
            raise UserError("Give one move at a time.")
        return actions

    def format(self, turn: Sequence[int]) -> str:
        return format_move(turn[0], self.game.size)

    def why_illegal(self, state: Any, action: int) -> str:
        return self.game.why_illegal(state, action)


class _AmazonsNotation(Notation):
    sides = "white", "black"

    @property
    def example(self) -> str:
        return {10: "d1-d7/g7", 8: "c1-c6/e6", 6: "b1-b4/d4"}[self.game.size]

    def board(self, state: Any) -> np.ndarray:
        return np.where(abs(state.board) == 1, -state.board, state.board)

    def winning_line(self, state: Any) -> None:
        return None

    def parse(self, text: str) -> list[int]:
        squares = re.sub(r"[-–/()]", " ", text)  # noqa: RUF001
        if not re.fullmatch(r"(\s*[a-z]\d{1,2}[\s,]*){3}", squares):
            raise UserError(f"Write the amazon, where it goes, and its arrow: {self.example}.")
        return parse_moves(squares, self.game.size)

    def format(self, turn: Sequence[int]) -> str:
        return "{}-{}/{}".format(*(format_move(square, self.game.size) for square in turn))

    def why_illegal(self, state: Any, action: int) -> str:
        square = format_move(action, self.game.size)
        if state.phase == 0:
            return f"is illegal: you have no amazon on {square} that can move"
        return (
            f"is illegal: the {('amazon', 'arrow')[state.phase - 1]} has no free line to {square}"
        )


class _StonesNotation(Notation):
    """For pgx's games whose first two planes are the mover's stones and the opponent's."""

    def board(self, state: Any) -> np.ndarray:
        planes, sign = np.asarray(self.game.observe(state)), 1 - 2 * int(self.game.to_play(state))
        return sign * np.int8(planes[..., 0] - planes[..., 1])  # type: ignore[return-value]

    def winning_line(self, state: Any) -> None:
        return None


class _GoNotation(_StonesNotation):
    columns, example = ascii_lowercase.replace("i", ""), "d4 or pass"

    def parse(self, text: str) -> list[int]:
        point = re.fullmatch(rf"([{self.columns[: self._size]}])\s*([0-9]{{1,2}})", text)
        if text == "pass":
            return [self._size**2]
        if not point or not 1 <= int(point[2]) <= self._size:
            raise UserError(f"That is not a point of the board; write {self.example}.")
        return [(self._size - int(point[2])) * self._size + self.columns.index(point[1])]

    def format(self, turn: Sequence[int]) -> str:
        row, column = divmod(turn[0], self._size)
        return "pass" if row == self._size else f"{self.columns[column]}{self._size - row}"

    def why_illegal(self, state: Any, action: int) -> str:
        return (
            "is already taken" if self.board(state).flat[action] else "is suicide, or retakes a ko"
        )

    @property
    def _size(self) -> int:
        return round((self.game.num_actions - 1) ** 0.5)


class _ConnectFourNotation(_StonesNotation):
    example = "d or 4"

    def point(self, state: Any, action: int) -> int:
        return 7 * int((self.board(state)[:, action] != 0).argmax()) + action

    def parse(self, text: str) -> list[int]:
        if not re.fullmatch("[a-g1-7]", text):
            raise UserError("That is not a column; write a to g, or 1 to 7.")
        return ["abcdefg1234567".index(text) % 7]

    def format(self, turn: Sequence[int]) -> str:
        return self.columns[turn[0]]

    def why_illegal(self, state: Any, action: int) -> str:
        return "is a full column"


def notation_of(game: Gomoku | Amazons | PgxGame) -> Notation:
    if isinstance(game, PgxGame):
        return _ConnectFourNotation(game) if game.name == "connect_four" else _GoNotation(game)
    return _AmazonsNotation(game) if isinstance(game, Amazons) else Notation(game)
