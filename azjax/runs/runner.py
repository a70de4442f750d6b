"""The runner: it takes an algorithm's steps, and between them sees to saving and stopping."""

import _thread
import contextlib
import dataclasses
import math
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple

from azjax.core.types import PyTree
from azjax.errors import UserError
from azjax.learn.steps import Steps, finish
from azjax.storage.run import Metrics

Iteration = Callable[[PyTree], Steps[tuple[PyTree, Metrics]]]
# A stop that is due waits this long for the step under way, and then gives that step up.
GRACE_SECONDS = 30.0
WATCH_SECONDS = 0.1
LOOK_SECONDS = 1.0
# A few quick steps must not let the host run far ahead of slower ones.
MOST_GROWTH = 4


class StepAbandoned(BaseException):
    """Raised in the main thread, from the wait for a step that has outlasted a stop's grace."""


def ending_signals() -> list[signal.Signals]:
    """SIGTERM, and a closed terminal's SIGHUP unless `nohup` has asked for it to be ignored."""
    found = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
    return [number for number in found if signal.getsignal(number) != signal.SIG_IGN]


def check_minutes(minutes: float | None) -> float | None:
    """A limit on time, or None for no limit. It is returned if it is above 0 and finite."""
    if minutes is not None and not 0 < minutes < math.inf:
        raise UserError(f"the minutes must be above 0, not {minutes}.", argument="minutes")
    return minutes


class Watcher:
    """Is told what a run is doing. This one shows only its notes."""

    def note(self, text: str) -> None:
        """Something has gone wrong, and the run goes on."""
        warnings.warn(text, stacklevel=2)

    def devices(self, text: str) -> None:
        """Which devices the run will use, and how much of their memory."""

    def begin(self, done: int) -> None:
        """Training starts, after `done` iterations."""

    def progress(self, phase: str, share: float) -> None:
        """How far the current phase of the current iteration has got."""

    def iteration(self, metrics: Metrics) -> None:
        """An iteration has finished."""


@dataclasses.dataclass
class Stop:
    """When to stop. None of this changes a number computed.

    Args:
        iterations: stop when the whole run has done this many.
        minutes: stop this long after the `Stop` was made.
    """

    iterations: int
    minutes: float | None = None
    signal_number: int | None = None  # of the signal that has asked for a stop
    asked: bool = False  # set it to ask for one
    started: float = dataclasses.field(default_factory=time.monotonic)
    abandoned: bool = False  # a step was given up. XLA cannot cancel it, so it is still computing.
    _step_began: float | None = None  # set while there is a step that may be given up
    _is_overdue: bool = False

    @property
    def is_due(self) -> bool:
        """Whether the minutes are up, or a signal or the program has asked for a stop."""
        late = self.minutes is not None and time.monotonic() - self.started >= 60 * self.minutes
        return late or self.asked or self.signal_number is not None

    @property
    def status(self) -> int:
        """What a command exits with."""
        return 128 + self.signal_number if self.signal_number else 0

    @contextlib.contextmanager
    def on_signals(self) -> Iterator[None]:
        """Ctrl-C and SIGTERM ask for a stop. A second Ctrl-C does not wait for it."""

        def ask(number: int, frame: object) -> None:
            if self._is_overdue:  # This is `_watch` calling.
                self._is_overdue = False
                if self._step_began is not None:
                    self.abandoned = True
                    raise StepAbandoned
            elif self.signal_number == number == signal.SIGINT:
                raise KeyboardInterrupt
            else:
                self.signal_number = number

        with contextlib.ExitStack() as restore:
            if threading.current_thread() is threading.main_thread():
                for number in [signal.SIGINT, *ending_signals()]:
                    restore.callback(signal.signal, number, signal.signal(number, ask))
                finished = threading.Event()
                watch = threading.Thread(target=self._watch, args=[finished], daemon=True)
                watch.start()
                restore.callback(watch.join)
                restore.callback(finished.set)
            yield

    def begin_step(self) -> None:
        """Until `end_step`, the main thread may get `StepAbandoned`."""
        self._step_began = time.monotonic()

    def end_step(self) -> None:
        self._step_began = None

    def _watch(self, finished: threading.Event) -> None:
        """JAX answers signals while it waits for a result, so one can break that wait."""
        due_since = math.inf
        while not finished.wait(WATCH_SECONDS):
            now, began = time.monotonic(), self._step_began
            if self.is_due:
                due_since = min(due_since, now)
            if began is not None and now - max(began, due_since) >= GRACE_SECONDS:
                self._is_overdue = True
                _thread.interrupt_main(signal.SIGINT)
                due_since = now


class Pace:
    """Counts out the steps between looks, so that they take about a second.

    A look waits for the devices, and for the other processes. These must all look at the same step,
    so the pace counts steps, and learns only from times on which they have agreed.
    """

    def __init__(self) -> None:
        self._strides: dict[str, int] = {}  # the steps from one look to the next, by phase
        self._phase: str | None = None
        self._steps = 0  # begun since the last look
        self._since = time.monotonic()

    @property
    def milliseconds(self) -> int:
        """Since the last look, by this process's clock."""
        return min(round(1000 * (time.monotonic() - self._since)), 2**31 - 1)

    @property
    def stride_is_done(self) -> bool:
        return self._phase is None or self._steps >= self._strides.get(self._phase, 1)

    def is_due(self, phase: str) -> bool:
        """Whether to look before the next step. A new phase's steps may be far longer."""
        return phase != self._phase or self.stride_is_done

    def looked(self, phase: str | None, milliseconds: int) -> None:
        """`phase` is that of the next step, or None between iterations."""
        if phase is not None and phase == self._phase:
            fitting = int(self._steps * 1000 * LOOK_SECONDS / max(milliseconds, 1))
            self._strides[phase] = max(1, min(fitting, MOST_GROWTH * self._steps))
        self._phase, self._steps, self._since = phase, 0, time.monotonic()

    def count_step(self) -> None:
        self._steps += 1


class Start(NamedTuple):
    """A state that is on disk, and how much training it took."""

    state: PyTree
    iterations: int
    seconds: float


class _Stopping(Exception):
    """Leaves an iteration from inside a pause."""


def drive(
    start: Start,
    iteration: Iteration,
    *,
    record: Callable[[PyTree, Metrics], None],
    save: Callable[[PyTree, float], None],
    save_minutes: float,
    stop: Stop,
    watcher: Watcher,
    agree: Callable[[list[int]], list[int]] | None = None,
    wait: Callable[[PyTree], object] = lambda arrays: None,
) -> None:
    """Iterates until `stop`. Each iteration is recorded before any checkpoint that holds it.

    The host hands steps to the devices without waiting for them. About once a second it looks: it
    calls `wait` on the state, and then saves or stops if either is due.

    Args:
        start: the state to go on from.
        iteration: from a state to the steps that end in the next state and its metrics.
        record: gets the state and the metrics at the end of each iteration.
        save: gets a state to write as a checkpoint, and the seconds of training so far.
        save_minutes: the time between checkpoints.
        agree: gives the largest of each number over all processes, so that they act as one.
            Without it the process is alone. A stop can then give up a long step, and save the
            state from before it.
        wait: returns once a tree's arrays have been computed.
    """
    began = saved_at = time.monotonic()
    state = saved = last_seen = start.state
    pace, is_alone = Pace(), agree is None

    def seconds() -> float:
        return start.seconds + time.monotonic() - began

    def look(state: PyTree, next_phase: str | None, save_after_minutes: float) -> None:
        nonlocal saved, saved_at, last_seen
        wait(state)
        stop.end_step()
        last_seen = state
        late = time.monotonic() - saved_at >= 60 * save_after_minutes
        own = [stop.is_due, late, stop.signal_number or 0, pace.milliseconds]
        stopping, saving, signal_number, milliseconds = agree(own) if agree else own
        stop.signal_number = stop.signal_number or signal_number or None
        if state is not saved and (stopping or saving):
            save(state, seconds())
            saved, saved_at = state, time.monotonic()
        if stopping:
            raise _Stopping
        pace.looked(next_phase, milliseconds)

    def pause(state: PyTree, phase: str, share: float) -> None:
        if pace.is_due(phase) or (is_alone and stop.is_due):
            # The end of an iteration is the neater place to save, so it gets a minute to arrive.
            look(state, phase, save_minutes + 1)
        pace.count_step()
        watcher.progress(phase, share)
        if is_alone:
            stop.begin_step()

    def underway(arrays: PyTree) -> None:
        if pace.stride_is_done:
            wait(arrays)

    def iterate_or_abandon(state: PyTree) -> tuple[PyTree, Metrics]:
        try:
            try:
                return finish(iteration(state), pause, underway)
            finally:
                stop.end_step()
        except StepAbandoned:
            watcher.note("The step under way would take too long, so the run stops before it.")
            if last_seen is not saved:
                save(last_seen, seconds())
            raise _Stopping from None

    watcher.begin(start.iterations)
    with contextlib.suppress(_Stopping):
        for _ in range(start.iterations, stop.iterations):
            state, metrics = iterate_or_abandon(state)
            metrics["seconds"] = round(seconds(), 2)
            record(state, metrics)
            watcher.iteration(metrics)
            look(state, None, save_minutes)
        look(state, None, 0)
