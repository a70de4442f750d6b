"""The `azjax` command."""

import importlib
import sys
from typing import Annotated

import typer

from azjax.interfaces.cli.signals import (
    exiting_fast_after_a_signal,
    guard_output,
    handle_stray_errors,
    install_signal_handlers,
)
from azjax.interfaces.cli.terminal import reporting_errors
from azjax.version import VERSION

# Each is the function of that name, in the module of that name.
COMMANDS = (
    "train",
    "play",
    "match",
    "analyze",
    "solve",
    "serve",
    "gtp",
    "sweep",
    "report",
    "records",
    "selfplay",
    "export",
    "bench",
    "alphago",
    "amazons",
)
app = typer.Typer(
    help="AlphaZero for Gomoku, in JAX.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for name in COMMANDS:
    app.command()(getattr(importlib.import_module(f"azjax.interfaces.cli.{name}"), name))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"azjax {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """The options that come before any command."""


def main() -> None:
    """Takes over the signals and the output of this process, and runs its command."""
    guard_output()
    install_signal_handlers()
    handle_stray_errors()
    with exiting_fast_after_a_signal():
        run_command(sys.argv[1:])


def run_command(words: list[str]) -> None:
    """Runs the command line `words`, and exits with its status."""
    with reporting_errors():
        sys.exit(app(words or ["--help"], prog_name="azjax", standalone_mode=False))
