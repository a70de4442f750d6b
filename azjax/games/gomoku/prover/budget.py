"""How much a prover may do."""

import math
import time
from collections.abc import Callable

DEFAULT_SECONDS = 10.0
NODES_BETWEEN_CHECKS = 32


class BudgetExhausted(Exception):
    """The budget has run out."""


class NodeBudget:
    """Counts nodes, each one position looked at, and raises `BudgetExhausted` at the first limit.

    Args:
        nodes: the most to count, or None.
        seconds: the longest to take from now, or None.
        stop: ends the search by returning true.
    """

    def __init__(self, nodes: int | None, seconds: float | None, stop: Callable[[], bool]) -> None:
        self.used = 0
        self._most = math.inf if nodes is None else nodes
        self._deadline = math.inf if seconds is None else time.monotonic() + seconds
        self._stop = stop
        self._next_check = NODES_BETWEEN_CHECKS

    def spend(self, nodes: int = 1) -> None:
        self.used += nodes
        if self.used >= self._next_check:
            if self.used >= self._most or time.monotonic() >= self._deadline or self._stop():
                raise BudgetExhausted
            self._next_check = self.used + NODES_BETWEEN_CHECKS

    def allow_only(self, nodes: int) -> None:
        """At most this many more."""
        self._most = min(self._most, self.used + nodes)
