"""`azjax report`."""

import io
from pathlib import Path
from typing import Annotated, Any

import typer

from azjax.errors import UserError
from azjax.interfaces.cli.saving import save_over
from azjax.interfaces.cli.terminal import echo
from azjax.paths import expanded
from azjax.runs.reading import plot_runs
from azjax.runs.sweeps.folder import SweepFolder
from azjax.runs.sweeps.results import Sweep, as_csv
from azjax.storage.folders import local_path
from azjax.storage.run import RunFolder

FORMATS = ".png", ".svg", ".pdf"


def report(
    runs: Annotated[
        list[Path],
        typer.Argument(metavar="RUN...|SWEEP", help="Runs, finished or under way; or one sweep."),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="By default report.png: in the folder, or here for several. A sweep's table is "
            "written as .csv.",
        ),
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="time|positions", help="The curves are drawn against this."),
    ] = None,
    metric: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Plot this one of the runs' metrics. May be repeated."),
    ] = None,
) -> None:
    """Plot runs' Elo, losses, game length, colour balance and speed; or a sweep's curves."""
    out = expanded(out or (runs[0] if len(runs) == 1 else Path()) / "report.png")
    if len(runs) == 1 and _is_sweep(runs[0]):
        if metric:
            raise UserError("a sweep's figure shows Elo alone; name its runs.", argument="metric")
        _report_sweep(Sweep(runs[0]), out, against or "time")
    else:
        _report_runs(runs, out, metric, against or "time")
    echo(f"Wrote {out}.")


def _is_sweep(path: Path) -> bool:
    path = local_path(path)
    return SweepFolder(path).exists and not RunFolder(path).exists


def _report_runs(runs: list[Path], out: Path, metrics: list[str] | None, against: str) -> None:
    _require_format(out, FORMATS)
    if sweeps := [path for path in runs if _is_sweep(path)]:
        raise UserError(f"{sweeps[0]} is a sweep, with a scale of its own; report it alone.")
    _save_figure(plot_runs(*runs, metrics=metrics, against=against), out)


def _report_sweep(sweep: Sweep, out: Path, against: str) -> None:
    _require_format(out, (*FORMATS, ".csv"))
    try:
        if out.suffix.lower() == ".csv":
            save_over(as_csv(sweep.variants).encode(), out)
        else:
            _save_figure(sweep.plot(against), out)
    finally:  # The table needs no matplotlib.
        for line in str(sweep).split("\n"):
            echo(line)


def _save_figure(figure: Any, out: Path) -> None:
    drawn = io.BytesIO()
    figure.savefig(drawn, format=out.suffix[1:], dpi=100)
    save_over(drawn.getvalue(), out)


def _require_format(out: Path, formats: tuple[str, ...]) -> None:
    if out.suffix.lower() not in formats:
        raise UserError(f"{out} names no picture format; end it in {', '.join(formats)}.")
