"""The replay, against a plain list of everything that was played."""

import collections

import numpy as np
import pytest

from azjax import ReplayBuffer
from azjax.core.batching import take
from tests.learn.playing import GAME, SLOTS, drawn_from

WINDOW = 20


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


@pytest.mark.parametrize("td_lambda", [1.0, 0.7, 0.0])
def test_replay_holds_every_recent_position_with_its_own_games_result(played, td_lambda):
    buffer = ReplayBuffer(GAME, WINDOW, td_lambda, symmetries=False)
    batch = drawn_from(buffer, played, 12_000)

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
    batch = drawn_from(buffer, played, 4000)
    assert not batch.policy[batch.states.board.reshape(4000, -1) != 0].any()
    assert len({board.tobytes() for board in batch.states.board}) > 5 * SLOTS * WINDOW


def test_the_window_grows_with_the_run():
    buffer = ReplayBuffer(GAME, 200, newest_share=0.25)
    replay = buffer.init(3)._replace(finished=np.array([30, 400, 4000]))
    assert buffer.sizes(replay).tolist() == [30, 140, 200]
