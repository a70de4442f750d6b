"""Scores, Elo and their intervals."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from azjax.arena.matches import PlayedGame

Z95 = 1.959964
ELO_PER_LOGIT = 400 / math.log(10)


class Score(NamedTuple):
    games: int
    score: float  # 0 to 1
    effective_games: float  # independent win-or-lose games that would be as precise

    @classmethod
    def of(cls, games: Sequence[PlayedGame]) -> "Score":
        """The unit of chance is an opening's pair of games, and a repeated pair counts once."""
        pairs = list(zip(games[::2], games[1::2], strict=True))
        scores = np.array([(first.score + second.score) / 2 for first, second in pairs])
        mean, distinct = scores.mean(), len(set(pairs))
        # The variance as a share of the most it could be. Two imagined pairs, one won and one
        # lost, keep a few equal results from looking certain.
        spread = (distinct * scores.var() + 0.5) / ((distinct - 1) * mean * (1 - mean) + 0.5)
        return cls(len(games), float(mean), round(float(distinct / min(spread, 1.0)), 2))

    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the score."""
        n, p = self.effective_games, self.score
        centre = p + Z95**2 / (2 * n)
        radius = Z95 * math.sqrt(p * (1 - p) / n + Z95**2 / (4 * n * n))
        low, high = ((centre + side * radius) / (1 + Z95**2 / n) for side in (-1, 1))
        return 0.0 if p == 0 else low, 1.0 if p == 1 else high

    def elo(self) -> tuple[float, float | None, float | None]:
        """The difference in Elo, and its interval.

        After a clean sweep one end is open, None, and the difference given is the other end.
        """
        low, high = self.interval()
        estimate = low if self.score == 1 else high if self.score == 0 else self.score
        return to_elo(estimate), to_elo(low) if low else None, to_elo(high) if high < 1 else None


def to_elo(score: float) -> float:
    """
    >>> round(to_elo(0.75))
    191
    """
    return ELO_PER_LOGIT * math.log(score / (1 - score))


class Pairing(NamedTuple):
    player: Hashable
    opponent: Hashable
    result: Score  # for `player`


class Rating(NamedTuple):
    elo: float
    low: float
    high: float


def fit_ratings(pairings: Sequence[Pairing], anchor: Hashable) -> dict[Hashable, Rating]:
    """Maximum-likelihood Bradley-Terry ratings with 95% intervals, the anchor's fixed at 0.

    Each pairing gets one imagined draw, which keeps a clean sweep finite.
    """
    names = list(dict.fromkeys([anchor, *(name for pairing in pairings for name in pairing[:2])]))
    sides = np.array([[(n == p.player) - (n == p.opponent) for n in names[1:]] for p in pairings])
    games, scores, effective = np.array([pairing.result for pairing in pairings]).T
    points, weights = scores * games + 0.5, games + 1

    logits = np.zeros(len(names) - 1)
    for _ in range(100):
        expected = 1 / (1 + np.exp(-sides @ logits))
        variance = expected * (1 - expected)
        inverse_curvature = np.linalg.pinv((sides.T * weights * variance) @ sides)
        logits += np.clip(inverse_curvature @ sides.T @ (points - weights * expected), -1, 1)

    # The sandwich estimate, since paired and drawn games vary less than the model assumes.
    noise = (sides.T * weights * games * variance / effective) @ sides
    errors = np.sqrt(np.diag(inverse_curvature @ noise @ inverse_curvature))
    return {
        name: Rating(*(float(ELO_PER_LOGIT * (logit + side * Z95 * error)) for side in (0, -1, 1)))
        for name, logit, error in zip(names, [0, *logits], [0, *errors], strict=True)
    }
