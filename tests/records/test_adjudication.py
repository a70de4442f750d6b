import json
import random
import subprocess
import sys

import numpy as np
import pytest

import azjax
from azjax import GameConfig, Record
from azjax.games.points import parse_moves
from azjax.records.adjudication import adjudicate
from azjax.records.reading import records_in
from azjax.records.record import OFF_BOARD, Choices
from azjax.records.replaying import replay
from azjax.records.results import result_in_words
from tests.helpers import azjax_command

FIVE = "a1 a2 b1 b2 c1 c2 d1 d2 e1"


def record(moves, result=None, rule="freestyle", **more):
    return Record(GameConfig(rule=rule), tuple(parse_moves(moves, 15)), result, **more)


@pytest.mark.parametrize(
    ("given", "moves", "result", "five", "remark"),
    [
        (record(FIVE, "white"), 9, "black", True, None),
        (record("a1 a2", "white"), 2, "white", False, None),
        (record(FIVE + " e2 f7"), 9, "black", True, "ended at move 9, and 2 moves follow it"),
        (record("a1 a1"), 1, "black", False, "White forfeits: move 2 (a1) is already taken"),
        (record("a1 a2 a2 a3"), 2, "white", False, "is already taken, and 1 move follows it"),
        (Record(GameConfig(), (0, OFF_BOARD)), 1, "black", False, "move 2 is off the board"),
        (record("e15", setup=((), (0, 1, 2, 3)), first_player=1), 1, "white", True, None),
        (record("", setup=((0, 1, 2, 3, 4), ())), 0, "black", True, None),
        (record("f8 a1 g8 a3 h6 a5 h7 a7 h8", rule="renju"), 8, "white", False, "a double three"),
    ],
)
def test_the_winner_comes_from_the_moves(given, moves, result, five, remark):
    (verdict,) = adjudicate([given])
    assert (len(verdict.record.moves), verdict.record.result, verdict.five) == (moves, result, five)
    assert remark in verdict.remark if remark else verdict.remark is None


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (record(FIVE, "white", reason="time"), "black won by a five"),
        (record("a1 a2", "white", reason="resignation"), "white won by resignation"),
        (record("a1 a2", "white", reason="five"), "white won without a five"),
        (record("a1 a1"), "black won by forfeit"),
        (record("f8 a1 g8 a3 h6 a5 h7 a7 h8", rule="renju"), "white won by a foul"),
        (record("a1 a2"), "no result"),
    ],
)
def test_the_reason_for_a_result(given, words):
    assert result_in_words(adjudicate([given])[0].record) == words


def in_full(found):
    return found.record, found.record.reason, found.five, found.remark


def check_against_the_compiled_rules(records):
    """Also, the compiled rules must be needed for just the games that have a remark."""
    wanted = replay(records)
    assert list(map(in_full, adjudicate(records))) == list(map(in_full, wanted))
    for given, verdict in zip(records, wanted, strict=True):
        calls = []
        if not verdict.remark:
            adjudicate([given], before_jax=lambda calls=calls: calls.append(1))
        assert not calls
    return wanted


@pytest.mark.parametrize(
    ("settings", "reasons"),
    [
        ({}, {"five", "forfeit"}),
        ({"rule": "standard", "max_moves": 50}, {"five", "move limit"}),
        ({"rule": "renju"}, {"five", "foul"}),
        ({"size": 3, "in_a_row": 3}, {"five", "full board"}),
    ],
)
def test_regular_gomoku_is_judged_as_the_compiled_rules_would(settings, reasons):
    game, rng = GameConfig(**settings), random.Random(0)
    side = min(game.size, 8)
    points = [row * game.size + column for row in range(side) for column in range(side)]
    whole = [Record(game, (*rng.sample(points, len(points)), 0)) for _ in range(60)]
    whole[0] = Record(game, (1, 1))
    ends = [len(verdict.record.moves) for verdict in replay(whole)]
    records = [
        Record(game, given.moves[: end + more], "white", reason=rng.choice(["five", "time"]))
        for given, end in zip(whole, ends, strict=True)
        for more in (-1, 0, 1)
    ]
    found = [
        verdict
        for first in range(0, len(records), 60)  # in batches of the size that is compiled already
        for verdict in check_against_the_compiled_rules(records[first : first + 60])
    ]
    assert reasons <= {verdict.record.reason for verdict in found}


def test_the_command_needs_no_jax_for_regular_games(tmp_path):
    (tmp_path / "a.sgf").write_text("(;GM[4];B[hh])(;GM[1]SZ[9]KM[7]AB[cc][gg];W[ia];B[];W[])")
    code = (
        "import sys; sys.modules['jax'] = None; from azjax.interfaces.cli.main import main; main()"
    )
    command = [sys.executable, "-c", code, "records", "a.sgf", "--json", "--to", "b.sgf"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    moves = [json.loads(line)["moves"] for line in printed.splitlines()]
    assert moves == [["h8"], ["j9", "pass", "pass"]]


def test_a_result_that_is_not_understood_gets_a_note():
    texts = (
        "Result: W. Chen won\nh8",
        "h8\nW. Chen won",
        "(;RE[W. Chen won];B[hh])",
        "(;RE[Void];B[hh])",
        "h8 *",
    )
    verdicts = adjudicate([records_in(text, Choices())[0] for text in texts])
    assert [verdict.record.result for verdict in verdicts] == [None] * 5
    assert all("'W. Chen won' is not understood" in verdict.remark for verdict in verdicts[:3])
    assert [verdict.remark for verdict in verdicts[3:]] == [None, None]
    with pytest.warns(UserWarning, match="'W. Chen won' is not understood"):
        azjax.read_records(texts[1])


def test_the_command_shows_a_reason_and_says_what_a_conversion_left_out(tmp_path):
    (tmp_path / "a.sgf").write_text("(;GM[4]RE[B+T];B[hh]C[x];W[ig];B[hh]C[again])(;RE[W+R])")
    listed = azjax_command("records", "a.sgf", cwd=tmp_path).stdout
    assert "white won by forfeit" in listed and "white won by resignation" in listed
    short = azjax_command("records", "a.sgf", "--to", "b.zip", cwd=tmp_path)
    assert "Note: b.zip leaves out comments (1 game)" in short.stderr
    whole = azjax_command("records", "a.sgf", "--to", "b.sgf", cwd=tmp_path)
    assert "a recorded result that the moves contradict" in whole.stderr
    assert "(;B[hh]C[again])" in (tmp_path / "b.sgf").read_text()
    assert azjax.read_records(tmp_path / "b.sgf") == azjax.read_records(tmp_path / "a.sgf")


def test_records_become_training_positions():
    batches = list(azjax.record_batches(azjax.read_records(FIVE, "h8 i9") * 150, batch_size=64))
    assert [len(batch.value) for batch in batches] == [64] * 25 + [50]
    seen = {
        (int(np.abs(board).sum()), int(policy.argmax()), float(value))
        for batch in batches
        for board, policy, value in zip(batch.states.board, batch.policy, batch.value, strict=True)
    }
    won = {(ply, action, (-1) ** ply) for ply, action in enumerate(parse_moves(FIVE, 15))}
    assert seen == won | {(0, 112, 0), (1, 98, 0)}
