"""How people read and type Go."""

import functools
import re
from collections.abc import Callable
from string import ascii_lowercase
from typing import Any, NamedTuple

import jax
import numpy as np

from azjax.core.compiling import compiled
from azjax.core.notation import Notation
from azjax.games.go.light_board import find_chains


class _Sight(NamedTuple):
    board: Any  # [N, N]
    owners: Any  # [N, N]
    score: Any  # []
    is_suicide: Any  # [N, N], for the mover


class GoNotation(Notation):
    """Go's columns leave out i."""

    columns = ascii_lowercase.replace("i", "")
    example = "d4 or pass"

    def format_move(self, action: int) -> str:
        size = self.game.size
        row, column = divmod(int(action), size)
        return "pass" if row == size else f"{self.columns[column]}{size - row}"

    def parse_moves(self, text: str) -> list[int]:
        return super().parse_moves(re.sub(r"\s+(?=\d)", "", text))

    def board(self, state: Any) -> np.ndarray:
        return self._sight(state).board.astype(np.int8)

    def point(self, state: Any, action: int) -> int | None:
        return None if action == self.game.pass_action else action

    def score(self, state: Any) -> float:
        return float(self._sight(state).score)

    def score_in_words(self, state: Any) -> str:
        owners = self._sight(state).owners
        return (
            f"Counting every stone as alive, Black has {(owners > 0).sum()} points, and White "
            f"{(owners < 0).sum()} and a komi of {self.game.komi_of(state):g}."
        )

    def why_illegal(self, state: Any, action: int) -> str:
        sight = self._sight(state)
        if sight.board.flat[action]:
            return "is already taken"
        if sight.is_suicide.flat[action]:
            return "is suicide"
        return "would repeat an earlier position, which the rule of ko forbids"

    def _sight(self, state: Any) -> _Sight:
        return jax.device_get(_seeing_program(self.game)(state))


@functools.cache
def _seeing_program(game: Any) -> Callable[[Any], _Sight]:
    def see(state: Any) -> _Sight:
        is_suicide = find_chains(game.labels(state)).liberties_after == 0
        return _Sight(game.board(state), game.owners(state), game.score(state), is_suicide)

    return compiled(see)
