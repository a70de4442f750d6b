"""The sequential probability ratio test, over pairs of games. No JAX is needed.

It is fastchess's with `model=logistic`: the generalised test on a pair's five possible scores.
"""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from azjax.errors import UserError

if TYPE_CHECKING:
    from azjax.arena.matches import PlayedGame

ERROR_RATE = 0.05  # of either kind
BOUND = math.log((1 - ERROR_RATE) / ERROR_RATE)
PAIR_SCORES = np.linspace(0, 1, 5)
MAX_ELO = 1000
USUAL_MOST_GAMES = 20_000
# After this many pairs in a row that repeat earlier ones, the players have nothing more to show.
MOST_REPEATS = 50


def log_likelihood_ratio(counts: np.ndarray, elo0: float, elo1: float) -> np.ndarray:
    """Of a lead of `elo1` to one of `elo0`, from `[..., 5]` counts of pairs with 0 to 2 points.

    Each hypothesis gets the likeliest distribution whose mean is its expected score s. That is the
    frequencies divided by 1 + λ(score - s), for the λ that maximises the sum of the logs of
    those divisors.

    >>> log_likelihood_ratio(np.array([20, 0, 50, 0, 30]), 0, 20).round(2).item()
    0.82
    """
    expected = 1 / (1 + 10 ** (-np.array([[elo0], [elo1]]) / 400))
    excess, counts = PAIR_SCORES - expected, counts[..., None, :]
    # Bisection, among the λ that leave every probability positive.
    low, width = -1 / (1 - expected), 1 / (1 - expected) + 1 / expected
    for _ in range(30):
        width = width / 2
        slope = (counts * excess / (1 + (low + width) * excess)).sum(axis=-1, keepdims=True)
        low = low + width * (slope > 0)
    cost = (counts * np.log1p((low + width / 2) * excess)).sum(axis=-1)
    return cost[..., 0] - cost[..., 1]


class Sprt:
    """A test in progress: does the first player lead by `elo0` (H0), or by `elo1` (H1)?

    Args:
        elos: the two leads, as numbers or as the text `0,20`.
        players: how many the match has.
    """

    def __init__(self, elos: str | Sequence[float], players: int = 2) -> None:
        try:
            self.elo0, self.elo1 = map(float, elos.split(",") if isinstance(elos, str) else elos)
        except (TypeError, ValueError):
            self.elo0 = self.elo1 = math.nan
        if not -MAX_ELO <= self.elo0 < self.elo1 <= MAX_ELO:
            raise UserError(
                f"the test needs two leads within {MAX_ELO:,} Elo of 0, the lower first, not "
                f"{elos}; write them as in 0,20.",
                argument="sprt",
            )
        if players != 2:
            raise UserError(
                f"the test is of two players, not {players}; name two.", argument="sprt"
            )
        self.counts, self.llr = np.zeros(len(PAIR_SCORES), int), 0.0
        self._seen: set[tuple[PlayedGame, PlayedGame]] = set()
        self._repeats = 0

    @property
    def decision(self) -> str | None:
        return "H1" if self.llr >= BOUND else "H0" if self.llr <= -BOUND else None

    @property
    def share(self) -> float:
        """How far it is from the start to a decision, or 1 if it is over."""
        return 1.0 if self._repeats >= MOST_REPEATS else min(abs(self.llr) / BOUND, 1.0)

    def add(self, first: "PlayedGame", second: "PlayedGame") -> None:
        """The next opening's games. A pair that repeats another move for move proves nothing."""
        if (first, second) in self._seen:
            self._repeats += 1
            return
        self._seen.add((first, second))
        self._repeats = 0
        self.counts[round(2 * (first.score + second.score))] += 1
        self.llr = float(log_likelihood_ratio(self.counts, self.elo0, self.elo1))

    def summary(self) -> dict[str, Any]:
        return {
            "elo0": self.elo0,
            "elo1": self.elo1,
            "llr": round(self.llr, 3),
            "bounds": [round(-BOUND, 3), round(BOUND, 3)],
            "decision": self.decision,
            "pentanomial": self.counts.tolist(),
        }
