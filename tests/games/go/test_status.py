"""Dead stones and seki; when to pass and resign; and handicap stones."""

import functools

import numpy as np
import pytest

from azjax.errors import UserError
from azjax.games.go.benson import pass_alive_area
from azjax.games.go.conduct import cleanup_moves, is_hopeless, worthwhile_moves
from azjax.games.go.handicap import fixed_handicap
from azjax.games.go.host_board import host_board
from azjax.games.go.status import FEWEST_ROLLOUTS, estimate_status
from azjax.games.points import GO_COLUMNS, format_move
from tests.games.go.positions import (
    FINISHED,
    LOPSIDED,
    ONE_DAME,
    OPEN_BORDER,
    SEKI,
    names,
    stones,
    vertices,
    with_corner,
)

BOARD, PASS = host_board(9), 81
BLACK, WHITE = 0, 1
STRAYS = "....XO... .o..XO... " + "....XO... " * 5 + "....XO.x. ....XO..."
SEKI_WITH_EYES = """
    .O.X.XO..
    OOXXXXO..
    XXOOOOO..
    .XO......
    XXOOOOOOO
    XXXXXXXXX
    .........
    XXXXXXXXX
    .........
"""
LIFE_AND_DEATH = {
    "lone stones": FINISHED,
    "lone stones in wide territories": STRAYS,
    "two eyes": with_corner(".X.XO", "XXXXO", "OOOOO"),
    "one eye": with_corner("..xO", "xxxO", "OOOO"),
    "a false eye": with_corner(".x.xO", "xxxOO", "OOOO"),
    "straight four": with_corner("....XO", "XXXXXO", "OOOOOO"),
    "square four": with_corner("..xO", "..xO", "xxxO", "OOOO"),
    "nakade of three": with_corner(".O.xO", "xxxxO", "OOOOO"),
    "nakade of five": with_corner(".O.xO", "OOxxO", "xxxOO", "OOOO"),
}


@functools.cache
def status_of(diagram):
    return estimate_status(stones(diagram))


def named(points):
    return names(BOARD.actions_of(points))


@pytest.mark.parametrize("diagram", LIFE_AND_DEATH.values(), ids=LIFE_AND_DEATH)
def test_dead_stones(diagram):
    status = status_of(diagram)
    assert named(status.dead) == vertices(diagram, "xo")
    assert named(status.alive) == vertices(diagram, "XO")


@pytest.mark.parametrize(
    ("diagram", "in_seki", "neutral"),
    [
        (SEKI, "B9 C9 D9 F9 A8 B8 C8 D8 E8 F8", "A9 E9"),
        (SEKI_WITH_EYES, "B9 A8 B8 D9 F9 C8 D8 E8 F8", "C9"),
    ],
)
def test_a_seki_lives_and_nobody_breaks_it(diagram, in_seki, neutral):
    status = status_of(diagram)
    assert not status.dead and named(status.seki) == set(in_seki.split())
    assert named(status.neutral) == set(neutral.split())
    for player in (BLACK, WHITE):
        assert worthwhile_moves(status, player, 7.5, last=None) == [PASS]


def test_the_score_counts_dead_stones_for_the_opponent():
    assert status_of(FINISHED).lead == 45 - 36
    assert estimate_status(np.zeros((9, 9))).lead == 0


def test_a_verdict_can_be_cut_short_and_works_on_19x19():
    board = np.zeros((19, 19), int)
    board[:, [2, 5, 9]], board[:, [10, 13, 16]], board[0, 0] = 1, -1, -1
    status = estimate_status(board, stop=lambda: True)
    assert status.chains(status.dead) == [[0]] and status.lead == 19
    assert not (status.ownership * FEWEST_ROLLOUTS % 1).any()


def test_benson_keeps_a_group_whose_eyes_look_false_and_not_one_with_a_false_eye():
    def black_area(diagram):
        black, white = (BOARD.set_of(np.flatnonzero(stones(diagram) == s)) for s in (1, -1))
        return named(pass_alive_area(BOARD, black, white))

    dragon = ".XXXXXXXX XOOOOOOOX " + "XO.....OX " * 5 + "XOOOOOOOX XXXXXXXX."
    assert black_area(dragon) == vertices(dragon, "X") | {"A9", "J1"}
    assert "B9" not in black_area(LIFE_AND_DEATH["a false eye"])
    status = status_of(dragon)
    assert not status.dead and status.lead == 32 - 49


@pytest.mark.parametrize("player", [BLACK, WHITE])
@pytest.mark.parametrize("last", [PASS, None, 4])
def test_winner_and_loser_pass_in_a_finished_game(player, last):
    assert worthwhile_moves(status_of(FINISHED), player, 7.5, last) == [PASS]


def test_the_winner_does_not_capture_stray_stones_after_a_pass():
    assert worthwhile_moves(status_of(STRAYS), BLACK, 7.5, PASS) == [PASS]


@pytest.mark.parametrize("player", [BLACK, WHITE])
@pytest.mark.parametrize("komi", [-50, 50])
def test_an_open_border_is_closed_first(player, komi):
    after_a_pass = names(worthwhile_moves(status_of(OPEN_BORDER), player, komi, PASS))
    assert {"E2", "F2"} <= after_a_pass <= {"D2", "E2", "F2", "G2"}
    otherwise = names(worthwhile_moves(status_of(OPEN_BORDER), player, komi, None))
    assert after_a_pass <= otherwise and not {"PASS", "A9" if player == BLACK else "J9"} & otherwise


def test_a_dame_is_filled_unless_a_pass_wins_at_once():
    status = status_of(ONE_DAME)
    assert worthwhile_moves(status, BLACK, 7.5, PASS) == [PASS]
    assert names(worthwhile_moves(status, BLACK, 8.5, PASS)) == {"E9"}
    assert PASS not in worthwhile_moves(status, BLACK, 7.5, None)


def test_a_group_that_lives_or_dies_by_the_next_move_is_played_out():
    status = status_of(with_corner("...XO", "XXXXO", "OOOOO"))
    for player in (BLACK, WHITE):
        assert names(worthwhile_moves(status, player, 0.5, PASS)) == {"A9", "B9", "C9"}


def test_nobody_passes_in_the_opening():
    status = status_of("......... " * 4 + "....X.... " + "......... " * 4)
    assert len(worthwhile_moves(status, BLACK, 7.5, PASS)) == 80


def test_an_invasion_may_be_answered():
    moves = names(worthwhile_moves(status_of(FINISHED), BLACK, 7.5, last=63))
    assert {"A1", "B2", "PASS"} <= moves <= {"A1", "B1", "B2", "C2", "A4", "PASS"}


def test_cleaning_up_takes_the_liberties_of_dead_stones():
    assert names(cleanup_moves(status_of(FINISHED), BLACK)) == {"A1", "B2"}
    assert cleanup_moves(status_of(SEKI), BLACK) == cleanup_moves(status_of(SEKI), WHITE) == []


def test_only_a_clear_loss_is_hopeless():
    assert is_hopeless(status_of(LOPSIDED), WHITE, 7.5)
    assert not is_hopeless(status_of(LOPSIDED), BLACK, 7.5)
    assert not is_hopeless(status_of(LOPSIDED), WHITE, 44.5)
    assert not is_hopeless(status_of(FINISHED), WHITE, 7.5)
    handicap = np.zeros(81, int)
    handicap[fixed_handicap(9, 9)] = 1
    assert not is_hopeless(estimate_status(handicap.reshape(9, 9)), WHITE, 0.5)


@pytest.mark.parametrize(
    "points",
    [
        "d4 q16",
        "d4 q16 d16",
        "d4 q16 d16 q4",
        "d4 q16 d16 q4 k10",
        "d4 q16 d16 q4 d10 q10",
        "d4 q16 d16 q4 d10 q10 k10",
        "d4 q16 d16 q4 d10 q10 k4 k16",
        "d4 q16 d16 q4 d10 q10 k4 k16 k10",
    ],
)
def test_fixed_handicaps_are_the_protocols(points):
    actions = fixed_handicap(19, len(points.split()))
    assert [format_move(action, 19, GO_COLUMNS) for action in actions] == points.split()


@pytest.mark.parametrize("count", [-2, 1, 10])
def test_no_other_handicap_is_fixed(count):
    with pytest.raises(UserError, match="invalid number of stones"):
        fixed_handicap(9, count)
