"""`azjax train`."""

import functools
import shlex
import time
from pathlib import Path
from typing import Annotated

import typer

from azjax.config.files import parse_assignments, preset_names
from azjax.drawing.text import printable
from azjax.interfaces.cli.hosts import (
    CoordinatorOption,
    DistributedOption,
    ProcessesOption,
    ProcessIdOption,
    launch,
)
from azjax.interfaces.cli.terminal import SetOption, TrustOption, console, progress_bar, tell
from azjax.storage.run import Metrics
from azjax.training.cluster import choose_cluster
from azjax.training.driver import Stop, Watcher
from azjax.training.request import Request, make_request

# A column's heading, its metric, and the metric's format.
LOSS_COLUMNS = {"policy": ("policy_loss", ".3f"), "value": ("value_loss", ".3f")}
SELFPLAY_COLUMNS = {
    "   games": ("games", "d"),
    **LOSS_COLUMNS,
    "length": ("game_length", ".1f"),
    "black wins": ("black_win_rate", ".0%"),
}
DATA_COLUMNS = {
    **LOSS_COLUMNS,
    "held-out policy": ("held_out_policy_loss", ".3f"),
    "held-out value": ("held_out_value_loss", ".3f"),
    "accuracy": ("held_out_accuracy", ".1%"),
}
# Each phase's place in an iteration, roughly, for the bar alone.
PHASES = {"self-play": (0.0, 0.6), "learning": (0.6, 0.4), "rating": (1.0, 0.0)}


def train(
    config: Annotated[
        str | None,
        typer.Argument(
            metavar="[PRESET|FILE.toml]",
            help=f"One of {', '.join(preset_names())}, or a file. Default: the run's, or laptop.",
        ),
    ] = None,
    run: Annotated[Path | None, typer.Option(help="The run's folder; runs/PRESET.")] = None,
    minutes: Annotated[
        float | None, typer.Option(help="Stop after this long in this call.")
    ] = None,
    iterations: Annotated[int | None, typer.Option(help="Stop at this many in all.")] = None,
    seed: Annotated[int | None, typer.Option(help="Decides every random choice.")] = None,
    assignments: SetOption = None,
    init: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Start from a model's weights.")
    ] = None,
    fork: Annotated[
        str | None, typer.Option("--from", metavar="RUN@N", help="Fork a run's checkpoint.")
    ] = None,
    data: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Learn from a data set or game records.")
    ] = None,
    trust: TrustOption = False,
    distributed: DistributedOption = False,
    coordinator: CoordinatorOption = None,
    num_processes: ProcessesOption = None,
    process_id: ProcessIdOption = None,
) -> None:
    """Train by self-play or from stored games, on every device. The same command resumes."""
    overrides = parse_assignments(assignments or []) | ({} if seed is None else {"seed": seed})
    cluster = choose_cluster(distributed, coordinator, num_processes, process_id)
    request = make_request(config, run, overrides, minutes, iterations, init, fork, data, trust)
    print("Starting JAX and compiling...", flush=True)
    launch(cluster, functools.partial(_train, request, Stop(request.iterations, request.minutes)))


def _train(request: Request, stop: Stop) -> int:
    from azjax import hosts
    from azjax.training.trainer import Trainer

    if not hosts.is_leader():
        Trainer(request, stop, Watcher()).train()
        return stop.status
    display = Display(request)
    with display.bar:
        Trainer(request, stop, display).train()
    if display.done < request.iterations:
        print(f"Saved after iteration {display.done}. The same command resumes.")
    else:
        print(f"Finished {display.done} iterations. A larger --iterations trains on.")
    folder = request.run.path.as_posix()
    # A bare name could be taken for a shipped model's.
    name = shlex.quote(folder if "/" in folder else f"./{folder}")
    trust = " --trust" * any(":" in request.config.code[role] for role in ("game", "network"))
    if request.config.game.name == "gomoku":
        print(f"Play it: azjax play {name}{trust}")
    else:
        print(f"Try it: azjax match {name} random{trust}")
    return stop.status


class Display(Watcher):
    """A line an iteration, and in a terminal a bar below them."""

    def __init__(self, request: Request) -> None:
        self.request, self.output = request, console()
        self.bar = progress_bar(self.output)
        self.task = self.bar.add_task("starting", total=1.0)
        self.phases_seen: set[str] = set()
        self.lines = self.done = self.first = 0
        self.began, self.seconds = time.monotonic(), 0.0

    def note(self, text: str) -> None:
        tell(text)

    def devices(self, text: str) -> None:
        self.output.print(text)

    def begin(self, done: int) -> None:
        self.done = self.first = done
        self.seconds = max((line["seconds"] for line in self.request.run.metrics()), default=0.0)
        if done < self.request.iterations:
            verb = f"Resuming after iteration {done}:" if done else "Training"
            self.output.print(
                printable(
                    f"{verb} {self.request.run.path}, to iteration {self.request.iterations}."
                )
            )

    def progress(self, phase: str, share: float) -> None:
        description = f"iteration {self.done + 1}: {phase} {share:4.0%}"
        if phase not in self.phases_seen:
            self.phases_seen.add(phase)
            self.output.print(f"Compiling {phase}...")
        offset, weight = PHASES[phase]
        if self.request.config.data.path and phase == "learning":
            offset, weight = 0.0, 1.0
        done = self.done - self.first + offset + weight * share
        completed = done / (self.request.iterations - self.first)
        if self.request.minutes:
            completed = max(completed, (time.monotonic() - self.began) / 60 / self.request.minutes)
        self.bar.update(self.task, description=description, completed=completed)

    def iteration(self, metrics: Metrics) -> None:
        config = self.request.config
        positions = config.selfplay.slots * config.selfplay.moves
        if config.data.path:
            positions = config.data.steps * config.learning.batch_size
        speed = positions / max(metrics["seconds"] - self.seconds, 0.01)
        columns = DATA_COLUMNS if config.data.path else SELFPLAY_COLUMNS
        if self.lines % 30 == 0:
            headings = "".join(f"  {heading}" for heading in columns)
            self.output.print(f"iteration    time  positions/s{headings}  Elo", style="bold")
        self.output.print(format_line(metrics, speed, columns))
        self.done, self.seconds = metrics["iteration"], metrics["seconds"]
        self.lines += 1


def format_line(metrics: Metrics, speed: float, columns: dict[str, tuple[str, str]]) -> str:
    minutes, seconds = divmod(round(metrics["seconds"]), 60)
    line = f"{metrics['iteration']:9}{minutes:>5}:{seconds:02}{speed:13.{0 if speed >= 10 else 2}f}"
    for heading, (key, form) in columns.items():
        cell = "-" if metrics.get(key) is None else format(metrics[key], form)
        line += "  " + cell.rjust(len(heading))
    if "elo" in metrics:
        line += f"  {metrics['elo']:+.0f} +/-{metrics['elo_interval'][1] - metrics['elo']:.0f}"
    return line
