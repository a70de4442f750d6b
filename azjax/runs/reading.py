"""Looking at runs, finished or under way. Only `policies` needs JAX."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from azjax.config.settings import Config
from azjax.drawing.plots import plot_metrics
from azjax.drawing.svg import Picture, caption, tiled
from azjax.errors import UserError
from azjax.storage.folders import local_path
from azjax.storage.run import Metrics, RunFolder

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from azjax.analysis.position import Source

POLICIES_SHOWN, POLICIES_A_ROW = 4, 2


@dataclasses.dataclass(frozen=True)
class Run:
    """A run's folder, read afresh each time it is asked."""

    path: Path

    def __init__(self, path: str | Path) -> None:
        object.__setattr__(self, "path", local_path(path))
        if not RunFolder(self.path).exists:
            raise UserError(f"{path} is not a run; name a folder that `azjax train` wrote.")

    @property
    def metrics(self) -> list[Metrics]:
        """One entry an iteration; `pandas.DataFrame(run.metrics)` is a table."""
        return RunFolder(self.path).metrics()

    @property
    def config(self) -> Config:
        """The settings that it trains with."""
        return RunFolder(self.path).config()

    @property
    def iterations(self) -> list[int]:
        """Those whose weights are kept, to be loaded as `RUN@ITERATION`."""
        return list(RunFolder(self.path).models())

    def policies(
        self, position: "Source", iterations: Sequence[int] | None = None, trust: bool = False
    ) -> Picture:
        """The bare network's policy in one position, at several points of the run.

        Args:
            position: moves such as `h8 i9`, a position or a record.
            iterations: some of `self.iterations`; by default, four that are evenly spaced.
            trust: import the code that the run's models name.
        """
        from azjax.models.model import load_model

        if iterations is None:
            kept = self.iterations
            iterations = sorted(
                {kept[round(i)] for i in np.linspace(0, len(kept) - 1, POLICIES_SHOWN)}
            )
        panels = []
        for iteration in iterations:
            model = load_model(f"{self.path}@{iteration}", trust)
            shown, policy, value = model.predict(position)
            board = shown.picture(heat=policy)
            words = (
                f"Iteration {iteration}: {shown.to_play.title()} is {(1 + value) / 2:.0%} to win"
            )
            panels.append(tiled([[caption(words, board.width + 8)], [board]]))
        return tiled(
            [panels[i : i + POLICIES_A_ROW] for i in range(0, len(panels), POLICIES_A_ROW)]
        )


def plot_runs(
    *runs: Run | str | Path, metrics: str | Sequence[str] | None = None, against: str = "time"
) -> "Figure":
    """A matplotlib figure with a panel for each metric, and a curve for each run.

    Args:
        metrics: any in `metrics.jsonl`, your own included; by default Elo, losses, game length,
            colour balance and speed.
        against: `time` or `positions`.
    """
    opened = [run if isinstance(run, Run) else Run(run) for run in runs]
    names = [run.path.resolve().name for run in opened]
    if len(set(names)) < len(names):
        names = [str(run.path) for run in opened]
    lines = {name: run.metrics for name, run in zip(names, opened, strict=True)}
    if not any(lines.values()):
        raise UserError("no iteration has finished yet, so there is nothing to plot; try later.")
    return plot_metrics(lines, metrics, against)
