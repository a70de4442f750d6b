"""Training on every core. JAX fixes its devices when it starts, so these run in new processes."""

import os
import shutil
import subprocess
import sys

import loky
import pytest

import azjax
from azjax import UserError
from azjax.core.devices import most_devices
from azjax.storage.run import RunFolder
from tests.helpers import QUICK_RUN, as_options, azjax_command, azjax_process, metrics_of

SETTINGS = QUICK_RUN | {"rating.every": 0, "learning.reuse": 12.0}
UNCHOSEN = {key: value for key, value in os.environ.items() if key != "JAX_NUM_CPU_DEVICES"}
needs_two_cores = pytest.mark.skipif(loky.cpu_count() < 2, reason="there is only one core")


def train(run, *options):
    arguments = "train", "laptop", "--run", run, *as_options(SETTINGS), *options
    result = azjax_process(*arguments, env=UNCHOSEN | {"LOKY_MAX_CPU_COUNT": "2"})
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize(
    ("cores", "slots", "batch_size", "devices"),
    [
        (1, 32, 32, 1),
        (2, 32, 32, 2),
        (2, 33, 32, 1),
        (6, 32, 32, 4),
        (64, 32, 32, 8),
        (64, 4096, 1024, 64),
        (8, 8, 2, 1),
        (64, 48, None, 48),
        (6, None, 128, 4),
    ],
)
def test_the_most_cores_that_can_have_equal_shares_are_used(cores, slots, batch_size, devices):
    assert most_devices(cores, slots, batch_size) == devices


@pytest.mark.slow
@needs_two_cores
def test_every_core_is_used_unless_limited_and_resuming_is_exact(tmp_path):
    assert "their own: 2 of 2." in train(tmp_path / "whole", "--iterations", 4)
    parts = RunFolder(shutil.copytree(tmp_path / "whole", tmp_path / "parts"))
    shutil.rmtree(parts.checkpoints()[-1][1])
    train(tmp_path / "parts", "--iterations", 4)
    assert (parts.path / "set-aside").exists(), "the last iteration was computed again"
    lines = metrics_of(tmp_path / "whole")
    assert lines == metrics_of(tmp_path / "parts") and lines[2]["steps"] > 16
    assert "their own: 1 of 1." in train(tmp_path / "parts", "--iterations", 5, "--cores", 1)
    assert [line["devices"] for line in metrics_of(tmp_path / "parts")] == [2, 2, 2, 2, 1]


def devices_after(code):
    """How many a run of 8 slots and one of 7 would get, and what Python says on the way."""
    script = f"""
import os, jax, azjax
from azjax.core.cores import use_cores
from azjax.core.devices import choose_devices
{code}
use_cores(2)
for slots in 8, 7:
    print(choose_devices(azjax.load_config("laptop", {{"selfplay.slots": slots}})).count)
assert "PJRT_NPROC" not in os.environ
"""
    result = subprocess.run(
        [sys.executable, "-c", script], env=UNCHOSEN, capture_output=True, text=True, check=True
    )
    return list(map(int, result.stdout.split())), result.stderr


@pytest.mark.slow
@needs_two_cores
def test_slots_that_do_not_divide_and_a_caller_who_has_used_jax_get_one_device():
    assert devices_after("")[0] == [2, 1]
    counts, said = devices_after("jax.numpy.zeros(1)")
    assert counts == [1, 1] and "JAX_NUM_CPU_DEVICES=2" in said


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="only Linux has it")
def test_cpu_affinity_is_honoured():
    assert devices_after("os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])")[0] == [1, 1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "trains"), [(None, False), ("--xla_cpu_enable_fast_math=false", False), (None, True)]
)
def test_a_small_loop_is_one_kernel_unless_training_and_no_child_inherits_that(flags, trains):
    script = f"""
import os, jax
from azjax.core.cores import use_cores
from azjax.interfaces.cli.terminal import start_jax
if {trains}:
    use_cores(1)
start_jax(1)
assert os.environ.get("XLA_FLAGS") == {flags!r}
halve = lambda x: jax.lax.while_loop(lambda x: x[0] > 1, lambda x: x[::-1] / 2, x)
program = jax.jit(halve).lower(jax.numpy.ones(4096)).compile().as_text()
assert ("xla_cpu_small_call" in program) != {trains}
"""
    environment = {name: value for name, value in UNCHOSEN.items() if name != "XLA_FLAGS"}
    environment |= {"XLA_FLAGS": flags} if flags else {}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)


def test_a_limit_of_no_cores_is_refused(tmp_path):
    with pytest.raises(UserError, match="cores must be 1 or more, not 0"):
        azjax.train("tiny", tmp_path / "run", cores=0)
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
@needs_two_cores
def test_a_run_of_the_first_release_resumes_on_two_cores(stores):
    command = "train", "--run", "lines"
    refused = azjax_command(*command, "--seed", 7, cwd=stores)
    assert "other settings (seed: 0 there, 7 here);" in refused.stderr
    resumed = azjax_process(*command, "--cores", 2, cwd=stores, env=UNCHOSEN)
    assert resumed.returncode == 0, resumed.stderr
    assert [line["devices"] for line in metrics_of(stores / "lines")] == [1, 2, 2]
    assert azjax.load(stores / "lines").network.config.architecture == "lines"
