"""Cutting a budget into slices, between which a search can report, or be stopped."""

import math
import time
from collections.abc import Callable, Iterator

SLICE_SECONDS = 0.05
# Before the speed is known. On a clock, a single simulation has to do.
FIRST_SLICE = 32


def slice_sizes(
    simulations: int | None, deadline: float, stop: Callable[[], bool]
) -> Iterator[int]:
    """The simulations of each slice. The caller runs one before asking for the next.

    Time spent inside `stop`, where a pool makes a task wait, does not count as slowness.
    """
    limit = math.inf if simulations is None else simulations
    done, spent = 0, 0.0
    while done < limit and not stop():
        began = time.monotonic()
        seconds_left = deadline - began
        if done:
            rate = done / max(spent, 1e-6)
            # At most half the time left, in case this slice runs slower than the last.
            size = min(max(1, rate * SLICE_SECONDS), rate * seconds_left / 2)
        else:
            size = FIRST_SLICE if simulations and math.isinf(deadline) else 1
        size = int(min(size, limit - done))
        if size < 1 or seconds_left <= 0:
            return
        yield size
        done, spent = done + size, spent + time.monotonic() - began
