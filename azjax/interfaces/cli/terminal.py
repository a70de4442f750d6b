"""How a command talks to its terminal: lines, errors, notes and progress."""

import contextlib
import errno
import io
import json
import signal
import sys
import warnings
from collections.abc import Callable, Iterator

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from azjax.core.accelerators import idle_gpu_advice, take_memory_as_needed
from azjax.core.cores import use_cores
from azjax.drawing.text import printable
from azjax.errors import UserError
from azjax.interfaces.cli.signals import deferring


def console(*, stderr: bool = False) -> Console:
    """Users' text passes through here, so nothing in it is read as markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def read_input_as_utf8() -> None:
    """Whatever the locale. A byte order mark is dropped, and bad bytes raise nothing."""
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")


def echo(text: str) -> None:
    """One line on standard output."""
    print(printable(text), flush=True)


def echo_stderr(text: str) -> None:
    """One line on standard error."""
    print(printable(text), file=sys.stderr, flush=True)


def echo_error(error: UserError) -> None:
    """With its argument spelt as a flag."""
    echo_stderr(f"Error: {error.worded(_flag)}")


def _flag(argument: str) -> str:
    return "--from" if argument == "fork" else f"--{argument.replace('_', '-')}"


def print_json(data: object) -> None:
    """One line on standard output. JSON has no NaN, so one raises `ValueError`."""
    print(json.dumps(data, allow_nan=False))


@contextlib.contextmanager
def reporting_errors() -> Iterator[None]:
    """Turns a user's mistake into one line and an exit status, and warnings into notes."""
    warnings.showwarning = lambda message, *_, **__: echo_stderr(f"Note: {message}")
    try:
        yield
    except typer.TyperException as error:
        reason = error.format_message() if hasattr(error, "format_message") else str(error)
        reason = reason.replace("Value error, ", "")
        echo_stderr(f"Error: {reason.rstrip('.')}; see --help.")
        sys.exit(2)
    except UserError as error:
        echo_error(error)
        sys.exit(2)
    except OSError as error:
        file, reason = error.filename or "a file", error.strerror or str(error)
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            echo_stderr(f"Error: cannot write {file}: {reason}; free some space, and try again.")
        else:
            echo_stderr(f"Error: cannot use {file}: {reason}.")
        sys.exit(1)


def start_jax(cores: int | None = None, *, trains: bool = False) -> None:
    """Called by a command once its input has been checked.

    One that `trains` starts JAX as the library does, so that either resumes the other's runs.
    """
    from azjax.core.compiling import use_compilation_cache

    use_compilation_cache()
    if not trains:
        take_memory_as_needed()
    use_cores(cores, warn=trains, small_loops=not trains)
    if advice := idle_gpu_advice():
        echo_stderr(f"Note: {advice}")


def progress_bar(output: Console) -> Progress:
    """It shows only in a terminal."""
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        TextColumn("left"),
        console=output,
        transient=True,
        disable=not output.is_terminal,
        speed_estimate_period=600,
        refresh_per_second=2,
    )


@contextlib.contextmanager
def showing_progress(description: str) -> Iterator[Callable[[float], None]]:
    """A bar on standard error, and the function that sets its share done."""
    with progress_bar(console(stderr=True)) as bar:
        task = bar.add_task(description, total=1.0)
        yield lambda share: bar.update(task, completed=share)


@contextlib.contextmanager
def deferring_ctrl_c() -> Iterator[Callable[[], bool]]:
    """Within the block Ctrl-C ends nothing, and the function says whether it has come."""
    with deferring(signal.SIGINT) as came:
        yield lambda: bool(came)
