import dataclasses
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sgfmill import sgf, sgf_grammar

from azjax import GameConfig, Record, UserError, write_records
from azjax.records.reading import records_in
from azjax.records.record import Choices
from azjax.records.sgf import format_sgf
from azjax.records.tree import ROOT
from azjax.records.variations import (
    add_variation,
    delete_variation,
    main_line,
    moves_to,
    promote_variation,
    with_property,
)
from azjax.version import VERSION

HEAD = f"(;FF[4]GM[4]CA[UTF-8]AP[azjax:{VERSION}]SZ[15]RU[Freestyle]"
RICH = (
    "(;FF[4]GM[4]CA[UTF-8]AP[Some\\:thing:1.0]SZ[15]RU[Soosyrv-8]EV[Cup]DT[2024-05-01]PB[李]BR[3d]"
    "PW[]RE[B+Resign]TM[600]ZZ[a][b\\]]C[two\nlines]"
    ";B[hh]BL[590.5]TR[aa][bb](;W[ig]LB[cc:A]C[main];C[alone];B[gg];W[])(;W[ih]BM[1]"
    "(;B[aa])(;AB[dd:ee];W[oo])))"
)
H8, I9, G9, I8, A15 = 112, 98, 96, 113, 0


def read(text, **choices):
    (record,) = records_in(text, Choices(**choices))
    return record


def as_sgfmill_reads(text):
    def nested(node):
        return node.get_raw_property_map(), [nested(child) for child in node]

    return nested(sgf.Sgf_game.from_bytes(text.encode()).get_root())


def test_sgf_to_sgf_loses_nothing():
    record = read(RICH)
    assert (record.moves, record.result, record.reason) == ((H8, I9, G9), "black", "resignation")
    assert as_sgfmill_reads(format_sgf(record)) == as_sgfmill_reads(RICH)


TEXTS = st.text("[]\\();: \nBW棋a").map(
    lambda text: sgf_grammar.escape_text(text.encode()).decode()
)
NODES = st.dictionaries(
    st.sampled_from(["C", "LB", "XY", "N"]), st.lists(TEXTS, min_size=1, max_size=2)
).map(lambda node: ";" + "".join(f"{k}[{']['.join(v)}]" for k, v in node.items()))
TREES = st.recursive(
    NODES, lambda trees: st.builds("{}({})({})".format, NODES, trees, trees), max_leaves=5
)


@given(TREES)
def test_any_valid_sgf_survives(tree):
    text = f"{HEAD}{tree})"
    assert as_sgfmill_reads(format_sgf(read(text))) == as_sgfmill_reads(text)


def test_moves_without_semicolons_get_nodes_and_the_root_keeps_its_facts():
    written = format_sgf(read("(;B[hh]C[one]EV[Cup]W[ig]C[two])"))
    assert written == HEAD + "EV[Cup];B[hh]C[one];W[ig]C[two])\n"


def test_repeated_properties_are_merged_and_a_variations_damage_is_kept():
    written = format_sgf(read("(;B[hh]LB[aa:1]C[a]LB[bb:2]C[b](;W[ig])(;W[aa];Bbb]))"))
    assert written.endswith("LB[aa:1][bb:2]C[a\nb]\n(;W[ig])\n(;W[aa];C[Bbb\\]]))\n")


def test_a_bare_record_is_written_as_the_release_wrote_it():
    """AlphaGo runs store a digest of this text, without the version."""
    record = Record(GameConfig(), (I9,), "white", ("a", "b]"), ((0, 1), (2,)), 1)
    assert format_sgf(record) == HEAD + "PB[a]PW[b\\]]RE[W+]AB[aa][ba]AW[ca]PL[W];W[ig])\n"
    assert format_sgf(read(RICH).bare()).endswith("RU[Renju]PB[李]RE[B+];B[hh];W[ig];B[gg])\n")


@pytest.mark.parametrize(
    "words",
    ["Li [CHN]", "[3d] Li (CHN)", "smile :] ok", "a [1] and [2] b", "see B[aa] here", "[a]; fine"],
)
def test_brackets_that_were_not_escaped(words):
    record = read(f"(;GM[4]PB[{words}]PW[y];B[hh]C[{words}];W[ig]C[{words}])")
    assert (record.moves, record.players) == ((H8, I9), (words, "y"))
    game = sgf.Sgf_game.from_bytes(format_sgf(record).encode())
    assert game.get_last_node().get("C") == words


@pytest.mark.parametrize("stray", [",", " x ", " 2. ", "]", "\0\x1a", " (good) ", "<br>", "。"])
def test_stray_characters_between_nodes(stray):
    assert read(f"(;GM[4]PB[x]{stray};B[hh]{stray};W[ig]{stray})").moves == (H8, I9)


@pytest.mark.parametrize(
    "end", ["C[x];Wig])", ";W ig)", ";[ig])", ");W[ig])", ";W[ig][gg])", "C[x"]
)
def test_a_damaged_last_move_is_not_dropped(end):
    with pytest.raises(UserError, match=r"after move 1|move 2"):
        read("(;GM[4];B[hh]" + end)


@pytest.mark.parametrize(
    ("text", "result", "reason"),
    [
        ("0-1", "white", None),
        ("1 : 0", "black", None),
        ("1/2-1/2", "draw", None),
        ("0", "draw", None),
        ("Draw", "draw", None),
        ("W+1", "white", None),
        ("b+t", "black", "time"),
        ("W+Forfeit", "white", "forfeit"),
        ("W+Foul", "white", "foul"),
        ("White wins by resignation", "white", "resignation"),
        ("Black resigned", "white", "resignation"),
        ("黑胜", "black", None),
        ("黑超时胜", "black", "time"),
        ("白中盘负", "black", "resignation"),
        ("黑禁手负", "white", "foul"),
        ("White has resigned", "black", "resignation"),
        ("White gave up", "black", "resignation"),
        ("Black out of time", "white", "time"),
        ("Black foul", "white", "foul"),
        ("Black disqualified", "white", "forfeit"),
        ("0-1 (Black lost on time)", "white", "time"),
        ("1-0 White wins", None, None),
        ("W. Chen won", None, None),
        ("Black had to leave", None, None),
        ("Draw declined, Black won", None, None),
        ("Void", None, None),
        ("?", None, None),
        ("01.05.2024", None, None),
    ],
)
def test_results(text, result, reason):
    record = read(f"(;GM[4]RE[{text}];B[hh])")
    assert (record.result, record.reason) == (result, reason)
    assert f"RE[{text}]" in format_sgf(record)


@pytest.mark.parametrize("suffix", [".sgf", ".psq"])
@pytest.mark.parametrize("reason", ["resignation", "time", "forfeit", "foul"])
def test_a_reason_is_written(tmp_path, suffix, reason):
    write_records([Record(GameConfig(), (H8,), "white", reason=reason)], tmp_path / f"a{suffix}")
    record = read((tmp_path / f"a{suffix}").read_bytes())
    assert (record.result, record.reason) == ("white", reason)
    assert dataclasses.replace(record, result=None).reason is None


def test_the_root_is_as_ff4_has_it():
    text = format_sgf(Record(GameConfig(rule="renju"), (H8, I9), "white", reason="foul"))
    root = sgf.Sgf_game.from_string(text).get_root()
    assert (root.get("RE"), root.get("AP")) == ("W+F", ("azjax", VERSION))
    assert "RE[W+T]" in format_sgf(read("Result: Black out of time\nh8 i9"))


@pytest.mark.parametrize("form", ["(;GM[4]RU[{}];B[hh])", "Rule: {}\nh8"])
@pytest.mark.parametrize(
    ("words", "rule"),
    [
        ("连珠", "renju"),
        ("有禁手", "renju"),
        ("Soosõrv-8", "renju"),
        ("4", "renju"),
        ("Gomoku, exactly five", "standard"),
        ("Swap2", "standard"),
        ("无禁手", "freestyle"),
        ("Free-style swap2", "freestyle"),
        ("Japanese", "freestyle"),
        *((words, None) for words in ("renjuu", "not renju", "caro", "8", "6 in a row")),
    ],
)
def test_a_rule_is_known_or_refused(form, words, rule):
    if rule is None:
        with pytest.raises(UserError, match=rf"the rule '{words}'.*\(rule=\)"):
            read(form.format(words))
    record = read(form.format(words), rule=None if rule else "standard")
    assert read(format_sgf(record)).game.rule == record.game.rule == (rule or "standard")


FIVE = ";B[aa];W[ab];B[ba];W[bb];B[ca];W[cb];B[da];W[db];B[ea]"
KO = ";B[ba];W[ca];B[ab];W[db];B[bc];W[cc];B[ee];W[bb];B[cb];W[gg];B[hh];W[bb];B[ga];W[ha];B[cb]"


NO_FIVE = "".join(f";{'BW'[n % 2]}[{'abcdefgh'[n % 8]}{'acegi'[n // 8]}]" for n in range(32))


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("GM[1]SZ[15];B[hh]", "gomoku"),
        ("GM[1]SZ[19]KM[6.5]" + FIVE, "gomoku"),
        ("GM[1]SZ[19]RU[Renju];B[jj]", "gomoku"),
        ("SZ[19];B[jj];W[jk]", "gomoku"),
        ("GM[1]SZ[19]KM[6.5];B[pd]", "go_19x19"),
        ("SZ[19];B[pd];W[dp]", "go_19x19"),
        ("GM[1];B[pd];W[dp]", "go_19x19"),
        ("GM[1]SZ[19]RE[B+R]" + FIVE, "go_19x19"),
        ("SZ[9]RE[W+3.5];B[ee]", "go_9x9"),
        ("GM[1]SZ[9]KM[7]" + FIVE, "go_9x9"),
        ("SZ[9]" + KO, "go_9x9"),
        ("GM[1]SZ[15]" + KO, "Go on 15x15"),
        ("GM[1]SZ[13];B[dd]", "Go on 13x13"),
        ("GM[1]SZ[19];B[jj]", "ambiguous"),
        ("SZ[19];B[jj];W[dp]", "ambiguous"),
        ("SZ[9]" + NO_FIVE, "ambiguous"),
        ("GM[1]SZ[15]KM[6.5];B[hh]", "ambiguous"),
        ("GM[2]SZ[8];B[dc]", "ambiguous"),
    ],
)
def test_go_is_told_from_gomoku_by_content(text, outcome):
    if outcome.startswith("go"):
        assert read(f"(;{text})").game.name == outcome
    else:
        with pytest.raises(UserError, match=rf"{outcome}.*\(rule=\)"):
            read(f"(;{text})")
    record = read(f"(;{text})", rule="freestyle", size=None if "SZ" in text else 19)
    assert (record.game.name, len(record.moves)) == ("gomoku", text.count(";"))


def test_a_try_is_a_variation_even_at_the_end():
    game = read(HEAD + "RE[B+R];B[hh];W[ig])")
    _, first, last = main_line(game)
    tried, aside = add_variation(game, first, [I8, A15])
    tried, beyond = add_variation(tried, ROOT, [H8, I9, G9])
    tried = with_property(tried, beyond, "C", "why not]")
    assert (tried, main_line(tried)) == (game, [ROOT, first, last])
    assert (moves_to(tried, aside), moves_to(tried, beyond)) == ((H8, I8, A15), (H8, I9, G9))
    assert format_sgf(tried).replace("\n", "") == HEAD + (
        "RE[B+R];B[hh](;W[ig](;N[End of the game])(;B[gg]C[why not\\]]))(;W[ih];B[aa]))"
    )
    assert read(format_sgf(tried)) == game

    assert promote_variation(tried, beyond).moves == (H8, I9, G9)
    assert promote_variation(promote_variation(tried, aside), last).moves == game.moves
    cleared = delete_variation(delete_variation(tried, beyond), tried.tree[aside].parent)
    assert format_sgf(cleared) == format_sgf(game)
    with pytest.raises(UserError, match="deleted"):
        moves_to(cleared, aside)
    with pytest.raises(UserError, match="in the game itself"):
        delete_variation(tried, last)


def test_promotion_goes_one_fork_at_a_time_or_all_the_way():
    game, _ = add_variation(Record(GameConfig(), (H8,)), ROOT, [I9, G9])
    game, end = add_variation(game, ROOT, [I9, I8])
    assert promote_variation(game, end).moves == (H8,)
    assert promote_variation(promote_variation(game, end), end).moves == (I9, I8)
    assert promote_variation(game, end, to_main_line=True).moves == (I9, I8)


def test_variations_start_from_the_set_up_stones():
    game = read("(;GM[4];AB[aa](;W[hh])(;AB[bb];W[cc]))")
    game, end = add_variation(game, ROOT, [I9])
    assert read(format_sgf(promote_variation(game, end))) == dataclasses.replace(game, moves=(I9,))
    with pytest.raises(UserError, match="set-up stones"):
        promote_variation(game, 4)


@given(st.lists(st.sampled_from([H8, I9, G9, I8, A15]), max_size=5))
def test_changed_fields_hold_and_the_old_line_stays(moves):
    changed = dataclasses.replace(read(RICH), moves=tuple(moves), result=None, players=("a", "b"))
    text = format_sgf(changed)
    assert read(text) == changed
    assert all(part in text for part in ("C[main]", "C[alone]", "B[gg]", "BM[1]", "W[oo]"))


def test_a_long_game_needs_no_recursion():
    record = read("(;GM[4]" + ";B[aa]C[x];W[bb]" * 2000 + ")")
    assert pickle.loads(pickle.dumps(record)).tree == record.tree
    assert read(format_sgf(record)) == record


@pytest.mark.parametrize(
    ("suffix", "words"),
    [
        (
            ".psq",
            "variations, the event, the date, ranks, clocks, the property ZZ, comments, marks;",
        ),
        (".txt", "the players' names, the result, variations, "),
    ],
)
def test_a_format_says_what_it_left_out(tmp_path, suffix, words):
    with pytest.warns(UserWarning, match=f"a{suffix} leaves out {words}"):
        write_records([read(RICH)], tmp_path / f"a{suffix}")


@pytest.mark.filterwarnings("error")
def test_nothing_is_said_when_nothing_is_left_out(tmp_path):
    write_records([read(RICH)], tmp_path / "a.sgf")
    write_records([read(HEAD + ";B[hh])")], tmp_path / "a.txt")
    with pytest.raises(UserWarning, match="not in their file's encoding"):
        write_records([read("(;CA[UTF-8]PB[Zoé];B[hh])".encode("latin-1"))], tmp_path / "b.sgf")
