"""Which move lost a game, and how that comes back from a saved review."""

import dataclasses

import pytest

from azjax.analysis.analysing import Analysis
from azjax.analysis.outline import outline
from azjax.analysis.position import Position
from azjax.analysis.review import CHANCE, LOSING_MOVE, LOST_AT, Review, annotated
from azjax.engines.engine import Thought
from azjax.records.reading import records_in
from azjax.records.record import Choices
from azjax.records.sgf import format_sgf
from azjax.records.variations import main_line, with_property

GAME = Position("h8 a1 i8 a15 j8 o1")


def review_of(whites_chances, result=None):
    """0 and 100 are proven. The engine always prefers b15."""
    game = Position(dataclasses.replace(GAME.record, result=result))
    analyses = [
        Analysis.of(game.up_to(n), Thought(1, (1 - chance / 50) * (-1) ** n, chance in (0, 100)))
        for n, chance in enumerate(whites_chances)
    ]
    return Review(game, analyses)


@pytest.mark.parametrize(
    ("whites_chances", "result", "number"),
    [
        ((50, 60, 15, 15, 0, 0, 0), None, 2),  # not the last mistake
        ((50, 48, 5, 35, 0, 0, 0), None, 4),  # nor the largest, which was mostly given back
        ((50, 99, 50, 50, 20, 20, 5), None, 4),  # nor a missed win
        ((50, 50, 50, 95, 95, 100, 100), None, 3),
        ((50, 50, 30, 30, 30, 30, 30), None, None),  # not lost yet
        ((50, 50, 30, 30, 30, 30, 30), "black", 2),
        ((50, 50, 5, 5, 5, 5, 5), "white", None),  # as on time
        ((20, 20, 14, 14, 8, 8, 2), None, None),  # by no one move
    ],
)
def test_the_move_that_lost_the_game(whites_chances, result, number):
    review = review_of(whites_chances, result)
    assert review.to_dict()["losing_move"] == number
    assert (f"lost the game at move {number}" in review.summary()) == bool(number)


@pytest.mark.parametrize("is_partial", [False, True])
def test_a_review_is_read_again_from_its_record(is_partial):
    review = review_of((100, 0, 0, 60, 15, 15, 0))
    entries = [e for e in outline(annotated(GAME.record, review, is_partial)) if e.in_game]
    assert {n: entry.mistake for n, entry in enumerate(entries) if entry.mistake} == {
        3: (0.6, "better: b15, a proven win", "b15"),
        4: (0.45, "better: b15", "b15"),
        6: (0.15, "better: b15", "b15"),
    }
    told = [
        [n for n, e in enumerate(entries) if part in e.review] for part in (LOSING_MOVE, LOST_AT)
    ]
    assert told == ([[], []] if is_partial else [[4], [6]])


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_second_review_replaces_the_first_whatever_the_files_line_ends(line_end):
    review = review_of((50,) * 7)
    record = with_property(GAME.record, main_line(GAME.record)[1], "C", "mine")
    saved = format_sgf(annotated(record, review)).replace("\n", line_end)
    (reopened,) = records_in(saved.encode(), Choices())
    assert outline(annotated(reopened, review))[1].comment == f"mine\n\n{CHANCE} 50%."
