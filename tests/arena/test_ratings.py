"""Intervals, against simulated players of known strength."""

import itertools

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from azjax.arena.matches import PlayedGame
from azjax.arena.ratings import BradleyTerry, Pairing, Score, fit_ratings


def games_with(scores):
    return [PlayedGame((index,), index % 2, score, None) for index, score in enumerate(scores)]


def simulate(rng, elo, pairs, decided_openings=0.0, draws=0.0):
    """Games whose expected score is that of `elo`, though some openings decide both of a pair."""
    expected = 1 / (1 + 10 ** (-elo / 400))
    even = decided_openings + (1 - decided_openings) * draws
    chance = (expected - even / 2) / (1 - even)
    scores = np.where(rng.random((pairs, 2)) < draws, 0.5, rng.random((pairs, 2)) < chance)
    scores[rng.random(pairs) < decided_openings] = 1, 0
    return games_with(scores.ravel().tolist())


@pytest.mark.parametrize(
    ("elo", "pairs", "decided", "draws"),
    [(0, 50, 0, 0), (150, 50, 0, 0.2), (-100, 100, 0.5, 0), (400, 100, 0, 0), (50, 25, 0.2, 0.1)],
)
def test_the_interval_covers_the_truth_about_95_percent_of_the_time(elo, pairs, decided, draws):
    rng = np.random.default_rng(0)
    results = [Score.of(simulate(rng, elo, pairs, decided, draws)).elo() for _ in range(1500)]
    covered = np.mean([low <= elo and (high is None or elo <= high) for _, low, high in results])
    assert 0.93 <= covered <= 0.975


def test_round_robin_intervals_cover_the_truth():
    rng, truth, covered = np.random.default_rng(0), [0, 100, -80, 150], []
    for _ in range(400):
        pairings = [
            Pairing(a, b, Score.of(simulate(rng, truth[a] - truth[b], 40, 0.2)))
            for a, b in itertools.combinations(range(4), 2)
        ]
        ratings = fit_ratings(pairings, anchor=0)
        covered += [
            ratings[player].low <= truth[player] <= ratings[player].high for player in (1, 2, 3)
        ]
    assert ratings[0] == (0, 0, 0)
    assert 0.93 <= np.mean(covered) <= 0.975


def test_ratings_chain_through_common_opponents():
    three_quarters = Score(10_000, 0.75, 10_000)
    ratings = fit_ratings(
        [Pairing("b", "a", three_quarters), Pairing("c", "b", three_quarters)], "a"
    )
    assert (ratings["b"].elo, ratings["c"].elo) == pytest.approx((190.8, 381.7), abs=0.2)


def test_a_clean_sweep_gives_a_bound_and_an_estimate_within_it():
    # Wilson's bound for 50 pairs out of 50 is 50 / (50 + 1.96²), which is 445.8 Elo. A quarter
    # of a point short, the odds are 399 to 1, which is 1040.4.
    assert Score.of(games_with([1] * 100)).elo() == pytest.approx((1040.4, 445.8, None), abs=0.1)
    assert Score.of(games_with([0] * 100)).elo() == pytest.approx((-1040.4, None, -445.8), abs=0.1)
    assert Score.of(games_with([1, 1])).elo() == pytest.approx((338.0, -233.8, None), abs=0.1)
    assert np.isfinite(fit_ratings([Pairing(1, 0, Score.of(games_with([1] * 100)))], 0)[1]).all()


def test_a_repeated_pair_adds_no_certainty():
    pair = games_with([1, 0.5])
    assert Score.of(pair * 50).interval() == Score.of(pair).interval()


@pytest.mark.parametrize("points", [20, 19.5, 19, 15, 10.5, 0])
def test_one_pairing_has_wilsons_interval(points):
    # With its imagined draw it is 21 games, and 10.5 that are independent.
    n, p, z = 10.5, (points + 0.5) / 21, 1.959964
    ends = np.sort(np.roots([n + z * z, -2 * n * p - z * z, n * p * p]))
    _, *interval = fit_ratings([Pairing(1, 0, Score(20, points / 20, 10))], anchor=0)[1]
    assert interval == pytest.approx(400 * np.log10(ends / (1 - ends)), abs=0.01)


@pytest.mark.parametrize("games", [200, 20_000])
def test_a_sweep_of_one_repeated_pair_has_wilsons_wide_interval(games):
    n, p, z = (games + 1) / games, (games + 0.5) / (games + 1), 1.959964
    ends = np.sort(np.roots([n + z * z, -2 * n * p - z * z, n * p * p]))
    _, *interval = fit_ratings([Pairing(1, 0, Score(games, 1.0, 1))], anchor=0)[1]
    assert interval == pytest.approx(400 * np.log10(ends / (1 - ends)), abs=0.1)


def test_an_end_is_found_where_the_statistic_is_flat_and_then_steep():
    results = [
        (1, 0, Score(20_000, 1, 10_000)),
        (2, 1, Score(200, 0.895, 400)),
        (3, 0, Score(4, 0, 8)),
        (3, 2, Score(200, 0, 200)),
        (4, 0, Score(2, 0.5, 2)),
        (4, 1, Score(200, 0, 10)),
    ]
    fit = BradleyTerry([Pairing(*result) for result in results], anchor=0)
    # By a scan, the statistic is 0.49 from -300 to -190, 1.85 at 187, and 2.1 at 200.
    assert 187 < fit.rating(fit.average([4]) - fit.average(range(5))).high < 200


def test_intervals_cover_the_truth_along_a_chain_of_near_sweeps():
    rng, truth, found = np.random.default_rng(0), [0, 450, 800], []
    for _ in range(300):
        games = {a: simulate(rng, truth[a] - truth[a - 1], 10) for a in (1, 2)}
        found.append(fit_ratings([Pairing(a, a - 1, Score.of(games[a])) for a in games], 0)[2])
    _, low, high = np.transpose(found)
    assert np.mean((low <= 800) & (high >= 800)) >= 0.93 and low.min() > 0


def results(pairs):
    """The scores of a match's games: any, or a clean sweep of either side but for a few."""
    scores = st.sampled_from([0, 0.5, 1])
    games = range(2 * pairs)
    exceptions = st.dictionaries(st.sampled_from(games), scores, max_size=3)
    nearly = st.builds(lambda usual, few: [few.get(i, usual) for i in games], scores, exceptions)
    return nearly | st.lists(scores, min_size=len(games), max_size=len(games))


@given(st.integers(1, 60).flatmap(lambda pairs: st.tuples(results(pairs), results(pairs))))
@example(([1] * 99 + [0.5], [1] * 100))
def test_a_better_score_rates_higher_in_a_match(two):
    worse, better = (Score.of(games_with(scores)).elo() for scores in sorted(two, key=sum))
    assert worse[0] < better[0] if sum(two[0]) != sum(two[1]) else worse[0] == better[0]
    for elo, low, high in worse, better:
        assert (low is None or low < elo) and (high is None or elo < high)


@given(st.integers(1, 200).flatmap(results))
@example([1] * 99 + [0.5])
def test_no_score_proves_a_larger_lead_than_a_clean_sweep(scores):
    some, sweep = Score.of(games_with(scores)), Score.of(games_with([1] * len(scores)))
    assert some.interval()[0] <= sweep.interval()[0]
    some, sweep = (fit_ratings([Pairing(1, 0, score)], 0)[1] for score in (some, sweep))
    assert some.low <= sweep.low


@st.composite
def bettered_round_robins(draw):
    """Four players' pairings; and the same but for one, in which player 1 has scored more."""
    scores = results(draw(st.integers(1, 20)))
    pairs = [*draw(st.permutations([(1, 0), (1, 2), (1, 3)])), (0, 2), (0, 3), (2, 3)]
    others = [Pairing(*pair, Score.of(games_with(draw(scores)))) for pair in pairs[1:]]
    two = sorted(draw(st.lists(scores, min_size=2, max_size=2, unique_by=sum)), key=sum)
    return [[Pairing(*pairs[0], Score.of(games_with(one))), *others] for one in two]


@given(bettered_round_robins())
def test_a_better_score_rates_higher_in_a_round_robin(two):
    worse, better = (fit_ratings(pairings, anchor=0) for pairings in two)
    assert all(worse[1].elo - worse[n].elo < better[1].elo - better[n].elo for n in (0, 2, 3))
    assert all(better[n].low < better[n].elo < better[n].high for n in (1, 2, 3))
    points = [
        sum(s.score if a == n else (1 - s.score) * (b == n) for a, b, s in two[1]) for n in range(4)
    ]
    for one, other in itertools.permutations(range(4), 2):
        assert points[one] < points[other] + 1e-9 or better[one].elo > better[other].elo
