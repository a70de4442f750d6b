import jax
import numpy as np
import pytest

from azjax import Gomoku, UserError
from azjax.core.batching import take
from azjax.games.gomoku.batched.bitboards import to_lines
from azjax.games.gomoku.batched.fouls import are_fouls
from tests import oracles

RENJU, H8 = Gomoku(rule="renju"), 112
# Black's stones, White's, and what h8 is for Black.
CASES = [
    ("f8 g8 h6 h7", "", "a double three"),
    ("f8 g8 h6 h7", "e8", "legal"),
    ("f8 g8 h6 h7", "d8 j8", "legal"),
    ("c8 f8 g8 k8 h6 h7", "", "legal"),
    ("e8 f8 g8 h6 h7", "", "legal"),
    ("e8 f8 g8 h6 h7 f6 g7", "", "a double three"),
    ("e8 g8 i8 k8", "", "a double four"),
    ("d8 e8 g8 j8 k8", "", "a double four"),
    ("d8 e8 f8 j8 k8 l8", "", "a double four"),
    ("e8 f8 g8 i8 j8", "", "an overline"),
    ("e8 f8 g8 i8 j8 h4 h5 h6 h7", "", "win"),
    ("f8 i8 h6 h7", "", "a double three"),
    ("f8 i8 h6 h7 g9 g10 g11", "", "legal"),
    ("f8 i8 h6 h7 g6 g7 g9 g10 g11", "", "legal"),
    ("f8 i8 h6 h7 g9 g10 g11 g12", "", "legal"),
    ("f8 i8 h6 h7 f9 g9 g10", "", "legal"),
    ("f8 i8 h6 h7 f9 g9 g10", "g11", "a double three"),
    ("f8 i8 h6 h7 f9 g10 g11", "", "legal"),
    ("f8 i8 h6 h7 f9 g10 g11 d9 e9", "", "a double three"),
]


def test_worked_cases():
    boards = [oracles.board_with(black, white) for black, white, _ in CASES]
    states = jax.device_get(oracles.states_of(RENJU, boards, 0))
    legal = jax.vmap(RENJU.legal_actions)(states)
    for index, (_, _, verdict) in enumerate(CASES):
        state, foul = take(states, index), verdict not in ("legal", "win")
        assert oracles.is_foul(boards[index], (7, 7)) == foul == (not legal[index, H8])
        if foul:
            with pytest.raises(UserError, match=f"h8 makes {verdict}, a foul for Black"):
                RENJU.play(state, H8)
        else:
            assert RENJU.play(state, H8).outcome == (verdict == "win")
        assert RENJU.why_illegal(state._replace(player=np.int8(1)), H8) is None


def test_a_foul_that_shows_only_four_stones_deep():
    black = "m15 f14 m14 n14 d13 l12 h11 k10 l10 e9 h9 j9 n9 h8 k8 b7 i7 n7 f6 i6 j5 l5 m5 j4 l4 o4"
    board = oracles.board_with(black + " f3 o3", "j14 i4 c3")
    assert oracles.is_foul(board, (8, 7))
    assert oracles.states_of(RENJU, [board] * len(CASES), 0).fouls[0, 8, 7]


def test_dense_positions_agree_with_the_renju_package():
    boards = oracles.random_boards(RENJU, 60, black=0.3, white=0.06)
    fouls = np.asarray(oracles.states_of(RENJU, boards, 0).fouls)
    assert fouls.sum() > 500
    for board, found in zip(boards.tolist(), fouls, strict=True):
        expected = [point for point in oracles.empty_points(board) if oracles.is_foul(board, point)]
        assert list(map(tuple, np.argwhere(found))) == expected


def test_the_solvers_moves_are_judged_as_the_renju_package_judges_them():
    boards = [oracles.board_with(black, white) for black, white, _ in CASES]
    expected = [oracles.is_foul(board, (7, 7)) for board in boards]
    # Enough copies for several to be searched at once, of which every third is not asked about.
    boards, expected = np.tile(boards, (4, 1, 1)), np.tile(expected, 4)
    asked = np.arange(len(boards)) % 3 > 0
    black, empty = (np.stack([to_lines(board == stone) for board in boards]) for stone in (1, 0))
    moves = np.full(len(boards), H8)
    fouls = jax.jit(are_fouls, static_argnums=4)(black, empty, moves, asked, 15)
    assert fouls.tolist() == (expected & asked).tolist()


def test_whites_overline_wins_and_black_loses_with_only_fouls_left():
    game = Gomoku(6, "renju")
    rows = ["XXX.XX", "OOXOOX", "XXOXXO", "OOXOOX", "XXOXXO", "OOXO.O"]
    board = np.array([[{"X": 1, "O": -1, ".": 0}[mark] for mark in row] for row in rows], np.int8)
    state = jax.jit(game.arrange)(board, 1)
    assert not oracles.winning_points(game, board, -1)
    assert game.play(state, 34).outcome == -1
    assert not game.play(state, 3).over
    assert game.play(jax.jit(game.arrange)(-board, 1), 3).outcome == -1
