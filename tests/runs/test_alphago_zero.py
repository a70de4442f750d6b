"""Gating, resignation, random symmetries, and the temperature's end."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import azjax
from azjax import Evaluation, Gomoku, Puct
from azjax.core.batching import stack
from azjax.learn.resigning import NEVER, safe_threshold
from azjax.learn.selfplay import SelfPlay
from azjax.search.evaluators import InRandomSymmetry
from tests.helpers import QUICK_RUN, metrics_of

GAME = Gomoku(4, in_a_row=4)


def gloomy_for_white(params, key, states):
    value = jnp.where(states.player == 1, -0.9, 0.9)
    return Evaluation(jnp.zeros((len(value), 16)), value, value > 1)


def test_a_leaf_is_seen_in_every_symmetry_and_its_moves_come_back():
    def near_the_stone(params, key, states):
        board = states.board.reshape(-1, 16)
        return Evaluation(jnp.float32(board), board.argmax(axis=1), None)

    seen = InRandomSymmetry(GAME, near_the_stone, 16)(
        None, jax.random.key(0), stack([GAME.position("b4")] * 99)
    )
    assert (seen.logits == np.eye(16)[1]).all() and len(set(seen.value.tolist())) == 8


def test_hopeless_games_are_resigned_unless_they_play_on_and_late_moves_are_not_sampled():
    player = SelfPlay(Puct(GAME, gloomy_for_white, 0), play_out=0.5, resigns=True, sampled_moves=1)
    games, step = (
        jax.jit(player.init, static_argnums=2)(None, jax.random.key(0), 64),
        jax.jit(player),
    )
    games = games._replace(
        resigning=games.resigning._replace(threshold=jnp.full(64, -0.8, "float32"))
    )
    games, first = step(None, jax.random.key(1), games)
    after, second = step(None, jax.random.key(2), games)
    assert not first.ended.any() and 10 < second.ended.sum() < 54
    assert (second.ended == ~games.plays_out).all() and (second.returns[second.ended, 0] == 1).all()

    sampled, likeliest = np.asarray(after.history[games.plays_out, :2]).T
    assert len(set(sampled)) > 8 and set(likeliest) <= {0, 1}


def test_the_threshold_keeps_false_resignations_rare():
    true, false = [[-0.955, 0.0]] * 40, [[-0.805, -0.805]] * 3
    assert safe_threshold(np.array(true + false), 0.05) == pytest.approx(-0.81)
    assert safe_threshold(np.array(true + false), 0.1) == pytest.approx(-0.5)
    assert safe_threshold(np.array(true[:5]), 0.05) == NEVER


@pytest.mark.slow
def test_only_a_candidate_that_passes_the_gate_plays(tmp_path):
    small = QUICK_RUN | {"gating.every": 1, "gating.games": 8, "rating.every": 0, "iterations": 8}
    small |= {"game.size": 5, "game.in_a_row": 4, "learning.rate": 0.1}
    azjax.train("alphago-zero", tmp_path, overrides=small)
    lines = metrics_of(tmp_path)
    assert {line["promoted"] for line in lines} == {False, True}
    kernels = [
        azjax.load(f"{tmp_path}@{n}").weights.params["heads"]["policy"]["kernel"] for n in range(9)
    ]
    for line, before, after in zip(lines, kernels, kernels[1:], strict=False):
        assert line["promoted"] == (line["gate_score"] > 0.55)
        assert (before != after).any() == (line["promoted"] and line["steps"] > 0)
        assert "resign_threshold" in line
