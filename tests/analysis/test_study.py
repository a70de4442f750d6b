"""A study, and its outline. Points are numbered from 0 at a15, in rows of 15."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from azjax.analysis.outline import outline
from azjax.analysis.study import Seat, Study
from azjax.config.settings import GameConfig
from azjax.errors import UserError
from azjax.records.reading import records_in
from azjax.records.record import Choices, Record
from azjax.records.sgf import format_sgf
from azjax.records.variations import whole_tree

ANN, ENGINE = Seat("Ann"), Seat("azjax", "easy")
EMPTY = Record(GameConfig(), ())
ON_TIME = "(;GM[4]PB[Bo]PW[Cy]RE[W+T];B[aa]C[first](;W[ba];B[ca];C[flag])(;W[ca]LB[aa:A]))"


def read(text):
    (record,) = records_in(text, Choices())
    return record


def play(study, *actions):
    for action in actions:
        study = study.playing(action)
    return study


@given(st.lists(st.tuples(st.sampled_from("tpbour"), st.integers(0, 5)), max_size=25))
def test_nothing_but_an_edit_changes_an_opened_game(steps):
    record = read(ON_TIME)
    study = Study.of(record)
    for letter, action in steps:
        with contextlib.suppress(UserError):
            study = {
                "t": lambda study, action: study.trying([action]),
                "p": lambda study, action: study.playing(action),
                "b": lambda study, _: study.back(),
                "o": lambda study, _: study.playing_on((ANN, ENGINE)),
                "u": lambda study, _: study.taken_back(),
                "r": lambda study, _: study.resigned(),
            }[letter](study, action)
    saved = read(format_sgf(study.record))
    assert (saved, saved.reason) == (record, "time")
    before, after = whole_tree(record), whole_tree(study.record)
    for node in before.walk():
        assert after[node].properties == before[node].properties
        assert [c for c in after[node].children if c < len(before.nodes)] == [
            *before[node].children
        ]


def test_a_played_game_grows_and_keeps_what_is_taken_back():
    study = play(Study.of(EMPTY, "entered").playing_on((ANN, ENGINE)), 0, 15, 1, 16).taken_back()
    assert study.record.moves == (0, 15)
    assert study.trying([7]).record.moves == (0, 15)
    study = play(study, 2, 17).resigned()
    assert format_sgf(study.record).endswith(
        "PB[Ann]PW[azjax]RE[W+R];B[aa];W[ab]\n(;B[ca];W[cb])\n(;B[ba];W[bb]))\n"
    )
    with pytest.raises(UserError, match="has its players"):
        study.playing_on((ENGINE, ANN))


@given(st.lists(st.tuples(st.sampled_from("tppbouPr"), st.integers(0, 5)), max_size=25))
def test_until_it_has_a_result_a_played_game_is_the_line_that_its_players_are_on(steps):
    study = Study.of(EMPTY, "entered").playing_on((ANN, ENGINE))
    for letter, action in steps:
        with contextlib.suppress(UserError):
            study = {
                "t": lambda study, action: study.trying([action]),
                "p": lambda study, action: study.playing(action),
                "b": lambda study, _: study.back(),
                "o": lambda study, _: study.playing_on(),
                "u": lambda study, _: study.taken_back(),
                "P": lambda study, _: study.promoted(),
                "r": lambda study, _: study.resigned(),
            }[letter](study, action)
        if not study.record.result:
            assert study.at(study.head).position.record.moves == study.record.moves


def test_an_aside_does_not_extend_an_entered_game():
    assert Study.of(EMPTY, "entered").trying([0], is_aside=True).record.moves == ()


def test_the_view_stays_behind_while_the_players_go_on():
    study = play(Study.of(EMPTY, "entered").playing_on((ENGINE, ENGINE)), 0, 1).back().playing(2)
    assert (study.position.moves, study.record.moves, study.due) == (["a15"], (0, 1, 2), 1)


def test_a_result_goes_with_its_line_when_another_is_promoted():
    game = Study.of(read(ON_TIME))
    other = game.back().trying([20]).promoted()
    assert (other.record.moves, other.record.result) == ((0, 1, 20), None)
    assert [entry.result for entry in outline(other.record) if entry.result] == [
        "white won on time"
    ]
    again = other.at(game.node).promoted().record
    assert (again, again.reason) == (game.record, "time") and "Result" not in format_sgf(again)


def test_only_an_entered_game_loses_its_own_moves():
    entered = Study.of(EMPTY, "entered")
    for action in (0, 15, 1, 16, 2, 17, 3, 18, 4):
        entered = entered.trying([action])
    assert (entered.record.result, entered.record.reason) == ("black", "five")
    shorter = entered.back().deleted()
    assert format_sgf(shorter.record).endswith(
        "RU[Freestyle];B[aa];W[ab];B[ba];W[bb];B[ca];W[cb];B[da])\n"
    )
    with pytest.raises(UserError, match="in the game itself"):
        Study.of(entered.record).deleted()


@pytest.mark.parametrize(
    ("choices", "players"),
    [
        (["black"], ("azjax", "Ann")),
        (["white"], ("Ann", "azjax")),
        (["add", "black"], ("Ann", "azjax")),
        (["add", "white"], ("azjax", "Ann")),
    ],
)
def test_swap2_gives_each_seat_its_colour(choices, players):
    study = play(Study.of(EMPTY).opening_with_swap2((ANN, ENGINE)), 0, 1, 2)
    assert (study.seat_due, study.undo_position) == (ENGINE, None)
    for refused in (lambda: study.playing(3), study.resigned, study.back().playing_on):
        with pytest.raises(UserError, match="swap2"):
            refused()
    study = study.choosing(choices[0])
    if choices[1:]:
        assert study.seat_due == study.playing(3).seat_due == ENGINE
        study = play(study, 3, 4)
        assert (study.seat_due, study.choices) == (ANN, ("black", "white"))
        study = study.choosing(choices[1])
    assert study.record.players == players and study.seat_due.name == players[1]
    assert study.undo_position is None


def test_an_outline_lists_what_play_cannot_reach_and_says_why():
    record = read(
        "(;GM[4]C[title];AB[hh]PL[W];W[aa]BM[2]TR[hh]SBKV[25.00];C[aside]"
        "(;B[bb])(;B[aa];W[cc])(;W[dd])(;AE[hh];B[ee])(;B[zz]))"
    )
    start, first, second, *others = outline(record)
    assert (start.remarks, first.remarks, second.parent) == (["title"], ["aside"], first.node)
    assert (first.verdict, first.labels(15), first.win_rate) == ("??", {112: "△"}, 0.25)
    causes = "already taken", "out of turn", "sets up other stones", "off the board"
    for entry, cause in zip(others, causes, strict=True):
        assert cause in entry.problem and not entry.in_game


def test_a_saved_review_is_found_below_a_comment_with_windows_line_ends():
    review = "Black's chance of winning: 5%. This loses 35%; missed a win: i9 j10."
    _, move = outline(read(f"(;GM[4];B[hh]C[Mine.\r\n\r\n{review}])"))
    assert (move.review, move.mistake) == (review, (0.35, "missed a win: i9 j10", "i9"))
