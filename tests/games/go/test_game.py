import pickle

import jax
import numpy as np
import pytest

from azjax import PgxGame, UserError
from azjax.games.go.game import Go
from tests.games.go import plain_go
from tests.games.go.plain_go import PASS, POINTS

GAME = Go("go_9x9")
step = jax.jit(GAME.step)


def points(names):
    return GAME.notation.parse_moves(names)


def test_the_adapter_by_its_name_is_this_game():
    assert PgxGame("go_9x9") == PgxGame(name="go_9x9") == pickle.loads(pickle.dumps(GAME)) == GAME


@pytest.mark.slow
def test_random_games_have_the_plain_legal_moves_and_area():
    rng, state, boards, colour = np.random.default_rng(0), GAME.init(), [{}], 1
    facts = jax.jit(lambda s: (GAME.legal_actions(s), GAME.owners(s), GAME.score(s)))
    while not GAME.is_terminal(state):
        legal, owners, _ = jax.device_get(facts(state))
        assert {POINTS[a] for a in np.flatnonzero(legal[:PASS])} == plain_go.legal_points(
            boards, colour
        )
        assert owners.ravel().tolist() == [plain_go.owner(boards[-1], at) for at in POINTS]
        action = int(np.argmax(legal * np.append(1 + rng.random(PASS), 1)))
        if action != PASS:
            boards.append(plain_go.play(boards[-1], POINTS[action], colour))
        state, colour = step(state, action), -colour
    assert GAME.returns(state)[0] == np.sign(facts(state)[2])


@pytest.mark.parametrize("lead_in", ["", "j9 j8"])
def test_sending_two_and_returning_one_may_not_bring_the_board_back(lead_in):
    state = GAME.with_stones(points("b1 c2 d1"), points("a2 b2"), 0)
    for action in points(f"{lead_in} a1 c1"):
        state = step(state, action)
    (retake,) = points("b1")
    assert GAME.board(state)[-1, :4].tolist() == [0, 0, -1, 1]
    assert not GAME.legal_actions(state)[retake]
    # It is no simple ko: two moves elsewhere make it legal.
    for action in points("e5 e6"):
        state = step(state, action)
    assert GAME.legal_actions(state)[retake]


def test_white_moves_first_after_handicap_stones_and_setup_chains_can_be_captured():
    state = GAME.with_stones(points("a1 b1 g7"), points("a2 b2"), 1)
    assert GAME.to_play(state) == 1 and GAME.score(state) == 3 - 2 - 7.5
    state = step(state, *points("c1"))
    assert GAME.to_play(state) == 0 and GAME.score(state) == 1 - 5 - 7.5
    assert GAME.returns(step(step(state, PASS), PASS)).tolist() == [-1, 1]


@pytest.mark.parametrize(("komi", "black_wins"), [(0.5, 1), (1, 0), (1.5, -1), (-3, 1)])
def test_a_state_is_scored_with_its_own_komi(komi, black_wins):
    start = GAME.with_komi(GAME.with_stones(points("a1 b1 g7"), points("a2 b2"), 0), komi)
    passed = step(start, PASS)
    assert GAME.score(passed) == 3 - 2 - komi and GAME.returns(passed).tolist() == [0, 0]
    assert GAME.returns(step(passed, PASS)).tolist() == [black_wins, -black_wins]


@pytest.mark.parametrize(
    ("black", "white", "words"),
    [([0], [0], "on top"), ([81], [], "off the board"), ([0], [1, 9], "no liberty")],
)
def test_impossible_setup_stones_are_refused(black, white, words):
    with pytest.raises(UserError, match=words):
        GAME.with_stones(black, white, 0)
