"""An AlphaZero run in a folder: how it starts or resumes, and what it leaves there."""

import functools
import importlib.metadata
from collections.abc import Callable

import jax
import numpy as np

from azjax.errors import UserError
from azjax.records.record import Record, result_of
from azjax.records.sgf import format_sgf
from azjax.storage.catalogue import MAIN, ModelSpec
from azjax.storage.checkpoint import Checkpoint
from azjax.storage.folders import DamagedError, remove, write_text
from azjax.storage.model import Model, load_model
from azjax.storage.run import Metrics, RunFolder
from azjax.training import alphazero
from azjax.training.driver import Pause, Start, Stop, Watcher, drive
from azjax.training.plan import Plan, TrainState
from azjax.training.rating import rate
from azjax.training.request import Request, require_same_settings

SAMPLE_GAMES = 16
STARTS = {"": "random weights", "--init": "another model", "--from": "another run's checkpoint"}
Callback = Callable[[Metrics, Model], bool | None]


class Trainer:
    def __init__(self, request: Request, watcher: Watcher, callback: Callback | None = None) -> None:
        self.callback = callback
        self.request, self.watcher = request, watcher
        self.config, self.run = request.config, request.run
        self.plan = Plan(request.config)

    def train(self, stop: Stop) -> None:
        self.stop = stop
        with self.run.locked(), stop.on_signals():
            drive(
                self._resume() if self.run.has_started else self._begin(),
                self._iterate,
                record=self._record,
                save=self._save,
                save_minutes=self.config.checkpoints.minutes,
                stop=stop,
                watcher=self.watcher,
            )

    def _begin(self) -> Start:
        request, run = self.request, self.run
        if request.fork:
            start = self._load(Checkpoint.open(request.fork))
            # A fork goes on exactly as its source did, unless it is given another seed.
            start = start._replace(state=start.state._replace(key=self.plan.keys()[0]))
        else:
            weights = load_model(request.init).weights if request.init else None
            start = Start(self.plan.start(weights), 0, 0.0)
        run.create(request.origin)
        run.write_config(self.config)
        remove(run.snapshot_path(0))
        if not request.fork:
            self._model(start.state, 0.0).save(run.snapshot_path(0))
        self._save(start.state, start.seconds)
        run.write_metrics([])
        if request.fork:
            run.inherit(RunFolder(request.fork.parent.parent), start.iterations)
        return start

    def _resume(self) -> Start:
        run, damaged = self.run, []
        for _, path in reversed(run.checkpoints()):
            try:
                checkpoint = Checkpoint.open(path)
                break
            except DamagedError:
                damaged.append(path)
        else:
            raise UserError(
                f"every checkpoint of {run.path} is damaged or missing; start a new run from one "
                f"of its snapshots with --init {run.path}@ITERATION."
            )
        require_same_settings(checkpoint.config, self.config, run.path)
        start = self._load(checkpoint)
        for path in damaged:
            self.watcher.note(f"Checkpoint {path} is damaged; falling back to the one before.")
            run.set_aside(path)
        run.write_config(self.config)
        run.rewind(start.iterations)
        return start

    def _load(self, checkpoint: Checkpoint) -> Start:
        state = checkpoint.load(self.plan.shapes())
        return Start(state, state.counters.iteration, checkpoint.seconds)

    def _iterate(self, state: TrainState, pause: Pause) -> tuple[TrainState, Metrics]:
        champion = state.champion
        learnt = alphazero.cycle(self.plan, state, pause)
        state, metrics = alphazero.close_iteration(self.plan, learnt)
        iteration, every = state.counters.iteration, self.config.rating.every
        if every and iteration % every == 0:
            # A stop here saves the iteration as unfinished, so that it is rated on resuming.
            unrated = learnt._replace(champion=champion)
            tick = functools.partial(pause, unrated, "rating")
            metrics |= rate(self.plan, self.run, iteration, state.champion, tick, self.watcher.note)
        return state, metrics | {"devices": 1}

    def _record(self, state: TrainState, metrics: Metrics) -> None:
        iteration = state.counters.iteration
        self.run.append_metrics(metrics)
        if "elo" in metrics or iteration % self.config.checkpoints.snapshot_every == 0:
            self._model(state, metrics["seconds"]).save(self.run.snapshot_path(iteration))
            self._write_sample_games(state)
        if self.callback and self.callback(metrics, self._model(state, metrics['seconds'])):
            self.stop.minutes = 0

    def _write_sample_games(self, state: TrainState) -> None:
        name = f"iteration {state.counters.iteration}"
        finished = np.asarray(state.games.last_finished)[:SAMPLE_GAMES]
        results = np.asarray(state.games.last_return)[:SAMPLE_GAMES]
        records = [
            Record(self.config.game, tuple(moves[moves >= 0]), result_of(result), (name, name))
            for moves, result in zip(finished, results, strict=True)
            if moves[0] >= 0
        ]
        if records:
            path = self.run.games_path(state.counters.iteration)
            path.parent.mkdir(exist_ok=True)
            write_text(path, "".join(map(format_sgf, records)))

    def _save(self, state: TrainState, seconds: float) -> None:
        path = self.run.checkpoint_path(state.counters.iteration, state.counters.tick)
        Checkpoint(path, self.config, seconds).save(state, self._model(state, seconds))
        self.run.thin(self.config.checkpoints.keep)

    def _model(self, state: TrainState, seconds: float) -> Model:
        config, counters = self.config, state.counters
        ratings = [line for line in self.run.metrics() if "elo" in line]
        card = {
            "trained_by": f"self-play, azjax {importlib.metadata.version('azjax')}",
            "started_from": STARTS[(self.run.origin() or "").partition(" ")[0]],
            "iterations": counters.iteration,
            "positions": counters.positions,
            "games": counters.games,
            "seconds": round(seconds),
            "device": jax.devices()[0].device_kind,
            "elo_over_first_weights": [
                {key: line[key] for key in ("iteration", "elo", "elo_interval")}
                for line in ratings[-1:]
            ],
            "config": config.model_dump(mode="json"),
        }
        networks = {MAIN: config.network}
        spec = ModelSpec(game=config.game, networks=networks, search=config.play, card=card)
        return Model(spec, state.champion)
