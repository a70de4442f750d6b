"""The rest of the tests turn XLA's optimisations off, and share one cache. Users do neither."""

import json
import os
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import jax
import pytest

import azjax
from azjax.core import compile_cache
from azjax.core.compile_cache import drop_entries_when_unreadable
from azjax.core.compiling import use_compilation_cache
from azjax.storage.run import RunFolder
from tests.helpers import QUICK_RUN, metrics_of

TEST_SETTINGS = "JAX_DISABLE_MOST_OPTIMIZATIONS", "XLA_FLAGS"


def run_as_a_user(code, cache):
    environment = {name: value for name, value in os.environ.items() if name not in TEST_SETTINGS}
    environment["JAX_COMPILATION_CACHE_DIR"] = str(cache)
    result = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result


def train_resume_and_search(folder, overrides):
    assert not jax.config.read("jax_disable_most_optimizations")
    use_compilation_cache()
    azjax.train("laptop", f"{folder}/whole", overrides=overrides)
    shutil.copytree(f"{folder}/whole", f"{folder}/broken")
    for _, later in RunFolder(Path(folder, "broken")).checkpoints()[3:]:
        shutil.rmtree(later)
    azjax.train(run=f"{folder}/broken")
    print(json.dumps(azjax.load().analyze("h8 i9 g7", sims=60).to_dict()))


@pytest.mark.slow
def test_training_resuming_and_searching_with_optimisations_on(tmp_path, model):
    overrides = {key: value for key, value in QUICK_RUN.items() if not key.startswith("rating")}
    overrides |= {"game.size": 7, "game.in_a_row": 5, "selfplay.moves": 16, "rating.every": 0}
    overrides |= {"replay.capacity": 1000, "learning.rate": 0.01}
    code = "from tests.core.test_compiling import train_resume_and_search; "
    code += f"train_resume_and_search({str(tmp_path)!r}, {overrides})"
    optimised = json.loads(run_as_a_user(code, tmp_path / "cache").stdout)

    lines = metrics_of(tmp_path / "whole")
    losses = [line["policy_loss"] for line in lines if line["policy_loss"]]
    assert (tmp_path / "broken" / "set-aside").exists(), "the last iterations were computed again"
    assert lines == metrics_of(tmp_path / "broken") and losses[-1] < losses[0]
    plain = model.analyze("h8 i9 g7", sims=60)
    assert optimised["simulations"] == 60
    assert optimised["value"] == pytest.approx(plain.value, abs=0.05)
    priors = {move["move"]: move["prior"] for move in optimised["moves"]}
    assert all(priors[m.move] == pytest.approx(m.prior, abs=1e-3) for m in plain.moves[:5])


@pytest.mark.slow
def test_a_cache_entry_that_was_cut_short_is_written_again(tmp_path):
    code = (
        "import jax; from azjax.interfaces.cli.terminal import start_jax; start_jax(); "
        "print(jax.jit(jax.numpy.cumsum)(jax.numpy.arange(4))[-1])"
    )
    run_as_a_user(code, tmp_path)
    entries = list(tmp_path.glob("*cumsum*"))
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:100])
    result = run_as_a_user(code, tmp_path)
    assert (result.stdout, result.stderr) == ("6\n", "")
    assert entries and all(entry.stat().st_size > 100 for entry in entries)


def test_an_unreadable_entry_that_another_process_has_dropped_gets_no_warning(tmp_path, recwarn):
    drop_entries_when_unreadable(tmp_path)
    warnings.warn("Error reading persistent compilation cache entry for 'jit_f': cut", stacklevel=1)
    warnings.warn("something else", stacklevel=1)
    assert [str(warning.message) for warning in recwarn] == ["something else"]


def test_the_cache_keeps_only_the_programs_last_used_that_fit(tmp_path, monkeypatch):
    monkeypatch.setattr(compile_cache, "MOST_BYTES", 250)
    uses = {"a-cache": (9, 1), "b-cache": (2, 2), "c-cache": (3, 3), "notes.txt": (0, 0)}
    for name, read_and_written in uses.items():
        (tmp_path / name).write_bytes(bytes(100))
        os.utime(tmp_path / name, read_and_written)
    compile_cache.trim_cache(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a-cache", "c-cache", "notes.txt"]
