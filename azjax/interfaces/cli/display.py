"""How a run shows its progress in a terminal."""

import contextlib
import time
from collections.abc import Iterator

from azjax.drawing.text import printable
from azjax.interfaces.cli.terminal import console, echo_stderr, progress_bar
from azjax.runs.request import Request
from azjax.runs.runner import Watcher
from azjax.storage.run import Metrics

# A column's heading, its metric, and the metric's format.
COLUMNS = {
    "   games": ("games", "d"),
    "policy": ("policy_loss", ".3f"),
    "value": ("value_loss", ".3f"),
    "length": ("game_length", ".1f"),
    "first wins": ("black_win_rate", ".0%"),
    "held-out policy": ("held_out_policy_loss", ".3f"),
    "held-out value": ("held_out_value_loss", ".3f"),
    "accuracy": ("held_out_accuracy", ".1%"),
    "score": ("pool_score", ".0%"),
}
# Each phase's place in an iteration, roughly, for the bar alone.
PHASES = {
    "self-play": (0.0, 0.6),
    "reanalysis": (0.6, 0.0),
    "learning": (0.6, 0.4),
    "gating": (1.0, 0.0),
    "rating": (1.0, 0.0),
}


class Display(Watcher):
    """A line an iteration, and in a terminal a bar below them."""

    def __init__(self, request: Request) -> None:
        self.request, self.output = request, console()
        self.bar = progress_bar(self.output)
        self.task = self.bar.add_task("starting", total=1.0)
        self.phases_seen: set[str] = set()
        self.lines = self.done = self.first = 0
        self.began, self.last = time.monotonic(), {"seconds": 0, "positions": 0}

    def note(self, text: str) -> None:
        echo_stderr(text)

    def devices(self, text: str) -> None:
        self.output.print(text)

    def begin(self, done: int) -> None:
        self.done = self.first = done
        self.last = [self.last, *self.request.run.metrics()][-1]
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
            self.output.print(f"Starting {phase}...")
        offset, weight = PHASES[phase]
        if self.request.config.data.path and phase == "learning":
            offset, weight = 0.0, 1.0
        done = self.done - self.first + offset + weight * share
        completed = done / (self.request.iterations - self.first)
        if self.request.minutes:
            completed = max(completed, (time.monotonic() - self.began) / 60 / self.request.minutes)
        self.bar.update(self.task, description=description, completed=completed)

    def iteration(self, metrics: Metrics) -> None:
        elapsed = max(metrics["seconds"] - self.last["seconds"], 0.01)
        speed = (metrics["positions"] - self.last["positions"]) / elapsed
        columns = {heading: c for heading, c in COLUMNS.items() if c[0] in metrics}
        if self.lines % 30 == 0:
            headings = "".join(f"  {heading}" for heading in columns)
            self.output.print(f"iteration    time  positions/s{headings}  Elo", style="bold")
        self.output.print(format_line(metrics, speed, columns))
        self.done, self.last = metrics["iteration"], metrics
        self.lines += 1


def format_line(metrics: Metrics, speed: float, columns: dict[str, tuple[str, str]]) -> str:
    """An iteration's row. `speed` is in positions a second, and `columns` is part of `COLUMNS`."""
    minutes, seconds = divmod(round(metrics["seconds"]), 60)
    line = f"{metrics['iteration']:9}{minutes:>5}:{seconds:02}{speed:13.{0 if speed >= 10 else 2}f}"
    for heading, (key, form) in columns.items():
        cell = "-" if metrics.get(key) is None else format(metrics[key], form)
        line += "  " + cell.rjust(len(heading))
    if "gate_score" in metrics:
        line += (
            f"  {'promoted' if metrics['promoted'] else 'held back'} at {metrics['gate_score']:.0%}"
        )
    if "elo" in metrics:
        low, high = metrics["elo_interval"]
        line += f"  {metrics['elo']:+.0f} +/-{(high - low) / 2:.0f}"
    return line


@contextlib.contextmanager
def displaying(request: Request) -> Iterator[Display]:
    """A run's display, whose bar shows until the end of the block."""
    display = Display(request)
    with display.bar:
        yield display
