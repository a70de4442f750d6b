"""What a run leaves in its folder: metrics, snapshots, sample games and checkpoints."""

import contextlib
import importlib.util
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np

from azjax.config.settings import Config
from azjax.core import hosts
from azjax.core.devices import Devices
from azjax.learn.state import TrainState
from azjax.models.model import Model
from azjax.records.record import Record, result_of
from azjax.records.sgf import format_sgf
from azjax.runs.request import Request
from azjax.storage.catalogue import MAIN, ModelSpec
from azjax.storage.checkpoint import Checkpoint
from azjax.storage.folders import write_text
from azjax.storage.run import Metrics
from azjax.version import VERSION, WRITTEN_BY

SAMPLE_GAMES = 16
STARTS = {"": "random weights", "--init": "another model", "--from": "another run's checkpoint"}


class Recorder:
    """Every process makes the same calls. All write a checkpoint's arrays; the leader, the rest."""

    def __init__(self, request: Request, devices: Devices, note: Callable[[str], None]) -> None:
        self.config, self.run, self.plugins = request.config, request.run, request.plugins
        self.devices, self.note = devices, note
        self._tensorboard: Any = None  # a `SummaryWriter`, within `logging_from`

    @contextlib.contextmanager
    def logging_from(self, iteration: int) -> Iterator[None]:
        """Within the block, metrics also go to TensorBoard, if that extra is installed.

        What was logged after this iteration is hidden.
        """
        if not hosts.is_leader() or not importlib.util.find_spec("tensorboardX"):
            yield
            return
        from tensorboardX import SummaryWriter

        # An absolute path, so that none is taken for a cloud bucket's.
        folder = str(self.run.path.absolute() / "tensorboard")
        with SummaryWriter(folder, purge_step=iteration + 1, flush_secs=10) as self._tensorboard:
            yield

    def record(self, state: TrainState, metrics: Metrics) -> None:
        """A finished iteration's metrics; and, when they are due, a snapshot and sample games."""
        iteration, config = state.counters.iteration, self.config
        periods = config.checkpoints.snapshot_every, config.rating.every
        snapshot_is_due = any(period and iteration % period == 0 for period in periods)
        last_games = None
        if snapshot_is_due and state.games and config.game.name == "gomoku":
            last_games = hosts.whole((state.games.last_finished, state.games.last_return))
        if not hosts.is_leader():
            return
        self.run.append_metrics(metrics)
        for name, value in metrics.items():
            if self._tensorboard and isinstance(value, int | float) and name != "iteration":
                self._tensorboard.add_scalar(name, value, iteration)
        if snapshot_is_due:
            self.model(state, metrics["seconds"]).save(self.run.snapshot_path(iteration))
        if last_games:
            self._write_sample_games(iteration, *last_games)

    def save(self, state: TrainState, seconds: float) -> None:
        """Writes a checkpoint of a state that took so many seconds of training."""
        # A step that was given up may have consumed arrays. The last checkpoint then has to do.
        if any(isinstance(a, jax.Array) and a.is_deleted() for a in jax.tree.leaves(state)):
            self.note("That step cannot be undone; the run will resume from its last save.")
            return
        state = state.with_losses_fetched()
        path = self.run.checkpoint_path(state.counters.iteration, state.counters.step)
        checkpoint = Checkpoint(path, self.config, seconds)
        checkpoint.save(state, lambda folder: self.model(state, seconds).save(folder))
        if hosts.is_leader():
            self.run.thin(self.config.checkpoints.keep)

    def model(self, state: TrainState, seconds: float) -> Model:
        """The champion, with a card that says how it was trained."""
        config, counters, provenance = self.config, state.counters, self.run.provenance()
        ratings = [line for line in self.run.metrics() if "elo" in line]
        method = "learning from stored games" if config.data.path else "self-play"
        card = {
            "trained_by": f"{method}, azjax {VERSION}",
            **WRITTEN_BY,
            "started_from": STARTS[(provenance.origin or "").partition(" ")[0]],
            "iterations": counters.iteration,
            "positions": counters.positions,
            "games": counters.games,
            "seconds": round(seconds),
            "device": str(self.devices),
            "elo_over_first_weights": [
                {key: line[key] for key in ("iteration", "elo", "elo_interval")}
                for line in ratings[-1:]
            ],
            "config": _without_folders(config),
            "parent": provenance.parent,
        }
        networks = {MAIN: config.network}
        spec = ModelSpec(game=config.game, networks=networks, search=config.play, card=card)
        return Model(spec, hosts.local(state.champion), self.plugins)

    def _write_sample_games(self, iteration: int, games: np.ndarray, returns: np.ndarray) -> None:
        name = f"iteration {iteration}"
        records = [
            Record(self.config.game, tuple(moves[moves >= 0]), result_of(result), (name, name))
            for moves, result in zip(games[:SAMPLE_GAMES], returns, strict=False)
            if moves[0] >= 0
        ]
        if records:
            path = self.run.games_path(iteration)
            path.parent.mkdir(exist_ok=True)
            write_text(path, "".join(map(format_sgf, records)))


def _without_folders(config: Config) -> dict[str, Any]:
    """A model gets shared, and where the user's files lie is their own business."""
    table = config.model_dump(mode="json", exclude={"data": {"path"}})
    if config.selfplay.openings:
        table["selfplay"]["openings"] = Path(config.selfplay.openings).name
    return table
