"""A run in pieces, each of which has only the two files that the one before has left."""

import json
import shutil

import jax
import pytest

import azjax
from azjax import UserError
from azjax.learn import algorithm
from azjax.storage.piece import Piece
from azjax.storage.run import RunFolder
from tests.helpers import QUICK_RUN, as_options, azjax_command, metrics_of

pytestmark = pytest.mark.slow


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """The folder of a piece of four iterations, of which the third was rated."""
    folder = tmp_path_factory.mktemp("first")
    options = *as_options(QUICK_RUN), "--iterations", 4, "--out", "one.zip"
    result = azjax_command("train", "tiny", *options, cwd=folder)
    assert "azjax train --from one.zip --out NEXT.zip" in result.stdout, result.stderr
    return folder


@pytest.fixture
def new_machine(first, tmp_path, monkeypatch):
    for name in ("one.zip", "one.metrics.jsonl"):
        shutil.copy(first / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_next_piece_goes_on_as_one_run(first, new_machine, trained_run, monkeypatch):
    factors, usual = set(), algorithm.rate_factor

    def watched(schedule, done):
        jax.debug.callback(lambda done: factors.add(int(done)), done)
        return usual(schedule, done)

    monkeypatch.setattr(algorithm, "rate_factor", watched)
    assert azjax_command("train", "--from", "one.zip", "--out", "two.zip").returncode == 0

    before, lines = (
        lines_of(first / "one.metrics.jsonl"),
        lines_of(new_machine / "two.metrics.jsonl"),
    )
    assert lines[:4] == before and lines == RunFolder(new_machine / "runs/two").metrics()
    assert [(m["iteration"], m["positions"]) for m in lines] == [(n, 48 * n) for n in range(1, 7)]
    assert factors and min(factors) >= 4, "the schedule goes on"
    assert lines[4]["seconds"] > lines[3]["seconds"] and lines[4]["games"] >= lines[3]["games"]
    assert lines[5]["steps"] > lines[3]["steps"] > 0
    assert [m["iteration"] for m in lines if "elo" in m] == [3, 6]
    assert [match["opponent"] for match in lines[5]["matches"]] == [3]
    assert azjax.load("two.zip").card["iterations"] == 6

    # An unbroken run takes 6 steps of 32 for these 48 positions. This one has less to draw from.
    unbroken = metrics_of(trained_run)
    assert unbroken[5]["steps"] - unbroken[4]["steps"] == 6
    share = lines[5]["replay_size"] / 200
    assert lines[5]["steps"] - lines[4]["steps"] == pytest.approx(6 * share, abs=1) and share < 0.5


def test_a_run_replaces_its_own_piece_and_no_other_file(first, new_machine):
    azjax.train(fork="one.zip", out="two.zip", iterations=4)
    azjax.train(fork="one.zip", out="two.zip", iterations=5)
    assert azjax.load("two.zip").card["iterations"] == 5
    with pytest.raises(UserError, match=r"two\.zip exists, and is no piece that other has left"):
        azjax.train("tiny", "other", overrides=QUICK_RUN, out="two.zip")
    (new_machine / "two.zip").write_text("precious")
    with pytest.raises(UserError, match=r"two\.zip exists, and is no piece"):
        azjax.train(fork="one.zip", out="two.zip")
    with pytest.raises(UserError, match=r"end its name in \.zip"):
        azjax.train("tiny", "other", out="two")
    assert not (new_machine / "other").exists()


def test_a_piece_needs_the_metrics_that_were_written_with_it(new_machine):
    metrics = new_machine / "one.metrics.jsonl"
    *earlier, last = lines_of(metrics)
    for lines in earlier, [*earlier, last | {"games": last["games"] + 1}]:
        metrics.write_text("".join(json.dumps(line) + "\n" for line in lines))
        with pytest.raises(
            UserError, match=r"does not lead to one\.zip, which is from iteration 4"
        ):
            azjax.train(fork="one.zip", out="two.zip")
    metrics.unlink()
    with pytest.raises(UserError, match=r"only with its metrics in one\.metrics\.jsonl"):
        azjax.train(fork="one.zip", out="two.zip")


def test_a_run_that_is_killed_has_left_the_piece_of_its_last_snapshot(new_machine):
    def kill(metrics, model):
        if metrics["iteration"] == 7:
            raise RuntimeError("killed")

    with pytest.raises(RuntimeError, match="killed"):
        azjax.train(fork="one.zip", out="two.zip", iterations=9, callback=kill)
    assert Piece.open(new_machine / "two.zip").card["iterations"] == 6


def test_a_piece_that_has_been_replaced_does_not_resume_the_old_ones_run(new_machine):
    azjax.train(fork="one.zip", out="two.zip", iterations=4)
    azjax.train(fork="one.zip", out="later.zip", iterations=5)
    for ending in (".zip", ".metrics.jsonl"):
        shutil.copy(f"later{ending}", f"one{ending}")
    with pytest.raises(UserError, match=r"did not come through what one\.zip holds now"):
        azjax.train(fork="one.zip", out="two.zip")


def test_the_clock_never_runs_back_to_the_cards_rounded_seconds(new_machine):
    metrics = new_machine / "one.metrics.jsonl"
    *earlier, last = lines_of(metrics)
    last["seconds"] = azjax.load("one.zip").card["seconds"] + 0.49
    metrics.write_text("".join(json.dumps(line) + "\n" for line in [*earlier, last]))
    azjax.train(fork="one.zip", out="two.zip", iterations=5)
    assert lines_of(new_machine / "two.metrics.jsonl")[4]["seconds"] >= round(last["seconds"], 2)


def test_a_piece_keeps_its_game(new_machine):
    with pytest.raises(UserError, match=r"cannot change game\.size: 4 there, 5 here"):
        azjax.train(fork="one.zip", out="two.zip", overrides={"game.size": 5})


def test_a_piece_outlasts_the_runs_return_to_an_earlier_checkpoint(new_machine):
    def kill(metrics, model):
        if metrics["iteration"] == 7:
            raise RuntimeError("killed")

    same = {"fork": "one.zip", "out": "two.zip", "overrides": {"checkpoints.minutes": 60.0}}
    with pytest.raises(RuntimeError, match="killed"):
        azjax.train(**same, iterations=9, callback=kill)
    files = [new_machine / name for name in ("two.zip", "two.metrics.jsonl")]
    left = [file.read_bytes() for file in files]
    with pytest.warns(UserWarning) as notes:
        azjax.train(**same, iterations=5)
    assert "two.zip is from iteration 6, and stays as it is" in str(notes[-1].message)
    assert [file.read_bytes() for file in files] == left
    with pytest.warns(UserWarning, match="stays as it is"):
        azjax.train(**same, iterations=7)
    assert Piece.open(files[0]).card["iterations"] == 7
