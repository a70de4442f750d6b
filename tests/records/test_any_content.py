import contextlib

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import azjax
from azjax import UserError
from azjax.records import reading
from azjax.records.reading import find_records, records_in
from azjax.records.record import Choices
from azjax.records.sgf import format_sgf
from tests.records.test_formats import EXPECTED, PSQ, SGF, zipped

RIF = """<?xml version="1.0" encoding="UTF-8"?>
<database>
<rules><rule id="1" name="Sakata"/><rule id="2" name="Gomoku - Pro"/></rules>
<players><player id="1" name="Zoé" surname="A &amp; B"/><player id="2" surname="Li"/></players>
<tournaments><tournament id="5" name="Cup" start="2024-05-01" rule="2"/></tournaments>
<games>
<game id="7" tournament="5" round="3" rule="1" black="1" white="2" bresult="0" swap="R">
<move>i9 h8 a1</move><info>a note (;B[aa])</info></game>
<game id="8" tournament="5" black="2" white="9" bresult="0.5"><move/></game>
<game id="9" bresult="1"><move>h8 gg7</move></game>
</games>
</database>
"""


def test_rif():
    first, second, problem = records_in(RIF.encode(), Choices())
    assert (first.moves, first.result, first.game.rule) == (EXPECTED.moves, "white", "renju")
    assert first.players == ("Zoé A & B", "Li")
    for part in ("RU[Renju (Sakata)]", "EV[Cup]DT[2024-05-01]RO[3]", "Swaps: R", "C[a note"):
        assert part in format_sgf(first)
    assert (second.moves, second.result, second.game.rule) == ((), "draw", "standard")
    assert "id 9: 'gg7', after move 1" in problem.reason


def test_a_cut_off_rif_gives_the_games_before_the_cut():
    game, problem = records_in(RIF[: RIF.index('<game id="8"') + 9], Choices())
    assert game.moves == EXPECTED.moves and "line 9" in problem.reason


def test_a_rif_has_a_limit_of_its_own(monkeypatch, tmp_path):
    monkeypatch.setattr(reading, "MAX_FILE_BYTES", 100)
    (tmp_path / "a.zip").write_bytes(zipped({"a.rif": RIF}))
    assert len(list(find_records(tmp_path, Choices()))) == 3
    monkeypatch.setattr(reading, "MAX_RIF_BYTES", 100)
    (problem,) = find_records(tmp_path, Choices())
    assert "limit" in problem.reason


@pytest.mark.parametrize("text", [PSQ, SGF, "My game:\n" + SGF, RIF, "9,7\n8,8\n1,15", "i9h8a1"])
def test_the_content_decides_the_format(text, tmp_path):
    for content in (text, "\ufeff" + text, text.encode("utf-8-sig")):
        assert records_in(content, Choices(size=15), name="a.png")[0].moves == EXPECTED.moves
    (tmp_path / "a.txt").write_text(text, "utf-8")
    assert next(find_records(tmp_path / "a.txt", Choices(size=15))).moves == EXPECTED.moves


def test_pasted_text_is_not_decoded_again():
    assert records_in("(;CA[GB2312]PB[李];B[hh])", Choices())[0].players[0] == "李"


def test_a_zip_gives_every_game_and_a_name_gives_the_winner():
    found = records_in(zipped({"3_0_7_1.psq": PSQ, "b.sgf": SGF * 2}), Choices(), name="league")
    assert [(r.source, r.number, r.result) for r in found] == [
        ("league/3_0_7_1.psq", 1, "black"),
        ("league/b.sgf", 1, None),
        ("league/b.sgf", 2, None),
    ]
    assert records_in(PSQ, Choices(), name="3_0_7_2 (1).psq")[0].result == "white"


@pytest.mark.parametrize(
    ("content", "sentence"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0(;B[aa])", "it is a picture"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF" + b"x" * 2**20, "it is a picture"),
        (b'<?xml version="1.0"?><svg><text>h8</text></svg>', "it holds no game"),
        (b"", "it is empty"),
        (" \n", "it is empty"),
        (b"%PDF-1.7", "it is a document"),
        (b"h8 " * 2**19, "it is more than the limit of 1 MB"),
        (zipped({"a.sgf": " " * 2**21}), "it unpacks to more than the limit of 1 MB"),
        (zipped({"a.png": "x"}), "it holds no games"),
        ("Dear all,\nsee you on Monday.", "it holds no game"),
        ('<!DOCTYPE d [<!ENTITY a "b">]><database/>', "it declares XML entities"),
    ],
    ids=lambda value: repr(value[:10]),  # Next in a zip comes the time, which must not be in an id.
)
def test_each_kind_of_wrong_file_has_its_sentence(content, sentence):
    with pytest.raises(UserError, match=f"^dropped: {sentence}"):
        records_in(content, Choices(), name="dropped", limit=2**20)


PIECES = [
    "(",
    ")",
    ";",
    "[",
    "]",
    "\\",
    "B",
    "W",
    "C",
    "AB",
    "SZ[",
    "hh",
    "h8",
    "1.",
    "1-0",
    ":",
    "{",
    "}",
    "#",
    "\n",
    "resign",
    "Black",
    "²",
    "٣",
    "İ9",
    "<database",
]


@given(st.lists(st.sampled_from([*PIECES, " "])).map("".join))
@example("1.\n2.")
def test_any_text_is_read_or_explained(text):
    for content in (text, f"(;GM[4]{text})"):
        with contextlib.suppress(UserError):
            assert records_in(content, Choices())


def test_a_data_set_is_named_as_one(stores):
    (manifest,) = stores.glob("*/data.json")
    with pytest.raises(UserError, match=r"is a self-play data set.*azjax\.read_data"):
        azjax.read_records(manifest.parent)
