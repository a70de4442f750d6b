"""Random moves that look natural, for openings and for the careless levels."""

import jax.numpy as jnp
import numpy as np
from jax import Array


def opening_logits(board: Array) -> Array:
    """`[A]`: the first stone goes anywhere, seldom on the edge; the others near those so far."""
    size = len(board)
    places = np.stack(np.divmod(np.arange(size * size), size), axis=-1)
    from_edge = np.minimum(places, size - 1 - places).min(axis=-1)
    nearness = (((places[:, None] - places) ** 2).sum(axis=-1) + 4.0) ** -2
    pull = (board != 0).reshape(-1) @ nearness.astype(np.float32)
    return jnp.log((pull + 1e-9) * (1.0 + from_edge))


def beside_stones(board: np.ndarray) -> np.ndarray:
    """`[A]` bool: the points that have a stone on or next to them."""
    stones = np.pad(board != 0, 1)
    return np.lib.stride_tricks.sliding_window_view(stones, (3, 3)).any(axis=(2, 3)).reshape(-1)
