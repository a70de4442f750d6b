"""`azjax report`."""

import functools
from pathlib import Path
from typing import Annotated

import typer

from azjax.errors import UserError
from azjax.interfaces.cli.saving import save_over
from azjax.runs.reading import plot_runs

FORMATS = ".png", ".svg", ".pdf"


def report(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Finished, or under way.")],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="By default report.png: in the run, or here for several."
        ),
    ] = None,
) -> None:
    """Plot runs' Elo, losses, game length, colour balance and speed."""
    out = (out or (runs[0] if len(runs) == 1 else Path()) / "report.png").expanduser()
    if out.suffix.lower() not in FORMATS:
        raise UserError(f"{out} names no picture format; end it in {', '.join(FORMATS)}.")
    save_over(functools.partial(plot_runs(*runs).savefig, dpi=100), out)
    print(f"Wrote {out}.")
