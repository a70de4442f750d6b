"""A run's folder: its settings, metrics, checkpoints and snapshots. No JAX is needed to read it."""

import contextlib
import dataclasses
import math
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from azjax.config.files import read_settings, to_toml, validate
from azjax.config.settings import Config
from azjax.errors import UserError
from azjax.storage import folders, migrate
from azjax.storage.folders import format_journal, read_journal
from azjax.wording import counted

Metrics = dict[str, Any]
MARKER = "run.json"
NUMBERED = re.compile(r"(\d+)(?:\+(\d+))?")  # an iteration, and perhaps a step of the next
# The keys of a line of metrics that a loss may not use for its terms.
_RESERVED = """iteration positions games steps seconds devices gradient_norm game_length draw_rate
    black_win_rate replay_size accuracy elo elo_interval matches gate_score promoted
    resign_threshold"""
RESERVED_METRICS = frozenset(_RESERVED.split())


class Provenance(NamedTuple):
    """How a run began, as `run.json` has it."""

    origin: str | None = None  # `--init MODEL` or `--from CHECKPOINT`, as the user named it
    parent: dict[str, Any] | None = None  # the card of the model that gave the first weights
    preset: str | None = None  # that the settings were made from
    overrides: dict[str, Any] | None = None  # of that preset, by dotted key


@dataclasses.dataclass(frozen=True)
class RunFolder:
    """A run's folder, which need not exist yet. docs/formats.md shows what it holds."""

    path: Path

    @property
    def exists(self) -> bool:
        return (self.path / MARKER).is_file()

    @property
    def has_started(self) -> bool:
        """False until the first checkpoint, when there is nothing yet to lose."""
        has_learnt = any(iteration for iteration, _ in self.snapshots())
        return self.exists and bool(has_learnt or self.checkpoints() or self.metrics())

    def provenance(self) -> Provenance:
        """How the run began. What its `run.json` does not record is None."""
        marker = folders.read_stamped(self.path / MARKER, "run")
        return Provenance(*map(marker.get, Provenance._fields))

    def config(self) -> Config:
        """The settings in `config.toml`, which the user may have edited."""
        folders.read_stamped(self.path / MARKER, "run")  # A newer format may have other settings.
        path = self.path / "config.toml"
        if not path.is_file():
            raise folders.DamagedError(f"{path} is missing; restore it from a copy.")
        return validate(Config, migrate.settings(read_settings(path)), f"{path}: ")

    def metrics(self) -> list[Metrics]:
        """One entry an iteration. A line that is still being written is left out."""
        return read_journal(self._metrics_path).entries

    def metrics_set_aside(self) -> Iterator[list[Metrics]]:
        """The metrics as they stood each time that the run went back to a checkpoint."""
        for path in (self.path / folders.SET_ASIDE).glob(f"*/{self._metrics_path.name}"):
            yield read_journal(path).entries

    def checkpoints(self) -> list[tuple[int, Path]]:
        """Iterations finished, and the folder; oldest first."""
        return _numbered(self.path / "checkpoints")

    def snapshots(self) -> list[tuple[int, Path]]:
        """The iteration, and the model's folder; oldest first."""
        return _numbered(self.path / "snapshots")

    def models(self) -> dict[int, Path]:
        """Every model of the run, by iteration."""
        in_checkpoints = {iteration: path / "model" for iteration, path in self.checkpoints()}
        return dict(sorted((in_checkpoints | dict(self.snapshots())).items()))

    def checkpoint_path(self, iteration: int, step: int) -> Path:
        """For the state after so many iterations, and so many steps of the next."""
        name = f"{iteration:06d}+{step:06d}" if step else f"{iteration:06d}"
        return self.path / "checkpoints" / name

    def snapshot_path(self, iteration: int) -> Path:
        return self.path / "snapshots" / f"{iteration:06d}"

    def games_path(self, iteration: int) -> Path:
        return self.path / "games" / f"{iteration:06d}.sgf"

    # The rest writes, and is for the one process that holds the lock.

    def require_ours(self) -> None:
        """Refuses a folder that holds anything but a run."""
        folders.require_ours(self.path, MARKER, "run", "run")

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Makes the folder if need be, and holds its lock."""
        self.require_ours()
        with folders.locked(self.path, "run"):
            folders.require_renaming(self.path, "run")
            yield

    def create(self, config: Config, provenance: Provenance) -> None:
        """Makes the folder a run, which has not yet started."""
        self._describe(folders.work_stamp("run") | provenance._asdict(), config)

    def reopen(self, config: Config) -> None:
        """Before a run goes on: whatever its format was, it will now hold today's."""
        marker = folders.read_stamped(self.path / MARKER, "run")
        self._describe(marker | folders.format_stamp("run"), config)

    @contextlib.contextmanager
    def announced(self, config: Config, provenance: Provenance) -> Iterator[None]:
        """Records a new run at once, so that a kill while JAX starts does not lose its settings.

        If the settings are then refused, the record is taken back.
        """
        if self.has_started:
            yield
            return
        new_folders = [path for path in (self.path, *self.path.parents) if not path.exists()]
        with self.locked():
            self.create(config, provenance)
        try:
            yield
        except UserError:
            if not self.has_started and not self.snapshots():
                self._withdraw(new_folders)
            raise

    def write_metrics(self, lines: list[Metrics]) -> None:
        """Replaces all of the lines, in one step."""
        folders.write_text(self._metrics_path, format_journal(lines))

    def append_metrics(self, line: Metrics) -> None:
        with self._metrics_path.open("ab") as file:
            file.write(format_journal([line]).encode())

    def inherit(self, source: "RunFolder", iteration: int) -> None:
        """Copies the metrics and snapshots of the run that this one forks, up to the fork."""
        self.write_metrics([line for line in source.metrics() if line["iteration"] <= iteration])
        for taken, path in source.snapshots():
            if taken <= iteration:
                shutil.copytree(path, self.snapshot_path(taken))

    def rewind(self, iteration: int, damaged: list[Path]) -> list[str]:
        """Makes way for the iterations after this one, and returns what to tell the user.

        The `damaged` checkpoints, and whatever would be written over, are set aside.
        """
        self._drop_drafts()
        journal = read_journal(self._metrics_path)
        kept = [line for line in journal.entries if line["iteration"] <= iteration]
        later = [path for taken, path in self.snapshots() if taken > iteration]
        later += [path for taken, path in self._sample_games() if taken > iteration]
        drops_lines = journal.is_cut_short or len(kept) < len(journal.entries)

        notes = [f"Checkpoint {p} is damaged; falling back to the one before." for p in damaged]
        if damaged or later or drops_lines:
            place = folders.set_aside(self.path, damaged + later)
            if drops_lines:
                shutil.copyfile(self._metrics_path, place / self._metrics_path.name)
            notes.append(
                f"The run goes on from iteration {iteration}. What it wrote later is in {place}."
            )
        if missing := set(range(1, iteration + 1)) - {line["iteration"] for line in kept}:
            notes.append(
                f"{self._metrics_path} has no line for {counted(len(missing), 'iteration')}, the "
                f"first being {min(missing)}; training is unaffected, but plots and Elo lack them."
            )
        self.write_metrics(kept)
        return notes

    def thin(self, keep: int) -> None:
        """Removes all but `keep` checkpoints."""
        checkpoints = self.checkpoints()
        while len(checkpoints) > keep:
            _, path = checkpoints.pop(least_missed([iteration for iteration, _ in checkpoints]))
            folders.remove(path)

    @property
    def _metrics_path(self) -> Path:
        return self.path / "metrics.jsonl"

    def _describe(self, marker: dict[str, Any], config: Config) -> None:
        folders.write_json(self.path / MARKER, marker)
        folders.write_text(self.path / "config.toml", to_toml(config))

    def _withdraw(self, new_folders: list[Path]) -> None:
        with self.locked():
            for name in ("config.toml", MARKER):
                (self.path / name).unlink(missing_ok=True)
        (self.path / folders.LOCK).unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # A folder that has gained something else stays.
            for folder in new_folders:
                folder.rmdir()

    def _sample_games(self) -> list[tuple[int, Path]]:
        files = (self.path / "games").glob("*.sgf")
        return [(int(path.stem), path) for path in files if path.stem.isdecimal()]

    def _drop_drafts(self) -> None:
        """The half-written checkpoints and snapshots that a kill has left."""
        for path in [*self.path.glob("checkpoints/*"), *self.path.glob("snapshots/*")]:
            if NUMBERED.fullmatch(folders.drafted_name(path.name) or ""):
                shutil.rmtree(path, ignore_errors=True)


def least_missed(iterations: list[int]) -> int:
    """Which checkpoint to drop: the one that leaves the smallest gap for its age.

    The newest two always stay, so that there is one to fall back on.
    """
    ages = [math.log1p(iterations[-1] - iteration) for iteration in [0, *iterations]]
    return min(range(len(iterations) - 2), key=lambda index: ages[index] - ages[index + 2])


def _numbered(folder: Path) -> list[tuple[int, Path]]:
    found = [(NUMBERED.fullmatch(path.name), path) for path in folder.glob("*")]
    ordered = sorted((int(name[1]), int(name[2] or 0), path) for name, path in found if name)
    return [(iteration, path) for iteration, _, path in ordered]
