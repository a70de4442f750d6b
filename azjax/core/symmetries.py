"""The eight symmetries of a square board."""

import functools

import numpy as np


@functools.cache
def square_symmetries(size: int) -> np.ndarray:
    """`[8, size * size]`: for each symmetry and point, the point whose content moves there."""
    points = np.arange(size * size).reshape(size, size)
    turned = [np.rot90(board, turns) for board in (points, points.T) for turns in range(4)]
    return np.stack(turned).reshape(8, -1)
