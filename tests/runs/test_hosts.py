"""Real processes, joined on loopback."""

import contextlib
import os
import socket
import subprocess
from pathlib import Path
from unittest import mock

import jax
import optax
import psutil
import pytest

import azjax
from azjax.runs.cluster import BIND_ADDRESS, Cluster, slurm_gpus
from azjax.storage.dataset import DataFolder
from azjax.storage.run import RunFolder
from tests.helpers import AZJAX, QUICK_RUN, as_options, free_port, wait_until, with_devices


@contextlib.contextmanager
def two_processes(*arguments, folders=(None, None)):
    job = ["--coordinator", f"127.0.0.1:{free_port()}", "--num-processes", "2", "--process-id"]
    how = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "env": with_devices(1)}
    with contextlib.ExitStack() as stack:
        processes = [
            stack.enter_context(
                subprocess.Popen(
                    [*AZJAX, *map(str, arguments), *job, str(n)], cwd=cwd, text=True, **how
                )
            )
            for n, cwd in enumerate(folders)
        ]
        for process in processes:
            stack.callback(process.kill)
        yield processes


def endings(processes):
    said = [process.communicate(timeout=300)[0] for process in processes]
    return [process.returncode for process in processes], said


@pytest.mark.slow
def test_two_processes_survive_a_kill_and_finish(tmp_path):
    run = RunFolder(tmp_path / "run")
    command = "train", "tiny", "--run", run.path, *as_options(QUICK_RUN)
    with two_processes(*command) as processes:
        wait_until(lambda: len(run.metrics()) >= 2, *processes)
        for victim in psutil.Process(processes[1].pid).children():
            victim.kill()
        statuses, said = endings(processes)
    assert statuses == [75, 137] and "another process has died" in said[0]
    assert len(run.metrics()) < 6

    with two_processes(*command) as processes:
        statuses, said = endings(processes)
    assert statuses == [0, 0], said
    assert "2 x cpu in 2 processes" in said[0] and "Finished" not in said[1]
    assert [(m["iteration"], m["devices"]) for m in run.metrics()] == [(n, 2) for n in range(1, 7)]
    assert "elo" in run.metrics()[-1] and azjax.load(run.path).card["iterations"] == 6


@pytest.mark.slow
def test_two_processes_write_one_data_set_and_stop_together(trained_run, tmp_path):
    folder = DataFolder(tmp_path)
    options = "--positions", 10**9, "--shard-positions", 100, "--out", tmp_path
    with two_processes("selfplay", trained_run, *options) as processes:
        wait_until(lambda: folder.exists and len(folder.manifest()["shards"]) >= 2, *processes)
        processes[1].terminate()
        statuses, said = endings(processes)
    assert statuses == [143, 143], said
    first, second = (folder.read(shard) for shard in folder.manifest()["shards"][:2])
    assert first["moves"][:5].tolist() != second["moves"][:5].tolist()


def failing_optimiser(rate):
    if jax.process_index() == int(os.environ["FAILING_PROCESS"]):
        raise jax.errors.JaxRuntimeError("INTERNAL: NCCL operation failed: invalid usage")
    return optax.sgd(rate)


@pytest.mark.slow
@pytest.mark.parametrize("failing", [0, 1])
def test_an_error_in_one_process_is_shown_by_all_and_is_no_lost_peer(
    failing, tmp_path, monkeypatch
):
    monkeypatch.setenv("FAILING_PROCESS", str(failing))
    settings = QUICK_RUN | {"learning.optimiser": "tests.runs.test_hosts:failing_optimiser"}
    with two_processes("train", "tiny", "--run", tmp_path, *as_options(settings)) as processes:
        statuses, said = endings(processes)
    assert statuses == [1, 1], said
    assert all("NCCL operation failed: invalid usage" in text for text in said)
    assert f"process {failing} has failed" in said[1 - failing]


@pytest.mark.slow
def test_a_refusal_by_the_leader_alone_is_no_lost_peer(tmp_path):
    run = RunFolder(tmp_path / "run")
    with run.locked(), two_processes("train", "tiny", "--run", run.path) as processes:
        statuses, said = endings(processes)
    assert statuses == [2, 2] and "process 0 has failed" in said[1], said


@pytest.mark.parametrize(
    ("nodes", "address"), [("node[7-8]", "node7:61445"), ("node7", "127.0.0.1:61445")]
)
def test_under_slurm_the_coordinator_listens_only_where_its_peers_are(nodes, address, monkeypatch):
    job = {"JOB_ID": 5, "STEP_NODELIST": nodes, "NTASKS": 2, "PROCID": 0, "LOCALID": 0}
    for name, value in (job | {"STEP_NUM_NODES": 1 + ("[" in nodes)}).items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    monkeypatch.delenv(BIND_ADDRESS, raising=False)
    monkeypatch.setattr(socket, "gethostbyname", lambda name: "10.0.0.7")
    monkeypatch.setattr(jax.distributed, "initialize", joining := mock.Mock())
    Cluster().join()
    assert joining.call_args.args[:3] == (address, 2, 0)
    assert joining.call_args.kwargs["coordinator_bind_address"] == address


@pytest.mark.parametrize(
    ("visible", "tasks", "task", "bound", "gpus"),
    [
        ("0,1,2,3", "1(x2)", 0, False, [0, 1, 2, 3]),
        ("0,1,2,3", "4(x2)", 2, False, [2]),
        ("0,1,2,3", "4,2", 1, False, [1, 3]),
        ("2", "4(x2)", 2, True, [0]),
        ("2", "4(x2)", 2, False, [0]),
    ],
)
def test_slurm_tasks_share_out_every_gpu(visible, tasks, task, bound, gpus):
    environment = {
        "CUDA_VISIBLE_DEVICES": visible,
        "SLURM_STEP_TASKS_PER_NODE": tasks,
        "SLURM_NODEID": "1",
        "SLURM_LOCALID": str(task),
    }
    assert slurm_gpus(environment | ({"SLURM_GPUS_PER_TASK": "1"} if bound else {})) == gpus


def test_the_coordinator_listens_where_it_is_told(monkeypatch, recwarn):
    monkeypatch.delenv(BIND_ADDRESS, raising=False)
    monkeypatch.setattr(socket, "gethostbyname", lambda name: "127.0.1.1")
    for meant in ("localhost:7800", "127.0.1.1:7800"):
        assert Cluster(meant, 2, 0).listening_address() == meant and not recwarn
    with pytest.warns(UserWarning, match=f"no other host can join.*{BIND_ADDRESS}"):
        assert Cluster("node1:7800", 2, 0).listening_address() == "node1:7800"
    monkeypatch.setenv(BIND_ADDRESS, "10.0.0.5:7800")
    assert Cluster("node1:7800", 2, 0).listening_address() == "10.0.0.5:7800"
    monkeypatch.setenv(BIND_ADDRESS, "10.0.0.5")
    assert Cluster("node1:61445", 2, 0).listening_address() == "10.0.0.5:61445"


@pytest.mark.skipif(os.name == "nt", reason="runs bash")
@pytest.mark.parametrize(
    ("status", "restarts", "requeues"),
    [
        (0, 0, False),
        (1, 0, False),
        (2, 0, False),
        (143, 99, True),
        (75, 0, True),
        (137, 3, True),
        (75, 20, False),
    ],
)
def test_the_slurm_script_requeues_a_job_that_can_go_on(status, restarts, requeues, tmp_path):
    for command, ending in (("srun", status), ("scontrol", 0)):
        (tmp_path / command).write_text(f'#!/bin/sh\necho {command} "$@"\nexit {ending}\n')
        (tmp_path / command).chmod(0o755)
    job = {"SLURM_JOB_ID": "7", "SLURM_CPUS_PER_TASK": "16", "SLURM_RESTART_COUNT": str(restarts)}
    script = Path(__file__).parents[2] / "experiments" / "slurm" / "train.sbatch"
    environment = job | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    result = subprocess.run(
        ["bash", script, "gpu"], env=environment, capture_output=True, text=True
    )
    started, *later = result.stdout.splitlines()
    assert (started, result.returncode) == (
        "srun --cpus-per-task=16 --gpu-bind=none azjax train --distributed gpu",
        status,
    )
    assert later == (["scontrol requeue 7"] if requeues else [])
