"""A sweep's intervals, against simulated variants whose true means are known."""

import itertools

import numpy as np
import pytest
from hypothesis import given

from azjax.arena.ratings import GroupRatings, Pairing, Score
from azjax.runs.sweeps.pairing import pair_up
from tests.arena.test_ratings import bettered_round_robins, games_with, simulate

MARKS, GAIN_A_MARK, TRIALS = 2, 120, 250


def simulated_sweep(rng, means, spreads, seeds, games):
    """The ratings, the true Elo of their zero, and each variant's players at a mark."""
    runs, truth = [], {}
    for seed in range(seeds):
        for variant, (mean, spread) in enumerate(zip(means, spreads, strict=True)):
            runs.append([(variant, seed, mark) for mark in range(MARKS)])
            for mark, player in enumerate(runs[-1]):
                truth[player] = rng.normal(mean - GAIN_A_MARK * (MARKS - 1 - mark), spread)
    pairings = [
        Pairing(a, b, Score.of(simulate(rng, truth[a] - truth[b], games // 2)))
        for a, b in pair_up(runs, opponents=6)
    ]
    last = [run[-1] for run in runs]

    def group(variant, mark=MARKS - 1):
        return [(variant, seed, mark) for seed in range(seeds)]

    return GroupRatings(pairings, zero=last), np.mean([truth[player] for player in last]), group


def coverage(means, spreads, seeds, games, trials=TRIALS):
    """Of a variant's mean, of a point on its curve, and of its difference from the baseline."""
    rng, covered = np.random.default_rng(0), []
    for _ in range(trials):
        ratings, zero, group = simulated_sweep(rng, means, spreads, seeds, games)
        for variant in range(1, len(means)):
            true_and_found = [
                (means[variant] - zero, ratings.mean(group(variant))),
                (means[variant] - GAIN_A_MARK - zero, ratings.mean(group(variant, MARKS - 2))),
                (means[variant] - means[0], ratings.difference(group(variant), group(0))),
            ]
            covered.append([f.interval[0] <= true <= f.interval[1] for true, f in true_and_found])
    return np.mean(covered, axis=0)


@pytest.mark.parametrize(
    ("means", "spreads", "seeds", "games"),
    [
        pytest.param([0, 100, -200], [80, 80, 80], 3, 40, id="mostly seeds"),
        pytest.param([0, 50, 150], [10, 100, 30], 5, 10, id="uneven spreads, few games"),
    ],
)
def test_intervals_cover_the_truth_about_95_percent_of_the_time(means, spreads, seeds, games):
    found = coverage(means, spreads, seeds, games)
    assert (found >= 0.925).all() and (found <= 0.99).all(), found


def exact_ratings(elos):
    players = list(elos)
    pairings = [
        Pairing(a, b, Score(10**9, 1 / (1 + 10 ** ((elos[b] - elos[a]) / 400)), 10**9))
        for a, b in itertools.pairwise(players)
    ]
    return GroupRatings(pairings, zero=players)


def test_with_endless_games_the_intervals_are_students_and_welchs():
    ratings = exact_ratings({"a": -130, "b": -100, "c": -70, "x": 70, "y": 100, "z": 130})
    # Each group's standard deviation is 30. Student's t is 4.303 at 2 degrees, and 2.776 at 4.
    mean, difference = ratings.mean("xyz"), ratings.difference("xyz", "abc")
    assert (mean.elo, *mean.interval) == pytest.approx((100, 25.5, 174.5), abs=0.1)
    assert (difference.elo, *difference.interval) == pytest.approx((200, 132, 268), abs=0.1)


def test_one_seed_gives_no_interval_and_equal_seeds_give_no_certainty():
    even = Score(20, 0.5, 20)
    ratings = GroupRatings([Pairing(a, b, even) for a, b in ("ab", "bc", "ca")], zero="abc")
    assert ratings.mean("a").interval is None and ratings.difference("bc", "a").interval is None
    assert ratings.mean("abc").interval[1] > 30 and ratings.player("a").interval[1] > 50


@given(bettered_round_robins())
def test_a_better_score_rates_higher_in_a_sweep(two):
    worse, better = (GroupRatings(pairings, zero=range(4)) for pairings in two)
    assert worse.player(1).elo < better.player(1).elo
    if two[0][0].opponent != 0:  # A result between two seeds says nothing for their variant.
        (elo, (low, high)), before = (r.difference([0, 1], [2, 3]) for r in (better, worse))
        assert before.elo < elo and low < elo < high


def test_towards_a_clean_sweep_both_ends_of_a_differences_interval_rise():
    def difference(last_games):
        across = Score.of(games_with([1] * 16 + last_games))
        pairings = [Pairing(a, b, across) for a in "xy" for b in "ab"]
        pairings += [Pairing(*seeds, Score(20, 0.5, 20)) for seeds in ("ab", "xy")]
        return GroupRatings(pairings, zero="abxy").difference("xy", "ab").interval

    ends = [
        difference([1, first, 1, second]) for first, second in [(0, 0), (0, 1), (0.5, 1), (1, 1)]
    ]
    assert (np.diff(ends, axis=0) > 0).all() and np.min(ends) > 0
