"""The Elo of a recipe: the mean over the players that it makes, from a few of them.

Two things are left to chance: which players the seeds gave, and how their games went.
"""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from azjax.arena.ratings import Z95, BradleyTerry, Pairing

Group = Sequence[Hashable]


class Estimate(NamedTuple):
    elo: float
    interval: tuple[float, float] | None  # 95%


class GroupRatings:
    """Every player on one scale, on which the players of `zero` average 0."""

    def __init__(self, pairings: Sequence[Pairing], zero: Group) -> None:
        players = {name for pairing in pairings for name in pairing[:2]}
        # One imagined draw for each rating to be found about cancels the fit's bias (Firth, 1993).
        # One for each pairing would pull the ratings together.
        draws = (len(players) - 1) / len(pairings)
        self._fit = BradleyTerry(pairings, zero[0], imagined_draws=draws)
        self._zero = self._fit.average(zero)

    def player(self, name: Hashable) -> Estimate:
        """One player's rating, of which only the games leave any doubt."""
        elo, low, high = self._fit.rating(self._fit.average([name]) - self._zero)
        return Estimate(elo, (low, high))

    def mean(self, group: Group) -> Estimate:
        return self._over_seeds(self._fit.average(group) - self._zero, [group])

    def difference(self, group: Group, baseline: Group) -> Estimate:
        weights = self._fit.average(group) - self._fit.average(baseline)
        return self._over_seeds(weights, [group, baseline])

    def _over_seeds(self, weights: np.ndarray, groups: Sequence[Group]) -> Estimate:
        """Welch's interval for a weighted sum of ratings, widened where the games call for it."""
        sizes = np.array([len(group) for group in groups])
        if sizes.min() < 2:
            return Estimate(float(weights @ self._fit.elo), None)
        elo, low, high = self._fit.rating(weights)
        observed, from_games = np.transpose([self._spread(group) for group in groups]) / sizes
        # The spread within a group holds some of the games' noise. What its members share, such as
        # a lucky match that links them all to the rest, it cannot show.
        noise = weights @ self._fit.covariance @ weights
        shared = max(noise - from_games.sum(), 0.0)

        def radius(by_the_games: float) -> float:
            """On one side, with the games' noise scaled to what their own interval shows there."""
            scale = (by_the_games / Z95) ** 2 / noise if by_the_games else 1.0
            # Players who agree more closely than their games could measure do so by luck.
            least = Z95 * math.sqrt(scale * (from_games.sum() + shared))
            if not observed.any():
                return least
            variance = observed.sum() + scale * shared
            freedom = variance**2 / (observed**2 / (sizes - 1)).sum()
            return max(least, float(scipy.special.stdtrit(freedom, 0.975)) * math.sqrt(variance))

        return Estimate(elo, (elo - radius(elo - low), elo + radius(high - elo)))

    def _spread(self, group: Group) -> tuple[float, float]:
        """The sample variance of a group's ratings, and what the games alone would make it."""
        members = [self._fit.index[name] for name in group]
        noise = self._fit.covariance[np.ix_(members, members)]
        from_games = (noise.trace() - noise.sum() / len(group)) / (len(group) - 1)
        return self._fit.elo[members].var(ddof=1), from_games
