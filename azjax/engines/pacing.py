"""Cutting a budget into slices, between which a search can report, or be stopped."""

import math

# Slices lengthen as a search goes on, since starting one costs time in proportion to the tree.
SHORTEST_SECONDS, LONGEST_SECONDS, SHARE_OF_TIME_SPENT = 0.05, 0.25, 0.02
# Before the speed is known. On a clock, a single simulation has to do.
FIRST_SLICE = 32


def next_slice(left: float, seconds_left: float, done: int, seconds_spent: float) -> int:
    """The simulations to run next, of those `left`; 0 when it is time to answer.

    >>> [next_slice(1000, left, done=100, seconds_spent=0.1) for left in (math.inf, 0.02, 0.001)]
    [50, 10, 0]
    """
    if seconds_left <= 0:
        return 0
    if not done:
        is_counted = math.isinf(seconds_left) and not math.isinf(left)
        return int(min(left, FIRST_SLICE if is_counted else 1))
    rate = done / max(seconds_spent, 1e-6)
    seconds = min(max(SHORTEST_SECONDS, SHARE_OF_TIME_SPENT * seconds_spent), LONGEST_SECONDS)
    # At most half the time left, in case this slice runs slower than the last.
    return int(min(left, max(1, rate * seconds), rate * seconds_left / 2))
