"""A signal ends any command soon, and what was done by then is kept."""

import itertools
import json
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import jax
import pytest

import azjax
from azjax.engines.players import RandomPlayer
from azjax.learn.steps import Step
from azjax.runs import runner
from azjax.runs.runner import Start, Stop, Watcher, drive
from azjax.storage.run import RunFolder
from tests.helpers import QUICK_RUN, as_options, azjax_command

ROOT = Path(__file__).parents[2]
MATCH = "match", "random", "random", "--size", 5, "--games", 32, "--json", "--save", "games.sgf"


def during_turn(monkeypatch, number, happen):
    choose, turns = RandomPlayer.choose, []

    def counting(player, *arguments):
        turns.append(player)
        if len(turns) == number:
            happen()
        return choose(player, *arguments)

    monkeypatch.setattr(RandomPlayer, "choose", counting)


def test_ctrl_c_in_a_match_gives_the_score_and_saves_every_game(tmp_path, monkeypatch):
    (tmp_path / "whole").mkdir()
    azjax_command(*MATCH, cwd=tmp_path / "whole")
    whole = azjax.read_records(tmp_path / "whole" / "games.sgf")
    during_turn(monkeypatch, 23, lambda: signal.default_int_handler(signal.SIGINT, None))
    result = azjax_command(*MATCH, cwd=tmp_path)
    summary, saved = json.loads(result.stdout), azjax.read_records(tmp_path / "games.sgf")

    assert (result.returncode, summary["stopped"], len(saved)) == (130, True, 32)
    assert "Stopped with 32 games begun" in result.stderr
    assert all(any(w.moves[: len(game.moves)] == game.moves for w in whole) for game in saved)
    finished = {game.moves for game in saved if game.result}
    pairs = zip(whole[::2], whole[1::2], strict=True)
    pairs = list(itertools.takewhile(lambda pair: {g.moves for g in pair} <= finished, pairs))
    assert 0 < summary["games"] == 2 * len(pairs) < 32
    assert summary["wins"] == sum((a.result == "black") + (b.result == "white") for a, b in pairs)


def test_a_match_whose_file_cannot_be_written_keeps_its_score_and_games(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    during_turn(monkeypatch, 1, lambda: (tmp_path / "games.sgf").write_text("precious"))
    result = azjax_command(*MATCH, cwd=tmp_path)
    (rescued,) = tmp_path.glob("*/games.sgf")
    assert result.returncode == 2 and f"it is in {rescued}" in result.stderr
    assert json.loads(result.stdout)["games"] == len(azjax.read_records(rescued)) == 32
    assert (tmp_path / "games.sgf").read_text() == "precious"


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_that_a_garbage_collection_hook_swallows_comes_again(name):
    code = f"""if True:
        import _thread, gc, signal, threading, time
        from azjax.interfaces.cli import main

        # Or on a busy machine the signal comes again before the first print.
        printed, interrupt = threading.Event(), _thread.interrupt_main
        _thread.interrupt_main = lambda number: printed.wait() and interrupt(number)

        def hook(phase, details):
            gc.callbacks.remove(hook)
            signal.raise_signal(signal.{name})

        def command(words):
            gc.callbacks.append(hook)
            gc.collect()
            try:
                print("swallowed")
                printed.set()
                for _ in range(3000):
                    time.sleep(0.01)
            except (KeyboardInterrupt, SystemExit):
                print("stopped")

        signal.signal(signal.SIGINT, signal.default_int_handler)
        main.run_command = command
        main.main()
    """
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.stdout.split(), result.stderr) == (["swallowed", "stopped"], "")


@pytest.mark.slow
def test_ctrl_c_inside_jaxlibs_start_up_ends_the_command_without_a_word():
    code = """if True:
        import enum, signal, sys
        from azjax.interfaces.cli.main import main

        make = enum.EnumType.__new__

        def interrupted(*arguments, **options):
            if "jaxlib._jax" in sys.modules:
                enum.EnumType.__new__ = make
                signal.raise_signal(signal.SIGINT)
            return make(*arguments, **options)

        enum.EnumType.__new__ = interrupted  # which the compiled module calls as it starts
        signal.signal(signal.SIGINT, signal.default_int_handler)
        main()
    """
    command = [sys.executable, "-c", code, "solve", "h8 i9"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr.strip()) == (130, "", "")


def test_after_a_signal_exit_handlers_run_and_threads_are_left_behind():
    code = """if True:
        import atexit, sys, threading, time
        from azjax.interfaces.cli import main

        def command(words):
            atexit.register(print, "cleaned", end="")
            threading.Thread(target=lambda: (time.sleep(20), print("waited"))).start()
            sys.exit(130)

        main.run_command = command
        main.main()
    """
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (130, "cleaned", "")


def test_minutes_end_a_run_at_its_last_whole_step(monkeypatch):
    monkeypatch.setattr(runner, "GRACE_SECONDS", 0.1)
    stop, saved = Stop(1, minutes=60), []

    def iteration(state):
        for step in ("first", "second"):
            yield Step(step, "self-play", 0.0)
        stop.started -= 3600
        for _ in range(3000):
            time.sleep(0.01)
        pytest.fail("the step was waited for")

    with stop.on_signals(), pytest.warns(UserWarning, match="stops before it"):
        drive(
            Start("start", 0, 0.0),
            iteration,
            record=None,
            save=lambda state, seconds: saved.append(state),
            save_minutes=5,
            stop=stop,
            watcher=Watcher(),
        )
    assert (saved, stop.status) == (["second"], 0)


def endless_loss(prediction, batch, game):
    never = jax.lax.while_loop(lambda x: x < 2, jax.numpy.cos, batch.value[0])
    return (never * prediction.value).sum(), {}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without telling it")
def test_sigterm_ends_a_run_inside_a_compiled_call_that_would_never_return(tmp_path):
    code = (
        "from azjax.runs import runner; runner.GRACE_SECONDS = 4; "
        "from azjax.interfaces.cli.main import main; main()"
    )
    settings = QUICK_RUN | {"learning.loss": "tests.interfaces.test_interruptions:endless_loss"}
    command = [
        sys.executable,
        "-c",
        code,
        "train",
        "tiny",
        "--run",
        tmp_path,
        *as_options(settings),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as process:
        try:
            next(line for line in process.stdout if "Starting learning" in line)
            process.terminate()
            assert process.wait(timeout=300) == 143
            assert "The same command resumes" in process.stdout.read()
        finally:
            process.kill()
    assert RunFolder(tmp_path).checkpoints()[-1][1].name == "000001+000006"
