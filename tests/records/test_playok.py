import pytest

from azjax import UserError
from azjax.games.points import format_move
from azjax.records.reading import records_in
from azjax.records.record import Choices

TAGS = '[Site "PlayOK"]\n[Black "first"]\n[White "second"]\n[Result "1-0"]\n[BlackElo "900"]\n'
GOMOKU, SWAP2 = '[GameType "60,15"]', '[GameType "61,15"]'
STONES = "c3 d4 e5 f6 g7 h8 i9"


def read(kind, turns):
    return records_in(f"{TAGS}{kind}\n\n{turns} 1-0\n\n" * 2, Choices())


@pytest.mark.parametrize(
    ("kind", "turns", "rule", "first_is_black"),
    [
        (GOMOKU, "1. c3 d4 2. e5 f6 3. g7 h8 4. i9", "standard", True),
        (GOMOKU, "1. c3 d4 2. e5 white 3.\n-- f6 4. g7 h8 5. i9", "standard", True),
        (GOMOKU, "1. c3 d4 2. e5 black\n3. f6 g7 4. h8 i9", "standard", False),
        (SWAP2, "1. c3 d4 2. e5 f6 3. g7 -- 4. white -- 5. h8 i9", "standard", False),
        (
            "",
            "1. c3 -- 2. d4 -- 3. e5 white 4. -- f6 5. g7 -- 6. a1 g7 7. -- h8 8. i9",
            "renju",
            True,
        ),
        ("", "1. c3 -- 2. d4 -- 3. e5 black 4. f6 a1 5. -- g7 6. g7 -- 7. h8 i9", "renju", False),
    ],
)
def test_the_stones_the_rule_and_who_took_black(kind, turns, rule, first_is_black):
    record, again = read(kind, turns)
    assert " ".join(format_move(action, 15) for action in record.moves) == STONES
    assert record == again and record.game.rule == rule
    facts = record.players, record.result, record.tree[0].text("BR" if first_is_black else "WR")
    seated = (("first", "second"), "black") if first_is_black else (("second", "first"), "white")
    assert facts == (*seated, "900")


def test_a_pass_in_renju():
    record, _ = read(
        "", "1. c3 -- 2. d4 -- 3. e5 black 4. f6 a1 5. -- g7 6. g7 -- 7. h8 i9 8. -- a2"
    )
    assert [format_move(action, 15) for action in record.moves[5:]] == ["h8", "i9", "pass", "a2"]


def test_a_game_that_ends_at_the_choice_of_colour():
    record, _ = read('[GameType "60,19"]', "1. c3 d4 2. e5 black")
    assert (record.players, record.result, record.game.size) == (("second", "first"), "white", 19)


@pytest.mark.parametrize(
    ("kind", "turns", "message"),
    [
        (GOMOKU, "1. c3 d4 3. e5", "line 8: the number 3"),
        (GOMOKU, "1. c3 dd", "line 8: 'dd', after move 1"),
        (GOMOKU, "1. c3 d4 2. e5 f6 3. g7 h8 4. -- i9", "i9 follows a pass"),
        ('[GameType "70,15"]', "1. c3 d4", "line 6: the rule 'GameType 70'"),
        ("", "1. c3 -- 2. d4 -- 3. e5 black 4. f6 a1 5. -- g7 6. h8", "h8 is neither"),
    ],
)
def test_anything_else_is_named(kind, turns, message):
    with pytest.raises(UserError, match=message):
        read(kind, turns)
