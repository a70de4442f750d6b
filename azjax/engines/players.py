"""Players: anything that picks moves for a batch of games."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.core.batching import stack
from azjax.core.compiling import compiled, on_cpu
from azjax.engines.levels import Level
from azjax.games.gomoku.rules import Gomoku
from azjax.search.puct import Puct

# A CPU is no faster a game on more than this, and padding the last few games would waste it.
CPU_BATCH = 4
# Searches this long often reach proven results, and only a lone one saves time on those.
LONG_SEARCH = 100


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
        long = isinstance(self.search, Puct) and self.search.simulations >= LONG_SEARCH
        size = min(seats, 1 if long else CPU_BATCH) if on_cpu() else seats
        states = [turn.state for turn in turns]
        actions, undecided = self._search(rng, states, size, glance=True)
        if undecided.any():
            states = list(itertools.compress(states, undecided))
            actions[undecided] = self._search(rng, states, size, glance=False)[0]
        return actions.tolist()

    def _search(
        self, rng: np.random.Generator, states: list[Any], size: int, glance: bool
    ) -> list[np.ndarray]:
        padded = states + states[:1] * (-len(states) % size)
        batches = [
            _choose(self.search)(
                self.params,
                rng.integers(2**32, dtype=np.uint32),
                stack(padded[first : first + size]),
                glance,
            )
            for first in range(0, len(padded), size)
        ]
        return [np.concatenate(part)[: len(states)] for part in zip(*batches, strict=True)]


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
    def choose(params: Any, seed: Array, states: Any, glance: Array) -> tuple[Array, Array]:
        """`[B]` actions, and where more search could change them.

        PUCT's glance has no simulations. It finds the forced moves, which need none.
        """
        key = jax.random.key(seed)
        if not isinstance(search, Puct) or not search.simulations:
            action = search(params, key, states).action
            return action, jnp.zeros(action.shape, bool)
        plant_key, grow_key, move_key = jax.random.split(key, 3)
        tree = search.plant(params, plant_key, states, search.simulations)
        tree = search.grow(params, grow_key, tree, jnp.where(glance, 0, search.simulations))
        return search.conclude(move_key, tree).action, (~tree.root_invalid_actions).sum(axis=1) > 1

    return compiled(choose)
