"""`azjax sweep`."""

from pathlib import Path
from typing import Annotated

import typer

from azjax.drawing.text import printable
from azjax.interfaces.cli import options
from azjax.interfaces.cli.terminal import console, echo, echo_stderr, print_json, progress_bar
from azjax.paths import expanded
from azjax.runs.runner import Stop, check_minutes
from azjax.runs.sweeps.folder import SweepFolder
from azjax.runs.sweeps.jobs import SweepWatcher
from azjax.runs.sweeps.plan import plan_trials, read_sweep
from azjax.storage.folders import local_path

# Where no bar can be drawn, a line says how far the work has got, this many times a phase.
PROGRESS_LINES = 10


def sweep(
    file: Annotated[Path, typer.Argument(help="A TOML file of variants and seeds.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The sweep's folder.")],
    jobs: Annotated[int, typer.Option(min=1, help="Runs at once, which share the cores.")] = 1,
    data: options.Data = None,
    minutes: options.Minutes = None,
    cores: options.Cores = None,
    as_json: options.Json = False,
) -> None:
    """Train variants over several seeds, and rate them on one scale. The same command resumes."""
    stop, folder = Stop(0, check_minutes(minutes)), SweepFolder(local_path(out))
    trials = plan_trials(read_sweep(expanded(file)), folder, data)
    from azjax.runs.sweeps.sweeping import Sweeper

    display = _Display()
    with display.bar:
        found = Sweeper(
            trials, folder, stop=stop, watcher=display, data=data, jobs=jobs, cores=cores
        ).run()
    if found is None:
        echo_stderr("Stopped. The same command resumes.")
        if as_json:
            print_json({"stopped": True})
        raise typer.Exit(stop.status)
    if as_json:
        print_json(found.results)
    else:
        for line in [*str(found).split("\n"), f"Plot it: azjax report {folder.path}"]:
            echo(line)
    raise typer.Exit(1 if found.results["failed"] else 0)


class _Display(SweepWatcher):
    """On standard error: a line for each thing that happens, and in a terminal a bar below them."""

    def __init__(self) -> None:
        self.output = console(stderr=True)
        self.bar = progress_bar(self.output)
        self.task = self.bar.add_task("starting", total=1.0)
        self.phase, self.lines = "", 0

    def say(self, text: str) -> None:
        self.output.print(printable(text))

    def progress(self, phase: str, share: float) -> None:
        if phase != self.phase:
            self.phase, self.lines = phase, 0
            self.bar.reset(self.task, description=phase)
        self.bar.update(self.task, completed=share)
        if self.bar.disable and self.lines < int(share * PROGRESS_LINES) < PROGRESS_LINES:
            self.lines = int(share * PROGRESS_LINES)
            self.say(f"{phase.title()} is {share:.0%} done.")
