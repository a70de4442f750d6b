"""Work as a series of short steps, between which whoever runs it may save or stop."""

import functools
from collections.abc import Callable, Generator
from typing import Any, NamedTuple, TypeVar

from azjax.core.types import PyTree

T = TypeVar("T")
# Is told the share of some work that is done.
Progress = Callable[[float], None]
# Is told a state that can be resumed, the phase, and its share done. It may raise to stop.
Pause = Callable[[PyTree, str, float], None]


class Step(NamedTuple):
    """Is yielded before a compiled call. The devices may still be computing its state."""

    state: PyTree  # from which the same work would go on exactly
    phase: str
    share: float


class LongStep(NamedTuple):
    """Work, such as a match, that can be stopped whenever it reports progress, and is then redone.

    The `yield` gives its result.
    """

    state: PyTree
    phase: str
    work: Callable[[Progress], Any]


class Underway(NamedTuple):
    """Is yielded before a call that consumes part of the last `Step`'s state.

    It is the last chance to wait for the step's long work and still be able to give that up.
    """

    arrays: PyTree


Steps = Generator[Step | LongStep | Underway, Any, T]


def finish(
    steps: Steps[T],
    pause: Pause = lambda state, phase, share: None,
    underway: Callable[[PyTree], None] = lambda arrays: None,
) -> T:
    """Takes every step, and returns the result.

    Args:
        steps: the work, such as an algorithm's `iteration`.
        pause: is called at each `Step`, and whenever a `LongStep` reports progress.
        underway: is called with each `Underway`'s arrays.

    >>> def count(state):
    ...     while state < 2:
    ...         yield Step(state, "counting", state / 2)
    ...         state += 1
    ...     return state + (yield LongStep(state, "adding", lambda progress: 10))
    >>> finish(count(0), pause=print)
    0 counting 0.0
    1 counting 0.5
    12
    """
    result = None
    while True:
        try:
            step = steps.send(result)
        except StopIteration as end:
            return end.value
        result = None
        if isinstance(step, LongStep):
            result = step.work(functools.partial(pause, step.state, step.phase))
        elif isinstance(step, Underway):
            underway(step.arrays)
        else:
            pause(step.state, step.phase, step.share)
