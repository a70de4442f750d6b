import jax
import numpy as np
import pytest

from azjax import Gomoku
from azjax.games.gomoku.batched.threats import Side, find_threats
from azjax.games.gomoku.heuristics import quick_move
from azjax.games.points import format_move
from tests import oracles


@pytest.mark.parametrize(
    "game", [Gomoku(8), Gomoku(8, "standard"), Gomoku(5, "standard", 3)], ids=str
)
def test_threats_agree_with_trying_every_point(game):
    for board in oracles.random_boards(game, 12, black=0.42, white=0.12):
        threats = find_threats(
            Side.of(board == 1, board == 0, game.in_a_row, game.rule != "freestyle")
        )
        fives = oracles.winning_points(game, board, 1)
        assert list(map(tuple, np.argwhere(threats.fives))) == fives
        for point in set(oracles.empty_points(board)) - set(fives):
            new = set(oracles.winning_points(game, oracles.placed(board, point, 1), 1)) - set(fives)
            # A point that already wins in one direction may be completed again in another.
            assert len(new) <= threats.completions[point] <= len(new) + len(fives)


@pytest.mark.parametrize(
    ("game", "count"),
    [
        (Gomoku(5, in_a_row=4), 150),
        (Gomoku(5, "standard", 3), 100),
        (Gomoku(5, in_a_row=4, max_moves=14), 150),
        pytest.param(Gomoku(7, "standard"), 60, marks=pytest.mark.slow),
        pytest.param(Gomoku(7, "renju"), 60, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_tactics_agree_with_exhaustive_search(game, count):
    boards = oracles.random_boards(game, count, black=0.27, white=0.25)
    players = np.arange(count) % 2
    found = jax.device_get(
        jax.jit(jax.vmap(game.tactics))(oracles.states_of(game, boards, players))
    )
    assert set(found.value[found.proven]) == {-1, 1}
    for board, player, moves, value, proven in zip(
        boards.tolist(), players, *found[:3], strict=True
    ):
        stone, left = 1 - 2 * player, game.max_steps - np.count_nonzero(board)
        if left < 1:
            continue
        kept = {divmod(action, game.size) for action in np.flatnonzero(moves)}
        legal = set(oracles.legal_points(game, board, stone))
        assert kept and kept <= legal
        assert (value == 1) == oracles.wins_within(game, board, stone, min(3, left))
        assert proven == (value != 0)
        after = {point: oracles.placed(board, point, stone) for point in legal}
        if value == 1:
            assert all(
                oracles.wins(game, board, p, stone)
                or oracles.loses_within(game, after[p], -stone, 2)
                for p in kept
            )
        else:
            for point in legal if value == -1 else legal - kept:
                assert oracles.wins_within(game, after[point], -stone, min(3, left - 1))


CASES = [
    ("a1 b1 c1 d1", "a3 b3 c3 d3", {"e1"}),
    ("a5 c7 e9", "o15 o14 o12 o11", {"o13"}),
    ("g8 h8 i8", "a1 b1 c1", {"f8", "j8"}),
    ("a1 c2 e5", "g8 h8 i8", {"f8", "j8"}),
    ("a1 c2 e5", "g8 h8 j8", {"f8", "i8", "k8"}),
    ("e8 c2 e5", "g8 h8 i8", {"f8", "j8", "k8"}),
]


@pytest.mark.parametrize(("mover", "opponent", "expected"), CASES)
@pytest.mark.parametrize("player", [0, 1])
def test_forced_moves(mover, opponent, expected, player):
    game, board = Gomoku(), oracles.board_with(mover, opponent) * np.int8(1 - 2 * player)
    moves = _TACTICS(game, board, player).moves
    assert {format_move(action, 15) for action in np.flatnonzero(moves)} == expected
    assert format_move(quick_move(board, player, "freestyle"), 15) in expected


_TACTICS = jax.jit(lambda game, board, p: game.tactics(game.arrange(board, p)), static_argnums=0)


def test_quick_move_opens_in_the_centre_and_avoids_fouls():
    assert quick_move(np.zeros((15, 15), np.int8), 0, "freestyle") == 112
    board = oracles.board_with("f8 g8 h6 h7", "a1 a3 c1 o15")
    assert quick_move(board, 0, "freestyle") == 112
    assert quick_move(board, 0, "renju") != 112
