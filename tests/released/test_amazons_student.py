"""A student that a release stored computes what it did then.

Both archives hold the same student. The values here are from the code of 0.1.0 and of 0.2.0,
which agree.
"""

import numpy as np
import pytest

import azjax
from azjax.recipes.amazons.networks import Graphs, TreeAttention, bound
from azjax.recipes.amazons.players import student_player
from azjax.recipes.amazons.settings import StudentOptions
from tests.helpers import unpack_stores

GAMES = [
    "31 7 9 1 8 15 34 16 17 8 1 0 24 19 20 1 8 3 19 14 12 8 2 1 29 25 13 4 10 5 14 19 14 2 8 2 "
    "25 26 28 10 4 10 19 25 24",
    "24 9 24 4 28 23 29 35 29 6 20 8 31 7 0 11 16 31 34 33 27 20 19 12 9 11 10 28 34 28 11 4 5 "
    "1 3 1 33 32 33 19 20 14 32 26 21 20 25 20 4 9 4 3 2 3 7 13 19 2 7 2 13 18 13 7 6 7 9 15 9 "
    "16 17 16 15 22 15 25 32 25",
]


@pytest.fixture(params=["stores.tar.xz", "stores-0.2.0.tar.xz"])
def run(request, tmp_path):
    return unpack_stores(request.param, tmp_path) / "amazons"


def test_its_three_networks_give_the_same_values(run):
    student = student_player(run / "model", StudentOptions()).student
    measures = np.linspace(-4, 4, 20, dtype=np.float32).reshape(4, 5)
    rows = student.scores(measures, has_arrow=np.array([False, True, False, True]))
    np.testing.assert_allclose(rows[:, 0], [0.31898, 0.32344, 0.51363, 0.70492], atol=2e-5)

    chain = np.abs(np.subtract.outer(range(4), range(4))) <= 1
    (values,) = bound(TreeAttention, student.attention)(Graphs(rows[None, :, 1:], chain[None]))
    np.testing.assert_allclose(values, [0.43748, 0.47271, 0.51808, 0.55177], atol=2e-5)


@pytest.mark.slow
def test_it_plays_the_same_games(run):
    # With one node, the weights alone decide, and not how the tree grows.
    player = f"{run},nodes=1,temperature=0.01"
    games = azjax.match(player, "random", games=2, openings="none").matches[0].games
    assert [" ".join(map(str, game.moves)) for game in games] == GAMES
