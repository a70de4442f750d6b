"""A piece of a run: its model as a zip, and its metrics beside that. The run goes on from the two,
on any machine. No JAX is needed to read one.
"""

import contextlib
import itertools
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from azjax.config.files import validate
from azjax.config.settings import Config
from azjax.errors import UserError
from azjax.storage import folders, migrate
from azjax.storage.catalogue import find_model, read_spec
from azjax.storage.exporting import ZIP, format_of, write_zip
from azjax.storage.folders import format_journal, read_journal
from azjax.storage.run import Metrics, RunFolder

# Beside the model in the zip. The next piece's Elo is tied to the run's by playing this one.
LAST_RATED = "last-rated.zip"


def metrics_path(model: Path) -> Path:
    """Where the metrics of the piece with this zip lie.

    >>> metrics_path(Path("first.zip")).name
    'first.metrics.jsonl'
    """
    return model.with_suffix(".metrics.jsonl")


class Piece(NamedTuple):
    """What a piece's two files hold."""

    model: Path  # the zip, unpacked
    card: dict[str, Any]
    config: Config
    metrics: list[Metrics]

    @classmethod
    def open(cls, path: Path) -> "Piece":
        """From the zip's path. Metrics that do not lead to the model are refused."""
        model, beside = find_model(path), metrics_path(path)
        card = read_spec(model).card
        if "config" not in card or not beside.is_file():
            raise UserError(
                f"a run goes on from {path} only with its metrics in {beside}; put that file "
                "there, or start a new run from the model's weights.",
                argument="init",
            )
        # The metrics are written first, so after a kill they may run on past the model.
        lines = read_journal(beside).entries
        metrics = [line for line in lines if line.get("iteration", 0) <= card["iterations"]]
        counts = card["iterations"], card["positions"], card["games"]
        if [(0, 0, 0), *_course(metrics)][-1] != counts:
            raise UserError(
                f"{beside} does not lead to {path}, which is from iteration {card['iterations']} "
                "of its run; give the two files that were written together."
            )
        config = validate(Config, migrate.settings(card["config"]), f"{path}: ")
        return cls(model, card, config, metrics)

    def last_rated(self) -> Path | None:
        """The folder of the run's last rated model."""
        path = self.model.with_name(LAST_RATED)
        return find_model(path) if path.is_file() else None

    def is_part_of(self, run: RunFolder) -> bool:
        """Whether the run came through it, even if a kill has since sent it back."""
        if not self.metrics:  # Before any training, only the seed can tell.
            return self.config.seed == run.config().seed
        ours, courses = (
            _course(self.metrics),
            itertools.chain([run.metrics()], run.metrics_set_aside()),
        )
        return any(ours == _course(lines)[: len(ours)] for lines in courses)


def piece_path(name: str | Path, run: RunFolder) -> Path:
    """Where a run is to leave a piece. It may replace only an earlier piece of its own."""
    path = folders.local_path(name)
    if format_of(path) != ZIP:
        raise UserError(f"a piece is a zip, and {path} is not; end its name in .zip.")
    if not path.exists() and not metrics_path(path).exists():
        return path
    with contextlib.suppress(UserError):
        if run.has_started and Piece.open(path).is_part_of(run):
            return path
    taken = path if path.exists() else metrics_path(path)
    raise UserError(
        f"{taken} exists, and is no piece that {run.path} has left; choose another name.",
        argument="out",
    )


def write_piece(run: RunFolder, path: Path) -> None:
    """Of the run's latest model."""
    models, snapshots = run.models(), dict(run.snapshots())
    latest = max(models)
    lines = [line for line in run.metrics() if line["iteration"] <= latest]
    rated = snapshots.keys() & {0, *(line["iteration"] for line in lines if "elo" in line)}
    path.parent.mkdir(parents=True, exist_ok=True)
    folders.write_text(metrics_path(path), format_journal(lines))
    with tempfile.TemporaryDirectory() as scratch:
        beside = []
        if rated and run.config().rating.every:
            beside = [Path(scratch, LAST_RATED)]
            write_zip(snapshots[max(rated)], beside[0])
        write_zip(models[latest], path, beside)


def _course(metrics: list[Metrics]) -> list[tuple[Any, ...]]:
    """What tells one run's lines from another's."""
    return [(line.get("iteration"), line.get("positions"), line.get("games")) for line in metrics]
