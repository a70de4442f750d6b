"""A sweep's results: written, read back, and shown. No JAX is needed."""

import csv
import dataclasses
import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from azjax.drawing.plots import plot_sweep
from azjax.drawing.text import printable
from azjax.errors import UserError, suggest
from azjax.runs.sweeps.folder import RESULTS, SweepFolder
from azjax.storage import folders
from azjax.wording import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row = dict[str, Any]
KEYS = {"baseline", "clock", "player", "games", "variants", "curves", "runs", "failed"}
AXES = "time", "positions"


@dataclasses.dataclass(frozen=True)
class Sweep:
    """What `azjax sweep` found. `print` shows its table; docs/sweeps.md explains the rows.

    Args:
        path: the sweep's folder.
    """

    path: Path

    def __init__(self, path: str | Path) -> None:
        object.__setattr__(self, "path", folders.local_path(path))
        if not SweepFolder(self.path).exists:
            raise UserError(f"{path} is not a sweep; name a folder that `azjax sweep` wrote.")
        if not (self.path / RESULTS).is_file():
            raise UserError(f"the sweep {path} has no results yet; let `azjax sweep` finish it.")

    @property
    def results(self) -> dict[str, Any]:
        """All of `results.json`."""
        results = folders.read_stamped(self.path / RESULTS, "sweep")
        if not results.keys() >= KEYS:
            raise folders.DamagedError(
                f"{self.path / RESULTS} is damaged; run the sweep's command again to write it."
            )
        return results

    @property
    def variants(self) -> list[Row]:
        """Each variant's mean Elo at the end, and its difference from the baseline."""
        return self.results["variants"]

    @property
    def curves(self) -> list[Row]:
        """Each variant's mean Elo at each mark on the way."""
        return self.results["curves"]

    @property
    def runs(self) -> list[Row]:
        """Each run's last model. Its interval allows for the games alone."""
        return self.results["runs"]

    def plot(self, against: str = "time") -> "Figure":
        """A matplotlib figure of the curves, against `time` or `positions`, and the differences."""
        if against not in AXES:
            hint = suggest(against, AXES)
            raise UserError(f"curves cannot be drawn against {against}; {hint}", argument="against")
        return plot_sweep(self.results, against)

    def __str__(self) -> str:
        results = self.results
        cells = [["variant", "seeds", "seconds", "positions", "Elo", "against the baseline"]]
        for row in results["variants"]:
            is_baseline = row["variant"] == results["baseline"]
            counts = str(row["seeds"]), f"{row['seconds']:.0f}", f"{row['positions']:,}"
            difference = "baseline" if is_baseline else _estimate(row, "difference")
            cells.append([printable(row["variant"]), *counts, _estimate(row, "elo"), difference])
        if "cost" in results["variants"][0]:
            cells[0][2:3] = "cost", "iterations", "seconds"
            for line, row in zip(cells[1:], results["variants"], strict=True):
                seconds = "{} ({:.0f} to {:.0f})".format(line[2], *row["seconds_interval"])
                line[2:3] = f"{row['cost']:g}", f"{row['iterations']:,}", seconds
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = [
            "  ".join([name.ljust(widths[0]), *map(str.rjust, others, widths[1:])])
            for name, *others in cells
        ]
        return "\n".join([*lines, *map(printable, _footnotes(results))])


def write_results(folder: SweepFolder, results: dict[str, Any]) -> None:
    folders.write_text(folder.path / "results.csv", as_csv(results["variants"]))
    folders.write_text(folder.path / "curves.csv", as_csv(results["curves"]))
    folders.write_json(folder.path / RESULTS, folders.work_stamp("sweep") | results)


def as_csv(rows: Sequence[Row]) -> str:
    """An interval is two columns, which are empty where there is none.

    >>> print(as_csv([{"variant": "+deep", "elo": 5, "elo_interval": [-1, 11]}]), end="")
    variant,elo,elo_low,elo_high
    '+deep,5,-1,11
    >>> as_csv([{"variant": "a" + chr(27)}]).split()[1] == r"a\\x1b"
    True
    """
    flat_rows = [_columns(row) for row in rows]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(flat_rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(flat_rows)
    return text.getvalue()


def _columns(row: Row) -> Row:
    columns = {}
    for key, value in row.items():
        if key.endswith("_interval"):
            name = key.removesuffix("_interval")
            columns[f"{name}_low"], columns[f"{name}_high"] = value or (None, None)
        elif isinstance(value, str):
            is_like_a_formula = value.startswith(("=", "+", "-", "@"))  # to a spreadsheet
            columns[key] = "'" * is_like_a_formula + printable(value)
        else:
            columns[key] = value
    return columns


def _estimate(row: Row, key: str) -> str:
    if row[key] is None:
        return "-"
    ends = [f"{round(end):+}" for end in row[f"{key}_interval"] or ()]
    return f"{round(row[key]):+}" + (f" ({' to '.join(ends)})" if ends else "")


def _footnotes(results: dict[str, Any]) -> list[str]:
    seeds = [row["seeds"] for row in results["variants"]]
    notes = [f"From {counted(results['games'], 'game')}. Elo 0 is the average of all the runs."]
    if max(seeds) > 1:
        notes.append("The 95% intervals allow for the seeds and for the games.")
    if min(seeds) == 1:
        notes.append("With one seed there is no interval, since the spread of seeds is unknown.")
    if "cost" in results["variants"][0]:
        notes.append("The cost of an iteration set each length. The seconds are those then taken.")
    for run in results["failed"]:
        notes.append(f"Left out {run['variant']}, seed {run['seed']}: {run['reason']}")
    return notes
