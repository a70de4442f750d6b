"""A user's own targets, against what plain Python makes of each whole game."""

import jax.numpy as jnp
import numpy as np
import pytest

from azjax import Gomoku, Gumbel, ReplayBuffer, SelfPlay, Target, UserError
from azjax.core.batching import stack, take
from azjax.learn.samples import Batch
from azjax.learn.target_set import TargetSet, targets_of_games
from azjax.runs.datasets.played import played_positions, with_own_targets
from azjax.search.evaluators import with_knowledge
from tests.learn.playing import SLOTS, drawn_from, play
from tests.search.evaluators import Arbitrary

GAME = Gomoku(5, in_a_row=4)


class Reply(Target):
    name, holds = "reply", "action"

    def make(self, game, state, later):
        return later.moves[1], later.ended & (later.moves[1] >= 0)


class Owner(Target):
    """Whose stone is on each point when the last move is searched."""

    name, holds, view, dtype = "owner", "per_action", "mover", jnp.int8

    def make(self, game, state, later):
        return later.state.board.ravel(), later.ended


class NextValue(Target):
    name, holds, reach = "next_value", "numbers", 1

    def make(self, game, state, later):
        return later.value, later.distance == 1


OWN = Reply(), Owner(), NextValue()


@pytest.fixture(scope="module")
def log():
    knowing = with_knowledge(GAME, Arbitrary(GAME), tactics=True, solver=0)
    search = Gumbel(GAME, knowing, 2, root_moves=2, forced_replies=True)
    return play(SelfPlay(search, opening_moves=(1, 3), play_out=0.3))


@pytest.fixture(scope="module")
def games(log):
    """The finished ones: each one's samples, and its moves."""
    finished = []
    for slot in range(SLOTS):
        so_far = []
        for samples, after in log:
            so_far.append(take(samples, slot))
            if samples.ended[slot]:
                finished.append((so_far, after.last_finished[slot]))
                so_far = []
    return finished


def expected_rows(games, turn=lambda plane: plane):
    for samples, moves in games:
        for sample, following in zip(samples, [*samples[1:], None], strict=True):
            board = sample.states.board
            reply = [*moves, -1][np.count_nonzero(board) + 1]
            owner = samples[-1].states.board * (-1 if sample.states.player else 1)
            yield (
                turn(board).ravel().tolist(),
                None if reply < 0 else turn(np.eye(25)[reply].reshape(5, 5)).argmax(),
                turn(owner).ravel().tolist(),
                following and following.value,
            )


def rows_of(batch):
    assert batch.owner_mask.all()
    for row in (take(batch, index) for index in range(len(batch.value))):
        yield (
            row.states.board.ravel().tolist(),
            row.reply if row.reply_mask else None,
            row.owner.tolist(),
            row.next_value if row.next_value_mask else None,
        )


def test_targets_see_the_moves_that_were_never_searched_and_turn_with_the_board(log, games):
    assert any(np.diff([sample.ply for sample in samples]).max() > 1 for samples, _ in games)
    turns = [
        lambda plane, n=n, flip=flip: np.rot90(plane.T if flip else plane, n)
        for n in range(4)
        for flip in (False, True)
    ]
    expected = [list(expected_rows(games, turn)) for turn in turns]
    # The ring is shorter than the play, so places in it are used again.
    drawn = list(rows_of(drawn_from(ReplayBuffer(GAME, 20, targets=OWN), log, 400)))
    found_in = [[row in rows for rows in expected] for row in drawn]
    assert np.any(found_in, axis=1).all() and np.any(found_in, axis=0).all()
    assert {row[1] is None for row in drawn} == {False, True}


def test_whole_games_get_the_same_targets_and_td_lambda_by_its_recursion(games):
    rows = [
        (sample, moves, samples[-1].returns[0]) for samples, moves in games for sample in samples
    ]
    samples, moves, first_return = stack(rows)
    batch = targets_of_games(
        TargetSet(GAME, 0.7, OWN),
        Batch(samples.states, samples.policy, samples.value),
        ply=samples.ply,
        following=np.where(samples.ended, -1, np.arange(len(rows)) + 1),
        moves=moves,
        first_return=first_return,
    )
    assert list(rows_of(batch)) == list(expected_rows(games))
    np.testing.assert_array_equal(batch.policy, samples.policy)
    for (sample, _, outcome), value in reversed(list(zip(rows, batch.value, strict=True))):
        sign = -1 if sample.states.player else 1
        if sample.ended:
            for_black = outcome
        for_black = 0.3 * sign * sample.value + 0.7 * for_black
        assert value == pytest.approx(sign * for_black, abs=1e-5)


def test_records_get_them_too():
    played = played_positions(GAME, [(3, 4, 5), (7, 8)], [1, -1])
    batch = with_own_targets(TargetSet(GAME, 0.5, [Reply()]), played)
    in_order = take(batch, np.argsort(played.game, kind="stable"))
    assert np.where(in_order.reply_mask, in_order.reply, -1).tolist() == [4, 5, -1, 8, -1]
    assert in_order.value.tolist() == [1, -1, 1, -1, 1]


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"name": "value"}, "another name than value"),
        ({"name": "reply_mask"}, "another name than reply_mask"),
        ({"name": "my reply"}, "a name that can be a batch's attribute"),
        ({"holds": "points"}, "must say what it holds"),
        ({"view": "black"}, "must have the view"),
        ({"view": "mover"}, "an action, so its view"),
        ({"reach": -1}, "reach of 0 or more"),
        ({"make": Target.make}, "with a method make"),
        ({"make": lambda *_: jnp.zeros(2)}, r"must make \(value, weight\)"),
        ({"make": lambda *_: (1, jnp.ones(2))}, r"its weight as an array of shape \[\]"),
        ({"make": lambda *_: (0.5, True)}, "as an integer array"),
        ({"holds": "per_action"}, r"its value as an array of shape \[25\]"),
    ],
)
def test_a_broken_declaration_is_named(members, message):
    broken = type("Broken", (Reply,), {"name": "broken"} | members)
    with pytest.raises(UserError, match=message):
        TargetSet(GAME, own=[Reply(), broken()]).zeros(1)
