"""Jobs side by side, each in a process of its own, so that no crash takes another with it."""

import contextlib
import multiprocessing
import os
import pkgutil
import signal
import threading
import traceback
import warnings
from collections.abc import Callable, Generator, Sequence
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple

from azjax.core.cores import allowed_cores, use_cores
from azjax.errors import UserError
from azjax.runs.runner import WATCH_SECONDS, Stop

Send = Callable[[Any], None]


class SweepWatcher:
    """A front end subclasses this, to be told how a sweep's jobs are going."""

    def say(self, text: str) -> None:
        """Something has begun, finished or failed."""

    def progress(self, phase: str, share: float) -> None:
        """How far the training, or the rating, has got."""


class Share(NamedTuple):
    """One job's part of the machine."""

    cores: int
    pinned_to: tuple[int, ...] = ()  # empty: wherever the system puts it


class Failure(NamedTuple):
    """Why a job failed. Only an unforeseen error has a traceback."""

    reason: str
    traceback: str = ""


class Ended(NamedTuple):
    """A job's last message."""

    failure: Failure | None = None


def share_cores(jobs: int, limit: int | None) -> list[Share]:
    """Equal shares, since variants are compared by time. Only spare jobs make them overlap."""
    cores = max(allowed_cores(limit) // jobs, 1)
    if jobs == 1 or not hasattr(os, "sched_getaffinity"):
        return [Share(cores)] * jobs
    allowed = sorted(os.sched_getaffinity(0))
    width = max(len(allowed) // jobs, 1)
    starts = (job * width % len(allowed) for job in range(jobs))
    return [Share(cores, tuple(allowed[start : start + width])) for start in starts]


def run_jobs(
    function: str, arguments: Sequence[Any], shares: Sequence[Share], stop: Stop
) -> Generator[tuple[int, Any], None, None]:
    """Calls `function(argument, send)` for each argument, as many at once as there are shares.

    The function is named as `module:name`, so that JAX is not imported before a job has its cores.
    Yields a job's index with each thing that it sends, each `Warning`, and lastly `Ended`. When a
    stop is due no job starts, and those under way get SIGTERM.
    """
    spawning = multiprocessing.get_context("spawn")
    waiting, free = list(enumerate(arguments))[::-1], list(shares)
    running: dict[Any, tuple[int, BaseProcess, Share]] = {}
    is_stopping = False
    try:
        while running or (waiting and not stop.is_due):
            while waiting and free and not stop.is_due:
                (index, argument), share = waiting.pop(), free.pop()
                ours, theirs = spawning.Pipe()
                job = function, argument, share, theirs, len(shares) > 1
                process: BaseProcess = spawning.Process(target=_work, args=job)
                _start_deaf_to_ctrl_c(process)
                theirs.close()
                running[ours] = index, process, share
            if stop.is_due and not is_stopping:
                is_stopping = True
                for line in running:
                    _send(line, "stop")
            for line in wait(list(running), WATCH_SECONDS):
                index, process, share = running[line]
                message = _receive(line, process)
                if isinstance(message, Ended):
                    process.join()
                    del running[line]
                    free.append(share)
                yield index, message
    finally:
        for line in running:
            line.close()  # The job then saves and ends by itself.


def _start_deaf_to_ctrl_c(process: BaseProcess) -> None:
    """Or Ctrl-C would print a traceback from each job that is still importing."""
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)  # which a child inherits
    try:
        process.start()
    finally:
        signal.signal(signal.SIGINT, before)


def _receive(line: Any, process: BaseProcess) -> Any:
    try:
        return line.recv()
    except (EOFError, OSError):
        process.join()
        status = process.exitcode or 0
        how = f"by signal {-status}" if status < 0 else f"with status {status}"
        return Ended(Failure(f"its process ended {how}."))


def _send(line: Connection, message: Any) -> None:
    with contextlib.suppress(OSError):  # The other end has gone.
        line.send(message)


def _work(function: str, argument: Any, share: Share, line: Connection, has_company: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_stop_when_told, args=[line], daemon=True).start()
    warnings.showwarning = lambda message, *_, **__: _send(line, UserWarning(str(message)))
    if share.pinned_to:
        os.sched_setaffinity(0, share.pinned_to)
    if has_company:  # or the first job would take most of a GPU's memory
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    failure = None
    try:
        from azjax.core.compiling import use_compilation_cache

        use_compilation_cache()
        use_cores(share.cores)
        pkgutil.resolve_name(function)(argument, lambda message: _send(line, message))
    except UserError as error:
        failure = Failure(error.sentence)
    except Exception as error:
        first_line = str(error).partition("\n")[0].rstrip(".")
        failure = Failure(f"{type(error).__name__}: {first_line}.", traceback.format_exc())
    _send(line, Ended(failure))
    os._exit(0)  # A usual exit would wait for any step that a stop gave up.


def _stop_when_told(line: Connection) -> None:
    """Or when the parent has died."""
    with contextlib.suppress(EOFError, OSError):
        line.recv()
    signal.raise_signal(signal.SIGTERM)
