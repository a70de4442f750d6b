"""Ordinary accidents around stored work lose nothing, and touch nobody else's files."""

import errno
import json
import logging
import os
import pathlib
import shutil
import subprocess
import sys
import threading

import jax
import numpy as np
import pytest

import azjax
from azjax import UserError
from azjax.interfaces.cli.signals import handle_stray_errors
from azjax.storage import checkpoint
from azjax.storage.dataset import DataFolder
from azjax.storage.folders import read_journal, sealing
from azjax.storage.run import RunFolder
from tests.helpers import (
    AZJAX,
    QUICK_RUN,
    as_options,
    azjax_command,
    contents_of,
    flip_a_bit,
    metrics_of,
)

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs links or a size limit")


def assert_same_weights(left, right):
    jax.tree.map(np.testing.assert_array_equal, azjax.load(left).weights, azjax.load(right).weights)


def relative_contents(folder):
    return {path.relative_to(folder): data for path, data in contents_of(folder).items()}


def test_a_model_is_saved_under_a_name_that_looks_like_a_pattern(stores, caplog):
    azjax.load(stores / "model").save(stores / "try[1]" / "model")
    assert_same_weights(stores / "try[1]" / "model", stores / "model")
    checkpoint.write_arrays(stores / "try[1]" / "state", {"w": np.ones(3)})
    assert not caplog.records
    with pytest.raises(UserError, match=r"a name with \*\*"):
        azjax.load(stores / "model").save(stores / "a**")


@pytest.mark.slow
def test_a_run_under_such_a_name_resumes(trained_run, tmp_path):
    run = tmp_path / "try[1]" / "run"
    azjax.train("tiny", run, overrides=QUICK_RUN, iterations=2)
    azjax.train(run=run, iterations=3)
    assert metrics_of(run) == metrics_of(trained_run)[:3]


def test_weights_that_0_1_0_left_unreadable_under_such_a_name_open(stores):
    """Its orbax had skipped the last step, which writes `manifest.ocdbt` and `d/`."""
    model = shutil.copytree(stores / "model", stores / "try[1]")
    manifest = json.loads((model / "manifest.json").read_text())
    for name in list(manifest["sha256"]):
        if name.startswith(("main/manifest.ocdbt", "main/d/")):
            (model / name).unlink()
            del manifest["sha256"][name]
    (model / "manifest.json").write_text(json.dumps(manifest))
    assert_same_weights(model, stores / "model")


@pytest.mark.parametrize("fault", ["unreadable", "different"])
def test_a_checkpoint_that_does_not_read_back_is_not_sealed(tmp_path, monkeypatch, fault):
    state, save = {name: np.ones(400) for name in "abcd"}, checkpoint.ocp.Checkpointer.save

    def faulty_save(checkpointer, path, tree):
        last = list(tree)[-1]
        save(checkpointer, path, tree | {last: tree[last] + (fault == "different")})
        if fault == "unreadable":
            (path / "manifest.ocdbt").unlink()

    monkeypatch.setattr(checkpoint.ocp.Checkpointer, "save", faulty_save)
    monkeypatch.setattr(checkpoint, "READ_BACK_BYTES", 4000)
    with pytest.raises(UserError, match="do not read back"):
        checkpoint.Checkpoint(tmp_path / "out", azjax.Config(), 0.0).save(state, pathlib.Path.mkdir)
    assert not list(tmp_path.iterdir())


def test_nor_is_a_model(model, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda file: os.ftruncate(file, 100))
    with pytest.raises(UserError, match="do not read back"):
        model.save(tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_two_damaged_checkpoints_are_set_aside_with_all_that_came_after(run_copy, trained_run):
    for name in ("000005", "000006"):
        flip_a_bit(run_copy / "checkpoints" / name / "state")
    before = relative_contents(run_copy)
    with pytest.warns(UserWarning) as notes:
        azjax.train(run=run_copy, iterations=4)
    said = " ".join(str(note.message) for note in notes)
    assert "000005 is damaged" in said and "000006 is damaged" in said and "set-aside" in said

    kept = relative_contents(run_copy) | relative_contents(run_copy / "set-aside" / "1")
    assert {path: kept[path] for path in before} == before
    assert_same_weights(run_copy / "set-aside/1/snapshots/000006", trained_run)

    flip_a_bit(run_copy / "checkpoints" / "000004" / "state")
    with pytest.warns(UserWarning):
        azjax.train(run=run_copy)
    assert sorted(path.name for path in run_copy.glob("set-aside/*/checkpoints/*")) == [
        "000004",
        "000005",
        "000006",
    ]
    assert metrics_of(run_copy) == metrics_of(trained_run)


@pytest.mark.slow
def test_stores_whose_line_ends_were_converted_open(stores):
    for path in stores.rglob("*"):
        if path.suffix in (".json", ".jsonl", ".toml"):
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert azjax.train(run=stores / "resnet", iterations=4).card["iterations"] == 4
    assert azjax_command("export", "model", "out", cwd=stores).returncode == 0
    # A data set knows its model by the digest of the manifest.
    result = azjax_command("selfplay", "model", "--positions", 1, "--out", "data", cwd=stores)
    assert (result.returncode, result.stderr) == (0, "")

    spec = stores / "model" / "model.json"
    spec.write_bytes(spec.read_bytes().replace(b"resnet", b"lines"))
    with pytest.raises(UserError, match="damaged"):
        azjax.load(stores / "model")


def test_export_leaves_folders_with_a_drafts_name_alone(stores):
    (stores / "out").mkdir()
    for name in ("out.unfinished", "out.old.unfinished"):
        (stores / name).mkdir()
        (stores / name / "notes.txt").write_text("precious")
    assert azjax_command("export", "resnet", "out", cwd=stores).returncode == 0
    assert [path.read_text() for path in stores.glob("out.*/*")] == ["precious"] * 2
    exported, released = (
        (stores / name / "manifest.json").read_bytes() for name in ("out", "model")
    )
    assert exported == released


@posix_only
@pytest.mark.slow
def test_resuming_follows_no_link_and_drops_only_its_own_drafts(run_copy, tmp_path):
    (tmp_path / "thesis").write_text("precious")
    for name in ("metrics.jsonl", "config.toml", "run.json"):
        (run_copy / f"{name}.unfinished").symlink_to(tmp_path / "thesis")
    mine = ["notes/plan.unfinished", "snapshots/best.unfinished"]
    drafts = ["checkpoints/000007.unfinished", "snapshots/000009.00c0ffee.unfinished"]
    for name in mine + drafts:
        (run_copy / name).mkdir(parents=True)
    azjax.train(run=run_copy)
    assert (tmp_path / "thesis").read_text() == "precious"
    assert sorted(run_copy.glob("*/*.unfinished")) == [run_copy / name for name in mine]


@pytest.mark.slow
def test_metrics_that_lost_their_end(run_copy, trained_run):
    path = run_copy / "metrics.jsonl"
    whole = path.read_bytes()
    path.write_bytes(whole.rstrip())
    azjax.train(run=run_copy, iterations=7)
    assert metrics_of(run_copy)[:6] == metrics_of(trained_run) and len(metrics_of(run_copy)) == 7

    cut = whole[: whole.index(b'{"iteration": 5') + 30]
    path.write_bytes(cut)
    result = azjax_command("train", "--run", run_copy, "--iterations", 9)
    assert "no line for 3 iterations, the first being 5" in result.stderr
    assert [line["iteration"] for line in metrics_of(run_copy)] == [1, 2, 3, 4, 8, 9]
    assert (run_copy / "set-aside" / "1" / "metrics.jsonl").read_bytes() == cut


@pytest.mark.parametrize(
    ("text", "numbers", "is_cut_short"),
    [
        (b'{"n": 1}\n{"n": 2}', [1, 2], False),
        (b'{"n": 1}\r\n\r\n{"n": 2}\r\n', [1, 2], False),
        (b'{"n": 1}\n{"n": 2', [1], True),
        (b"", [], False),
    ],
)
def test_a_journal_keeps_every_whole_line(text, numbers, is_cut_short, tmp_path):
    (tmp_path / "log").write_bytes(text)
    assert read_journal(tmp_path / "log") == ([{"n": n} for n in numbers], is_cut_short)


def test_a_broken_line_inside_a_journal_is_named(tmp_path):
    (tmp_path / "log").write_text('{"n": 1}\n{"n"\n{"n": 3}\n')
    with pytest.raises(UserError, match="line 2 of"):
        read_journal(tmp_path / "log")


def test_shards_that_the_manifest_does_not_list_are_set_aside(stores):
    folder = DataFolder(stores / "data")
    manifest = folder.manifest()
    last = manifest["shards"].pop()
    manifest["next"] -= 1
    for name in ("shard-999999.txt", "shard-000009.npz.00c0ffee.unfinished"):
        (folder.path / name).touch()
    with pytest.warns(UserWarning, match=r"that data\.json does not list"):
        folder.set_aside_unlisted(manifest)
    assert DataFolder(folder.path / "set-aside" / "1").read(last)["game"].size == last.positions
    left = {path.name for path in folder.path.glob("shard-*")}
    assert left == {"shard-999999.txt", *(shard.file for shard in manifest["shards"])}


@pytest.mark.slow
def test_a_run_killed_before_its_first_checkpoint_starts_again_as_it_was_asked(stores):
    command = [*AZJAX, "train", "tiny", "--run", "k", "--init", "model", *as_options(QUICK_RUN)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=stores) as process:
        assert b"Starting" in process.stdout.readline()
        process.kill()
    assert not RunFolder(stores / "k").has_started
    assert azjax_command("train", "--run", "k", "--iterations", 0, cwd=stores).returncode == 0
    assert azjax.Run(stores / "k").config == azjax.load_config("tiny", QUICK_RUN)
    assert_same_weights(stores / "k", stores / "model")


def test_settings_that_are_refused_late_leave_no_run_behind(tmp_path):
    result = azjax_command("train", "tiny", "--set", "learning.loss=nowhere:loss", cwd=tmp_path)
    assert "cannot import the loss" in result.stderr and not list(tmp_path.iterdir())


@posix_only
@pytest.mark.slow
def test_a_write_that_the_system_refuses_gets_one_line_and_loses_nothing(run_copy):
    """A limit on the size of files stands in for a full disk."""
    code = (
        "import resource; from azjax.interfaces.cli.main import main; "
        "resource.setrlimit(resource.RLIMIT_FSIZE, (12_000, 12_000)); main()"
    )
    before = contents_of(run_copy / "checkpoints")
    command = [sys.executable, "-c", code, "train", "--run", run_copy, "--iterations", "7"]
    # Or the limit would cut short entries of the cache that all tests share.
    environment = os.environ | {"JAX_PERSISTENT_CACHE_MIN_ENTRY_SIZE_BYTES": str(2**31 - 1)}
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert len(result.stderr.splitlines()) == 1, result.stderr
    said = result.stderr
    assert result.returncode == 1 and "checkpoints" in said and "File too large" in said
    assert contents_of(run_copy / "checkpoints") == before


def test_a_write_that_ends_after_its_save_has_failed_leaves_nothing(tmp_path, monkeypatch):
    writers = []

    def fail_while_writing(checkpointer, path, tree):
        writers.append(threading.Timer(0.05, lambda: (path / "late").mkdir(parents=True)))
        writers[0].start()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("orbax.checkpoint.Checkpointer.save", fail_while_writing)
    with pytest.raises(OSError, match="No space"), sealing(tmp_path / "model", "model") as draft:
        checkpoint.write_arrays(draft / "weights", {"w": np.ones(3)})
    writers[0].join()
    assert not list(tmp_path.iterdir())


def test_an_error_in_a_thread_of_a_save_is_raised_and_not_logged(tmp_path, monkeypatch, caplog):
    def fail(*arguments, **options):
        raise ValueError("NOT_FOUND: the folder has gone")

    monkeypatch.setattr("tensorstore.open", fail)
    # What the command changes for its whole process is put back after the test.
    monkeypatch.setattr(sys, "unraisablehook", sys.unraisablehook)
    for logger in map(logging.getLogger, ("absl", "asyncio")):
        monkeypatch.setattr(logger, "filters", list(logger.filters))
    handle_stray_errors()
    with pytest.raises(ValueError, match="the folder has gone"):
        checkpoint.write_arrays(tmp_path / "weights", {"w": np.ones(3)})
    assert not caplog.text


def test_a_picture_that_replaces_another_says_so(stores):
    command = "analyze", "b2", "--model", "model", "--sims", 8, "--svg", "a.svg"
    first, second = (azjax_command(*command, cwd=stores).stderr for _ in range(2))
    assert (first, second) == ("", "Note: replaced a.svg.\n")


def test_a_file_system_that_cannot_rename_folders_is_refused_at_the_start(tmp_path, monkeypatch):
    rename = os.rename

    def as_a_flat_bucket(source, target):
        if source.is_dir() and any(source.iterdir()):
            raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
        rename(source, target)

    monkeypatch.setattr(os, "rename", as_a_flat_bucket)
    result = azjax_command("train", "tiny", "--run", tmp_path)
    assert result.returncode == 2 and "hierarchical namespace (--run)" in result.stderr
    assert {path.name for path in tmp_path.iterdir()} <= {"azjax.lock"}


@pytest.mark.slow
def test_with_every_state_damaged_the_advice_leads_to_the_newest_whole_model(run_copy):
    run = RunFolder(run_copy)
    for _, path in run.checkpoints():
        flip_a_bit(path / "state")
    for _, snapshot in run.snapshots()[1:]:
        shutil.rmtree(snapshot)
    flip_a_bit(run.checkpoint_path(6, 0) / "model")
    said = azjax_command("train", "--run", run_copy).stderr
    advised = run.checkpoint_path(5, 0) / "model"
    assert f"newest whole model, {advised}" in said and "--init" in said
    assert azjax.load(advised).card["iterations"] == 5


@pytest.mark.slow
def test_an_edited_config_is_named_as_the_cause_and_a_fork_takes_the_edit(run_copy, tmp_path):
    config = run_copy / "config.toml"
    config.write_text(config.read_text().replace("rate = 0.006", "rate = 0.001"))
    said = azjax_command("train", "--run", run_copy).stderr
    assert "config.toml has been edited (learning.rate: 0.006 there, 0.001 here)" in said
    azjax.train(run=tmp_path / "fork", fork=run_copy)
    assert RunFolder(tmp_path / "fork").config().learning.rate == 0.001


@pytest.mark.parametrize("text", ["", "# all commented out\n", "[game]\n"])
def test_a_config_with_no_settings_is_refused(text, tmp_path):
    (tmp_path / "mine.toml").write_text(text)
    result = azjax_command("train", "mine.toml", cwd=tmp_path)
    assert result.returncode == 2 and "holds no settings" in result.stderr
    assert not (tmp_path / "runs").exists()
