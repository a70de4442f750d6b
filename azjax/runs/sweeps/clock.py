"""The time that a run has spent training, which leaves out compiling, rating and starting up."""

import time
from pathlib import Path
from typing import NamedTuple

from azjax.storage import folders

Times = dict[str, float]  # seconds, by the `cpu` and by the `wall` clock
NO_TIME: Times = {"cpu": 0.0, "wall": 0.0}


class Reading(NamedTuple):
    """What a run's clock file holds."""

    finished: list[Times]  # the total at the end of each iteration
    total: Times  # with any iteration that was stopped half way


def read_clock(path: Path) -> Reading:
    if not path.exists():
        return Reading([], NO_TIME)
    stored = folders.read_stamped(path, "clock")
    return Reading(stored["finished"], stored["total"])


class TrainingClock:
    """Adds up a run's steps. A step that rates, or in which anything compiles, is not counted."""

    def __init__(self, path: Path, iterations_done: int) -> None:
        self.path, (self.finished, self.total) = path, read_clock(path)
        if len(self.finished) != iterations_done:  # A kill sent the run back to a checkpoint.
            self.total = [NO_TIME, *self.finished[:iterations_done]][-1]
            self.finished = (self.finished + [self.total] * iterations_done)[:iterations_done]
        self._step_began: Times | None = None

    def begin_step(self, phase: str) -> None:
        self.end_step()
        if phase != "rating":
            self._step_began = now()

    def discount_step(self) -> None:
        """The step under way has compiled something."""
        self._step_began = None

    def end_step(self) -> None:
        began, ended = self._step_began, now()
        if began:
            self.total = {name: self.total[name] + ended[name] - began[name] for name in ended}
        self._step_began = None

    def end_iteration(self) -> None:
        self.end_step()
        self.finished.append({name: round(seconds, 3) for name, seconds in self.total.items()})

    def save(self) -> None:
        reading = Reading(self.finished, self.total)._asdict()
        folders.write_json(self.path, folders.format_stamp("clock") | reading, indent=None)


def now() -> Times:
    return {"cpu": time.process_time(), "wall": time.monotonic()}
