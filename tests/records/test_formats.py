import dataclasses
import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sgfmill import sgf_grammar

from azjax import GameConfig, Record, UserError, write_records
from azjax.games.gomoku.game import Gomoku
from azjax.records import reading
from azjax.records.openings import read_openings
from azjax.records.reading import find_records
from azjax.records.record import Choices, Problem
from azjax.records.sgf import format_sgf

I9, H8, A1 = 6 * 15 + 8, 112, 210
PSQ = "Piskvorky 15x15, 11:11, 0\n9,7,0\n8,8,10\n1,15,0\nONE.zip\nTWO.zip\n-1\n2,Standard1\n"
SGF = "(;FF[4]GM[4]SZ[15]RU[1]PB[ONE.zip]PW[TWO.zip];B[ig];W[hh];B[ao])\n"
EXPECTED = Record(GameConfig(rule="standard"), (I9, H8, A1), None, ("ONE.zip", "TWO.zip"))


@pytest.fixture
def read(tmp_path):
    def read(name, data, **choices):
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return list(find_records(tmp_path / name, Choices(**choices)))

    return read


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


pytestmark = pytest.mark.filterwarnings("ignore:.* leaves out ")

HABITS = {
    "clean": str,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n" + text.replace("\n", " \n\n"),
    "no final newline": str.rstrip,
    "upper": str.upper,
    "lower": str.lower,
    "spaces": lambda text: text.replace(",", ", ").replace(";", "\n ; "),
}


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize(("name", "text"), [("a.psq", PSQ), ("a.SGF", SGF), ("a.txt", "i9,h8a1\n")])
def test_an_off_centre_point_in_each_notation_however_it_is_saved(read, name, text, habit):
    (record,) = read(name, HABITS[habit](text))
    assert (record.moves, record.game.size) == (EXPECTED.moves, 15)
    if name != "a.txt":
        assert record.game.rule == "standard"
        assert [player.lower() for player in record.players] == ["one.zip", "two.zip"]


@pytest.mark.parametrize(
    ("name", "literal"), [("a.psq", "\n9,7,0\n"), ("a.sgf", ";B[ig]"), ("a.txt", "i9h8a1\n")]
)
def test_an_off_centre_point_is_written_in_each_notation(tmp_path, name, literal):
    write_records([EXPECTED], tmp_path / name)
    assert literal in (tmp_path / name).read_text()
    with pytest.raises(UserError, match="already exists"):
        write_records([EXPECTED], tmp_path / name)


@st.composite
def records(draw, suffix):
    size = draw(st.integers(5, 26))
    points = draw(st.lists(st.integers(0, size**2 - 1), min_size=2, max_size=20, unique=True))
    game = GameConfig(size=size, rule=draw(st.sampled_from(["freestyle", "standard", "renju"])))
    if suffix == ".txt":
        return Record(draw(st.sampled_from([game, GameConfig(size=26)])), tuple(points))
    names = st.text(st.sampled_from("]\\[;()\n\r\x1b a,1é棋\ufffd") | st.characters(codec="utf-8"))
    if suffix != ".sgf":
        names = st.from_regex(r"[a-z棋\]\\]([a-z0-9 ,]*[a-z0-9])?", fullmatch=True) | st.just("")
    result = draw(st.sampled_from([None, "black", "white", "draw"]))
    record = Record(game, tuple(points), result, (draw(names), draw(names)))
    if suffix == ".sgf" and draw(st.booleans()):
        setup = tuple(sorted(points[:2])), tuple(points[2:3])
        changes = {
            "setup": setup,
            "moves": record.moves[3:],
            "first_player": draw(st.integers(0, 1)),
        }
        record = dataclasses.replace(record, **changes)
    return record


@pytest.mark.parametrize("suffix", [".sgf", ".psq", ".zip", ".txt"])
@given(data=st.data())
def test_write_then_read_is_the_identity(suffix, data, tmp_path_factory):
    most = 1 if suffix == ".psq" else 3
    written = data.draw(st.lists(records(suffix), min_size=1, max_size=most))
    path = tmp_path_factory.mktemp("games") / f"games{suffix}"
    write_records(written, path)
    assert list(find_records(path, Choices())) == written


@given(records(".sgf"))
def test_another_parser_reads_our_sgf(record):
    root, *moves = sgf_grammar.parse_sgf_game(format_sgf(record).encode()).sequence
    assert len(moves) == len(record.moves)
    assert ("PB" in root, "PW" in root) == tuple(map(bool, record.players))


def test_a_name_cannot_become_a_move(tmp_path):
    write_records(
        [dataclasses.replace(EXPECTED, players=("3,3", "x\n4,4\x1b"))], tmp_path / "a.psq"
    )
    (record,) = find_records(tmp_path / "a.psq", Choices())
    assert (record.moves, record.players) == (EXPECTED.moves, ("3,3", "x 4,4"))


@pytest.mark.parametrize(
    "text",
    [
        "(;GM[1]SZ[15];B[ig](;W[hh](;B[ao])(;B[bb]))(;W[cc];B[dd]))",
        "(;GM[5]C[a \\] (;B[aa\\])];B[ig];W[hh];B[ao];)",
        "Game 1 (final)\n(;SiZe[15:15]B[ig]W[hh]B[ao]W[]B[tt])",
        "(;B[ig]" + "(;C[x]" * 5000 + ";W[hh];B[ao]" + ")" * 5001,
    ],
    ids=["variations", "comment", "no semicolons", "deep"],
)
def test_sgf_main_line(read, text):
    assert read("a.sgf", text) == [Record(GameConfig(), EXPECTED.moves)]


def test_sgf_setup_stones(read):
    (record,) = read("a.sgf", "(;SZ[5]AB[aa:bb]AW[ee]AE[ba])")
    assert (record.setup, record.first_player) == (((0, 5, 6), (24,)), 1)


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("gbk", "乚乗"),
        ("GB2312", "李"),
        ("Shift-JIS", "十ゾ表"),
        ("big5", "功也"),
        ("latin-1", "Zoé"),
    ],
)
def test_names_in_a_declared_encoding(read, encoding, name):
    (record,) = read("a.sgf", f"(;CA[{encoding}]PB[{name}];B[ig];W[hh];B[ao])".encode(encoding))
    assert (record.players, record.moves) == ((name, ""), EXPECTED.moves)
    assert read("a.psq", PSQ.replace("ONE", name).encode(encoding))[0].moves == EXPECTED.moves


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8"])
def test_sgf_that_declares_no_encoding_keeps_its_names(read, tmp_path, encoding):
    write_records(read("a.sgf", "(;PB[Zoé Müller];B[hh])".encode(encoding)), tmp_path / "b.sgf")
    assert "PB[Zoé Müller]" in (tmp_path / "b.sgf").read_text("utf-8")


def test_a_wrong_encoding_costs_no_move_in_silence(read):
    # This character's second byte is a backslash.
    assert "CA does not name" in read("a.sgf", "(;PB[表];B[ig];W[hh])".encode("cp932"))[0].reason
    assert "CA[zip] is no known" in read("a.sgf", "(;CA[zip];B[hh])")[0].reason


@pytest.mark.parametrize(
    "rest",
    [
        "8;8;10\n1;15;0",
        "8;8;10\n1,15,0",
        "8:8\n1:15\n0",
        "x\n0",
        "oops\n1,15,0\n2,2,0",
        "8.8.10\nONE.zip\nTWO.zip\n-1\n2,Standard1",
        "ONE.zip\nTWO.zip\n-1\n2,Standard1\n" + PSQ,
    ],
)
def test_a_damaged_psq_line_is_named(read, rest):
    (problem,) = read("a.psq", f"Piskvorky 15x15, 11:11, 0\n\n9,7,0\n{rest}\n")
    assert problem.reason.startswith("line 4: ")


@pytest.mark.parametrize(("moves", "winner"), [("9,7,0\n", "black"), ("9,7,0\n8,8,0\n", "white")])
def test_piskvorks_timeout_is_a_loss_for_the_mover(read, moves, winner):
    (record,) = read("a.psq", f"Piskvorky 15x15, 0:7, 0\n{moves}homo-1\nb.exe\n15\n")
    assert (record.result, record.reason, record.players) == (winner, "time", ("", "b.exe"))


@pytest.mark.parametrize(
    ("players", "levels", "names"),
    [(("", ""), "0:0", "homo-1\nhomo-2"), (("Ann", "b.exe"), "0:11", "homo-Ann\nb.exe")],
)
def test_a_psq_names_no_brain_that_is_not_one(tmp_path, players, levels, names):
    write_records([Record(GameConfig(), (I9,), players=players)], tmp_path / "a.psq")
    text = (tmp_path / "a.psq").read_text()
    assert text.startswith(f"Piskvorky 15x15, {levels}, 0\n9,7,0\n{names}\n")


def test_a_txt_is_bare_move_strings_unless_they_would_be_misread(tmp_path):
    renju = GameConfig(size=20, rule="renju")
    for name, games, text in [
        ("a.txt", [(GameConfig(), (H8, I9)), (GameConfig(), (H8, A1))], "h8i9\nh8a1\n"),
        ("b.txt", [(GameConfig(), (H8, I9)), (GameConfig(), (A1,))], "h8i9 *\na1 *\n"),
        ("c.txt", [(renju, (0, 1)), (renju, (0, 2))], "Size: 20\nRule: renju\na20b20\na20c20\n"),
    ]:
        write_records([Record(*game) for game in games], tmp_path / name)
        assert (tmp_path / name).read_text() == text


def test_psq_winner_is_the_colour_in_the_file_name_not_the_engine_in_the_trailer(read):
    assert read("3_0_7_1.psq", PSQ)[0].result == "black"
    assert read("renamed.psq", PSQ)[0].result is None
    assert read("a.psq", PSQ.replace("11, 0", "11, 1"))[0].players == ("TWO.zip", "ONE.zip")


@pytest.mark.parametrize(
    ("name", "text", "size"),
    [("a.psq", "9,7\n18,8\n", 20), ("a.txt", "h8 r3", 20), ("a.sgf", "(;B[rr])", 20)],
)
def test_an_unknown_size_names_the_option_that_settles_it(read, name, text, size):
    assert read(name, text)[0].argument == "size"
    assert read(name, text, size=size)[0].game.size == size


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("a.sgf", SGF + "(;B[aa];W[b2])" + SGF, "move 2, 'b2'"),
        ("a.sgf", SGF + "(;B[aa];B[bb])" + SGF, "move 2 is out of turn"),
        ("a.sgf", SGF + "(;B[aa];Wbb];B[cc])" + SGF, "after move 1"),
        ("a.sgf", SGF + "(;B[aa];W[bb]" + SGF, "after move 2"),
        ("a.sgf", SGF + "(;SZ[99])" + SGF, "size"),
        ("a.txt", "h8i9\nh8 ?? i9\nh8a1\n", "after move 1"),
    ],
)
def test_one_bad_game_is_reported_and_the_others_are_read(read, name, text, reason):
    before, problem, after = read(name, text)
    assert isinstance(before, Record) and isinstance(after, Record)
    assert problem.where.endswith(f"{name}, game 2") and reason in problem.reason


def test_folders_and_zips_skip_other_files(read, tmp_path):
    files = {
        "_result.txt": "Name Elo\nONE 12\n",
        "__MACOSX/._a.psq": "\0",
        "x.png": "",
        "a.psq": PSQ,
    }
    files |= {"bad.psq": PSQ.replace("8,8", "8,x"), "inner.zip": zipped({"b.sgf": SGF})}
    good, bad, inner = read("league.zip", zipped(files))
    assert good == inner == EXPECTED and good.source.endswith("league.zip/a.psq")
    assert bad.where.endswith("bad.psq") and "move 2" in bad.reason
    (tmp_path / "notes.txt").write_text("to do")
    assert list(find_records(tmp_path, Choices())) == [good, bad, inner]


def test_a_folders_move_lists_are_never_dropped_in_silence(read, tmp_path):
    read("a.txt", "h8 i9 hh\nh8 i9\nh8 a1\n")
    read("b.txt", "h8 i9".encode("utf-16"))
    typo, *games, wide = find_records(tmp_path, Choices())
    assert "'hh'" in typo.reason and len(games) == 2 and "UTF-16" in wide.reason


def test_a_broken_last_move_is_not_taken_for_a_name(read):
    assert "move 3" in read("a.psq", PSQ.replace("1,15,0", "1,1O,0"))[0].reason


@pytest.mark.parametrize(
    ("tournament", "usual", "rule"),
    [
        ("Terrific Carolina Cup", "freestyle", "freestyle"),
        ("Cup", "renju", "renju"),
        ("Freestyle15_2", "renju", "freestyle"),
        ("Renju15", "freestyle", "renju"),
    ],
)
def test_the_rule_comes_from_the_record_and_then_the_model(read, tournament, usual, rule):
    (record,) = read("a.psq", PSQ.replace("Standard1", tournament), usual=GameConfig(rule=usual))
    assert record.game.rule == rule


def test_a_caro_league_is_refused(read):
    assert read("a.psq", PSQ.replace("Standard1", "2024_Caro15"))[0].argument == "rule"


def test_limits_and_broken_files(read, monkeypatch):
    nested = zipped({"a.psq": PSQ})
    for _ in range(3):
        nested = zipped({"a.zip": nested})
    monkeypatch.setattr(reading, "MAX_FILE_BYTES", 2**20)
    monkeypatch.setattr(reading, "MAX_UNPACKED_BYTES", 2 * 2**20)
    cases = [
        ("a.zip", nested, "nested over the limit"),
        ("a.zip", zipped({"a.psq": " " * (2**20 + 1)}), "limit of 1 MB"),
        ("a.zip", zipped({f"{n}.psq": " " * 2**20 for n in range(3)}), "limit of 2 MB"),
        ("a.zip", nested[:40], "cannot be read"),
        ("a.sgf", " " * (2**20 + 1), "limit of 1 MB"),
        ("a.sgf", "(;" * 20_000, "nested over the limit"),
        ("a.sgf", SGF.encode("utf-16"), "UTF-16"),
        ("a.sgf", "()", "no game"),
        ("a.psq", "words", "header"),
        ("a.psq", "", "empty"),
        ("a.sgf", "(;GM[4]" + ";B[aa];W[bb]" * 5001 + ")", "10,000 moves"),
        ("a.txt", "h8" * 100_001, "200,000 characters"),
    ]
    for name, data, reason in cases:
        (problem,) = read(name, data)
        assert isinstance(problem, Problem) and reason in problem.reason


def test_openings(tmp_path):
    path = tmp_path / "openings.txt"
    path.write_bytes(b"\xef\xbb\xbf0,0, 1,-1\r\n\r\n# a note\r\nH8 i9")
    assert read_openings(path, Gomoku().notation) == {1: [H8, I9], 4: [H8, I9]}
    for line, reason in (("0,0, 1", "pairs"), ("8,0", "off a board of size 15")):
        path.write_text(f"0,0\n{line}")
        with pytest.raises(UserError, match=f"line 2: .*{reason}"):
            read_openings(path, Gomoku().notation)
