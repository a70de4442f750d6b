import jax
import numpy as np
import pytest

from azjax import Gomoku
from tests import oracles


def wins_by_fours(game, board, stone, plies, only=None):
    """Exhaustive: whether the mover wins within `plies`, each move of theirs threatening five."""
    if oracles.winning_points(game, board, stone):
        return plies >= 1
    for point in oracles.empty_points(board) if only is None else [only]:
        after = oracles.placed(board, point, stone)
        threats = oracles.winning_points(game, after, stone) if plies >= 3 else []
        if not threats or oracles.winning_points(game, after, -stone):
            continue
        if game.rule == "renju" and stone == 1 and oracles.is_foul(board, point):
            continue
        if game.rule == "renju" and stone == -1:
            threats = [threat for threat in threats if not oracles.is_foul(after, threat)]
        replies = (oracles.placed(after, threat, -stone) for threat in threats)
        if all(wins_by_fours(game, reply, stone, plies - 2) for reply in replies):
            return True
    return False


def solve(game, boards, players, budget=64):
    states = oracles.states_of(game, boards, players)
    return jax.device_get(jax.jit(game.forced_wins, static_argnums=1)(states, budget))


@pytest.mark.parametrize(
    "game",
    [
        Gomoku(6, in_a_row=4, max_moves=15),
        Gomoku(8),
        Gomoku(8, "standard"),
        pytest.param(Gomoku(8, "renju"), marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_every_win_claimed_is_there_and_few_are_missed(game):
    share = 0.13 if game.in_a_row == 4 else 0.19
    boards = oracles.random_boards(game, 200, black=share, white=share)
    players = np.arange(len(boards)) % 2
    actions, lengths = solve(game, boards, players)
    missed = 0
    for board, player, action, plies in zip(
        boards.tolist(), players, actions, lengths, strict=True
    ):
        stone, left = 1 - 2 * player, game.max_steps - np.count_nonzero(board)
        if action >= 0:
            assert plies <= left
            assert wins_by_fours(game, board, stone, plies, only=divmod(action, game.size))
        elif not oracles.winning_points(game, board, stone):
            missed += wins_by_fours(game, board, stone, min(left, 7))
    assert (lengths[actions >= 0] >= 5).sum() >= 5
    assert missed <= 0.05 * (actions >= 0).sum()


def test_a_large_batch_gets_what_its_positions_get_in_small_ones():
    game = Gomoku(8)
    boards, players = oracles.random_boards(game, 35, black=0.19, white=0.19), np.arange(35) % 2
    few = [solve(game, boards[i : i + 5], players[i : i + 5]) for i in range(0, 35, 5)]
    found = solve(game, boards, players)
    np.testing.assert_array_equal(found, np.concatenate(few, axis=1))
    assert 0 < (found.action >= 0).sum() < 35


def test_counter_fours_fouls_and_the_budget():
    four_three = "e8 f8 g8 h7 h6"
    boards = [
        oracles.board_with(four_three, "d8"),
        oracles.board_with(four_three, "d8 i9 i10 i11"),  # the block makes a four of White's own
        oracles.board_with("e8 f8 g8 h7 h6 h5", "d8 h4"),  # a double four
    ]
    h8 = 112
    actions, plies = solve(Gomoku(), boards, 0)
    assert (actions.tolist(), plies[[0, 2]].tolist()) == ([h8, -1, h8], [5, 3])
    assert solve(Gomoku(rule="renju"), boards, 0).action.tolist() == [h8, -1, -1]

    long_win = [oracles.board_with("b2 c2 d2 e3 e4 f6 g7", "a2 e1")]
    assert solve(Gomoku(), long_win * 3, 0).plies[0] == 7
    assert solve(Gomoku(), long_win, 0, budget=1).action[0] == -1


def test_a_win_that_needs_two_unrelated_fours_is_found_and_gets_shorter():
    game, black, white = Gomoku(), "b2 c2 d2 b6 c6 d6 e4 f3 g3 h3", "a2 a6 e1 e7 i3 d5 f5"
    boards = [
        oracles.board_with(f"{black} {fours}", f"{white} {blocks}")
        for fours, blocks in [("", ""), ("e2", "f2"), ("e2 e6", "f2 f6")]
    ]
    assert not wins_by_fours(game, boards[0].tolist(), 1, 5)
    assert solve(game, boards, 0).plies.tolist() == [7, 5, 3]


@pytest.mark.slow
def test_under_renju_white_wins_by_a_four_that_only_a_foul_can_block():
    four = "i9 j10 k11"  # with l12, which only h8 blocks
    boards = [
        oracles.board_with("f8 g8 h6 h7 m13 g7", four),  # a double three
        oracles.board_with("e8 f8 g8 h5 h6 h7 m13 g7", f"{four} d8 h4"),  # a double four
        oracles.board_with("f8 g8 h6 h7 m13 g7", f"{four} d8 j8"),  # one three is no three
    ]
    assert [oracles.is_foul(board, (7, 7)) for board in boards] == [True, True, False]
    l12 = 3 * 15 + 11
    actions, plies = solve(Gomoku(rule="renju"), boards, 1)
    assert (actions.tolist(), plies[:2].tolist()) == ([l12, l12, -1], [3, 3])
    assert (solve(Gomoku(), boards, 1).action == -1).all()
