"""The `azjax` command."""

import sys
from typing import Annotated

import typer

from azjax.interfaces.cli import (
    alphago,
    amazons,
    analyze,
    bench,
    export,
    gtp,
    match,
    play,
    records,
    report,
    selfplay,
    serve,
    solve,
    sweep,
    train,
)
from azjax.interfaces.cli.endings import (
    end_by_exceptions,
    guard_output,
    leaving_early_after_a_signal,
)
from azjax.interfaces.cli.stray_errors import handle_stray_errors
from azjax.interfaces.cli.terminal import reporting_errors
from azjax.version import VERSION

app = typer.Typer(
    help="AlphaZero for Gomoku, in JAX.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    train.train,
    play.play,
    match.match,
    analyze.analyze,
    solve.solve,
    serve.serve,
    gtp.gtp,
    sweep.sweep,
    report.report,
    records.records,
    selfplay.selfplay,
    export.export,
    bench.bench,
    alphago.alphago,
    amazons.amazons,
):
    app.command()(command)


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
    guard_output()
    end_by_exceptions()
    handle_stray_errors()
    with leaving_early_after_a_signal():
        run_command(sys.argv[1:])


def run_command(words: list[str]) -> None:
    with reporting_errors():
        sys.exit(app(words or ["--help"], prog_name="azjax", standalone_mode=False))
