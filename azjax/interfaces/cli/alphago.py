"""`azjax alphago`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from azjax.config.files import parse_assignments
from azjax.interfaces.cli import options
from azjax.interfaces.cli.display import displaying
from azjax.interfaces.cli.hosts import leave_if_abandoned
from azjax.interfaces.cli.terminal import echo, echo_stderr, showing_progress, start_jax
from azjax.recipes.alphago.request import make_alphago_request
from azjax.runs.runner import Stop, check_minutes


def alphago(
    records: Annotated[
        list[str], typer.Argument(metavar="RECORDS...", help="Files, folders or zips of games.")
    ],
    run: Annotated[Path, typer.Option(help="The folder for all stages.")] = Path("runs/alphago"),
    minutes: options.Minutes = None,
    assignments: options.Set = None,
    size: Annotated[int | None, typer.Option(help="Use the games of this size.")] = None,
    rule: options.Rule = None,
    cores: options.Cores = None,
    last_stage: Annotated[int, typer.Option(min=1, max=5, help="Stop after this stage.")] = 5,
) -> None:
    """Train AlphaGo's four networks from game records. The same command resumes."""
    overrides, stop = parse_assignments(assignments or []), Stop(0, check_minutes(minutes))
    request = make_alphago_request(records, run, size, rule, overrides, echo_stderr)
    start_jax(cores, trains=True)
    from azjax.recipes.alphago.pipeline import Pipeline

    results = Pipeline(request, stop, displaying, showing_progress).run(last_stage)
    if results is None:
        echo("Saved. The same command resumes.")
        leave_if_abandoned(stop)
        raise typer.Exit(stop.status)
    for stage, figures in results.items():
        shown = (
            f"{key} {round(value, 3):,}" for key, value in figures.items() if value is not None
        )
        echo(f"{stage}: {', '.join(shown)}")
    if last_stage < 5:
        return
    players = (shlex.quote(str(request.folder / name)) for name in ("policy", "reinforce", "model"))
    echo(f"Try them: azjax match {' '.join(players)} --games 20")
