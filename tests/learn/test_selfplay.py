"""Self-play and replay, against a plain list of everything that was played."""

import collections

import jax
import numpy as np
import pytest

from azjax import Gomoku, Gumbel
from azjax.core.batching import take
from azjax.learn.replay import ReplayBuffer
from azjax.learn.selfplay import SelfPlay
from tests.search.evaluators import Arbitrary

GAME, SLOTS, MOVES, WINDOW = Gomoku(4, in_a_row=3), 3, 70, 20
PLAYER = SelfPlay(Gumbel(GAME, Arbitrary(GAME), 4, root_moves=4), opening_moves=(1, 3))


@pytest.fixture(scope="module")
def played():
    games, step, log = (
        jax.jit(PLAYER.init, static_argnums=2)(None, jax.random.key(0), SLOTS),
        jax.jit(PLAYER),
        [],
    )
    for move in range(MOVES):
        games, samples = step(None, jax.random.key(move), games)
        log.append(jax.device_get((samples, games)))
    return log


def test_games_run_on_and_restart_at_once(played):
    finished = []
    for index, (samples, games) in enumerate(played):
        for slot in range(SLOTS):
            history = games.history[slot]
            state = GAME.position(history[history >= 0].tolist())
            np.testing.assert_array_equal(state.board, games.states.board[slot])
            assert not state.over
            if index + 1 < MOVES:
                np.testing.assert_array_equal(played[index + 1][0].states.board[slot], state.board)
            if samples.ended[slot]:
                moves = games.last_finished[slot]
                end = GAME.position(moves[moves >= 0].tolist())
                assert end.over and 1 <= state.moves <= 3
                assert GAME.returns(end).tolist() == samples.returns[slot].tolist()
                finished.append(end)
    totals = [int(count.sum()) for count in played[-1][1].tally]
    outcomes = [int(end.outcome) for end in finished]
    assert totals == [
        len(finished),
        sum(e.moves for e in finished),
        outcomes.count(1),
        outcomes.count(0),
    ]
    assert len({end.board.tobytes() for end in finished}) > 0.8 * len(finished)


def expected_targets(played, td_lambda):
    """Each slot's latest finished positions, with targets by the backward recursion."""
    expected = []
    for slot in range(SLOTS):
        target, rows = None, []
        for samples, _ in reversed(played):
            sample = take(samples, slot)
            target = sample.returns[sample.states.player] if sample.ended else target and -target
            if target is not None:
                target = (1 - td_lambda) * sample.value + td_lambda * target
                rows.append((sample.states.board, sample.policy, target))
        expected += rows[:WINDOW]
    return expected


def filled(buffer, played):
    replay, add = buffer.init(SLOTS), jax.jit(buffer.add)
    for samples, _ in played:
        replay = add(replay, samples)
    return replay


@pytest.mark.parametrize("td_lambda", [1.0, 0.7, 0.0])
def test_replay_holds_every_recent_position_with_its_own_games_result(played, td_lambda):
    buffer = ReplayBuffer(GAME, WINDOW, td_lambda, symmetries=False)
    batch = jax.device_get(
        jax.jit(buffer.sample, static_argnums=2)(filled(buffer, played), jax.random.key(0), 12_000)
    )

    def identity(board, policy):
        return board.tobytes(), policy.astype(np.float16).tobytes()

    expected = collections.defaultdict(list)
    for board, policy, target in expected_targets(played, td_lambda):
        expected[identity(board, policy)].append(target)
    drawn = collections.Counter()
    for board, policy, value in zip(batch.states.board, batch.policy, batch.value, strict=True):
        drawn[identity(board, policy)] += 1
        assert min(abs(value - target) for target in expected[identity(board, policy)]) < 1e-5
    assert all(140 < drawn[key] / len(targets) < 260 for key, targets in expected.items())


def test_symmetries_turn_board_and_policy_together(played):
    buffer = ReplayBuffer(GAME, WINDOW)
    batch = jax.device_get(
        jax.jit(buffer.sample, static_argnums=2)(filled(buffer, played), jax.random.key(0), 4000)
    )
    assert not batch.policy[batch.states.board.reshape(4000, -1) != 0].any()
    assert len({board.tobytes() for board in batch.states.board}) > 5 * SLOTS * WINDOW


def test_the_window_grows_with_the_run():
    buffer = ReplayBuffer(GAME, 200, newest_share=0.25)
    replay = buffer.init(3)._replace(finished=np.array([30, 400, 4000]))
    assert buffer.sizes(replay).tolist() == [30, 140, 200]
