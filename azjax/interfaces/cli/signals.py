"""How a command ends early: by Ctrl-C, SIGTERM, a closed terminal or a closed pipe.

Each becomes one exception in the main thread, so that work is saved and child processes are ended.
"""

import _thread
import atexit
import concurrent.futures
import contextlib
import errno
import io
import itertools
import logging
import os
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from types import FrameType

from azjax.runs.runner import ending_signals

RESEND_SECONDS = 0.05
# The main thread waits no longer at a time, since `interrupt_main` does not wake it.
POLLING_SECONDS = 0.1
DISPENSABLE = "azjax-dispensable"  # the name of threads that the end of a command does not wait for
# A user's own module may never finish loading.
MAX_IMPORT_SECONDS = 20


def install_signal_handlers() -> None:
    """Ctrl-C then raises `KeyboardInterrupt`, and the others `SystemExit(128 + number)`.

    It is for the command's own process, since it replaces handlers that the whole process shares.
    """
    delays = itertools.count()

    def end(number: int, frame: FrameType | None) -> None:
        # A closing terminal hangs up twice: once by the system, and once by the shell.
        if number != signal.SIGINT and _is_ending(sys.exception()):
            return
        # An exception inside a compiled module's start-up, such as jaxlib's, aborts the process.
        if _is_importing(frame) and next(delays) * RESEND_SECONDS < MAX_IMPORT_SECONDS:
            resend(number)
        else:
            raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    for number in (signal.SIGINT, *ending_signals()):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, end)


@contextlib.contextmanager
def exiting_fast_after_a_signal() -> Iterator[None]:
    """If a signal ends the block, exits after the exit handlers, without Python's own shutdown.

    XLA's threads may still be at work, and would abort the process when they find Python gone.
    So it does the same while work from `start_dispensable` is under way.
    """
    try:
        yield
    except SystemExit as leaving:
        code = leaving.code or 0
        is_at_work = any(thread.name == DISPENSABLE for thread in threading.enumerate())
        if isinstance(code, int) and (code > 128 or is_at_work):
            atexit._run_exitfuncs()
            sys.stdout.flush()
            os._exit(code)
        raise


def start_dispensable(work: Callable[[], object]) -> Callable[[], None]:
    """Starts work on another thread. The function waits for its end, and raises its error."""
    future: concurrent.futures.Future[object] = concurrent.futures.Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    def wait() -> None:
        while not future.done():
            concurrent.futures.wait([future], POLLING_SECONDS)
        future.result()

    threading.Thread(target=run, name=DISPENSABLE).start()
    return wait


def resend(number: int) -> None:
    """Raises the signal again a moment later, when the main thread has gone on."""
    timer = threading.Timer(RESEND_SECONDS, _thread.interrupt_main, [number])
    timer.daemon = True
    timer.start()


@contextlib.contextmanager
def deferring(*numbers: int) -> Iterator[list[int]]:
    """Within the block these signals end nothing, and the list holds those that have come."""
    came: list[int] = []
    with contextlib.ExitStack() as restore:
        for number in numbers:
            before = signal.signal(number, lambda number, frame: came.append(number))
            restore.callback(signal.signal, number, before)
        yield came


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """A signal that would end the command waits for the end of the block."""
    with deferring(signal.SIGINT, *ending_signals()) as came:
        yield
    if came:
        signal.raise_signal(came[0])


def guard_output() -> None:
    """From here on, printing cannot fail for want of a reader."""
    if isinstance(sys.stdout, io.TextIOWrapper) and isinstance(sys.stderr, io.TextIOWrapper):
        sys.stdout, sys.stderr = _GuardedOutput(sys.stdout), _GuardedOutput(sys.stderr)


class _GuardedOutput(io.TextIOWrapper):
    """Once nobody reads it, what is written is dropped. A closed pipe then counts as SIGTERM."""

    def __init__(self, stream: io.TextIOWrapper) -> None:
        super().__init__(stream.buffer, stream.encoding, "backslashreplace", line_buffering=True)
        self._was_terminal = stream.isatty()

    def write(self, text: str) -> int:
        with self._dropping_if_unread():
            super().write(text)
        return len(text)

    def flush(self) -> None:
        with self._dropping_if_unread():
            super().flush()

    @contextlib.contextmanager
    def _dropping_if_unread(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno != (errno.EIO if self._was_terminal else errno.EPIPE):
                raise
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
            if not self._was_terminal:  # A terminal sends SIGHUP, unless the job is to outlive it.
                signal.raise_signal(signal.SIGTERM)


def _is_ending(error: BaseException | None) -> bool:
    if error is None:
        return False
    return isinstance(error, KeyboardInterrupt | SystemExit) or _is_ending(error.__context__)


def _is_importing(frame: FrameType | None) -> bool:
    files = (caller.f_code.co_filename for caller, _ in traceback.walk_stack(frame))
    return "<frozen importlib._bootstrap>" in files


def handle_stray_errors() -> None:
    """For the command's own process, since it replaces hooks that the whole process shares."""
    sys.unraisablehook = _handle_unraisable
    # A save that fails raises its error. orbax and its event loop would log it too, at length.
    for name in ("absl", "asyncio"):
        logging.getLogger(name).addFilter(lambda record: record.levelno < logging.ERROR)
    # It also abandons the writes that had not yet begun.
    warnings.filterwarnings("ignore", "coroutine .* was never awaited", RuntimeWarning)


def _handle_unraisable(stray: "sys.UnraisableHookArgs") -> None:
    """An exception inside a library's callback, which Python would print and then forget."""
    error = stray.exc_value
    if isinstance(error, KeyboardInterrupt):  # as when it lands in JAX's garbage-collection hook
        resend(signal.SIGINT)
    elif isinstance(error, SystemExit) and isinstance(error.code, int) and error.code > 128:
        resend(error.code - 128)
    elif str(error) != "Event loop is closed":  # A failed save would print hundreds of these.
        sys.__unraisablehook__(stray)
