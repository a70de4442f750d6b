"""What the commands share: their common options, and how they talk to a terminal."""

import contextlib
import errno
import json
import logging
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from azjax.core.accelerators import idle_gpu_advice, take_memory_as_needed
from azjax.core.cores import use_cores
from azjax.drawing.text import printable
from azjax.errors import UserError
from azjax.interfaces.cli.endings import noting

MAX_SECONDS = 86_400

GameOption = Annotated[
    str | None, typer.Option("--game", help="gomoku, amazons, a pgx game, or module:name.")
]
SizeOption = Annotated[int | None, typer.Option(help="The board's side.")]
RuleOption = Annotated[str | None, typer.Option(help="freestyle, standard or renju.")]
SaveOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A new .sgf, .psq, .txt or .zip file for the games."),
]
OpeningOption = Annotated[
    str | None, typer.Option(metavar="swap2", help="The players make the opening, by this rule.")
]
NumberOption = Annotated[int | None, typer.Option(min=1, help="Which game of the file.")]
MinutesOption = Annotated[float | None, typer.Option(help="Stop after this long in this call.")]
CoresOption = Annotated[
    int | None, typer.Option(min=1, help="Use at most this many CPU cores; by default, all.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON alone on standard output.")]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting.")
]
DataOption = Annotated[
    Path | None,
    typer.Option("--data", metavar="PATH", help="Learn from a data set or game records."),
]
MODEL_HELP = "A model, a run, or RUN@ITERATION; by default, the shipped one for the rule."
ModelOption = Annotated[str | None, typer.Option("--model", help=MODEL_HELP)]
TrustOption = Annotated[
    bool, typer.Option("--trust", help="Import the code that a stored model or run names.")
]


def check_seconds(seconds: float | None) -> None:
    if seconds is not None and not 0 < seconds <= MAX_SECONDS:
        raise UserError(f"--seconds should be above 0 and at most {MAX_SECONDS}, not {seconds:g}.")


def console(*, stderr: bool = False) -> Console:
    """Users' text passes through here, so nothing in it is read as markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def say(text: str) -> None:
    """One line on standard output."""
    print(printable(text), flush=True)


def tell(text: str) -> None:
    """One line on standard error."""
    print(printable(text), file=sys.stderr, flush=True)


def tell_error(error: UserError) -> None:
    tell(f"Error: {error.worded(_flag)}")


def _flag(argument: str) -> str:
    return "--from" if argument == "fork" else f"--{argument.replace('_', '-')}"


def print_json(data: Any) -> None:
    print(json.dumps(data, allow_nan=False))


@contextlib.contextmanager
def reporting_errors() -> Iterator[None]:
    """Turns a user's mistake into one line and an exit status, and warnings into notes."""
    warnings.showwarning = lambda message, *_, **__: tell(f"Note: {message}")
    try:
        yield
    except typer.TyperException as error:
        reason = error.format_message() if hasattr(error, "format_message") else str(error)
        reason = reason.replace("Value error, ", "")
        tell(f"Error: {reason.rstrip('.')}; see --help.")
        sys.exit(2)
    except UserError as error:
        tell_error(error)
        sys.exit(2)
    except OSError as error:
        file, reason = error.filename or "a file", error.strerror or str(error)
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            tell(f"Error: cannot write {file}: {reason}; free some space, and try again.")
        else:
            tell(f"Error: cannot use {file}: {reason}.")
        sys.exit(1)


def start_jax(cores: int | None = None) -> None:
    """Called by a command once its input has been checked."""
    from azjax.core.compiling import use_compilation_cache

    use_compilation_cache()
    # JAX's own warning about an idle GPU does not say what to install.
    logging.getLogger("jax._src.xla_bridge").addFilter(lambda r: "NVIDIA GPU" not in str(r.msg))
    take_memory_as_needed()  # A command that trains has started JAX already.
    use_cores(cores, warn=False)
    if advice := idle_gpu_advice():
        tell(f"Note: {advice}")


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
def noting_ctrl_c() -> Iterator[Callable[[], bool]]:
    """Within the block Ctrl-C ends nothing, and the function says whether it has come."""
    with noting(signal.SIGINT) as came:
        yield lambda: bool(came)
