"""A run in a folder: how it starts or resumes, and what it leaves there."""

import contextlib
import dataclasses
import functools
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np

from azjax.config.files import to_toml
from azjax.config.model_kinds import MAIN
from azjax.config.plugins import Plugins
from azjax.config.settings import Config
from azjax.core import hosts
from azjax.core.compiling import compiled, compiling_meanwhile
from azjax.core.devices import COPIED, Devices, choose_devices, describe_cores
from azjax.errors import UserError
from azjax.models.model import Model
from azjax.nets.growing import grown
from azjax.nets.network import Weights
from azjax.records.record import Record, result_of
from azjax.records.sgf import format_sgf
from azjax.runs import memory
from azjax.runs.alphazero import AlphaZero
from azjax.runs.checkpoint import Checkpoint
from azjax.runs.cluster import require_agreement
from azjax.runs.cost import cpu_caution
from azjax.runs.plan import Plan, TrainState
from azjax.runs.rating import rate
from azjax.runs.request import Request, require_same_settings
from azjax.runs.runner import Pause, Start, Stop, Watcher, drive
from azjax.runs.supervised import Supervised
from azjax.runs.tensorboard import scalar_log
from azjax.storage.catalogue import ModelSpec, read_spec
from azjax.storage.folders import DamagedError, remove, write_text
from azjax.storage.model import load_weights
from azjax.storage.run import Metrics, RunFolder
from azjax.version import VERSION, WRITTEN_BY

SAMPLE_GAMES = 16
STARTS = {"": "random weights", "--init": "another model", "--from": "another run's checkpoint"}
Callback = Callable[[Metrics, Model], bool | None]


class Trainer:
    """Every process of a job runs one. All write the checkpoint's arrays; the leader, the rest."""

    def __init__(
        self,
        request: Request,
        stop: Stop,
        watcher: Watcher,
        callback: Callback | None = None,
        devices: Devices | None = None,
        plan: Callable[[Config, Plugins, Devices], Plan] | None = None,
    ) -> None:
        self.request, self.stop, self.watcher, self.callback = request, stop, watcher, callback
        self.config, self.run, self.leads = request.config, request.run, hosts.is_leader()
        stored = functools.partial(Supervised, note=watcher.note)
        build = plan or (stored if self.config.data.path else AlphaZero)
        devices = devices or choose_devices(self.config, request.cores)
        self.plan = build(request.config, request.plugins, devices)

    def train(self) -> None:
        run, needs = self.run, self.plan.memory()
        devices, cores = self.plan.devices, describe_cores(self.plan.devices, self.request.cores)
        self.watcher.devices(f"Devices: {devices}.{cores} Memory: {memory.describe(needs)}.")
        with contextlib.ExitStack() as stack:
            stack.enter_context(memory.explaining_shortage(needs))
            caution = cpu_caution(self.config, self.plan.network, self.request.cores)
            if self.leads and caution:
                self.watcher.note(caution)
            stack.enter_context(run.locked() if self.leads else contextlib.nullcontext())
            stack.enter_context(self.stop.on_signals())
            require_agreement(run.path, f"{to_toml(self.config)}{self.request.iterations}")
            has_work = len(run.metrics()) < self.request.iterations
            # Only the first: all at once would take no less time, and much more memory.
            first_program = itertools.islice(self.plan.lowered(), 1 if has_work else 0)
            with compiling_meanwhile(first_program):
                start = self._resume() if hosts.gather(run.has_started)[0] else self._begin()
            if self.leads:
                self._log = stack.enter_context(
                    scalar_log(run.path / "tensorboard", start.iterations)
                )
            drive(
                start,
                self._iterate,
                record=self._record,
                save=self._save,
                save_minutes=self.config.checkpoints.minutes,
                stop=self.stop,
                watcher=self.watcher,
                agree=lambda values: hosts.gather(values).max(axis=0).tolist(),
                # Processes could not agree on a save while one of them is still inside a step.
                may_abandon=jax.process_count() == 1,
            )

    def _begin(self) -> Start:
        request, run, plan = self.request, self.run, self.plan
        source = RunFolder(request.fork.parent.parent) if request.fork else None
        if self.leads:
            parent = read_spec(request.init).card if request.init else None
            run.create(self.config, request.origin, source.parent() if source else parent)
        if request.fork:
            start = self._load(Checkpoint.open(request.fork))
            # A fork goes on exactly as its source did, unless it is given another seed.
            key = plan.devices.put(np.asarray(plan.keys()[0]), COPIED)
            start = start._replace(state=start.state._replace(key=key))
        else:
            weights = self._weights_from(request.init) if request.init else None
            start = Start(plan.start(weights), 0, 0.0)
        if self.leads:
            remove(run.snapshot_path(0))
            if not source:
                self._model(start.state, 0.0).save(run.snapshot_path(0))
        self._save(start.state, start.seconds)
        if self.leads:
            run.write_metrics([])
            if source:
                run.inherit(source, start.iterations)
        return start

    def _weights_from(self, model: Path) -> Weights:
        network, stored = self.plan.network, read_spec(model).networks[MAIN]
        if (stored.blocks, stored.channels) == (network.config.blocks, network.config.channels):
            return load_weights(model, network)
        small = load_weights(model, dataclasses.replace(network, config=stored))
        return grown(small, compiled(network.init)(self.plan.keys()[1]))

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
                f"of its snapshots, {run.path}@ITERATION.",
                argument="init",
            )
        require_same_settings(checkpoint.config, self.config, run.path)
        start = self._load(checkpoint)
        hosts.wait_for_all()
        if self.leads:
            run.write_config(self.config)
            for note in run.rewind(start.iterations, damaged):
                self.watcher.note(note)
        return start

    def _load(self, checkpoint: Checkpoint) -> Start:
        state = checkpoint.load(self.plan.shapes)
        return Start(state, state.counters.iteration, checkpoint.seconds)

    def _iterate(self, state: TrainState, pause: Pause) -> tuple[TrainState, Metrics]:
        champion = state.champion
        learnt, events = self.plan.cycle(state, pause)
        state, metrics = self.plan.close(learnt)
        every = self.config.rating.every
        if every and state.counters.iteration % every == 0:
            # A stop here saves the iteration as unfinished, so that it is rated on resuming.
            unrated = learnt._replace(champion=champion)
            metrics |= self._rate(state, functools.partial(pause, unrated, "rating"))
        return state, metrics | events | {"devices": self.plan.devices.count}

    def _rate(self, state: TrainState, pause: Callable[[float], None]) -> Metrics:
        def play(tick: Callable[[float], None]) -> Metrics:
            weights, iteration = hosts.local(state.champion), state.counters.iteration
            return rate(self.plan, self.run, iteration, weights, tick, self.watcher.note)

        return hosts.led(play, pause) or {}

    def _record(self, state: TrainState, metrics: Metrics) -> None:
        iteration, games, config = state.counters.iteration, state.games, self.config
        periods = config.checkpoints.snapshot_every, config.rating.every
        snapshot = any(period and iteration % period == 0 for period in periods)
        has_samples = snapshot and games and config.game.name == "gomoku"
        samples = has_samples and hosts.whole((games.last_finished, games.last_return))
        if not self.leads:
            return
        self.run.append_metrics(metrics)
        self._log(metrics)
        if snapshot:
            self._model(state, metrics["seconds"]).save(self.run.snapshot_path(iteration))
        if samples:
            self._write_sample_games(iteration, *samples)
        if self.callback and self.callback(metrics, self._model(state, metrics["seconds"])):
            self.stop.asked = True

    def _write_sample_games(self, iteration: int, finished: Any, results: Any) -> None:
        name = f"iteration {iteration}"
        records = [
            Record(self.config.game, tuple(moves[moves >= 0]), result_of(result), (name, name))
            for moves, result in zip(finished[:SAMPLE_GAMES], results, strict=False)
            if moves[0] >= 0
        ]
        if records:
            path = self.run.games_path(iteration)
            path.parent.mkdir(exist_ok=True)
            write_text(path, "".join(map(format_sgf, records)))

    def _save(self, state: TrainState, seconds: float) -> None:
        # A step that was given up may have consumed arrays. The last checkpoint then has to do.
        if any(isinstance(a, jax.Array) and a.is_deleted() for a in jax.tree.leaves(state)):
            self.watcher.note("That step cannot be undone; the run will resume from its last save.")
            return
        path = self.run.checkpoint_path(state.counters.iteration, state.counters.tick)
        model = self._model(state, seconds) if self.leads else None
        Checkpoint(path, self.config, seconds).save(state, model)
        if self.leads:
            self.run.thin(self.config.checkpoints.keep)

    def _model(self, state: TrainState, seconds: float) -> Model:
        config, counters = self.config, state.counters
        ratings = [line for line in self.run.metrics() if "elo" in line]
        method = "learning from stored games" if config.data.path else "self-play"
        card = {
            "trained_by": f"{method}, azjax {VERSION}",
            **WRITTEN_BY,
            "started_from": STARTS[(self.run.origin() or "").partition(" ")[0]],
            "iterations": counters.iteration,
            "positions": counters.positions,
            "games": counters.games,
            "seconds": round(seconds),
            "device": str(self.plan.devices),
            "elo_over_first_weights": [
                {key: line[key] for key in ("iteration", "elo", "elo_interval")}
                for line in ratings[-1:]
            ],
            # A model gets shared, and the path is the user's own business.
            "config": config.model_dump(mode="json", exclude={"data": {"path"}}),
            "parent": self.run.parent(),
        }
        networks = {MAIN: config.network}
        spec = ModelSpec(game=config.game, networks=networks, search=config.play, card=card)
        return Model(spec, hosts.local(state.champion), self.request.plugins)
