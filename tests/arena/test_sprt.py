import json

import numpy as np
import pytest

import azjax
from azjax.arena.sprt import Sprt, log_likelihood_ratio
from tests.arena.test_matches import TIC_TAC_TOE, FirstFree
from tests.arena.test_ratings import simulate
from tests.helpers import azjax_command

FIVE = azjax.GameConfig(size=5)


@pytest.mark.parametrize(
    ("counts", "elos", "llr"),
    [
        # As fastchess reports them.
        ([223, 9863, 21279, 10037, 246], (0.5, 2.5), -3.07),
        ([871, 26175, 55983, 26678, 821], (0, 2), -4.98),
        # With only two outcomes it is Wald's ratio: 400 Elo are odds of 10 to 1.
        ([3, 0, 0, 0, 7], (0, 400), 7 * np.log(20 / 11) + 3 * np.log(2 / 11)),
        ([0, 0, 0, 0, 9], (0, 400), 9 * np.log(20 / 11)),
    ],
)
def test_the_ratio_has_known_values(counts, elos, llr):
    assert log_likelihood_ratio(np.array(counts), *elos) == pytest.approx(llr, abs=0.005)


@pytest.mark.parametrize(("elo", "wrong"), [(0, "H1"), (120, "H0")])
def test_it_errs_about_5_percent_of_the_time(elo, wrong):
    rng, decisions = np.random.default_rng(0), []
    for _ in range(150):
        test, games = Sprt((0, 120)), iter(simulate(rng, elo, 200, decided_openings=0.2))
        while not test.decision:
            test.add(next(games), next(games))
        decisions.append(test.decision)
    assert 1 <= decisions.count(wrong) <= 14


def test_a_match_ends_at_the_pair_that_decides_it():
    class Resigns(azjax.Player):
        def choose(self, rng, turns, seats):
            return [azjax.Forfeit("gave up")] * len(turns)

    # Each pair adds log(2 * 0.5288), so the 53rd passes log(19).
    won = azjax.match("random", Resigns(), sprt=(0, 20), games=400, game=FIVE).summary()
    assert (won["games"], won["sprt"]["decision"]) == (106, "H1")
    assert won["sprt"]["pentanomial"] == [0, 0, 0, 0, 53]
    lost = azjax.match(Resigns(), "random", sprt=(0, 20), games=400, game=FIVE).summary()
    assert (lost["games"], lost["sprt"]["decision"]) == (100, "H0")


def test_repeated_games_decide_nothing_and_soon_end_the_match():
    players = FirstFree(), FirstFree()
    summary = azjax.match(*players, sprt=(0, 100), openings="none", game=TIC_TAC_TOE).summary()
    assert (summary["games"], summary["sprt"]["decision"]) == (102, None)


def test_the_command_stops_undecided_at_its_most_games():
    words = "match", "random", "random", "--size", 5, "--games", 32, "--sprt", "-5,5"
    summary = json.loads(azjax_command(*words, "--json").stdout)
    assert (summary["games"], summary["sprt"]["decision"]) == (32, None)
    assert "SPRT: undecided between -5 and +5 Elo; LLR" in azjax_command(*words).stdout


@pytest.mark.parametrize("elos", ["", "20", "20,0", "5,5", "0,x", "0,nan", "0,1e9", "0,1,2"])
def test_bad_leads_are_refused(elos):
    result = azjax_command("match", "random", "random", "--sprt", elos)
    assert result.returncode == 2 and "as in 0,20 (--sprt)." in result.stderr


def test_a_round_robin_has_no_test():
    assert "two players, not 3" in azjax_command("match", *["random"] * 3, "--sprt", "0,9").stderr
