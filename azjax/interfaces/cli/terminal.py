"""What the commands share: their common options, and how they talk to a terminal."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from azjax.drawing.text import printable

GameOption = Annotated[str | None, typer.Option("--game", help="The game: gomoku.")]
SizeOption = Annotated[int | None, typer.Option(help="The board's side.")]
RuleOption = Annotated[str | None, typer.Option(help="freestyle, standard or renju.")]
SaveOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A new .sgf, .psq, .txt or .zip file for the games."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON alone on standard output.")]


def console(*, stderr: bool = False) -> Console:
    """Users' text passes through here, so nothing in it is read as markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def tell(text: str) -> None:
    """One line on standard error."""
    print(printable(text), file=sys.stderr, flush=True)


def print_json(data: Any) -> None:
    print(json.dumps(data, allow_nan=False))


def start_jax() -> None:
    """Called by a command once its input has been checked."""
    from azjax.compiling import use_compilation_cache

    use_compilation_cache()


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
