"""The run driver: it repeats any `state -> (state, metrics)`, and sees to saving and stopping."""

import contextlib
import dataclasses
import math
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from azjax.errors import UserError
from azjax.storage.run import Metrics

# Called between compiled calls with a state that can be resumed, the phase, and its share done.
Pause = Callable[[Any, str, float], None]
Iterate = Callable[[Any, Pause], tuple[Any, Metrics]]


def ending_signals() -> list[signal.Signals]:
    """SIGTERM, and a closed terminal's SIGHUP unless `nohup` has asked for it to be ignored."""
    found = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
    return [number for number in found if signal.getsignal(number) != signal.SIG_IGN]


def check_minutes(minutes: float | None) -> float | None:
    if minutes is not None and not 0 < minutes < math.inf:
        raise UserError(f"--minutes must be above 0, not {minutes}.")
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
    """When to stop. None of this changes a number computed."""

    iterations: int
    minutes: float | None = None
    signal_number: int | None = None
    asked: bool = False
    started: float = dataclasses.field(default_factory=time.monotonic)

    @property
    def is_due(self) -> bool:
        late = self.minutes is not None and time.monotonic() - self.started >= 60 * self.minutes
        return late or self.asked or self.signal_number is not None

    @property
    def status(self) -> int:
        """What a command exits with."""
        return 128 + self.signal_number if self.signal_number else 0

    @contextlib.contextmanager
    def on_signals(self) -> Iterator[None]:
        """Ctrl-C and SIGTERM ask for a stop. A second Ctrl-C does not wait for it."""

        def ask(number: int, frame: Any) -> None:
            if self.signal_number == number == signal.SIGINT:
                raise KeyboardInterrupt
            self.signal_number = number

        in_main_thread = threading.current_thread() is threading.main_thread()
        with contextlib.ExitStack() as restore:
            for number in [signal.SIGINT, *ending_signals()] if in_main_thread else ():
                restore.callback(signal.signal, number, signal.signal(number, ask))
            yield


class Start(NamedTuple):
    """A state that is on disk, and how much training it took."""

    state: Any
    iterations: int
    seconds: float


class _Stopping(Exception):
    """Leaves an iteration from inside a pause."""


def drive(
    start: Start,
    iterate: Iterate,
    *,
    record: Callable[[Any, Metrics], None],
    save: Callable[[Any, float], None],
    save_minutes: float,
    stop: Stop,
    watcher: Watcher,
    agree: Callable[[list[int]], list[int]] = lambda values: values,
) -> None:
    """Iterates until `stop`. Each iteration is recorded before any checkpoint that holds it.

    `agree` gives the largest of each number over all processes, so that they act as one.
    """
    began = saved_at = time.monotonic()
    state = saved = start.state

    def seconds() -> float:
        return start.seconds + time.monotonic() - began

    def save_or_stop(state: Any, save_after_minutes: float) -> None:
        nonlocal saved, saved_at
        late = time.monotonic() - saved_at >= 60 * save_after_minutes
        stopping, saving, signal_number = agree([stop.is_due, late, stop.signal_number or 0])
        stop.signal_number = stop.signal_number or signal_number or None
        if state is not saved and (stopping or saving):
            save(state, seconds())
            saved, saved_at = state, time.monotonic()
        if stopping:
            raise _Stopping

    def pause(state: Any, phase: str, share: float) -> None:
        # The end of an iteration is the neater place to save, so it gets a minute to arrive.
        save_or_stop(state, save_minutes + 1)
        watcher.progress(phase, share)

    watcher.begin(start.iterations)
    with contextlib.suppress(_Stopping):
        for _ in range(start.iterations, stop.iterations):
            state, metrics = iterate(state, pause)
            metrics["seconds"] = round(seconds(), 2)
            record(state, metrics)
            watcher.iteration(metrics)
            save_or_stop(state, save_minutes)
        save_or_stop(state, 0)
