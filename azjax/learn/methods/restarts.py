"""Restarts: games that start from positions of earlier games.

They are shorter, so a run gets more outcomes, and more of them from late in the game.

Trudeau and Bowling, "Targeted search control in AlphaZero for effective policy improvement" (2023),
where it is called Go-Exploit.
"""

import dataclasses

import jax
import jax.numpy as jnp
from jax import Array

from azjax.core.game import Game
from azjax.core.types import PRNGKey, State
from azjax.learn.sampling import ReplayView
from azjax.learn.targets import Later, SearchValue, Target

# A game from a position whose value is beyond this would teach nothing new.
DECIDED = 0.9


class History(Target):
    """The moves that led to a position."""

    name, holds, reach, has_mask = "history", "numbers", 0, False

    def make(self, game: Game, state: State, later: Later) -> tuple[Array, Array]:
        dtype = jnp.int16 if game.num_actions <= 2**15 else jnp.int32
        return later.history.astype(dtype), later.distance == 0


@dataclasses.dataclass(frozen=True)
class Restarts:
    """Starts a `share` of the games from undecided positions of the replay.

    With `needs_surprise` they are drawn in proportion to their surprise, and otherwise uniformly.
    """

    share: float
    needs_surprise: bool = False
    targets = History(), SearchValue()

    def __call__(self, game: Game, key: PRNGKey, openings: Array, replay: ReplayView) -> Array:
        draw_key, share_key = jax.random.split(key)
        weights = jnp.abs(replay["search_value"]) < DECIDED
        if self.needs_surprise:
            weights *= replay["surprise"]
        stored = replay["history"][replay.draw(draw_key, len(openings), weights)]
        restarts = jax.random.bernoulli(share_key, self.share, (len(openings), 1))
        return jnp.where(restarts, stored, openings)
