"""An algorithm, run in a folder."""

import contextlib
import functools
from collections.abc import Callable

import jax

from azjax.config.files import to_toml
from azjax.core import hosts
from azjax.core.devices import Devices, choose_devices, describe_cores
from azjax.errors import UserError
from azjax.learn.algorithm import Algorithm
from azjax.learn.alphazero import AlphaZero
from azjax.learn.gating import Gate
from azjax.learn.setup import Setup
from azjax.learn.state import TrainState
from azjax.learn.steps import LongStep, Progress, Steps
from azjax.learn.supervised import Supervised
from azjax.runs.callbacks import Callback, find_callbacks, opened
from azjax.runs.cluster import require_agreement
from azjax.runs.datasets.chunks import find_chunks
from azjax.runs.datasets.fingerprint import fingerprint_of, require_same_data, store_fingerprint
from azjax.runs.datasets.reading import stored_extras
from azjax.runs.datasets.stream import ChunkStream
from azjax.runs.evaluation import candidates_score, rate
from azjax.runs.openings import digest_of, read_starts
from azjax.runs.recording import Recorder
from azjax.runs.request import Request
from azjax.runs.resources import Plan, cpu_caution
from azjax.runs.runner import Start, Stop, Watcher, drive
from azjax.runs.starting import begin, forked_checkpoint, resume
from azjax.storage.piece import Piece, write_piece
from azjax.storage.run import RESERVED_METRICS, Metrics


class Trainer:
    """Trains as a request asks. Every process of a job runs one.

    Args:
        request: the run and its settings.
        stop: says when to stop, and afterwards why it did.
        watcher: is told of the progress.
        callback: gets each iteration's metrics and model, and may return True to stop.
        devices: by default, all that the request allows and the settings divide among.
        algorithm: builds the algorithm. By default the settings choose one.
    """

    def __init__(
        self,
        request: Request,
        stop: Stop,
        watcher: Watcher,
        callback: Callback | None = None,
        *,
        devices: Devices | None = None,
        algorithm: Callable[[Setup], Algorithm] | None = None,
    ) -> None:
        self.request, self.stop, self.watcher = request, stop, watcher
        self.config, self.run = request.config, request.run
        self.callback = callback
        self.callbacks: list[Callback] = []  # those to call, once training has started
        self.named_callbacks = find_callbacks(self.config.callbacks)
        self.piece_reached = 0  # the iteration of the piece that was there at the start
        devices = devices or choose_devices(self.config, request.cores)
        self.setup = Setup.build(self.config, devices, request.plugins)
        self.data_fingerprint = ""
        self.algorithm = (algorithm or self._usual_algorithm)(self.setup)
        if taken := RESERVED_METRICS.intersection(self.algorithm.loss_terms):
            raise UserError(
                f"the loss has a term {min(taken)}, which is a metric's name; rename it."
            )
        self.forked = forked_checkpoint(request, self.algorithm)
        self.recorder = Recorder(request, devices, watcher.note)

    def train(self) -> None:
        """Starts or resumes the run, and returns once it has stopped and been saved."""
        devices = self.setup.devices
        plan = Plan.of_training(devices, self.algorithm.shapes)
        cores = describe_cores(devices, self.request.cores)
        self.watcher.devices(f"Devices: {devices}.{cores}")
        with contextlib.ExitStack() as stack:
            stack.enter_context(plan.explaining_shortage())
            if hosts.is_leader():
                if caution := cpu_caution(self.config, self.setup.network, self.request.cores):
                    self.watcher.note(caution)
                stack.enter_context(self.run.locked())
            stack.enter_context(self.stop.on_signals())
            require_agreement(self.run.path, f"{to_toml(self.config)}{self.request.iterations}")
            start = self._start(plan)
            if self.data_fingerprint and hosts.is_leader():
                store_fingerprint(self.run, self.data_fingerprint)
            self._keep_a_later_piece(start.iterations)
            self._leave_piece()
            stack.enter_context(self.recorder.logging_from(start.iterations))
            if hosts.is_leader():
                named = opened(self.named_callbacks, self.run.path, self.config)
                self.callbacks = [*filter(None, [self.callback]), *stack.enter_context(named)]
            drive(
                start,
                self._iteration,
                record=self._record,
                save=self.recorder.save,
                save_minutes=self.config.checkpoints.minutes,
                stop=self.stop,
                watcher=self.watcher,
                agree=hosts.largest if jax.process_count() > 1 else None,
                wait=jax.block_until_ready,
            )
            self._leave_piece()

    def _keep_a_later_piece(self, iteration: int) -> None:
        """A kill sends the run back to a checkpoint, which may be older than its piece."""
        out = self.request.out
        if out and hosts.is_leader() and out.exists():
            self.piece_reached = Piece.open(out).card["iterations"]
            if self.piece_reached > iteration:
                self.watcher.note(
                    f"{out} is from iteration {self.piece_reached}, and stays as it is until the "
                    "run gets there again."
                )

    def _leave_piece(self) -> None:
        """Also at the start, which tries the path, and with each snapshot, in case of a kill."""
        if self.request.out and hosts.is_leader() and max(self.run.models()) >= self.piece_reached:
            write_piece(self.run, self.request.out)

    def _usual_algorithm(self, setup: Setup) -> Algorithm:
        config = setup.config
        if config.data.path:
            setup = setup.with_targets(extras=stored_extras(config.data.path))
            chunks = find_chunks(config, setup.targets, self.watcher.note)
            self.data_fingerprint = fingerprint_of(chunk.fingerprint for chunk in chunks)
            earlier = self.request.forked_run or self.run
            require_same_data(earlier, self.data_fingerprint, config.data.path)
            return Supervised(setup, ChunkStream(config, chunks))
        if openings := read_starts(config, setup.game):
            self.data_fingerprint = digest_of(openings)
            require_same_data(self.run, self.data_fingerprint, config.selfplay.openings)
        gate = Gate(config.gating, functools.partial(candidates_score, setup))
        return AlphaZero(setup, gate if config.gating.every else None, openings)

    def _start(self, plan: Plan) -> Start:
        has_started, has_work = hosts.gather(  # as the leader sees it
            [self.run.has_started, len(self.run.metrics()) < self.request.iterations]
        )[0]
        if has_work:
            plan.compile(self.algorithm.calls())
            self.watcher.devices(f"Memory: {plan}.")
        if has_started:
            return resume(self.request, self.algorithm, self.watcher.note)
        return begin(self.request, self.algorithm, self.recorder, self.forked)

    def _iteration(self, state: TrainState) -> Steps[tuple[TrainState, Metrics]]:
        """The algorithm's iteration, and then a rating if one is due."""
        earlier_champion = state.champion
        learnt = yield from self.algorithm.iteration(state)
        state, metrics = self.algorithm.summarise(learnt)
        every = self.config.rating.every
        if every and state.counters.iteration % every == 0:
            # A stop here saves the iteration as unfinished, so that it is rated on resuming.
            unfinished = learnt._replace(champion=earlier_champion, match_results=None)
            metrics |= yield LongStep(unfinished, "rating", functools.partial(self._rate, state))
        return state, metrics | {"devices": self.setup.devices.count}

    def _rate(self, state: TrainState, progress: Progress) -> Metrics:
        def play(progress: Progress) -> Metrics:
            weights, iteration = hosts.local(state.champion), state.counters.iteration
            return rate(self.setup, self.run, iteration, weights, progress, self.watcher.note)

        return hosts.on_leader(play, progress) or {}

    def _record(self, state: TrainState, metrics: Metrics) -> None:
        self.recorder.record(state, metrics)
        if self.run.snapshot_path(state.counters.iteration).exists():
            self._leave_piece()
        if self.callbacks:
            model = self.recorder.model(state, metrics["seconds"])
            for callback in self.callbacks:
                if callback(dict(metrics), model):
                    self.stop.asked = True
