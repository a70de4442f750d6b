"""What the processes of one job do together. Every process must make the same calls in turn.

With one process, none of this costs anything.
"""

from collections.abc import Callable
from typing import TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils

from azjax.core.types import PyTree

T = TypeVar("T")


def is_leader() -> bool:
    """The leader alone writes logs and models."""
    return jax.process_index() == 0


def gather(values: PyTree) -> np.ndarray:
    """`[processes, ...]`: every process's small array of 32-bit numbers."""
    if jax.process_count() == 1:
        return np.asarray(values)[None]
    return np.asarray(multihost_utils.process_allgather(np.asarray(values)))


def wait_for_all() -> None:
    """A barrier: returns once every process has called it."""
    gather(0)


def whole(tree: PyTree) -> PyTree:
    """Arrays that are spread over the devices, as whole NumPy arrays in every process."""
    if jax.process_count() == 1:
        return jax.device_get(tree)
    return multihost_utils.process_allgather(tree, tiled=True)


def local(tree: PyTree) -> PyTree:
    """Arrays that every device has a copy of, as this process's first copy."""

    def first_copy(leaf: PyTree) -> PyTree:
        return np.asarray(leaf.addressable_data(0)) if isinstance(leaf, jax.Array) else leaf

    return jax.tree.map(first_copy, tree)


def largest(values: list[int]) -> list[int]:
    """Each of these numbers at its largest over all processes."""
    return gather(values).max(axis=0).tolist()


def on_leader(
    work: Callable[[Callable[[float], None]], T], progress: Callable[[float], None]
) -> T | None:
    """The leader works, and gets the result. All report progress together, so that all can stop."""

    def progress_together(share: float) -> None:
        gather(True)
        progress(share)

    if not is_leader():
        while gather(False).any():
            progress(0.0)
        return None
    result = work(progress_together)
    gather(False)
    return result
