import jax
import jax.numpy as jnp
import numpy as np
import pytest

from azjax import Evaluation, Gomoku, Puct
from azjax.learn.resigning import NEVER, safe_threshold
from azjax.learn.selfplay import SelfPlay

GAME = Gomoku(4, in_a_row=4)


def gloomy_for_white(params, key, states):
    value = jnp.where(states.player == 1, -0.9, 0.9)
    return Evaluation(jnp.zeros((len(value), 16)), value, value > 1)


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
