"""Runs' metrics, and a sweep's results, as figures. They need the `plots` extra."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from azjax.config.plugins import as_sequence
from azjax.drawing.text import printable
from azjax.errors import UserError, require_extra, suggest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TITLES = {
    "elo": "Elo over the first weights, 95% interval",
    "policy_loss": "Policy loss",
    "value_loss": "Value loss",
    "game_length": "Moves a game",
    "black_win_rate": "First player's win rate",
    "held_out_policy_loss": "Held-out policy loss",
    "held_out_value_loss": "Held-out value loss",
    "held_out_accuracy": "Held-out accuracy",
    "speed": "Positions a second",
}
# Okabe and Ito's palette; dashes tell further runs apart.
COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"
DASHES = "-", "--", ":"
MAX_POINTS = 100
AXES = {"time": "minutes", "positions": "positions"}


def plot_metrics(
    runs: Mapping[str, Sequence[Mapping[str, Any]]],
    metrics: str | Sequence[str] | None = None,
    against: str = "time",
) -> "Figure":
    """A panel for each metric.

    Args:
        runs: each one's lines of metrics, by name.
        metrics: any that are numbers, or `speed`; by default, those of `TITLES` that a run has.
        against: `time` or `positions`, for the x axis.
    """
    if against not in AXES:
        raise UserError(f"there is no axis {against}; {suggest(against, AXES)}", argument="against")
    every_line = [line for lines in runs.values() for line in lines]
    known = {"speed"} | {key for line in every_line for key in line if _is_number(line[key])}
    shown = as_sequence(metrics) if metrics else [key for key in TITLES if key in known]
    for key in shown:
        if key not in known:
            raise UserError(f"no run has the metric {key}; {suggest(key, sorted(known))}")
    rows, columns = -(-len(shown) // 3), min(len(shown), 3)
    figure = _figure(height=0.7 + 2.6 * rows)
    for index, key in enumerate(shown):
        axes = figure.add_subplot(rows, columns, index + 1)
        for number, lines in enumerate(runs.values()):
            colour, dashes = COLOURS[number % 7], DASHES[number // 7 % 3]
            x, values, *interval = _thinned(_series(lines, key, against))
            marker = "o" if key == "elo" or len(x) < 10 else ""
            axes.plot(x, values, marker + dashes, markersize=3, color=colour)
            if interval:
                axes.fill_between(x, *interval, color=colour, alpha=0.15, linewidth=0)
        axes.set_title(TITLES.get(key, printable(key)), fontsize=11, parse_math=False)
        axes.set_xlabel(AXES[against])
        axes.grid(alpha=0.3)
    legend = figure.legend(
        axes.lines, list(map(printable, runs)), loc="outside upper center", ncols=4
    )
    for entry in legend.get_texts():
        entry.set_parse_math(False)
    return figure


def plot_sweep(results: Mapping[str, Any], against: str) -> "Figure":
    """Each variant's curve with its band, and the differences from the baseline.

    Args:
        results: as `azjax sweep --json` prints them.
        against: `time` or `positions`, for the curves' x axis.
    """
    variants = results["variants"]
    names = [printable(row["variant"]) for row in variants]
    figure = _figure(height=max(4.5, 1 + 0.3 * len(names)))
    curves, differences = figure.subplots(1, 2, width_ratios=(2, 1))
    for number, row in enumerate(variants):
        colour, dashes = COLOURS[number % 7], DASHES[number // 7 % 3]
        points = [point for point in results["curves"] if point["variant"] == row["variant"]]
        x = [p["seconds"] / 60 if against == "time" else p["positions"] for p in points]
        curves.plot(x, [p["elo"] for p in points], "o" + dashes, markersize=3, color=colour)
        if row["elo_interval"]:
            low, high = np.transpose([point["elo_interval"] for point in points])
            curves.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
        if row["difference_interval"]:
            differences.plot(row["difference_interval"], [number] * 2, dashes, color=colour)
        is_baseline = row["variant"] == results["baseline"]
        if is_baseline or row["difference"] is not None:
            differences.plot(row["difference"] or 0, number, "o", color=colour)

    has_bands = any(row["elo_interval"] for row in variants)
    note = "95% intervals over seeds and games" if has_bands else "one seed, so no intervals"
    minutes = "CPU minutes of training" if results["clock"] == "cpu" else "minutes of training"
    curves.set_title(f"Elo: {note}", fontsize=11)
    curves.set_xlabel(minutes if against == "time" else "positions")
    for entry in curves.legend(curves.lines, names, fontsize=9).get_texts():
        entry.set_parse_math(False)
    differences.set_title("At the end, against the baseline", fontsize=11)
    differences.set_xlabel("Elo")
    differences.set_yticks(range(len(names)), names, parse_math=False)
    differences.axvline(0, color="grey", linewidth=0.8)
    differences.invert_yaxis()
    for axes in (curves, differences):
        axes.grid(alpha=0.3)
    return figure


def _figure(height: float) -> "Figure":
    require_extra("matplotlib", "plots")
    from matplotlib.figure import Figure

    return Figure((11, height), layout="constrained", facecolor="white")


def _series(lines: Sequence[Mapping[str, Any]], key: str, against: str) -> list[list[float]]:
    """Rows of minutes or positions, the value, and the ends of any interval."""

    def x(line: Mapping[str, Any]) -> float:
        return line["seconds"] / 60 if against == "time" else line["positions"]

    if key == "speed":
        return [
            [
                x(b),
                (b["positions"] - a["positions"]) / max(b["seconds"] - a["seconds"], 0.01),
            ]
            for a, b in zip([{"seconds": 0, "positions": 0}, *lines], lines, strict=False)
        ]
    known = (line for line in lines if _is_number(line.get(key)))
    return [[x(line), line[key], *line.get(f"{key}_interval", ())] for line in known]


def _is_number(value: object) -> bool:
    return isinstance(value, int | float)


def _thinned(rows: list[list[float]]) -> np.ndarray:
    """Columns. In a long run each point is the mean of several iterations."""
    if not rows:
        return np.zeros((2, 0))
    groups = np.array_split(np.array(rows), min(len(rows), MAX_POINTS))
    return np.transpose([group.mean(axis=0) for group in groups])
