"""What a command has made is saved before anything is printed, and over nothing else."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

import azjax
from azjax.interfaces.cli import match
from tests.helpers import AZJAX, azjax_command

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it needs signals and terminals")
MATCH = "match", "random", "random", "--size", "5", "--games", "32", "--save", "games.sgf"
# The match gets Ctrl-C in its fifth turn.
INTERRUPTED = """if True:
    import itertools, signal
    from azjax.engines.players import RandomPlayer
    from azjax.interfaces.cli.main import main

    choose, turns = RandomPlayer.choose, itertools.count(1)

    def interrupted(*arguments):
        if next(turns) == 5:
            signal.raise_signal(signal.SIGINT)
        return choose(*arguments)

    RandomPlayer.choose = interrupted
    signal.signal(signal.SIGINT, signal.default_int_handler)
    main()
"""


def into_a_closed_pipe(*command, cwd):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing) as pipe:
        return subprocess.run(command, stdout=pipe, stderr=pipe, cwd=cwd, timeout=300).returncode


@posix_only
@pytest.mark.slow
def test_ctrl_c_that_has_ended_the_reader_too_still_saves_a_match(tmp_path):
    into_a_closed_pipe(sys.executable, "-c", INTERRUPTED, *MATCH, cwd=tmp_path)
    games = azjax.read_records(tmp_path / "games.sgf")
    assert len(games) == 32 and all(game.moves for game in games)


@posix_only
@pytest.mark.slow
def test_a_review_is_saved_with_nobody_to_read_it(stores):
    review = "analyze", "b2 a1", "--review", "--model", "model", "--sims", "8"
    status = into_a_closed_pipe(*AZJAX, *review, "--to", "a.sgf", "--svg", "a.svg", cwd=stores)
    assert status == 143 and len(azjax.read_records(stores / "a.sgf")[0].moves) == 2
    assert (stores / "a.svg").read_text("utf-8").endswith("</svg>")


@posix_only
@pytest.mark.slow
def test_a_run_whose_reader_goes_away_saves_the_iteration_that_it_has_done(run_copy):
    command = [*AZJAX, "train", "--run", run_copy, "--iterations", "100000"]
    command += ["--set", "checkpoints.minutes=60"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            next(line for line in process.stdout if line.split()[0] == "7")
            process.stdout.close()
            assert process.wait(timeout=300) == 143
        finally:
            process.kill()
    assert (run_copy / "checkpoints" / f"{len(azjax.Run(run_copy).metrics):06d}").is_dir()


@posix_only
@pytest.mark.slow
def test_closing_the_terminal_saves_the_game(stores):
    ours, theirs = os.openpty()
    code = (
        "import os, signal; os.login_tty(0); signal.signal(signal.SIGHUP, signal.SIG_DFL); "
        "from azjax.interfaces.cli.main import main; main()"
    )
    command = [sys.executable, "-c", code, "play", "model", "--sims", "0", "--save", "game.sgf"]
    with subprocess.Popen(
        command, stdin=theirs, stdout=theirs, stderr=theirs, cwd=stores
    ) as process:
        os.close(theirs)
        with os.fdopen(ours, "r+b", buffering=0) as terminal:
            terminal.write(b"b2\n")
            shown = b""
            while b"plays" not in shown:
                shown += terminal.read(4096)
        while not (stores / "game.sgf").exists() and process.poll() is None:
            process.send_signal(signal.SIGHUP)  # as the shell does, after the system
            time.sleep(0.001)
    assert len(azjax.read_records(stores / "game.sgf")[0].moves) == 2


def test_ctrl_c_waits_for_the_file_to_be_written(tmp_path, monkeypatch):
    def interrupted(records, path):
        signal.raise_signal(signal.SIGINT)
        azjax.write_records(records, path)

    monkeypatch.setattr(match, "write_records", interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    result = azjax_command(*MATCH, "--json", cwd=tmp_path)
    signal.signal(signal.SIGINT, before)
    assert (result.returncode, json.loads(result.stdout)["games"]) == (130, 32)
    assert len(azjax.read_records(tmp_path / "games.sgf")) == 32


def test_a_picture_replaces_no_other_kind_of_file(stores):
    (stores / "games.sgf").write_text("(;B[hh])")
    (stores / "link.svg").symlink_to("games.sgf")
    (stores / "thesis.pdf").write_text("%PDF-1.5\n1 0 obj\n")
    for command in (
        ("analyze", "b2", "--model", "model", "--svg", "link.svg"),
        ("report", "resnet", "--out", "link.svg"),
        ("report", "resnet", "--out", "thesis.pdf"),
    ):
        result = azjax_command(*command, cwd=stores)
        assert result.returncode == 2 and "which would be lost" in result.stderr
    assert (stores / "link.svg").read_text() == "(;B[hh])"
    assert (stores / "thesis.pdf").read_text() == "%PDF-1.5\n1 0 obj\n"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a.png", "a.PDF", "a.svg"])
def test_a_report_replaces_an_earlier_one(stores, name):
    azjax_command("report", "resnet", "--out", name, cwd=stores)
    result = azjax_command("report", "lines", "--out", name, cwd=stores)
    assert (result.returncode, result.stderr) == (0, f"Note: replaced {name}.\n")
