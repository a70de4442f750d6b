import functools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import azjax
from azjax.config.settings import LearningConfig, NetworkConfig, ScheduleConfig
from azjax.core.batching import stack
from azjax.learn.learner import Learner, build_optimiser, gradients_of, rate_factor
from azjax.learn.losses import LossReport, NetworkLoss
from azjax.learn.samples import Batch
from azjax.nets.network import Network, Weights


def test_loss_of_a_network_that_knows_nothing():
    game = azjax.Gomoku(3, in_a_row=3)
    network = Network(game, NetworkConfig(inputs=("plain",), blocks=1, channels=2))
    weights = jax.tree.map(lambda leaf: jnp.zeros(leaf.shape), network.shapes)
    weights.params["heads"]["policy"]["bias"] += 3.0
    batch = Batch(stack([game.position("a1 b2")]), jnp.eye(9)[:1], jnp.array([0.5]))
    criterion = functools.partial(azjax.alphazero_loss, value_weight=2.0)
    total, report = jax.jit(NetworkLoss(network, criterion, l2=0.1))(weights, batch)
    assert report.terms == pytest.approx({"policy_loss": np.log(7), "value_loss": 0.25})
    assert total == pytest.approx(np.log(7) + 0.5 + 0.9)


def test_a_batch_taken_in_groups_gives_the_gradient_of_the_whole():
    game, rng = azjax.Gomoku(3, in_a_row=3), np.random.default_rng(0)
    network = Network(game, NetworkConfig(inputs=("plain",), blocks=1, channels=2))
    weights = jax.tree.map(lambda leaf: rng.normal(0, 0.3, leaf.shape).astype("f"), network.shapes)
    states = stack([game.position(move) for move in ("a1", "b1", "c1", "a2", "b2", "c2")])
    policy = jnp.float32(jax.vmap(game.legal_actions)(states)) / 8
    batch = Batch(states, policy, jnp.linspace(-1, 1, 6))
    loss = NetworkLoss(network, l2=0.1).with_prediction
    whole, grouped = (
        jax.jit(functools.partial(gradients_of, loss, group=group))(weights, batch)
        for group in (None, 2)
    )
    jax.tree.map(functools.partial(np.testing.assert_allclose, atol=1e-5), grouped, whole)
    assert optax.tree.norm(whole[0]) > 0.1


@pytest.mark.parametrize("group, rows_seen", [(None, 6), (2, 2), (4, 6), (6, 6), (8, 6)])
def test_a_learner_takes_groups_only_where_they_divide_the_batch(group, rows_seen):
    def loss(weights, rows):
        return (weights.params["x"] * rows).mean(), LossReport({"rows": len(rows) * 1.0}, {})

    learner = Learner(loss, optax.sgd(1.0), group=group)
    state, terms = learner.update(learner.init(Weights({"x": jnp.float32(0)}, {})), jnp.arange(6.0))
    assert (state.weights.params["x"], terms["rows"]) == pytest.approx((-2.5, rows_seen))


@pytest.mark.parametrize(
    "batch, group, cause",
    [
        ({"rows": np.arange(8.0), "shared": np.ones(4)}, 2, "same number of rows"),
        (4.0, 2, "same number of rows"),
        (np.arange(8.0), -2, "whole number"),
        (np.arange(8.0), 2.0, "whole number"),
    ],
)
def test_a_learner_refuses_groups_that_it_cannot_make(batch, group, cause):
    learner = Learner(lambda w, _: (w.params["x"], LossReport({}, {})), optax.sgd(1.0), group=group)
    with pytest.raises(azjax.UserError, match=cause):
        learner.update(learner.init(Weights({"x": jnp.float32(0)}, {})), batch)


def test_learner_scales_the_step_and_averages_the_weights():
    learner = Learner(lambda w, _: (w.params["x"], LossReport({}, {})), optax.sgd(1.0), average=0.9)
    state = learner.init(Weights({"x": jnp.float32(0)}, {}))._replace(steps=jnp.int32(1000))
    state, _ = learner.update(state, None, rate_factor=0.5)
    assert (state.weights.params["x"], state.average.params["x"]) == pytest.approx((-0.5, -0.05))


def test_cosine_schedule_stays_at_its_floor_past_the_horizon():
    schedule = ScheduleConfig(shape="cosine", horizon=10, factor=0.2)
    assert [rate_factor(schedule, i) for i in (0, 5, 10, 99)] == pytest.approx([1, 0.6, 0.2, 0.2])


@pytest.mark.parametrize(("factor", "shares"), [(0.5, [1, 1, 0.5, 0.25]), (0.0, [1, 1, 0, 0])])
def test_steps_multiply_the_rate_at_each_horizon(factor, shares):
    schedule = ScheduleConfig(shape="steps", horizon=10, factor=factor)
    assert [rate_factor(schedule, i) for i in (0, 9, 10, 29)] == pytest.approx(shares)


@pytest.mark.parametrize(("steps", "rates"), [(3, [1, 2, 3, 4, 4]), (0, [4] * 5)])
def test_the_rate_warms_up_from_its_first_step(steps, rates):
    given = []
    config = LearningConfig(optimiser="a:b", rate=4.0, schedule=ScheduleConfig(warmup_steps=steps))
    build_optimiser(config, lambda rate: given.append(rate) or optax.identity())
    assert [given[0](step) for step in range(5)] == pytest.approx(rates)
