"""Running a command as one of several processes."""

import multiprocessing
import os
import re
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from multiprocessing.synchronize import Event
from typing import NoReturn

import typer

from azjax.errors import UserError
from azjax.interfaces.cli.signals import handle_stray_errors
from azjax.interfaces.cli.terminal import echo_stderr, reporting_errors, start_jax
from azjax.runs.cluster import Cluster
from azjax.runs.runner import Stop, ending_signals
from azjax.storage.exporting import remove_unpacked

PEER_LOST = 75  # EX_TEMPFAIL


def choose_cluster(
    distributed: bool, coordinator: str | None, processes: int | None, index: int | None
) -> Cluster | None:
    """The command line's four options, checked; None for a single process."""
    if coordinator is None and processes is None and index is None:
        return Cluster() if distributed else None
    if coordinator is None or processes is None or index is None:
        raise UserError(
            "--coordinator, --num-processes and --process-id go together; give all three."
        )
    address = re.fullmatch(r".+:([0-9]{1,5})", coordinator)
    if not address or not 0 < int(address[1]) < 2**16:
        raise UserError(
            f"--coordinator should be HOST:PORT, as in node1:7800, not {coordinator!r}."
        )
    if not 0 <= index < processes:
        raise UserError(f"--process-id must be from 0 to --num-processes less 1, not {index}.")
    return Cluster(coordinator, processes, index)


def launch(cluster: Cluster | None, work: Callable[[], int], cores: int | None) -> None:
    """Starts JAX, does the work, and exits with its status.

    In a cluster the work runs in a child. When a peer dies JAX aborts, and only a parent is left
    to say what happened.

    Args:
        cluster: None for a single process.
        work: returns the exit status. In a cluster it is pickled.
        cores: the most CPU cores to use.
    """
    if cluster is None:
        start_jax(cores, trains=True)
        raise typer.Exit(work())
    spawning = multiprocessing.get_context("spawn")
    has_worked = spawning.Event()
    child = spawning.Process(target=_work_with, args=(cluster, work, cores, has_worked))
    child.start()
    for number in [signal.SIGINT, *ending_signals()]:
        signal.signal(number, lambda *_: child.terminate())
    child.join()
    status = child.exitcode or 0
    if status in (PEER_LOST, -signal.SIGABRT) and has_worked.is_set():
        echo_stderr(
            "Error: another process has died or cannot be reached; start them all again with the "
            "same commands, and they go on from the last save."
        )
        status = PEER_LOST
    elif status in (PEER_LOST, -signal.SIGABRT):
        echo_stderr(
            "Error: the processes never worked together; check that each has started, and that "
            "they can reach each other and the coordinator."
        )
        status = 1
    elif status < 0:
        echo_stderr(
            f"Error: process ended by signal {-status}; the same commands go on from the last save."
        )
    raise typer.Exit(128 - status if status < 0 else status)


def leave_if_abandoned(stop: Stop) -> None:
    """Ends the process at once if a step was given up, since XLA is still computing it."""
    if stop.abandoned:
        _exit(stop.status)


def _work_with(
    cluster: Cluster, work: Callable[[], int], cores: int | None, has_worked: Event
) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    handle_stray_errors()
    import jax

    from azjax.core import hosts
    from azjax.runs.cluster import ANSWER_SECONDS, sound_alarm, wait_for_alarm

    with reporting_errors():
        cluster.join()
    has_failed, is_done = threading.Event(), threading.Event()

    def end_at_an_alarm() -> None:
        failure = wait_for_alarm()
        if is_done.is_set():
            return
        if failure and not has_failed.is_set():
            echo_stderr(f"Error: process {failure.process} has failed: {failure.cause}")
        # The coordinator ends with process 0, and the others must have had its answer by then.
        time.sleep(1)
        _exit(failure.status if failure else PEER_LOST)

    threading.Thread(target=end_at_an_alarm, daemon=True).start()
    try:
        with reporting_errors():
            start_jax(cores, trains=True)
            hosts.wait_for_all()
            has_worked.set()
            status = work()
    except (SystemExit, Exception) as error:
        has_failed.set()
        if isinstance(error, SystemExit):  # It has been explained.
            sound_alarm(int(error.code or 1), str(error.__context__ or error))
        else:
            traceback.print_exc()
            sound_alarm(1, f"{type(error).__name__}: {error}")
        time.sleep(2 * ANSWER_SECONDS)  # until `end_at_an_alarm` ends the process
        _exit(PEER_LOST)
    is_done.set()
    jax.distributed.shutdown()
    _exit(status)


def _exit(status: int) -> NoReturn:
    """A usual exit would wait for the other processes, or for a step that was given up."""
    sys.stdout.flush()
    remove_unpacked()
    os._exit(status)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
