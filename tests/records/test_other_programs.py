"""RenLib's libraries, Yixin-Board's files, and links."""

import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import azjax
from azjax import UserError
from azjax.games.points import format_move
from azjax.records import reading
from azjax.records.reading import find_records, records_in
from azjax.records.record import Choices
from azjax.records.sgf import format_sgf
from tests.helpers import azjax_command

HEADER = b"\xffRenLib\xff\x03\x04" + b"\xff" * 10
LIBRARY = HEADER + b"".join(
    [
        b"\x00\x08Title\x08A [body]\x00\x00",  # the empty board
        b"\x78\x00",  # h8
        b"\x68\x91\x00\x01A\x00",  # h9: marked, labelled, and with a sibling
        b"\x5a\xc3\x00\x01bb\x00\x00",  # only a label, on j10
        b"\x69\x60g}\xf2\x00",  # i9: an old comment, and the line's end
        b"\x01\x00\x00\x00\xef\x48\xbb\xa8\x00\x00",  # a15, a pass, o1
    ]
)
SAV, POS = b"15\n15\n3\n7 7\n6 9\n14 0\n", bytes([3, 112, 141, 14])


def read(content, **choices):
    (record,) = records_in(content, Choices(**choices))
    return record


def names(record):
    return " ".join(format_move(action, record.game.size) for action in record.moves)


def test_a_library_keeps_its_variations_comments_and_labels():
    record = read(LIBRARY, encoding="gbk")
    assert (names(record), record.game.rule) == ("h8 h9 i9", "renju")
    assert format_sgf(record).partition("RU[Renju]")[2] == (
        "C[Title\nA [body\\]];B[hh]LB[hg:A]"
        "\n(;W[hg]HO[1]LB[jf:bb];B[ig]C[går])"
        "\n(;W[aa];B[];W[oo]C[花]))\n"
    )
    assert read(LIBRARY, rule="freestyle").game.rule == "freestyle"


def test_the_command_converts_a_library_in_a_named_encoding(tmp_path):
    (tmp_path / "a.lib").write_bytes(LIBRARY)
    azjax_command("records", tmp_path / "a.lib", "--encoding", "gbk", "--to", tmp_path / "a.sgf")
    assert "C[花]" in (tmp_path / "a.sgf").read_text()
    refused = azjax_command("records", tmp_path / "a.lib", "--encoding", "chinois")
    assert refused.returncode == 1 and "chinois is no known encoding" in refused.stderr


@pytest.mark.parametrize("content", [SAV, SAV.replace(b"\n", b"\r\n"), POS])
def test_yixins_files_are_known_by_their_content(content):
    assert names(read(content)) == "h8 j9 a1"


def test_a_sav_states_its_size_and_a_pos_may_begin_like_white_space():
    assert names(read(b"20\n20\n1\n0 19\n")) == "t20"
    assert read(bytes([10, *range(120, 130)])).moves[:2] == (8, 23)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.lib", LIBRARY[:-8], "cut short after 4 moves"),
        ("a.lib", LIBRARY[:-1], "cut short at byte"),
        ("a.lib", LIBRARY[:26], "the text at byte 22 has no end"),
        ("a.lib", HEADER + b"\x78\x00\xf1\x40", "byte 22 is no point"),
        ("a.lib", LIBRARY + b"\x11\x40", "more data follows"),
        ("a.lib", HEADER + b"\x78\xc0" * 300 + b"\x78\x40", "more moves than the board"),
        ("a.lib", HEADER, "holds no moves"),
        ("a.lib", LIBRARY.replace(b"\x03\x04", b"\x04\x00"), "format 4.0"),
        ("a.lib", b"!<arch>\n", "does not begin as a RenLib library"),
        ("a.sav", SAV[:-5], "as 3, but holds 2"),
        ("a.sav", SAV.replace(b"14 0", b"15 0"), "move 3 is off the 15x15 board"),
        ("a.sav", SAV.replace(b"14 0", b"7 7"), "move 3, h8, repeats move 1"),
        ("a.sav", SAV.replace(b"14", b"l4"), "'l4' is not one of"),
        ("a.sav", b"15\n20\n0\n", "only square boards"),
        ("a.pos", POS[:-1], "as 3, but holds 2"),
        ("a.pos", POS[:-1] + b"\xe1", "move 3 is off"),
        ("a.pos", b"", "it is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    (problem,) = find_records(tmp_path / name, Choices())
    assert cause in problem.reason


def test_a_folder_skips_other_programs_files_and_a_library_has_a_limit(tmp_path, monkeypatch):
    files = {"a.lib": LIBRARY, "b.sav": SAV, "c.pos": POS, "d.lib": b"!<arch>\n", "e.sav": b"\0\1"}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    assert [len(record.moves) for record in find_records(tmp_path, Choices())] == [3, 3, 3]
    monkeypatch.setattr(reading, "MAX_LIBRARY_BYTES", 50)
    with pytest.raises(UserError, match="more than the limit"):
        read(LIBRARY)


@given(st.sampled_from([LIBRARY, SAV, POS]), st.integers(0, 80), st.binary(max_size=4))
def test_a_changed_file_is_read_or_refused(content, at, noise):
    with contextlib.suppress(UserError):
        record = read(content[:at] + noise + content[at + 2 :])
        assert read(format_sgf(record)).moves == record.moves


@pytest.mark.parametrize(
    "link",
    [
        "https://board.example/#/h8i9j10",
        "<https://board.example/v2/index.html#h8i9j10&15>",
        "http://board.example/a1b2?size=15&moves=h8%2Ci9%2Cj10",
        "www.board.example/game/h8-i9-j10/",
    ],
)
def test_a_link_is_read_as_text(link):
    assert [names(record) for record in find_records(link, Choices())] == ["h8 i9 j10"]
    assert azjax.Position(link).moves == ["h8", "i9", "j10"]


def test_each_link_is_a_game_and_one_without_moves_is_refused():
    text = "https://board.example/#/h8i9\nhttps://board.example/#/a1b2\n"
    assert [names(record) for record in records_in(text, Choices())] == ["h8 i9", "a1 b2"]
    for link in ("https://board.example/game/12345", "https://board.example/game/a1b2c3"):
        refused = azjax_command("records", link)
        assert refused.returncode == 2 and "never fetched" in refused.stderr
    listed = azjax_command("records", text.split()[0], "--json")
    assert json.loads(listed.stdout)["moves"] == ["h8", "i9"]
