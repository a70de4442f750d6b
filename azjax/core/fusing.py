"""Keeping XLA from fusing where that costs time. It takes NumPy arrays too, and imports no JAX."""

from typing import Any

AnyArray = Any  # NumPy's or JAX's


def unfused(array: AnyArray) -> AnyArray:
    """The same integers, written to memory once. Floats would go to a slow library kernel.

    On a CPU, XLA copies elementwise work into each of its readers, and repeats it for every slice
    or broadcast that they take. It does not do so with a reduction. `optimization_barrier` would
    say this plainly, but JAX 0.10 removes those before it fuses.

    >>> import numpy as np
    >>> unfused(np.array([3, -1])).tolist()
    [3, -1]
    """
    return array.__array_namespace__().broadcast_to(array, (2, *array.shape)).max(axis=0)
