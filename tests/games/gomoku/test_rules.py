import jax
import numpy as np
import pyspiel
import pytest
from hypothesis import given
from hypothesis import strategies as st

from azjax import Gomoku, UserError
from azjax.core.batching import stack
from azjax.core.stepping import advance
from azjax.games.points import format_move, parse_moves
from tests import oracles


@pytest.mark.parametrize(("size", "in_a_row", "count"), [(15, 5, 1000), (7, 5, 1000), (6, 4, 1000)])
def test_freestyle_agrees_with_open_spiel(size, in_a_row, count):
    game, rng = Gomoku(size, in_a_row=in_a_row), np.random.default_rng(size)
    oracle = pyspiel.load_game("gomoku", {"size": size, "connect": in_a_row})
    theirs = [oracle.new_initial_state() for _ in range(count)]
    ours = stack([jax.device_get(game.init())] * count)
    for actions in rng.permuted(np.tile(np.arange(size**2), (count, 1)), axis=1).T:
        ours, status = advance(game, ours, actions)
        for index, (state, action) in enumerate(zip(theirs, actions, strict=True)):
            if not state.is_terminal():
                state.apply_action(action)
            assert status.over[index] == state.is_terminal()
            if index < 50 and not state.is_terminal():
                assert status.to_play[index] == state.current_player()
                assert np.flatnonzero(status.legal[index]).tolist() == state.legal_actions()
    assert status.returns.tolist() == [state.returns() for state in theirs]

    lines = np.asarray(jax.jit(jax.vmap(game.winning_line))(ours))
    edges = (lines[:, 0], lines[:, -1], lines[:, :, 0], lines[:, :, -1])
    assert all(edge.all(axis=1).any() or (edge.sum(axis=1) >= in_a_row).any() for edge in edges)
    assert (lines.sum(axis=(1, 2)) == in_a_row + 1).any(), "no overline was tried"


@pytest.mark.parametrize("game", [Gomoku(9, "standard"), Gomoku(26, "standard", 3)], ids=str)
def test_standard_wins_only_by_an_exact_line(game):
    boards = oracles.random_boards(game, 6, black=0.55, white=0.15)
    step = jax.jit(jax.vmap(jax.vmap(game.step, (None, 0)), (0, None)))
    after = step(oracles.states_of(game, boards, 0), np.arange(game.num_actions))
    for board, outcomes in zip(boards, np.asarray(after.outcome), strict=True):
        won = [divmod(action, game.size) for action in np.flatnonzero(outcomes == 1)]
        assert won == oracles.winning_points(game, board, 1)


@pytest.mark.parametrize(("rule", "outcome"), [("freestyle", 1), ("standard", 0)])
def test_overline(rule, outcome):
    assert Gomoku(rule=rule).position("a1 a3 b1 b3 c1 c3 e1 e3 f1 g5 d1").outcome == outcome


def test_draws():
    full = Gomoku(3, in_a_row=3).position("b2 a1 a2 c2 b1 b3 a3 c1 c3")
    limited = Gomoku(max_moves=3).position("a1 b1 c1")
    assert (full.over, full.outcome, limited.over, limited.outcome) == (True, 0, True, 0)
    assert Gomoku(3, in_a_row=3, max_moves=5).position("a1 a2 b1 b2 c1").outcome == 1


def test_the_oldest_stone_is_lifted_before_the_line_is_judged():
    game = Gomoku(5, in_a_row=3, max_moves=40, max_stones=3)
    state = game.position("a1 a5 b1 c5 e3 e5 c1")
    np.testing.assert_array_equal(state.board, oracles.board_with("b1 e3 c1", "a5 c5 e5", size=5))
    assert not state.over
    assert game.position("a1 a5 b1 c5 e3 e5 c1 a1").board[4, 0] == -1
    assert game.position("e3 a5 a1 c5 b1 e5 c1").outcome == 1


def test_observation_is_from_the_movers_side():
    game = Gomoku(5)
    planes = np.asarray(game.observe(game.position("a5 b5 e4")))
    marked = [np.argwhere(planes[..., plane]).tolist() for plane in range(4)]
    assert marked == [[[0, 1]], [[0, 0], [1, 4]], [[1, 4]], []]
    assert game.observe(game.init())[..., 3].all()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"size": 27}, "size"),
        ({"size": 4}, "too small"),
        ({"rule": "caro"}, "rule"),
        ({"max_stones": 6}, "max_moves"),
        ({"rule": "renju", "in_a_row": 4}, "renju"),
    ],
)
def test_impossible_rules_are_refused(arguments, words):
    with pytest.raises(UserError, match=words):
        Gomoku(**arguments)


SMALL = Gomoku(6, "standard", 4)


@jax.jit
def _under_symmetry(actions, symmetry):
    def play(actions):
        return jax.lax.scan(lambda s, a: (SMALL.step(s, a), None), SMALL.init(), actions)[0]

    transformed, sources = SMALL.transform(play(actions), np.arange(36.0) + 0 * symmetry, symmetry)
    planes = [SMALL.planes(state, "threats") for state in (play(actions), transformed)]
    return transformed, play(sources.argsort()[actions]), sources, planes


@given(st.permutations(range(36)), st.integers(0, 7))
def test_symmetries_commute_with_play_and_with_threats(order, symmetry):
    transformed, replayed, sources, planes = _under_symmetry(np.array(order[:16]), symmetry)
    jax.tree.map(np.testing.assert_array_equal, transformed, replayed)
    before, after = np.reshape(planes, (2, 36, -1))
    np.testing.assert_array_equal(after, before[np.int32(sources)])


def test_the_eight_images_of_a_point():
    game = Gomoku()
    state = game.position("b1")
    images = [game.transform(state, np.zeros(225), symmetry)[0].recent[0] for symmetry in range(8)]
    assert game.format_move(images[0]) == "b1"
    assert sorted(map(game.format_move, images)) == sorted(
        ["b1", "n1", "b15", "n15", "a2", "o2", "a14", "o14"]
    )


@given(st.integers(3, 26), st.data())
def test_notation_round_trip(size, data):
    actions = data.draw(st.lists(st.integers(0, size**2 - 1)))
    separator = data.draw(st.sampled_from(["", " ", ", ", "\r\n"]))
    text = separator.join(format_move(action, size) for action in actions)
    assert parse_moves(text, size) == parse_moves(text.upper(), size) == actions


@pytest.mark.parametrize("text", ["p8", "a0", "a16", "h", "8h", "h123", "é1"])
def test_bad_moves_are_explained(text):
    with pytest.raises(UserError, match=r"off the board|not a move"):
        parse_moves(text, 15)
