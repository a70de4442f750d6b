"""Scores and Elo with their intervals: of a match, of players, and of groups of players."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from azjax.arena.matches import PlayedGame

Z95 = 1.959964
ELO_PER_LOGIT = 400 / math.log(10)

Group = Sequence[Hashable]


class Score(NamedTuple):
    """A player's result in a match."""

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
        # A clean sweep counts as one game a pair. If each point dropped from it added more than a
        # quarter to that, a worse score would prove a larger lead.
        dropped = 2 * distinct * min(mean, 1 - mean)
        spread = min(max(spread, 0.8**dropped), 1.0)
        return cls(len(games), float(mean), round(float(distinct / spread), 2))

    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the score."""
        n, p = self.effective_games, self.score
        centre = p + Z95**2 / (2 * n)
        radius = Z95 * math.sqrt(p * (1 - p) / n + Z95**2 / (4 * n * n))
        low, high = ((centre + side * radius) / (1 + Z95**2 / n) for side in (-1, 1))
        return 0.0 if p == 0 else low, 1.0 if p == 1 else high

    def elo(self) -> tuple[float, float | None, float | None]:
        """The difference in Elo, and its interval.

        After a clean sweep one end is open, None. The difference is then that of a score a quarter
        of a point short, which is halfway to the next best result.
        """
        (low, high), margin = self.interval(), 0.25 / self.games
        estimate = min(max(self.score, margin), 1 - margin)
        return to_elo(estimate), to_elo(low) if low else None, to_elo(high) if high < 1 else None


def to_elo(score: float) -> float:
    """
    >>> round(to_elo(0.75))
    191
    """
    return ELO_PER_LOGIT * math.log(score / (1 - score))


class Pairing(NamedTuple):
    """The result of a match between two players, who may be any hashable names."""

    player: Hashable
    opponent: Hashable
    result: Score  # for `player`


class Rating(NamedTuple):
    """Elo, and the ends of its 95% interval."""

    elo: float
    low: float
    high: float


def fit_ratings(pairings: Sequence[Pairing], anchor: Hashable) -> dict[Hashable, Rating]:
    """Ratings with 95% intervals, the anchor's fixed at 0."""
    fit = BradleyTerry(pairings, anchor)
    return {name: fit.rating(fit.average([name])) for name in fit.index}


class BradleyTerry:
    """The ratings of maximum likelihood, with the anchor's fixed at 0.

    Args:
        pairings: they must link every player to the anchor.
        imagined_draws: each pairing gets these, which keeps a clean sweep finite.

    Attributes:
        index: each player's place in the arrays. The anchor's is 0.
        elo: `[players]`
        covariance: `[players, players]` of the errors that the games leave.
    """

    def __init__(
        self, pairings: Sequence[Pairing], anchor: Hashable, *, imagined_draws: float = 1.0
    ) -> None:
        names = dict.fromkeys([anchor, *(name for pairing in pairings for name in pairing[:2])])
        self.index = {name: number for number, name in enumerate(names)}
        self._sides = np.array([[self.index[name] for name in p[:2]] for p in pairings]).T
        games, scores, effective = np.array([pairing.result for pairing in pairings]).T
        self._games, self._points = games + imagined_draws, scores * games + imagined_draws / 2
        # Paired and drawn games vary less than the model assumes, and repeated ones more.
        self._dispersion = games / effective
        pairing, signs = np.indices(self._sides.shape)[1], np.repeat([1.0, -1.0], len(pairings))
        self._incidence = scipy.sparse.csr_array((signs, (pairing.ravel(), self._sides.ravel())))
        # A sweep's players each meet few others. In this order their links lie near the diagonal.
        links = (self._incidence.T @ self._incidence).tocsr()
        self._order = scipy.sparse.csgraph.reverse_cuthill_mckee(links, symmetric_mode=True)
        self._place = np.argsort(self._order)
        first, second = np.sort(self._place[self._sides], axis=0)
        self._band_shape = int((second - first).max()) + 1, len(names)
        self._band_entries = (second - first) * len(names) + first

        self._logits, _ = self._likeliest(np.zeros(len(names)))
        _, information = self._surplus_and_information(self._logits)
        inverse = self._inverse = self._solve(information, np.eye(len(names)))
        self.elo = ELO_PER_LOGIT * self._logits
        # The sandwich estimate.
        effects = self._leads(inverse) * (information * self._dispersion)[:, None]
        self.covariance = ELO_PER_LOGIT**2 * inverse @ (self._incidence.T @ effects)

    def average(self, players: Sequence[Hashable]) -> np.ndarray:
        """`[players]`: the weights that average these players' ratings."""
        members = [self.index[name] for name in players]
        return np.bincount(members, minlength=len(self.index)) / len(members)

    def rating(self, weights: np.ndarray) -> Rating:
        """A sum of ratings with `[players]` weights, and its 95% interval.

        The interval holds the values that Rao's score test does not reject, so for one pairing it
        is Wilson's. The estimate's own error would not do: near a clean sweep it grows faster than
        the estimate.
        """
        elo = float(weights @ self.elo)
        radius = Z95 * math.sqrt(weights @ self.covariance @ weights) / ELO_PER_LOGIT
        if not radius:
            return Rating(elo, elo, elo)
        along = self._inverse @ weights
        return Rating(elo, *(self._end(weights, along, guess) for guess in (-radius, radius)))

    def _end(self, weights: np.ndarray, along: np.ndarray, guess: float) -> float:
        """One end of an interval, in Elo, by the secant method on the test's statistic.

        Args:
            along: `[players]`, the weights divided by the curvature at the estimate.
            guess: roughly the end's distance, in logits. Near a clean sweep it is far too large.
        """
        estimate, logits, side = weights @ self._logits, self._logits, np.sign(guess)
        distance, inside, outside = min(abs(guess), 1.0), 0.0, math.inf
        last_distance = last_statistic = 0.0
        for _ in range(100):
            total = estimate + side * distance
            start = logits + along * (total - weights @ logits) / (weights @ along)
            logits, along = self._likeliest(start, weights, total)
            surplus, information = self._surplus_and_information(logits)
            effects = self._leads(along)
            error = math.sqrt(effects**2 @ (information * self._dispersion))
            statistic = abs(effects @ surplus) / error

            inside, outside = (distance, outside) if statistic < Z95 else (inside, distance)
            slope = max((statistic - last_statistic) / (distance - last_distance), 1e-9)
            last_distance, last_statistic = distance, statistic
            distance += (Z95 - statistic) / slope
            if abs(statistic - Z95) < 1e-2 and abs(distance / last_distance - 1) < 3e-4:
                break
            if not inside < distance < min(outside, 2 * last_distance):
                distance = min((inside + outside) / 2, 2 * last_distance)
        return float(ELO_PER_LOGIT * (estimate + side * distance))

    def _likeliest(
        self, logits: np.ndarray, weights: np.ndarray | None = None, total: float = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Newton's method from `logits`. With `weights`, among the ratings of that weighted sum.

        Returns the logits, and the weights divided by the curvature there.
        """
        (players, opponents), count = self._sides, len(logits)
        along = np.zeros(count)
        for _ in range(100):
            surplus, information = self._surplus_and_information(logits)
            slope = np.bincount(players, surplus, count) - np.bincount(opponents, surplus, count)
            if weights is None:
                step = self._solve(information, slope)
            else:
                step, along = self._solve(information, np.stack([slope, weights], axis=1)).T
                step = step + along * (total - weights @ (logits + step)) / (weights @ along)
            size = np.abs(self._leads(step)).max()
            logits = logits + step / max(size, 1.0)
            if size < 1e-3:  # The error that is left is about its square.
                break
        return logits, along

    def _surplus_and_information(self, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`[pairings]` twice: the points above those expected, and the model's variance of them."""
        leads = self._leads(logits)
        expected = self._games * scipy.special.expit(leads)
        return self._points - expected, expected * scipy.special.expit(-leads)

    def _leads(self, by_player: np.ndarray) -> np.ndarray:
        """`[players, ...]` to `[pairings, ...]`: the player's, less the opponent's."""
        return by_player[self._sides[0]] - by_player[self._sides[1]]

    def _solve(self, information: np.ndarray, by_player: np.ndarray) -> np.ndarray:
        """Divides `[players, ...]` by the likelihood's curvature. The anchor's row is 0."""
        band = -np.bincount(self._band_entries, information, math.prod(self._band_shape))
        band = band.reshape(self._band_shape)
        band[0] = np.bincount(self._sides.ravel(), np.tile(information, 2))[self._order]
        # Only differences are known. Any pull on the anchor holds it at 0, if the others' cancel.
        band[0, self._place[0]] *= 2
        balanced = by_player.copy()
        balanced[0] = -by_player[1:].sum(axis=0)
        solution = scipy.linalg.solveh_banded(
            band, balanced[self._order], lower=True, check_finite=False
        )[self._place]
        return solution - solution[0]


class Estimate(NamedTuple):
    """A group's Elo. It has no interval if a group has only one player."""

    elo: float
    interval: tuple[float, float] | None  # 95%


class GroupRatings:
    """The Elo of a training recipe, as the mean over the players that its seeds gave.

    The intervals allow both for the seeds and for the games.

    Args:
        pairings: the matches among all the players, of every group.
        zero: the players whose mean is Elo 0.
    """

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
