"""What Go adds to learning: each point's final owner, and the margin of a result."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import azjax
from azjax import Evaluation, Gumbel, SelfPlay
from azjax.core.batching import stack
from azjax.learn.ownership import FinalOwners, loss_with_ownership
from azjax.learn.samples import batch_of
from azjax.learn.target_set import TargetSet
from azjax.nets.network import Prediction
from azjax.runs.datasets.played import played_positions, with_own_targets
from azjax.search.building import TRIAL_POSITIONS, build_search
from azjax.search.evaluators import MASKED
from tests.games.go import positions
from tests.games.go.plain_go import PASS

GAME = azjax.PgxGame("go_9x9")
# Black has the seven left columns, and leads by 63 - 18 - 7.5 points.
LOPSIDED = positions.stones(positions.LOPSIDED).ravel()
BLACKS_MARGIN = 2 / math.pi * math.atan(37.5 / 9)


def lopsided(player):
    return GAME.with_stones(np.flatnonzero(LOPSIDED > 0), np.flatnonzero(LOPSIDED < 0), player)


def only_passes(params, key, states):
    """The mover always seems to be losing."""
    count = len(states.moves)
    logits = jnp.full((count, GAME.num_actions), MASKED).at[:, PASS].set(0)
    return Evaluation(logits, jnp.full(count, -0.6), jnp.zeros(count, bool))


def test_a_counted_game_gives_the_movers_points_and_an_unfinished_one_gives_none():
    walls = "e1 f1 e2 f2 e3 f3 e4 f4 e5 f5 e6 f6 e7 f7 e8 f8 e9 f9"
    counted, resigned = (GAME.notation.parse_moves(walls + end) for end in (" pass pass", " pass"))
    played = played_positions(GAME, [counted, resigned], [1, 1])
    batch = with_own_targets(TargetSet(GAME, 1.0, [FinalOwners()]), played)
    blacks = [*([1] * 5 + [-1] * 4) * 9, 0]
    assert (batch.final_owners_mask == (played.game == 0)).all()
    for owners, ply, game in zip(batch.final_owners, played.ply, played.game, strict=True):
        assert owners.tolist() == [(game == 0) * (-1) ** ply * owner for owner in blacks]


def test_the_ownership_loss_is_a_mean_over_the_positions_that_have_a_target():
    batch = batch_of(
        states=stack([GAME.init()] * 2),
        policy=jnp.full((2, 82), 1 / 82),
        value=jnp.zeros(2),
        final_owners=jnp.int8([[1] * 81 + [0], [0] * 82]),
        final_owners_mask=jnp.array([True, False]),
    )
    prediction = Prediction(jnp.zeros((2, 82)), jnp.zeros(2), jnp.full((2, 81), math.log(3)))
    total, terms = loss_with_ownership(prediction, batch, GAME)
    assert terms["ownership_loss"] == pytest.approx(-math.log(0.75))
    assert total == pytest.approx(math.log(82) - 3 * math.log(0.75))


@pytest.mark.slow
def test_self_play_mixes_in_the_margin_and_a_conceded_game_keeps_its_value():
    search = Gumbel(GAME.with_margin(0.25), only_passes, 1)
    player = SelfPlay(search, play_out=0.5, resigns=True)
    games = jax.jit(player.init, static_argnums=2)(None, jax.random.key(0), 3)
    games = games._replace(
        states=stack([GAME.step(lopsided(0), PASS), GAME.step(lopsided(1), PASS), GAME.init()]),
        plays_out=jnp.array([True, True, False]),
        resigning=games.resigning._replace(threshold=jnp.full(3, 0.9, "float32")),
    )
    _, samples = jax.jit(player)(None, jax.random.key(1), games)
    counted = 0.75 + 0.25 * BLACKS_MARGIN
    assert samples.ended.all()
    assert samples.value.tolist() == pytest.approx([-counted, counted, 0.6])
    assert samples.returns[:, 0].tolist() == pytest.approx([counted, counted, 0.6])
    assert not samples.returns.sum(axis=1).any()


def test_a_game_with_no_territory_ignores_both_settings():
    othello, config = azjax.PgxGame("othello"), azjax.load_config("go9")
    assert config.network.ownership and config.search.margin_weight
    assert azjax.Network(GAME, config.network).prediction_shapes.extras.shape == (2, 81)
    assert azjax.Network(othello, config.network).prediction_shapes.extras is None
    assert build_search(azjax.Network(othello, config.network), config.search).game == othello


def test_a_search_that_is_a_plain_function_gets_the_margin_too():
    config, given = azjax.load_config("go9", {"search.algorithm": "mine:search"}), []

    def search(game, evaluator, simulations):
        given.append(game)
        passes = jnp.full(TRIAL_POSITIONS, PASS)
        found = azjax.SearchResult(passes, jax.nn.one_hot(passes, 82), jnp.zeros(len(passes)))
        return lambda params, key, states: found

    build_search(azjax.Network(GAME, config.network), config.search, own=search)
    end = GAME.step(GAME.step(lopsided(0), PASS), PASS)
    assert given[0].returns(end)[0] == pytest.approx(0.7 + 0.3 * BLACKS_MARGIN)
    assert GAME.returns(end).tolist() == [1, -1]
