"""`azjax train`."""

import shlex
import time
from pathlib import Path
from typing import Annotated

import typer

from azjax.config.files import parse_assignments, preset_names
from azjax.drawing.text import printable
from azjax.interfaces.cli.terminal import console, progress_bar, start_jax, tell
from azjax.storage.run import Metrics
from azjax.training.driver import Stop, Watcher
from azjax.training.request import Request, make_request

COLUMNS = "iteration  time     games  positions/s  policy   value  length  black wins  Elo"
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
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting.")
    ] = None,
    init: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Start from a model's weights.")
    ] = None,
    fork: Annotated[
        str | None, typer.Option("--from", metavar="RUN@N", help="Fork a run's checkpoint.")
    ] = None,
) -> None:
    """Train by self-play. The same command resumes."""
    overrides = parse_assignments(assignments or []) | ({} if seed is None else {"seed": seed})
    request = make_request(config, run, overrides, minutes, iterations, init, fork)
    stop = Stop(request.iterations, request.minutes)
    print("Starting JAX and compiling...", flush=True)
    start_jax()
    from azjax.training.trainer import Trainer

    display = Display(request)
    with display.bar:
        Trainer(request, display).train(stop)
    if display.done < request.iterations:
        print(f"Saved after iteration {display.done}. The same command resumes.")
    else:
        print(f"Finished {display.done} iterations. A larger --iterations trains on.")
    folder = request.run.path.as_posix()
    # A bare name could be taken for a shipped model's.
    print(f"Play it: azjax play {shlex.quote(folder if '/' in folder else f'./{folder}')}")
    if stop.signal_number:
        raise typer.Exit(128 + stop.signal_number)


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
        done = self.done - self.first + offset + weight * share
        completed = done / (self.request.iterations - self.first)
        if self.request.minutes:
            completed = max(completed, (time.monotonic() - self.began) / 60 / self.request.minutes)
        self.bar.update(self.task, description=description, completed=completed)

    def iteration(self, metrics: Metrics) -> None:
        selfplay = self.request.config.selfplay
        rate = selfplay.slots * selfplay.moves / max(metrics["seconds"] - self.seconds, 0.01)
        if self.lines % 30 == 0:
            self.output.print(COLUMNS, style="bold")
        self.output.print(format_line(metrics, rate))
        self.done, self.seconds = metrics["iteration"], metrics["seconds"]
        self.lines += 1


def format_line(metrics: Metrics, rate: float) -> str:
    def cell(key: str, form: str, width: int) -> str:
        return ("-" if metrics[key] is None else format(metrics[key], form)).rjust(width)

    minutes, seconds = divmod(round(metrics["seconds"]), 60)
    line = f"{metrics['iteration']:9}{minutes:>4}:{seconds:02}{metrics['games']:9}"
    line += f"{rate:13.{0 if rate >= 10 else 2}f}"
    line += cell("policy_loss", ".3f", 8) + cell("value_loss", ".3f", 8)
    line += cell("game_length", ".1f", 8) + cell("black_win_rate", ".0%", 12)
    if "elo" in metrics:
        line += f"  {metrics['elo']:+.0f} +/-{metrics['elo_interval'][1] - metrics['elo']:.0f}"
    return line
