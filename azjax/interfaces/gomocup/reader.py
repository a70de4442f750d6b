"""The manager's lines, read on a thread of their own so that a search can be stopped."""

import collections
import threading
import time
from collections.abc import Iterable
from typing import NamedTuple

# An END this close behind a request was sent with it, as by a script that wants the full answer.
TOGETHER_SECONDS = 0.1


class _Line(NamedTuple):
    text: str
    arrived: float


class CommandReader:
    """An iterator over the lines that are not blank, up to `END` or the end of input."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._waiting: collections.deque[_Line] = collections.deque()
        self._changed = threading.Condition()
        self._latest_arrived = 0.0  # of the lines handed out
        threading.Thread(target=self._read, args=(lines,), daemon=True).start()

    def __iter__(self) -> "CommandReader":
        return self

    def __next__(self) -> str:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting)
            if self._waiting[0].text.upper() == "END":
                raise StopIteration
            text, self._latest_arrived = self._waiting.popleft()
            return text

    def asks_to_stop(self) -> bool:
        """Whether a line that is still waiting ends the search for the latest request."""
        with self._changed:
            return any(
                text.upper() == "YXSTOP"
                or (text.upper() == "END" and arrived > self._latest_arrived + TOGETHER_SECONDS)
                for text, arrived in self._waiting
            )

    def _read(self, lines: Iterable[str]) -> None:
        try:
            for text in filter(None, map(str.strip, lines)):
                self._add(text)
        finally:
            self._add("END")

    def _add(self, text: str) -> None:
        with self._changed:
            self._waiting.append(_Line(text, time.monotonic()))
            self._changed.notify()
