"""The shipped model never misses the plain things, and its network knows more than tactics do."""

import dataclasses
import re
import runpy
from pathlib import Path

import jax
import numpy as np
import pytest

import azjax

pytestmark = pytest.mark.slow
STRENGTH = Path(__file__).parents[2] / "experiments" / "strength"


@pytest.mark.parametrize("sims", [0, 1, 50, 800])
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
def test_its_tactics_take_a_five_and_answer_fours_and_threes(moves, answers, sims, model):
    assert model.analyze(moves, sims=sims).best.move in answers


@pytest.mark.parametrize(
    ("moves", "sign"),
    [
        ("h8 a1 i9 a15 h9 o1", 1),  # the mover has three stones together, against three corners
        ("a1 h8 a15 i9 o1 h9", -1),
    ],
)
def test_its_network_knows_who_is_ahead(moves, sign, model):
    assert sign * model.predict(moves)[2] > 0.5


@pytest.mark.parametrize("moves", ["h8 h9 j10 i8", "h8 i9 g7", "e5 f6 e6", "k11 j10 l10 j11"])
def test_its_network_plays_beside_the_stones(moves, model):
    position, policy, _ = model.predict(moves)
    stones, points = np.argwhere(position.state.board), np.argwhere(np.ones((15, 15)))
    distance = abs(points[:, None] - stones).max(axis=2).min(axis=1)
    # Uniform play would give these points a quarter at most.
    assert policy[distance <= 2].sum() > 0.8


def test_its_network_beats_the_same_tactics_with_no_knowledge(model):
    knowing = model.with_search(simulations=0)
    blank = dataclasses.replace(knowing, weights=jax.tree.map(lambda w: 0 * w, model.weights))
    assert azjax.match(knowing, blank, games=8).summary()["wins"] >= 7


def test_a_cards_cpu_hours_count_each_iteration_on_its_own_cores(monkeypatch):
    monkeypatch.syspath_prepend(STRENGTH)
    cpu_hours = runpy.run_path(str(STRENGTH / "ship.py"))["cpu_hours"]
    card = {"iterations": 2, "positions": 20, "seconds": 5400, "device": "2 x cpu"}
    metrics = [
        {"seconds": seconds, "devices": devices, "positions": positions}
        for seconds, devices, positions in [(3600, 1, 10), (5400, 2, 20), (9000, 2, 30)]
    ]
    assert cpu_hours(card, metrics) == 2


@pytest.mark.parametrize("name", ["gomoku15", "standard15", "renju15"])
def test_a_card_has_the_cpu_hours_that_are_published(name):
    card = azjax.load(name).card
    table = (STRENGTH / "README.md").read_text("utf-8").partition("| CPU hours |")[2]
    published = float(re.search(rf"\n\| \W*{name}.* \**([\d.]+)\** \|\n", table)[1])
    own = card["cpu_hours_in_all" if name == "gomoku15" else "cpu_hours"]
    assert round(own, 1) == published
    if name != "gomoku15":
        assert card["cpu_hours_in_all"] == round(own + 18.1, 1)
