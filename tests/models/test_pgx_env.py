"""Our games as pgx's environments."""

import typing

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pgx
import pytest
from pgx.experimental import auto_reset

import azjax


@pytest.mark.parametrize(
    "game",
    [
        azjax.Gomoku(4, "standard", in_a_row=3, max_moves=12, max_stones=3),
        pytest.param(azjax.Gomoku(6, "renju"), marks=pytest.mark.slow),
        pytest.param(azjax.Amazons(6), marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_pgx_accepts_the_environment(game, monkeypatch):
    def act_randomly(key, legal):
        """pgx 2.6's own draws along an axis that one state lacks, and so fails on every game."""
        return jax.random.categorical(key, jnp.log(legal))

    monkeypatch.setitem(pgx.api_test.__globals__, "act_randomly", jax.jit(act_randomly))
    env = azjax.as_pgx(game)
    assert isinstance(env, pgx.Env)
    # The test accepts only the ids that it lists, which are those of pgx's own games.
    monkeypatch.setitem(pgx.api_test.__globals__, "EnvId", typing.Literal[env.id])
    pgx.api_test(env, num=1)


def test_three_in_a_row_is_pgxs_own_tic_tac_toe_with_illegal_and_late_moves_too():
    envs = azjax.as_pgx(azjax.Gomoku(3, in_a_row=3)), pgx.make("tic_tac_toe")
    rng, keys = np.random.default_rng(0), jax.random.split(jax.random.key(0), 200)
    actions = rng.permuted(np.tile(np.arange(11) % 9, (200, 1)), axis=1).T

    def history(env):
        def step(state, action):
            state = jax.vmap(env.step)(state, action)
            return state, state

        return jax.jit(lambda: jax.lax.scan(step, jax.vmap(env.init)(keys), actions)[1])()

    ours, theirs = jax.device_get(list(map(history, envs)))
    for field in ("rewards", "terminated", "legal_action_mask", "_step_count"):
        np.testing.assert_array_equal(getattr(ours, field), getattr(theirs, field), strict=True)
    going = ~theirs.terminated
    np.testing.assert_array_equal(ours.current_player[going], theirs.current_player[going])
    np.testing.assert_array_equal(
        ours.observation[going][..., :2], theirs.observation[going][..., :2]
    )


def test_the_observation_is_chosen_and_a_mistake_is_named():
    state = jax.eval_shape(azjax.as_pgx(azjax.Gomoku(9), "threats").init, jax.random.key(0))
    assert state.observation.shape == (9, 9, 24)
    assert state.env_id == azjax.as_pgx(azjax.Gomoku(9)).id == "azjax-gomoku"
    assert azjax.as_pgx(azjax.Amazons(6)).id == "azjax-amazons"
    with pytest.raises(azjax.UserError, match="no planes 'thraets'"):
        azjax.as_pgx(azjax.Gomoku(9), "thraets")
    with pytest.raises(azjax.UserError, match="is a class; pass an instance"):
        azjax.as_pgx(azjax.Gomoku)


def test_ppo_under_auto_reset_learns_to_beat_a_random_player():
    """The loop knows only pgx. It plays both sides, so a value changes sign at each move."""
    env, games, steps = azjax.as_pgx(azjax.Gomoku(3, in_a_row=3)), 256, 12
    step, optimiser = jax.vmap(auto_reset(env.step, env.init)), optax.adam(1e-2)

    def network(params, state):
        planes = state.observation.reshape(*state.terminated.shape, -1)
        out = jax.nn.relu(planes @ params[0]) @ params[1]
        return jax.nn.log_softmax(jnp.where(state.legal_action_mask, out[..., 1:], -1e9)), out[
            ..., 0
        ]

    def play(params, key, is_learner):
        def move(state, key):
            draw, reset = jax.random.split(key)
            logits = network(params, state)[0]
            logits = jnp.where(is_learner(state)[:, None] | ~state.legal_action_mask, logits, 0)
            action = jax.random.categorical(draw, logits)
            after = step(state, action, jax.random.split(reset, games))
            return after, (state, action, after)

        start = jax.vmap(env.init)(jax.random.split(key, games))
        return jax.lax.scan(move, start, jax.random.split(key, steps))

    def iteration(carry, key):
        last, (states, actions, afters) = play(
            carry[0], key, lambda state: state.current_player >= 0
        )
        rewards = jnp.where(states.current_player == 0, 1, -1) * afters.rewards[..., 0]

        def back(later, row):
            return (jnp.where(row[0], row[1], -later),) * 2

        ending = network(carry[0], last)[1]
        _, returns = jax.lax.scan(back, ending, (afters.terminated, rewards), reverse=True)
        old_logits, old_values = network(carry[0], states)

        def loss(params):
            logits, values = network(params, states)
            ratio = jnp.exp(
                jnp.take_along_axis(logits - old_logits, actions[..., None], -1)[..., 0]
            )
            gain = returns - old_values
            clipped = jnp.minimum(ratio * gain, ratio.clip(0.8, 1.2) * gain)
            entropy = -(jnp.exp(logits) * logits).sum(axis=-1)
            return ((values - returns) ** 2 / 2 - clipped - 0.2 * entropy).mean()

        def epoch(_, carry):
            updates, moments = optimiser.update(jax.grad(loss)(carry[0]), carry[1])
            return optax.apply_updates(carry[0], updates), moments

        return jax.lax.fori_loop(0, 3, epoch, carry), None

    @jax.jit
    def lead_over_random(params):
        _, (_, _, afters) = play(params, jax.random.key(1), lambda state: state.current_player == 0)
        return afters.rewards[..., 0].sum() / afters.terminated.sum()

    rng = np.random.default_rng(0)
    params = [np.float32(rng.normal(0, 0.2, (36, 32))), np.zeros((32, 10), np.float32)]
    keys = jax.random.split(jax.random.key(0), 60)
    (trained, _), _ = jax.lax.scan(iteration, (params, optimiser.init(params)), keys)
    assert abs(lead_over_random(params)) < 0.2 and lead_over_random(trained) > 0.4
