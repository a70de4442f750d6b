"""What the sparse network reads: features of the kept points, and which of them share a window."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.config.settings import NetworkConfig
from azjax.games.kept_points import KINDS, MARKS, KeptPoints
from azjax.games.lines import cover, lowest_bit
from azjax.games.protocol import input_planes

# Two points are linked in one of these ways if a window of one of those kinds holds both.
LINKS = (1,), (2, 3), (-1,), (-2, -3)
# A point lies in more windows of the emptier kinds, so their counts are scaled down further.
COUNT_SCALES = np.array([0.09, 0.18, 0.45, 0.75], np.float32)[np.abs(KINDS)]
LINE_ROOM = 32  # places are numbered line by line, this many to a line


class SparseInputs(NamedTuple):
    """For one position; a batch leads with `B`."""

    points: Array  # [M] as in `KeptPoints`
    kept: Array  # [M] bool
    features: list[Array]  # [M, F] each: the counts of windows, then each of `network.inputs`
    links: Array  # [M, 4, M] bool: by each of LINKS, the points that each is linked to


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
    links = _links(found, game.in_a_row)
    return SparseInputs(found.points, found.kept, list(map(jnp.float32, features)), links)


def inputs_from_planes(game: Any, config: NetworkConfig, planes: Array) -> SparseInputs:
    """From `[H, W, C]` planes. Black is taken to move if the sides have as many stones."""
    own, opposing = planes[..., 0], planes[..., 1]
    player = own.sum() != opposing.sum()
    board = jnp.where(player, opposing - own, own - opposing)
    return sparse_inputs(game, config, game.arrange(board, player))


def _links(found: KeptPoints, length: int) -> Array:
    """A point's windows along one line cover one unbroken stretch, so a link is a comparison."""
    windows = dict(zip(KINDS, found.windows, strict=True))
    stretches = [cover(sum(windows[kind] for kind in kinds), length) for kinds in LINKS]
    line_begins = LINE_ROOM * jnp.uint32(found.lines)
    # Stacked, so that XLA works these out once, and not again for each pair of points.
    facts = jnp.stack(
        [
            line_begins + found.places,
            *(line_begins + lowest_bit(stretch) for stretch in stretches),
            *(jax.lax.population_count(stretch) for stretch in stretches),
        ]
    )

    def along(direction: int) -> Array:
        places = facts[0, direction]
        begins, lengths = jnp.split(facts[1:, direction].T[..., None], 2, axis=1)
        # The difference is unsigned, so it is huge for a place before the stretch.
        return places - begins < lengths

    return functools.reduce(jnp.logical_or, map(along, range(4)))
