"""How people read and type Go."""

import functools
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import jax
import numpy as np

from azjax.core.compiling import compiled
from azjax.core.notation import Notation
from azjax.core.types import State
from azjax.games.go.light_board import find_chains
from azjax.games.points import GO_COLUMNS, format_move
from azjax.wording import counted

if TYPE_CHECKING:
    from azjax.games.go.game import Go


class _Facts(NamedTuple):
    board: np.ndarray  # [N, N]
    owners: np.ndarray  # [N, N]
    score: np.ndarray  # []
    is_suicide: np.ndarray  # [N, N], for the mover


class GoNotation(Notation):
    """Go's columns leave out i."""

    columns = GO_COLUMNS
    example = "d4 or pass"

    def format_move(self, action: int) -> str:
        return format_move(action, self.game.size, self.columns)

    def parse_moves(self, text: str) -> list[int]:
        return super().parse_moves(re.sub(r"\s+(?=\d)", "", text))

    def board(self, state: State) -> np.ndarray:
        return self._facts(state).board.astype(np.int8)

    def point(self, state: State, action: int) -> int | None:
        return None if action == self.game.pass_action else action

    def score(self, state: State) -> float:
        return float(self._facts(state).score)

    def score_in_words(self, state: State) -> str:
        owners = self._facts(state).owners
        blacks = counted(int((owners > 0).sum()), "point")
        return (
            f"Counting every stone as alive, Black has {blacks}, and White "
            f"{(owners < 0).sum()} and a komi of {self.game.komi_of(state):g}."
        )

    def why_illegal(self, state: State, action: int) -> str:
        facts = self._facts(state)
        if facts.board.flat[action]:
            return "is already taken"
        if facts.is_suicide.flat[action]:
            return "is suicide"
        return "would repeat an earlier position, which the rule of ko forbids"

    def _facts(self, state: State) -> _Facts:
        return _Facts(*jax.device_get(_facts_program(self.game)(state)))


@functools.cache
def _facts_program(game: "Go") -> Callable[[State], tuple[jax.Array, ...]]:
    def facts(state: State) -> tuple[jax.Array, ...]:
        is_suicide = find_chains(game.labels(state)).liberties_after == 0
        return game.board(state), game.owners(state), game.score(state), is_suicide

    return compiled(facts)
