"""Tasks that come and go, sharing the cores: each thinks for a slice, and then waits its turn."""

import concurrent.futures
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from azjax.core.compiling import on_cpu
from azjax.core.cores import allowed_cores
from azjax.engines.puct_step import MOST_CORES

TURN_SECONDS = 0.03
T = TypeVar("T")
Stop = Callable[[], bool]


class Overloaded(Exception):
    """Too many tasks are under way."""


class Pool:
    """Up to `max_tasks` tasks, of any engines. A short one does not wait for long ones to end."""

    def __init__(self, max_tasks: int, cores_a_task: int = 1) -> None:
        self._max_tasks = max_tasks
        self._at_once = max(min(allowed_cores(), MOST_CORES) // cores_a_task, 1) if on_cpu() else 1
        self._threads = concurrent.futures.ThreadPoolExecutor(max_tasks)
        self._queue: list[object] = []  # a ticket for each task; those at the front are thinking
        self._changed, self._closed = threading.Condition(), False

    def run(self, work: Callable[[Stop], T], stop: Stop) -> concurrent.futures.Future[T]:
        """Any work that often asks whether to stop. It waits its turn inside that question."""
        ticket = object()
        with self._changed:
            if len(self._queue) >= self._max_tasks:
                raise Overloaded
            self._queue.append(ticket)
        future = self._threads.submit(self._in_turns, work, stop, ticket)
        future.add_done_callback(lambda _: self._leave(ticket))  # It may be cancelled unstarted.
        return future

    def close(self) -> None:
        """The tasks under way answer with what they have."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._threads.shutdown()

    def _in_turns(self, work: Callable[[Stop], T], stop: Stop, ticket: object) -> T:
        turn_ends = 0.0

        def between_slices() -> bool:
            nonlocal turn_ends
            if time.monotonic() > turn_ends:
                with self._changed:
                    self._leave(ticket)
                    self._queue.append(ticket)
                turn_ends = self._wait_for_turn(ticket)
            return self._closed or stop()

        try:
            turn_ends = self._wait_for_turn(ticket)
            return work(between_slices)
        finally:
            self._leave(ticket)

    def _wait_for_turn(self, ticket: object) -> float:
        """Gives the time at which the turn will end."""
        with self._changed:
            self._changed.wait_for(lambda: self._closed or ticket in self._queue[: self._at_once])
        return time.monotonic() + TURN_SECONDS

    def _leave(self, ticket: object) -> None:
        with self._changed:
            if ticket in self._queue:
                self._queue.remove(ticket)
            self._changed.notify_all()
