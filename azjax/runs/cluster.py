"""The processes of a job: joining them, checking that they agree, and telling them of a failure.

JAX is imported only when it is needed, so that a command can check its arguments first.
"""

import contextlib
import ipaddress
import json
import os
import re
import secrets
import socket
import time
import warnings
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from azjax.errors import UserError
from azjax.storage.folders import PROBE

JOIN_SECONDS, HEARTBEAT_SECONDS = 300, 60
# A network file system may take this long to show one host's new file to another.
VISIBLE_SECONDS = 15
BIND_ADDRESS = "JAX_COORDINATOR_BIND_ADDRESS"
ALARM = "azjax-alarm"  # a key in the coordinator's store
LISTEN_SECONDS, ANSWER_SECONDS = 0.25, 10


class Cluster(NamedTuple):
    """With no coordinator, JAX finds all of this, under SLURM or on a TPU pod."""

    coordinator: str | None = None
    processes: int | None = None
    process: int | None = None
    gpus: Sequence[int] | None = None  # which of those that this process sees it takes; or all

    def join(self) -> None:
        """Waits for the other processes. It must come before any other use of JAX."""
        import jax

        # Its SIGTERM handler would only take note of the signal.
        jax.config.update("jax_enable_preemption_service", False)
        job = self if self.coordinator else _detected()
        jax.distributed.initialize(
            *job,
            cluster_detection_method="deactivate",
            coordinator_bind_address=job.listening_address(),
            initialization_timeout=JOIN_SECONDS,
            heartbeat_timeout_seconds=HEARTBEAT_SECONDS,
        )

    def listening_address(self) -> str | None:
        """For process 0. JAX would listen on every interface, and it lets anyone in."""
        host, _, port = (self.coordinator or "").rpartition(":")
        if chosen := os.environ.get(BIND_ADDRESS):
            return chosen if re.search(r":\d+$", chosen) else f"{chosen}:{port}"
        if self.process == 0 and _is_loopback_in_disguise(host):
            warnings.warn(
                f"{host} is a loopback address on this machine, so no other host can join; "
                f"if one should, set {BIND_ADDRESS} to this host's IP.",
                stacklevel=2,
            )
        return self.coordinator


def _detected() -> Cluster:
    """As JAX would find it. JAX has no public way to tell the address before it listens there."""
    from jax._src.clusters import ClusterEnv

    chosen = os.environ.get("JAX_COORDINATOR_ADDRESS")
    own = os.environ.get("JAX_LOCAL_DEVICE_IDS")
    gpus = slurm_gpus(os.environ) or (list(map(int, own.split(","))) if own else None)
    job = Cluster(
        *ClusterEnv.auto_detect_unset_distributed_params(
            chosen, None, None, gpus, None, JOIN_SECONDS
        )
    )
    if not job.coordinator or job.processes is None:
        raise UserError(
            "there is neither SLURM nor a TPU pod to find the other processes by; give their "
            "number, this one's place, and the coordinator.",
            argument="coordinator",
        )
    is_one_host = os.environ.get("SLURM_STEP_NUM_NODES") == "1" or job.processes == 1
    if is_one_host and not chosen and BIND_ADDRESS not in os.environ:
        return job._replace(coordinator=f"127.0.0.1:{job.coordinator.rpartition(':')[2]}")
    return job


def _is_loopback_in_disguise(host: str) -> bool:
    """Debian and Ubuntu resolve a machine's own name to 127.0.1.1."""
    with contextlib.suppress(OSError, UnicodeError):
        address = socket.gethostbyname(host)
        return host not in ("localhost", address) and ipaddress.ip_address(address).is_loopback
    return False


def slurm_gpus(environment: Mapping[str, str]) -> list[int] | None:
    """This task's share of the GPUs that it sees. Left alone, JAX takes one GPU for each task."""
    visible = environment.get("CUDA_VISIBLE_DEVICES") or environment.get("ROCR_VISIBLE_DEVICES")
    layout = environment.get("SLURM_STEP_TASKS_PER_NODE")
    if not visible or not layout:
        return None
    groups = re.findall(r"(\d+)(?:\(x(\d+)\))?", layout)  # such as 4(x2),3
    by_node = [int(tasks) for tasks, nodes in groups for _ in range(int(nodes or 1))]
    gpus, tasks = range(len(visible.split(","))), by_node[int(environment["SLURM_NODEID"])]
    bound = "SLURM_GPUS_PER_TASK" in environment or len(gpus) < tasks
    return list(gpus if bound else gpus[int(environment["SLURM_LOCALID"]) :: tasks])


def require_agreement(folder: Path, request: str) -> None:
    """Checks that all processes were asked for the same thing, and see one folder.

    The leader has made the folder. It leaves a file there for the others to find.
    """
    import jax

    from azjax.core import hosts

    if jax.process_count() == 1:
        return
    tokens, requests = hosts.gather([secrets.randbits(31), zlib.crc32(request.encode()) >> 1]).T
    if len(set(requests)) > 1:
        raise UserError("the processes were given different settings; give each the same command.")
    probe = folder / f"{PROBE}{tokens[0]}"
    if hosts.is_leader():
        probe.touch()
    hosts.wait_for_all()
    deadline = time.monotonic() + VISIBLE_SECONDS
    while not probe.exists() and time.monotonic() < deadline:
        time.sleep(0.1)
    seen = hosts.gather(probe.exists())
    if hosts.is_leader():
        probe.unlink()
    if not seen.all():
        raise UserError(
            f"process {seen.argmin()} does not see the same folder as process 0; put {folder} on a "
            "file system that all hosts share."
        )


class Failure(NamedTuple):
    """What a process that has failed tells the others."""

    process: int
    status: int  # that it exits with
    cause: str


def sound_alarm(status: int, cause: str) -> None:
    """Tells the others that this process has failed, unless the coordinator is lost.

    To them it would otherwise look like a lost host. The two differ in what to do next: the same
    commands will fail in the same way, but may well get past a lost host.
    """
    import jax
    from jax._src.distributed import global_state  # The coordinator's store has no public name.

    assert global_state.client
    # `jax.process_index` would start the devices, and that may be what has failed.
    failure = Failure(global_state.process_id, status, cause)
    with contextlib.suppress(jax.errors.JaxRuntimeError):
        global_state.client.key_value_set(f"{ALARM}/{failure.process}", json.dumps(failure))


def wait_for_alarm() -> Failure | None:
    """The failure, once every process has heard of it; None if any of them is lost."""
    import jax
    from jax._src.distributed import global_state

    coordinator = global_state.client
    assert coordinator
    try:
        while not (alarms := coordinator.key_value_dir_get(ALARM)):
            time.sleep(LISTEN_SECONDS)
        coordinator.wait_at_barrier(ALARM, 1000 * ANSWER_SECONDS)
    except jax.errors.JaxRuntimeError:
        return None
    return Failure(*json.loads(alarms[0][1]))
