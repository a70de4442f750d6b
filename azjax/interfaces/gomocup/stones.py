"""The brain's board, which has owners where a game has colours. It needs no JAX."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from azjax.config.settings import Rule
from azjax.errors import UserError
from azjax.games.gomoku.batched.threats import Side

OURS, THEIRS = 1, 2
POINT = r"\s*(\d{1,2})\s*,\s*(\d{1,2})\s*"


class Stones(NamedTuple):
    """A position as a manager gives it, which need not have come from a game."""

    size: int
    owners: dict[int, int]  # of each taken point, in the order played

    @property
    def player(self) -> int:
        """Our player, 0 for Black, on our turn: whoever has fewer stones then is White."""
        return int(2 * list(self.owners.values()).count(OURS) < len(self.owners))

    @property
    def board(self) -> np.ndarray:
        """`[N, N]` int8 on our turn: 1 Black, -1 White."""
        board, black = np.zeros((self.size, self.size), np.int8), (OURS, THEIRS)[self.player]
        for point, owner in self.owners.items():
            board.flat[point] = 1 if owner == black else -1
        return board

    def require_unfinished(self, rule: Rule) -> None:
        """Raises `UserError` if the board is full, or has a five that wins under the rule."""
        board = self.board
        for player in (0, 1):
            exact = rule == "standard" or (rule, player) == ("renju", 0)
            if Side.of(board == 1 - 2 * player, board == 0, 5, exact).fives(0).any():
                winner = "the brain" if player == self.player else "the opponent"
                raise UserError(f"the game is over: {winner} has five in a row.")
        if board.all():
            raise UserError("the board is full.")

    def with_our_turn(self) -> "Stones":
        """With the owners exchanged, if by the count and order of the stones it is their turn."""
        owners = list(self.owners.values())
        lead = owners.count(OURS) - owners.count(THEIRS)
        if lead > 0 or (lead == 0 and owners[:1] == [THEIRS]):
            exchanged = {point: OURS + THEIRS - owner for point, owner in self.owners.items()}
            return self._replace(owners=exchanged)
        return self

    def placed(self, point: int, owner: int) -> "Stones":
        """With one more stone, which is `OURS` or `THEIRS`."""
        if point in self.owners:
            raise UserError(f"{self.format_point(point)} is already taken.")
        return self._replace(owners=self.owners | {point: owner})

    def without(self, point: int) -> "Stones":
        """With the stone on this point taken back."""
        if point not in self.owners:
            raise UserError(f"there is no stone on {self.format_point(point)} to take back.")
        return self._replace(owners={p: owner for p, owner in self.owners.items() if p != point})

    def from_lines(self, lines: list[str]) -> "Stones":
        """This board with the stones of a `BOARD` block alone."""
        stones = Stones(self.size, {})
        for line in lines:
            point, _, owner = line.rpartition(",")
            if owner.strip() not in ("1", "2"):
                raise UserError(f"{line[:40]!a} is not x,y,1 or x,y,2.")
            stones = stones.placed(self.parse_point(point), int(owner))
        return stones

    def from_moves(self, moves: Sequence[int], black: int) -> "Stones":
        """This board with these moves alone, the first of them by the owner `black`."""
        stones = Stones(self.size, {})
        for index, point in enumerate(moves):
            stones = stones.placed(point, OURS + THEIRS - black if index % 2 else black)
        return stones

    def after(self, moves: Sequence[int]) -> "Stones":
        """This board with these moves alone, owned so that it is our turn."""
        return self.from_moves(moves, black=THEIRS if len(moves) % 2 else OURS)

    def parse_point(self, text: str) -> int:
        """From the protocol's `x,y` to `y * size + x`."""
        point = re.fullmatch(POINT, text)
        if not point or max(int(point[1]), int(point[2])) >= self.size:
            raise UserError(f"{text[:40]!a} is not a point; send x,y from 0 to {self.size - 1}.")
        return int(point[2]) * self.size + int(point[1])

    def format_point(self, point: int) -> str:
        return f"{point % self.size},{point // self.size}"

    def format_spaced(self, point: int) -> str:
        """As Yixin-Board reads a point of an opening."""
        return self.format_point(point).replace(",", " ")
