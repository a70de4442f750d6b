"""What the brain says about one search: to any user, and to Yixin-Board's display."""

import time
from collections.abc import Callable, Iterable

from azjax.engines.engine import Option, Thought
from azjax.games.gomoku.prover.defending import FoundDefences
from azjax.games.points import format_point
from azjax.interfaces.gomocup.stones import Stones

SECONDS_BETWEEN_LINES = 1.0
MARKED_MOVES = 8


class Messages:
    """The `MESSAGE` lines of one search.

    Args:
        send: writes one line to the manager.
        rows_first: the manager sends points as row,column. The brain then plays on the transposed
            board, so only the names of points, such as `h8`, have to be turned back.
        live: mark the moves on Yixin-Board's board as the search goes on.
        lines: how many of the best moves to list.
    """

    def __init__(
        self,
        send: Callable[[str], None],
        stones: Stones,
        *,
        rows_first: bool,
        live: bool,
        lines: int,
    ) -> None:
        self._send, self._stones = send, stones
        self._rows_first, self._live, self._lines = rows_first, live, lines
        self._marks: list[str] = []
        self._sent_at = time.monotonic()

    def so_far(self, thought: Thought) -> None:
        """During the search: the marks that have changed, and each second the lines."""
        self._mark(thought)
        is_due = time.monotonic() > self._sent_at + SECONDS_BETWEEN_LINES
        if is_due and (self._live or self._lines):
            self._describe(thought)

    def final(self, thought: Thought) -> None:
        """At its end."""
        self._mark(thought)
        self._describe(thought)

    def defences(self, found: FoundDefences) -> None:
        """Before the search: the threat, and the moves that are not proven to lose."""
        if not found.threat:
            self._send("MESSAGE no threat found")
            return
        for move in found.losing if self._live else ():
            self._send(f"MESSAGE REALTIME LOSE {self._stones.format_point(move)}")
        self._send(f"MESSAGE threat {self._names(found.threat)}")
        self._send(f"MESSAGE defences {self._names(found.holding) or 'none'}")

    def _mark(self, thought: Thought) -> None:
        point, marks = self._stones.format_point, ["REFRESH"]
        for option in thought.options[:MARKED_MOVES]:
            if option.value is not None:
                state = "LOST" if option.proven and option.value < 0 else "DONE"
                marks += [f"POS {point(option.line[0])}", f"{state} {point(option.line[0])}"]
        marks.append(f"BEST {point(thought.action)}")
        if self._live and set(marks) != set(self._marks):
            for mark in marks:
                self._send(f"MESSAGE REALTIME {mark}")
        self._marks = marks

    def _describe(self, thought: Thought) -> None:
        for rank, option in enumerate(thought.options[: self._lines], start=1):
            if option.value is not None:
                facts = f"{win_rate(option.value)} visits {option.visits} {self._line(option)}"
                self._send(f"MESSAGE ({rank}) {facts}")
        best = self._line(thought.options[0])
        self._send(f"MESSAGE {win_rate(thought.value)} simulations {thought.simulations} {best}")
        self._sent_at = time.monotonic()

    def _line(self, option: Option) -> str:
        return f"line {self._names(option.line)}"

    def _names(self, actions: Iterable[int]) -> str:
        size, names = self._stones.size, []
        for action in actions:
            row, column = divmod(action, size)
            if self._rows_first:
                row, column = column, row
            names.append(format_point(row, column, size))
        return " ".join(names)


def win_rate(value: float | None) -> str:
    """A value from -1 to 1, as a chance in words."""
    return f"win {(1 + (value or 0)) / 2:.0%}"
