"""Players: anything that picks moves for a batch of games."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from azjax.core.types import State


class Turn(NamedTuple):
    """A game in which it is the player's move."""

    seat: int  # stays the same throughout a game, and is then given to another
    moves: tuple[int, ...]  # every move so far, the opening included
    state: State
    legal: np.ndarray  # [A]; leave some of the game's moves out to direct an engine's search


class Forfeit(NamedTuple):
    """What a player gives in place of a move, to lose the game."""

    reason: str


RESIGNATION = Forfeit("resigned")  # It loses the game too, but is reported as no fault.


class Player:
    """Subclasses give `choose`. They may keep a memory for each seat, and need not be jittable."""

    max_seats: int | None = None
    """How many games it can have in progress; None for any number."""

    def choose(
        self, rng: np.random.Generator, turns: Sequence[Turn], seats: int
    ) -> Sequence[int | Forfeit]:
        """An action for each turn. There are never more turns than `seats`."""
        raise NotImplementedError

    def close(self) -> None:
        """Releases whatever the games needed. The player can be used again."""


class RandomPlayer(Player):
    """Every legal move is as likely as the next."""

    def choose(self, rng: np.random.Generator, turns: Sequence[Turn], seats: int) -> list[int]:
        return [int(rng.choice(np.flatnonzero(turn.legal))) for turn in turns]
