"""Launching programs on several CPU devices, without a deadlock.

XLA's CPU client has one pool, with a thread for each device. It uses those threads both to launch a
device's part of a program and to run it. A launch keeps its thread while it waits for room in the
device's queue, and a running part keeps its thread while it waits for the other parts in an
exchange. So once a slow device's queue is full, no thread is left to run that device's part.

Here no queue builds up: one program runs, and only the next waits behind it, so that the devices
do not stand idle while the host prepares that one.
"""

import contextlib
import threading
from collections.abc import Callable
from typing import Any

import jax

from azjax.core.types import PyTree

# A device's queue has room for 32 programs. A thread that waits for each result of its own takes
# one place, so a server that runs JAX in at most this many threads leaves room.
MOST_THREADS = 16

_lock = threading.Lock()
_under_way: list[jax.Array] = []  # a result of the program that runs, and of the one that waits


class Paced:
    """A program whose call first waits until at most one such program, from any thread, is left."""

    def __init__(self, program: Callable[..., Any]) -> None:
        self._program: Any = program

    def __call__(self, *arguments: PyTree) -> PyTree:
        with _lock:
            if len(_under_way) > 1:
                earlier, later = _under_way
                # If a program has failed, its own caller gets the error.
                with contextlib.suppress(jax.errors.JaxRuntimeError):
                    # A result that was donated to the later program can no longer be waited for.
                    (later if earlier.is_deleted() else earlier).block_until_ready()
                del _under_way[0]
            results = self._program(*arguments)
            # All of a program's results are ready together, so one will do.
            smallest = min(jax.tree.leaves(results), key=lambda result: result.size)
            if not isinstance(smallest, jax.core.Tracer):
                _under_way.append(smallest)
            return results

    def lower(self, *arguments: PyTree) -> jax.stages.Lowered:
        return self._program.lower(*arguments)
