import pathlib
import re
import signal
import subprocess
import sys
import time
from functools import partial

import pytest

import azjax
from azjax.records.swap2 import choice_of
from tests.helpers import AZJAX

SCRIPT = pathlib.Path(__file__).with_name("scripted_engine.py")


def engine(habit, log, options="seconds=5"):
    words = (pathlib.Path(word).as_posix() for word in (sys.executable, SCRIPT, habit, log))
    return "engine:{},processes=1,{}".format(" ".join(f'"{word}"' for word in words), options)


@pytest.mark.parametrize("habit", ["plain", "chatty", "suggests"])
def test_an_engine_plays_whole_games(habit, log, tmp_path):
    (tmp_path / "openings").write_text("1,-1\n")
    result = azjax.match(engine(habit, log, "nodes=77"), "random", openings=tmp_path / "openings")
    assert (result.summary()["wins"], result.summary()["forfeits"]) == (2, [])
    assert result.matches[0].games[1].moves[:2] == (6 * 15 + 8, 0)
    commands = log.read_text()
    assert "INFO rule 0\n" in commands and "INFO max_node 77\n" in commands
    assert "BOARD\n8,6,1\n" in commands and "BOARD\n8,6,2\nDONE\n" in commands
    assert commands.count("PID") == (2 if habit == "chatty" else 1)
    assert ("\nPLAY 1,0\n" in commands) == (habit == "suggests")


@pytest.mark.parametrize(
    ("habit", "reason"),
    [
        ("crashes", "crashed"),
        ("hangs", "ran out of time"),
        ("slow", "ran out of time"),
        ("illegal", "is already taken"),
        ("off-board", "15,0 is off the board"),
        ("errs", "ERROR no idea"),
        ("only-suggests", "answered 'SUGGEST"),
        ("refuses", "unsupported size"),
    ],
)
def test_misconduct_forfeits_with_its_reason(habit, reason, log):
    name = engine(habit, log, "seconds=0.1")
    summary = azjax.match("random", name, games=2, openings="none").summary()
    assert summary["wins"] == 2 == sum(forfeit["games"] for forfeit in summary["forfeits"])
    assert all(f["player"] == name and reason in f["reason"] for f in summary["forfeits"])


def test_under_swap2_results_and_records_go_to_players(log):
    name = engine("plain", log)
    result = azjax.match(name, name + ",cores=1", games=2, opening="swap2")
    # The opener takes Black each time, and White, who starts the top row, wins.
    opened, answered = result.records()
    assert opened.moves[:6] == (210, 215, 220, 197, 202, 0) and opened.moves == answered.moves
    assert opened.players == answered.players[::-1] == (name, name + ",cores=1")
    assert choice_of(opened) == choice_of(answered) == ("black", 5)
    assert opened.result == "white"
    swap2 = result.summary()["swap2"]
    assert (swap2["as_opener"]["losses"], swap2["as_responder"]["wins"]) == (1, 1)
    assert "SWAP2BOARD\n0,14\n5,14\n10,14\nDONE\n" in log.read_text()


@pytest.mark.parametrize(
    ("habit", "reason"), [("chatty", "SWAP2BOARD"), ("illegal", "(illegal action 16|with 3 more)")]
)
def test_a_bad_answer_in_swap2_forfeits(habit, reason, log):
    summary = azjax.match("random", engine(habit, log), games=2, opening="swap2").summary()
    assert summary["wins"] == 2 == sum(forfeit["games"] for forfeit in summary["forfeits"])
    assert all(re.search(reason, forfeit["reason"]) for forfeit in summary["forfeits"])


def test_an_engine_that_refuses_swap2s_bare_stones_gets_their_owners(log):
    name = engine("wants-owners", log)
    assert azjax.match(name, name, games=2, opening="swap2").summary()["forfeits"] == []
    assert "SWAP2BOARD\n0,14,2\n5,14,1\n10,14,2\nDONE\n" in log.read_text()


def test_an_engine_is_restarted_after_a_forfeit(log):
    summary = azjax.match(engine("crashes-once", log), "random", games=2, openings="none").summary()
    assert (summary["wins"], summary["losses"], len(summary["forfeits"])) == (1, 1, 1)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without telling it")
@pytest.mark.parametrize("ending", ["SIGTERM", "SIGHUP"])
def test_a_terminated_match_leaves_no_engine(log, ending):
    number = getattr(signal, ending)
    command = [*AZJAX, "match", engine("hangs", log, "seconds=90"), "random"]
    # Under `nohup` the match would inherit the order to ignore SIGHUP, and play on for hours.
    usual = partial(signal.signal, number, signal.SIG_DFL)
    with subprocess.Popen(command, preexec_fn=usual) as match:
        while not log.exists() or log.read_text().count("PID") < 2:
            assert match.poll() is None
            time.sleep(0.05)
        match.send_signal(number)
    assert match.returncode == 128 + number
