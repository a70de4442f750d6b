"""The shipped model never misses the plain things, on edges and in corners too."""

import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("sims", [0, 1, 50])
@pytest.mark.parametrize(
    ("moves", "answers"),
    [
        ("a1 h8 b1 h9 c1 h10 d1 h11", {"e1"}),  # a five, rather than a block
        ("o15 h8 n14 h9 l12 a3 k11", {"m13"}),  # a broken four from a corner
        ("a15 h8 a14 h9 a13 c3 a12", {"a11"}),
        ("o6 h8 o7 c3 o8", {"o5", "o9"}),  # an open three on an edge
        ("b2 h10 c3 m3 e5", {"a1", "d4", "f6"}),
    ],
)
def test_it_takes_a_five_and_answers_fours_and_threes(moves, answers, sims, model):
    assert model.analyze(moves, sims=sims).best.move in answers
