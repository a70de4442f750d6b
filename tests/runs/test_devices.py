"""Several devices. JAX fixes their number when it starts, so these run in a process of its own."""

import os
import re
import subprocess
import sys

import jax
import numpy as np
import pytest

import azjax
from azjax import UserError
from azjax.config.files import preset_names
from azjax.core.batching import take
from azjax.core.compiling import Call
from azjax.core.devices import REPLICATED, SHARDED, Devices
from azjax.games.building import build_game
from azjax.nets.network import Network
from azjax.runs import resources
from azjax.runs.request import make_request
from azjax.runs.runner import Stop, Watcher
from azjax.runs.trainer import Trainer
from azjax.storage.checkpoint import Checkpoint
from azjax.storage.run import RunFolder
from tests.helpers import QUICK_RUN, metrics_of, with_devices

# SGD, since Adam would blow up the rounding in a gradient that should be zero.
SETTINGS = QUICK_RUN | {"network.batch_norm": True, "rating.every": 0, "learning.optimiser": "sgd"}
SETTINGS["learning.rate"] = 1.0
COLLECTIVES = re.compile("all-reduce|all-gather|all-to-all|collective-permute|reduce-scatter")


def trainer_on(count, run, iterations):
    request = make_request("tiny", run, SETTINGS, iterations=iterations)
    return Trainer(request, Stop(iterations), Watcher(), devices=Devices(jax.devices()[:count]))


def stored_state(trainer):
    return Checkpoint.open(trainer.run.checkpoints()[-1][1]).load(trainer.algorithm.shapes)


def check_self_play_is_independent(algorithm, state):
    # Every slot starts from the same position, so only a device's own key can part the games.
    same = algorithm.devices.put(take(jax.device_get(state.games), np.zeros(8, int)), SHARDED)
    state = state._replace(games=same)
    for _ in range(3):
        state = state.after_move(games=algorithm.play_move(state)[0])
    assert len({bytes(part.data) for part in state.games.history.addressable_shards}) == 4

    playing, learning = (call.lower() for call in algorithm.calls().values())
    assert not COLLECTIVES.search(playing.compile().as_text())
    assert COLLECTIVES.search(learning.compile().as_text())


def check_a_sharded_step_equals_one_devices(algorithms, state):
    replay, learner = jax.device_get((state.replay, state.learner))
    sample = jax.jit(algorithms[0].buffer.sample, static_argnums=2)
    batch = jax.device_get(sample(replay, jax.random.key(0), 32))
    split, whole = (
        jax.device_get(
            p.devices.program(p.setup.learner.update, (REPLICATED, SHARDED), REPLICATED)(
                learner, batch
            )
        )
        for p in algorithms
    )
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5), split, whole)
    assert whole[0].steps == learner.steps + 1


def check_four_devices(run):
    four, one, two = trainer_on(4, run, 3), trainer_on(1, run, 4), trainer_on(2, run, 5)
    four.train()
    state = stored_state(four)
    assert len(state.replay.targets["policy"].addressable_shards) == 4
    for other in (one, two):
        jax.tree.map(np.testing.assert_array_equal, stored_state(other), state)
    check_self_play_is_independent(four.algorithm, state)
    check_a_sharded_step_equals_one_devices((four.algorithm, one.algorithm), state)
    one.train()
    two.train()
    with pytest.raises(UserError, match="slots = 8 does not divide among 3 devices; use 6 or 9"):
        trainer_on(3, run, 6)


@pytest.mark.slow
def test_a_run_on_four_devices_and_its_move_to_one_and_two(tmp_path):
    code = f"from tests.runs.test_devices import *; check_four_devices({str(tmp_path)!r})"
    result = subprocess.run(
        [sys.executable, "-c", code], env=with_devices(4), capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    lines = metrics_of(tmp_path)
    assert [line["devices"] for line in lines] == [4, 4, 4, 1, 2]
    assert lines[3]["replay_size"] >= lines[2]["replay_size"] > 48
    assert azjax.load(tmp_path).card["iterations"] == 5


@pytest.mark.parametrize("preset", preset_names())
def test_presets_divide_among_eight_devices(preset):
    config = azjax.load_config(preset)
    assert config.selfplay.slots % 8 == config.learning.batch_size % 8 == 0


def test_a_run_that_cannot_fit_is_refused_before_it_starts(tmp_path):
    with pytest.raises(UserError, match=r"too little memory .* lower replay\.capacity"):
        azjax.train(
            "tiny", tmp_path / "run", overrides={"replay.capacity": 2**31 - 1, "game.size": 26}
        )
    assert not RunFolder(tmp_path / "run").exists


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="only a CPU gets the caution")
def test_an_accelerators_preset_on_a_cpu_is_given_its_price(monkeypatch):
    def caution(preset):
        config = azjax.load_config(preset)
        return resources.cpu_caution(config, Network(build_game(config.game), config.network))

    monkeypatch.setattr(resources, "allowed_cores", lambda limit: 1)
    assert caution("tiny") is None
    # Twelve 3x3 convolutions of 128 channels do nearly all the work.
    seconds = 256 * 1601 * (12 * 2 * 9 * 15**2 * 128**2) / resources.CORE_FLOPS
    said = re.search(r"On 1 CPU core, expect roughly (\d+) minutes", caution("alphago-zero"))
    assert int(said[1]) == pytest.approx(seconds / 60, rel=0.05)


def test_running_out_of_memory_names_the_settings():
    plan = resources.Plan(Devices(), {"replay": 1000})
    with pytest.raises(UserError, match="; lower "), plan.explaining_shortage():
        jax.numpy.zeros(2**46, "int8").block_until_ready()


@pytest.mark.parametrize(
    ("membership", "files", "limit"),
    [
        ("0::/", {"memory.max": "2000\n"}, 2000),
        ("0::/", {"memory.max": "max\n"}, float("inf")),
        ("0::/job/step", {"job/step/memory.max": "max\n", "job/memory.max": "700\n"}, 700),
        ("5:cpu:/a\n4:memory:/docker/1", {"memory/memory.limit_in_bytes": "900\n"}, 900),
    ],
    ids=["docker", "no limit", "slurm", "version 1"],
)
def test_a_containers_limit_is_found(membership, files, limit, tmp_path):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert resources.container_limit(tmp_path) == limit


@pytest.mark.skipif(os.name == "nt" or jax.default_backend() != "cpu", reason="the host's memory")
def test_a_run_is_held_to_its_containers_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "container_limit", lambda: 10**6)
    with pytest.raises(UserError, match="too little memory"):
        azjax.train("tiny", tmp_path / "run")


def test_a_program_is_refused_by_what_xla_plans_for_it():
    def filling(size):
        return {"search": Call(jax.jit(lambda x: jax.numpy.full(size, x)), (np.int8(1),))}

    plan = resources.Plan(Devices(), {"replay": 10**6})
    plan.compile(filling(3 * 10**6))
    assert str(plan) == "4.0 MB on each (replay 1.0 MB, search 3.0 MB)"
    with pytest.raises(UserError, match=r"search 9000\.0 GB\); lower selfplay\.slots, search"):
        plan.compile(filling(9 * 10**12))


def test_a_backend_that_does_not_tell_its_plans_is_not_refused(monkeypatch):
    monkeypatch.setattr(jax.stages.Compiled, "memory_analysis", lambda program: None)
    plan = resources.Plan(Devices(), {"replay": 10**6})
    plan.compile({"search": Call(jax.jit(lambda x: x + 1), (1,))})
    assert str(plan) == "1.0 MB on each (replay 1.0 MB)"


@pytest.mark.skipif(os.name == "nt" or jax.default_backend() != "cpu", reason="fakes a driver")
def test_an_idle_nvidia_gpu_gets_one_line(tmp_path):
    (tmp_path / "nvidia-smi").touch(mode=0o755)
    unset = {
        k: v for k, v in os.environ.items() if k not in ("JAX_PLATFORMS", "CUDA_VISIBLE_DEVICES")
    }
    code = "from azjax.interfaces.cli.terminal import start_jax; start_jax()"
    said = subprocess.check_output(
        [sys.executable, "-c", code], env=unset | {"PATH": str(tmp_path)}, stderr=subprocess.STDOUT
    )
    # On a machine that really has such a GPU, JAX adds a warning of its own.
    (ours,) = (line for line in said.splitlines() if b"An NVIDIA GPU may be present" not in line)
    assert f'pip install "jax[cuda13]=={jax.__version__}"'.encode() in ours
