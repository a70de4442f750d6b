"""AlphaGo Zero's resignation, with a threshold that is tuned on the games that play on."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.core.batching import select

NEVER = -2.0
THRESHOLDS = np.linspace(-0.99, -0.5, 50)
KEPT_GAMES, FEWEST_CASES = 8, 20


class Resigning(NamedTuple):
    """What `B` slots keep in order to resign.

    A player's outlook is the better of the root's value and its best move's, as in the paper.
    """

    threshold: Array  # [B], the same in every slot
    lowest: Array  # [B, 2] each player's worst outlook in the game in progress
    # [B, KEPT_GAMES, 2] of games that played on: the worst outlook of anyone, and of a non-loser
    evidence: Array

    @classmethod
    def start(cls, slots: int) -> "Resigning":
        """With no evidence, so that nobody resigns."""
        return cls(
            jnp.full(slots, NEVER, "float32"),
            jnp.ones((slots, 2)),
            jnp.ones((slots, KEPT_GAMES, 2)),
        )

    def after_move(
        self, mover: Array, outlook: Array, ended: Array, returns: Array, played_on: Array
    ) -> "Resigning":
        """With one more move in each slot. `returns` are `[B, 2]`, and the rest `[B]`."""
        lowest = self.lowest.at[jnp.arange(len(mover)), mover].min(outlook)
        of_anyone = lowest.min(axis=1)
        of_a_non_loser = jnp.where(returns >= 0, lowest, 1).min(axis=1)
        worst = jnp.stack([of_anyone, of_a_non_loser], axis=1)
        evidence = jnp.roll(self.evidence, 1, axis=1).at[:, 0].set(worst)
        return self._replace(
            lowest=select(ended, jnp.ones_like(lowest), lowest),
            evidence=select(ended & played_on, evidence, self.evidence),
        )


def safe_threshold(evidence: np.ndarray, mistakes: float) -> float:
    """The highest threshold at which under the share `mistakes` of resignations would be false.

    A false one gives up a game that was not lost. With too little `evidence`, it is NEVER.
    """
    of_anyone, of_a_non_loser = evidence.reshape(-1, 2).T
    resignations = (of_anyone[:, None] < THRESHOLDS).sum(axis=0)
    false_ones = (of_a_non_loser[:, None] < THRESHOLDS).sum(axis=0)
    is_safe = (resignations >= FEWEST_CASES) & (false_ones < mistakes * resignations)
    return float(THRESHOLDS[is_safe].max(initial=NEVER))
