"""The `azjax` command."""

import io
import signal
import sys
import warnings

import typer

from azjax.errors import UserError
from azjax.interfaces.cli import bench, export, match, play, records, train
from azjax.interfaces.cli.terminal import tell
from azjax.training.driver import ending_signals

app = typer.Typer(
    help="AlphaZero for Gomoku, in JAX.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (train.train, play.play, match.match, records.records, export.export, bench.bench):
    app.command()(command)


def main() -> None:
    warnings.showwarning = lambda message, *_, **__: tell(f"Note: {message}")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # As exceptions, these let child processes be ended and files be closed.
    for ending in ending_signals():
        signal.signal(ending, lambda number, frame: sys.exit(128 + number))
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="azjax", standalone_mode=False))
    except typer.TyperException as error:
        reason = error.format_message() if hasattr(error, "format_message") else str(error)
        tell(f"Error: {reason.rstrip('.')}; see --help.")
        sys.exit(2)
    except UserError as error:
        tell(f"Error: {error}")
        sys.exit(2)
    except OSError as error:
        tell(f"Error: cannot use {error.filename or 'a file'}: {error.strerror or error}.")
        sys.exit(1)
