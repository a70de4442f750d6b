"""A piece of a run: its model as a zip, and its metrics beside that. The run goes on from the two,
on any machine. No JAX is needed to read one.
"""

from pathlib import Path
from typing import Any, NamedTuple

from azjax.config.files import validate
from azjax.config.settings import Config
from azjax.errors import UserError
from azjax.storage import folders, migrate
from azjax.storage.catalogue import find_model, read_spec
from azjax.storage.exporting import ZIP, format_of, new_file, write_zip
from azjax.storage.folders import format_journal, read_journal
from azjax.storage.run import Metrics, RunFolder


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
        """From the zip's path. Metrics that do not end at the model's iteration are refused."""
        model, beside = find_model(path), metrics_path(path)
        card = read_spec(model).card
        if "config" not in card or not beside.is_file():
            raise UserError(
                f"a run goes on from {path} only with its metrics in {beside}; put that file "
                "there, or start a new run from the model's weights.",
                argument="init",
            )
        metrics = read_journal(beside).entries
        last = metrics[-1] if metrics else {"iteration": 0, "positions": 0}
        if (last.get("iteration"), last.get("positions")) != (
            card["iterations"],
            card["positions"],
        ):
            raise UserError(
                f"{path} is from iteration {card['iterations']} of its run, and {beside} does not "
                "end there; give the two files that were written together."
            )
        config = validate(Config, migrate.settings(card["config"]), f"{path}: ")
        return cls(model, card, config, metrics)


def piece_path(name: str | Path, run: RunFolder) -> Path:
    """Where a run is to leave a piece. It may replace only an earlier piece of its own."""
    path = folders.local_path(name)
    if format_of(path) != ZIP:
        raise UserError(f"a piece is a zip, and {path} is not; end its name in .zip.")
    if run.has_started and metrics_path(path).is_file():
        earlier = _course(read_journal(metrics_path(path)).entries)
        if earlier == _course(run.metrics())[: len(earlier)]:
            return path
    new_file(metrics_path(path))
    return new_file(path)


def write_piece(run: RunFolder, path: Path) -> None:
    """From the run's latest checkpoint."""
    iteration, checkpoint = run.checkpoints()[-1]
    write_zip(checkpoint / "model", path)
    lines = [line for line in run.metrics() if line["iteration"] <= iteration]
    folders.write_text(metrics_path(path), format_journal(lines))


def _course(metrics: list[Metrics]) -> list[tuple[Any, ...]]:
    """What tells one run's lines from another's. A line may have gained a rating since."""
    return [(line.get("iteration"), line.get("seconds"), line.get("games")) for line in metrics]
