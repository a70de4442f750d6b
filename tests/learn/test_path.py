"""The parts on a position's path, and the methods built on them, against plain calculations."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import azjax
from azjax import Gumbel, ReplayBuffer, Sampler, SearchResult, SelfPlay
from azjax.core.batching import stack, take
from azjax.learn.methods.playout_caps import with_playout_caps
from azjax.learn.methods.prioritised import ByError, BySurprise
from azjax.learn.methods.reanalysis import Reanalysis
from azjax.learn.methods.restarts import Restarts
from azjax.learn.methods.surprise import with_surprise
from azjax.learn.samples import batch_of
from azjax.learn.sampling import ReplayView
from azjax.learn.starts import play_starts
from azjax.nets.network import Prediction
from tests.learn.playing import GAME, SLOTS
from tests.search.evaluators import Arbitrary

KEY, WINDOW = np.zeros(2, np.uint32), 20
NUMBER, PER_ACTION = (jax.ShapeDtypeStruct(shape, np.float32) for shape in ((), (16,)))
BUFFER = ReplayBuffer(
    GAME,
    WINDOW,
    td_lambda=0.75,
    targets=[*Restarts.targets, *ByError.targets],
    extras={"number": NUMBER, "stones": PER_ACTION, "surprise": NUMBER},
)


@pytest.fixture(scope="module")
def replay(played):
    """Each sample has a number of its own, and one in four is surprising."""
    replay, add = jax.jit(BUFFER.init, static_argnums=0)(SLOTS), jax.jit(BUFFER.add)
    for move, (samples, _) in enumerate(played):
        number = np.float32(SLOTS * move + np.arange(SLOTS))
        stones = np.float32(samples.states.board.reshape(SLOTS, 16))
        extras = {"number": number, "stones": stones, "surprise": np.float32(number % 4 == 0)}
        replay = add(replay, samples._replace(extras=extras))
    return jax.device_get(replay)


def on(replay, function):
    return jax.device_get(jax.jit(lambda replay: function(ReplayView(BUFFER, replay)))(replay))


@pytest.fixture(scope="module")
def valid(replay):
    return on(replay, lambda view: view.valid)


def column(replay, name):
    return ReplayView(BUFFER, replay)[name]


def test_the_valid_places_hold_each_slots_newest_finished_positions(played, replay, valid):
    expected = {}
    for slot in range(SLOTS):
        last = max(move for move, (samples, _) in enumerate(played) if samples.ended[slot])
        expected |= {SLOTS * (last - age) + slot: age for age in range(WINDOW)}
    ages = on(replay, lambda view: view.age)
    assert dict(zip(column(replay, "number")[valid], ages[valid], strict=True)) == expected


@pytest.mark.parametrize("scale", [1.0, 0.0, np.nan])
def test_draws_follow_the_weights_or_are_uniform_without_any(replay, valid, scale):
    weights = np.arange(len(valid)) % 3
    index = on(replay, lambda view: view.draw(KEY, 60_000, weights * scale))
    shares = valid * (weights if scale == 1 else 1)
    counts = np.bincount(index, minlength=len(valid))
    np.testing.assert_allclose(counts, 60_000 * shares / shares.sum(), rtol=0.15)


def test_extras_turn_with_the_board_and_are_written_back_unturned(replay):
    def draw_and_write(view):
        batch, index, old_actions = BUFFER.draw(view.replay, KEY, 200)
        fields = {"stones": 2 * batch.stones, "value": jnp.ones(200)}
        return batch, index, BUFFER.write(view.replay, index, fields, old_actions)

    batch, index, after = on(replay, draw_and_write)
    np.testing.assert_array_equal(batch.stones, batch.states.board.reshape(200, 16))
    stones = column(replay, "stones")
    assert (batch.stones != stones[index]).any()
    is_drawn = np.isin(np.arange(len(stones)), index)
    np.testing.assert_array_equal(column(after, "stones"), stones * (1 + is_drawn[:, None]))
    np.testing.assert_array_equal(column(after, "value")[index], 1 - 2 * batch.states.player)


def test_a_write_spares_unfinished_games_and_places_that_do_not_exist(replay, valid):
    index = np.arange(-5, len(valid) + 5)
    after = on(replay, lambda v: BUFFER.write(v.replay, index, {"priority": jnp.ones(len(index))}))
    np.testing.assert_array_equal(column(after, "priority"), valid)


def test_each_weight_scales_its_own_term_of_the_loss():
    states = stack([jax.device_get(GAME.init())] * 2)
    batch = batch_of(
        states=states,
        policy=np.eye(16)[:2],
        value=np.array([1.0, 0.5]),
        policy_weight=np.array([0.0, 3.0]),
        value_weight=np.array([1.0, 8.0]),
        sample_weight=np.array([4.0, 1.0]),
    )
    prediction = Prediction(np.zeros((2, 16)), np.zeros(2))
    _, terms = jax.jit(azjax.alphazero_loss, static_argnums=2)(prediction, batch, GAME)
    assert terms == pytest.approx({"policy_loss": 1.5 * np.log(16), "value_loss": (4 + 2) / 2})


def test_half_of_the_draws_by_surprise_go_to_the_surprising_positions(replay, valid):
    index, weight = on(replay, lambda view: BySurprise().draw(KEY, view, 20_000))
    surprise = column(replay, "surprise")
    assert weight is None and valid[index].all()
    assert surprise[index].mean() == pytest.approx(0.5 + 0.5 * surprise[valid].mean(), abs=0.01)


def test_a_full_correction_undoes_the_priorities(replay, valid):
    stored = np.float32(np.arange(len(valid)) % 3)  # 0 is new, and counts as the highest
    replay = replay._replace(targets=replay.targets | {"priority": stored.reshape(SLOTS, -1)})
    index, weight = on(replay, lambda view: ByError(correction=1).draw(KEY, view, 30_000))
    is_low = stored == 1
    low = is_low[valid].mean()
    assert is_low[index].mean() == pytest.approx(low / (2 - low), abs=0.01)
    assert (weight * is_low[index]).mean() == pytest.approx(low, abs=0.01)


def test_a_priority_is_the_error_that_a_network_could_remove():
    states = stack([jax.device_get(GAME.init())] * 2)
    policy = np.stack([np.full(16, 1 / 16), np.eye(16)[0]])
    batch = batch_of(states=states, policy=policy, value=np.array([0.5, 0.0]))
    write_back = jax.jit(ByError(exponent=0.5).write_back, static_argnums=2)
    priority = write_back(Prediction(np.zeros((2, 16)), np.zeros(2)), batch, GAME)["priority"]
    np.testing.assert_allclose(priority**2, [0.26, np.log(16) + 0.01], rtol=1e-4)


def test_reanalysis_replaces_a_positions_own_search(played, replay):
    def search(key, states):
        policy = jax.vmap(GAME.legal_actions)(states) / 16
        return SearchResult(None, policy, jnp.full(8, 0.5), extras={"surprise": jnp.full(8, 7.0)})

    def reanalysed(view):
        index, fresh = Reanalysis(0.75).reanalyse(KEY, view, 8, search)
        return view.batch(index), BUFFER.batch(BUFFER.write(view.replay, index, fresh), index)

    old, new = on(replay, reanalysed)
    first_values = np.concatenate([samples.value for samples, _ in played])[np.int32(old.number)]
    np.testing.assert_allclose(new.value, old.value + (0.5 - first_values) / 4, atol=1e-6)
    np.testing.assert_array_equal(new.policy, (old.stones == 0) / 16)
    assert set(new.surprise) == {7} and set(new.search_value) == {0.5}


@pytest.mark.parametrize("by_surprise", [False, True])
def test_restarts_are_the_moves_to_stored_positions(played, replay, valid, by_surprise):
    openings = np.full((4000, 16), -1)
    openings[:, :5] = 15  # no real game's
    moves = on(replay, lambda view: Restarts(0.25, by_surprise)(GAME, KEY, openings, view))
    restarted = moves[(moves != openings).any(axis=1)]
    assert len(restarted) == pytest.approx(1000, rel=0.1)
    expected = set()
    for number in np.int32(column(replay, "number")[valid]):
        sample = take(played[number // SLOTS][0], number % SLOTS)
        if abs(sample.value) < 0.9 and (number % 4 == 0 or not by_surprise):
            expected.add(tuple(sample.moves[: sample.ply]))
    assert {tuple(row[row >= 0]) for row in restarted} == expected


def test_a_start_stops_short_of_an_illegal_or_a_last_move():
    rows = [[0, 4, 1, 5, 2], [0, 4, 4, 5, 6], [0, 16, 1, 2, 3], [0, -1, 1, 2, 3], [0, 4, 1, 5, 15]]
    states, played = jax.jit(play_starts, static_argnums=0)(GAME, np.array(rows))
    assert played.tolist() == states.moves.tolist() == [4, 2, 1, 1, 5] and not states.over.any()


def test_samples_from_a_start_have_its_moves_and_its_ply():
    def corners(game, key, openings):
        return jnp.tile(jnp.array([0, 3, 12]), (len(openings), 1))

    def first_legal(params, key, states):
        legal = jax.vmap(GAME.legal_actions)(states)
        zeros = jnp.zeros(len(legal))
        return SearchResult(jnp.int32(legal.argmax(axis=1)), legal / 16, zeros, zeros > 0)

    player = SelfPlay(Gumbel(GAME, None, 2), (1, 2), starts=(corners,), search_with=first_legal)
    games, step = jax.jit(player.init, static_argnums=2)(None, KEY, 2), jax.jit(player)
    plies = []
    for _ in range(14):
        games, samples = jax.device_get(step(None, KEY, games))
        assert samples.moves[0, :3].tolist() == [0, 3, 12]
        assert samples.ply[0] == np.count_nonzero(samples.states.board[0])
        plies.append(samples.ply[0])
    assert min(plies) == plies[0] == 3 and plies.count(3) > 1


@pytest.mark.parametrize(("share", "long"), [(0.25, 2), (0.01, 1), (1.0, 8)])
def test_playout_caps_give_the_long_search_only_its_share_of_the_batch(share, long):
    sizes = []

    def marked(value):
        def search(params, key, states, temperature):
            sizes.append(len(states))
            return SearchResult(states, temperature[:, None], jnp.full(len(states), value))

        return search

    capped = with_playout_caps(marked(1.0), marked(0.0), share)
    keys, rows = np.uint32(np.arange(800).reshape(400, 2)), jnp.arange(8)
    result = jax.device_get(jax.jit(jax.vmap(lambda key: capped(None, key, rows, rows)))(keys))
    assert sizes == [size for size in (long, 8 - long) if size]
    assert (result.action == np.arange(8)).all() and (result.policy[..., 0] == np.arange(8)).all()
    np.testing.assert_array_equal(result.extras["policy_weight"], result.value * 8 / long)
    np.testing.assert_allclose(result.value.mean(axis=0), long / 8, atol=0.07)


def test_surprise_is_the_divergence_of_the_search_from_the_network(played):
    search, states = Gumbel(GAME, Arbitrary(GAME), 2, root_moves=2), played[2][0].states

    def measured(states):
        result = with_surprise(search)(None, KEY, states, 1.0, None)
        return result.policy, result.extras, jax.nn.softmax(search.evaluate(None, KEY, states)[0])

    policy, extras, prior = jax.device_get(jax.jit(measured)(states))
    expected = [
        (p[p > 0] * np.log(p[p > 0] / q[p > 0])).sum() for p, q in zip(policy, prior, strict=True)
    ]
    np.testing.assert_allclose(extras["surprise"], expected, atol=1e-5)
    assert max(expected) > 0.01


def test_a_samplers_weights_reach_the_batch(replay):
    class Oldest(Sampler):
        def draw(self, key, replay, count):
            return jnp.full(count, (replay.age * replay.valid).argmax()), jnp.arange(count)

    buffer = dataclasses.replace(BUFFER, sampler=Oldest())
    batch = on(replay, lambda view: buffer.sample(view.replay, KEY, 3))
    assert batch.sample_weight.tolist() == [0, 1, 2]
    assert set(batch.number) == {SLOTS * (replay.finished[0] - WINDOW)}
