"""A run's folder: its settings, metrics, checkpoints and snapshots. No JAX is needed to read it."""

import contextlib
import dataclasses
import json
import math
import re
import shutil
from pathlib import Path
from typing import Any

from azjax.config.files import load_config, to_toml
from azjax.config.settings import Config
from azjax.errors import UserError
from azjax.storage import folders

Metrics = dict[str, Any]
MARKER, HELD_OUT = "run.json", "held_out_"
# The keys of a line of metrics that a loss may not use for its terms.
_RESERVED = """iteration positions games steps seconds devices gradient_norm game_length draw_rate
    black_win_rate replay_size accuracy elo elo_interval matches gate_score promoted
    resign_threshold"""
RESERVED_METRICS = frozenset(_RESERVED.split())


@dataclasses.dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def exists(self) -> bool:
        return (self.path / MARKER).is_file()

    @property
    def has_started(self) -> bool:
        """False until the first checkpoint, when there is nothing yet to lose."""
        has_learnt = any(iteration for iteration, _ in self.snapshots())
        return self.exists and bool(has_learnt or self.checkpoints() or self.metrics())

    def origin(self) -> str | None:
        """The model or checkpoint that the run began from, as the user named it."""
        return folders.read_stamped(self.path / MARKER, "run").get("origin")

    def parent(self) -> dict[str, Any] | None:
        """The card of the model that gave the run its first weights."""
        return folders.read_stamped(self.path / MARKER, "run").get("parent")

    def config(self) -> Config:
        return load_config(self.path / "config.toml")

    def metrics(self) -> list[Metrics]:
        """One entry an iteration. A line that is still being written is left out."""
        path = self.path / "metrics.jsonl"
        lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        try:
            return [json.loads(line) for line in lines if line.strip()]
        except ValueError as error:
            raise UserError(f"{path} has a broken line ({error}); mend or delete it.") from None

    def checkpoints(self) -> list[tuple[int, Path]]:
        """Iterations finished, and the folder; oldest first."""
        return _numbered(self.path / "checkpoints")

    def snapshots(self) -> list[tuple[int, Path]]:
        return _numbered(self.path / "snapshots")

    def models(self) -> dict[int, Path]:
        """Every model of the run, by iteration."""
        in_checkpoints = {iteration: path / "model" for iteration, path in self.checkpoints()}
        return dict(sorted((in_checkpoints | dict(self.snapshots())).items()))

    def checkpoint_path(self, iteration: int, tick: int) -> Path:
        return self.path / "checkpoints" / f"{iteration:06d}{f'+{tick:06d}' if tick else ''}"

    def snapshot_path(self, iteration: int) -> Path:
        return self.path / "snapshots" / f"{iteration:06d}"

    def games_path(self, iteration: int) -> Path:
        return self.path / "games" / f"{iteration:06d}.sgf"

    # The rest writes, and is for the one process that holds the lock.

    def require_ours(self) -> None:
        folders.require_ours(self.path, MARKER, "run", "--run")

    def locked(self) -> contextlib.AbstractContextManager[None]:
        self.require_ours()
        return folders.locked(self.path, "--run")

    def create(self, origin: str | None, parent: dict[str, Any] | None) -> None:
        start = {"origin": origin, "parent": parent}
        folders.write_json(self.path / MARKER, folders.work_stamp("run") | start)

    def write_config(self, config: Config) -> None:
        folders.write_text(self.path / "config.toml", to_toml(config))

    def write_metrics(self, lines: list[Metrics]) -> None:
        text = "".join(json.dumps(line) + "\n" for line in lines)
        folders.write_text(self.path / "metrics.jsonl", text)

    def append_metrics(self, line: Metrics) -> None:
        with (self.path / "metrics.jsonl").open("ab") as file:
            file.write(json.dumps(line).encode() + b"\n")

    def inherit(self, source: "RunFolder", iteration: int) -> None:
        """Copies the metrics and snapshots of the run that this one forks, up to the fork."""
        self.write_metrics([line for line in source.metrics() if line["iteration"] <= iteration])
        for taken, path in source.snapshots():
            if taken <= iteration:
                shutil.copytree(path, self.snapshot_path(taken))

    def rewind(self, iteration: int) -> None:
        """Drops what was written after `iteration`, which is about to be computed again."""
        self.write_metrics([line for line in self.metrics() if line["iteration"] <= iteration])
        for unfinished in self.path.glob(f"*/*{folders.UNFINISHED}"):
            shutil.rmtree(unfinished, ignore_errors=True)
        for taken, path in self.snapshots():
            if taken > iteration:
                folders.remove(path)

    def set_aside(self, checkpoint: Path) -> None:
        """Keeps the latest damaged checkpoint for inspection."""
        damaged = checkpoint.with_name("damaged")
        folders.remove(damaged)
        checkpoint.rename(damaged)

    def thin(self, keep: int) -> None:
        checkpoints = self.checkpoints()
        while len(checkpoints) > keep:
            _, path = checkpoints.pop(least_missed([iteration for iteration, _ in checkpoints]))
            folders.remove(path)


def least_missed(iterations: list[int]) -> int:
    """Which checkpoint to drop: the one that leaves the smallest gap for its age.

    The newest two always stay, so that there is one to fall back on.
    """
    ages = [math.log1p(iterations[-1] - iteration) for iteration in [0, *iterations]]
    return min(range(len(iterations) - 2), key=lambda index: ages[index] - ages[index + 2])


def _numbered(folder: Path) -> list[tuple[int, Path]]:
    found = [(re.fullmatch(r"(\d+)(?:\+(\d+))?", path.name), path) for path in folder.glob("*")]
    ordered = sorted((int(name[1]), int(name[2] or 0), path) for name, path in found if name)
    return [(iteration, path) for iteration, _, path in ordered]
