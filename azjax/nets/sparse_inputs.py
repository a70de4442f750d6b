"""What the sparse network reads: features of the kept points, and which of them share a window."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.config.settings import NetworkConfig
from azjax.core.game import input_planes
from azjax.games.gomoku.kept_points import KINDS, MARKS, KeptPoints

# There is a kind of link for each of these. It counts the windows of those kinds that two share.
LINKS = (0,), (1,), (2, 3), (-1,), (-2, -3)
# A point lies in more windows of the emptier kinds, so their counts are scaled down further.
COUNT_SCALES = np.array([0.09, 0.18, 0.45, 0.75], np.float32)[np.abs(KINDS)]


class SparseInputs(NamedTuple):
    """For one position; a batch leads with `B`."""

    points: Array  # [M] as in `KeptPoints`
    kept: Array  # [M] bool
    features: list[Array]  # [M, F] each: the counts of windows, then each of `network.inputs`
    links: Array  # [M, 5, M] uint8: for each of LINKS, the windows that two points share


def sparse_inputs(game: Any, config: NetworkConfig, state: Any) -> SparseInputs:
    found: KeptPoints = game.kept_points(state, config.points)
    counts = [jax.lax.population_count(starts).sum(axis=0) for starts in found.windows]
    features = [jnp.stack([*counts, found.kept], axis=1) * np.append(COUNT_SCALES, np.float32(1))]
    for name in config.inputs:
        if name == "threats":
            features.append((found.marks[:, None] >> np.arange(MARKS, dtype=np.uint32)) & 1)
        else:
            planes = input_planes(game, [name], state)
            features.append(planes.reshape(-1, planes.shape[-1])[found.points])
    links = _links(found)
    return SparseInputs(found.points, found.kept, list(map(jnp.float32, features)), links)


def inputs_from_planes(game: Any, config: NetworkConfig, planes: Array) -> SparseInputs:
    """From `[H, W, C]` planes. Black is taken to move if the sides have as many stones."""
    own, opposing = planes[..., 0], planes[..., 1]
    player = own.sum() != opposing.sum()
    board = jnp.where(player, opposing - own, own - opposing)
    return sparse_inputs(game, config, game.arrange(board, player))


def _links(found: KeptPoints) -> Array:
    windows = dict(zip(KINDS, found.windows, strict=True))
    by_link = [sum(windows[kind] for kind in kinds) for kinds in LINKS]
    # Stacked, so that XLA works these out once, and not again for each pair of points.
    facts = jnp.stack([jnp.uint32(found.lines), sum(found.windows), *by_link])

    def shared_along(direction: int) -> Array:
        lines, all_windows = facts[:2, direction]
        own_windows = facts[2:, direction].T[..., None]
        return own_windows & jnp.where(lines[:, None] == lines, all_windows, 0)[:, None]

    shared = functools.reduce(jnp.bitwise_or, map(shared_along, range(4)))
    is_another = ~jnp.eye(len(found.points), dtype=bool)[:, None]
    return jnp.where(is_another, jax.lax.population_count(shared), 0).astype(jnp.uint8)
