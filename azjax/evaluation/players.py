"""Players: anything that picks moves for a batch of games."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from azjax.compiling import compiled, on_cpu
from azjax.evaluation.levels import Level
from azjax.games.gomoku import Gomoku
from azjax.games.replaying import stack

# A CPU is no faster a game on more than this, and padding the last few games would waste it.
CPU_BATCH = 8


class Turn(NamedTuple):
    """A game in which it is the player's move."""

    seat: int  # stays the same throughout a game, and is then given to another
    moves: tuple[int, ...]  # every move so far, the opening included
    state: Any
    legal: np.ndarray  # [A]


class Forfeit(NamedTuple):
    reason: str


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
    def choose(self, rng: np.random.Generator, turns: Sequence[Turn], seats: int) -> list[int]:
        return [int(rng.choice(np.flatnonzero(turn.legal))) for turn in turns]


@dataclasses.dataclass(frozen=True, eq=False)
class SearchPlayer(Player):
    """Any search with its weights. With no simulations, that is the bare policy."""

    search: Callable[..., Any]
    params: Any = None

    def choose(self, rng: np.random.Generator, turns: Sequence[Turn], seats: int) -> list[int]:
        # One batch size, and so one compilation, however many games are left.
        size = min(seats, CPU_BATCH) if on_cpu() else seats
        padded = [*turns, *[turns[0]] * (-len(turns) % size)]
        actions = [
            _choose(self.search)(
                self.params,
                rng.integers(2**32, dtype=np.uint32),
                stack([turn.state for turn in padded[first : first + size]]),
            )
            for first in range(0, len(padded), size)
        ]
        return np.concatenate(actions)[: len(turns)].tolist()


@dataclasses.dataclass(frozen=True, eq=False)
class SlippingPlayer(Player):
    """A search, with a level's careless moves."""

    game: Gomoku
    player: SearchPlayer
    level: Level

    def choose(self, rng: np.random.Generator, turns: Sequence[Turn], seats: int) -> list[int]:
        chosen = zip(turns, self.player.choose(rng, turns, seats), strict=True)
        return [self.level.move(rng, self.game, turn.state, best) for turn, best in chosen]


@functools.lru_cache(maxsize=32)
def _choose(search: Callable[..., Any]) -> Callable[..., Any]:
    def choose(params: Any, seed: jax.Array, states: Any) -> jax.Array:
        return search(params, jax.random.key(seed), states).action

    return compiled(choose)
