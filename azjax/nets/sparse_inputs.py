"""What the sparse network reads: features of the kept points, and which of them share a window."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.config.settings import NetworkConfig
from azjax.core.game import input_planes
from azjax.errors import UserError
from azjax.games.gomoku.kept_points import KINDS, MARKS, KeptPoints

# There is a kind of link for each of these. It counts the windows of those kinds that two share.
LINKS = (0,), (1,), (2, 3), (-1,), (-2, -3)
# A point lies in more windows of the emptier kinds, so their counts are scaled down further.
COUNT_SCALES = np.array([0.09, 0.18, 0.45, 0.75], np.float32)[np.abs(KINDS)]
# The groups of planes whose last is 1 if Black moves.
WITH_COLOUR = frozenset({"plain", "fouls"})


class SparseInputs(NamedTuple):
    """For one position; a batch leads with `B`."""

    points: Array  # [M] as in `KeptPoints`
    kept: Array  # [M] bool
    features: list[Array]  # [M, F] each: the counts of windows, then each of `network.inputs`
    links: Array  # [M, 5, M] uint8: for each of LINKS, the windows that two points share


def sparse_inputs(game: Any, config: NetworkConfig, state: Any) -> SparseInputs:
    return _inputs(game, config, state, lambda name: input_planes(game, [name], state))


def plane_names(game: Any, config: NetworkConfig) -> tuple[str, ...]:
    """The groups of planes that hold all that the network reads. Renju needs the colour."""
    needs_colour = game.rule == "renju" and not WITH_COLOUR.intersection(config.inputs)
    return (*config.inputs, "fouls") if needs_colour else config.inputs


def inputs_from_planes(game: Any, config: NetworkConfig, planes: Array) -> SparseInputs:
    """From one position's `[H, W, C]` planes, of the groups that `plane_names` gives."""
    names = plane_names(game, config)
    shapes = jax.eval_shape(lambda: [input_planes(game, [name], game.init()) for name in names])
    ends = np.cumsum([group.shape[-1] for group in shapes]).tolist()
    if planes.shape != (wanted := (game.size, game.size, ends[-1])):
        raise UserError(
            f"this network takes planes of shape {wanted}, not {planes.shape}; make them with "
            "network.planes."
        )
    planes = _without_gradient(planes)
    groups = dict(zip(names, jnp.split(planes, ends[:-1], axis=-1), strict=True))
    # Where no plane gives the colour, the rules treat both alike.
    is_black = next((groups[name][0, 0, -1] > 0 for name in names if name in WITH_COLOUR), True)
    board = jnp.where(is_black, 1, -1) * (planes[..., 0] - planes[..., 1])
    return _inputs(game, config, game.arrange(board, jnp.logical_not(is_black)), groups.__getitem__)


@jax.custom_jvp
def _without_gradient(planes: Array) -> Array:
    return jnp.float32(planes)


@_without_gradient.defjvp
def _refuse_gradient(primals: Any, tangents: Any) -> NoReturn:
    raise UserError(
        "a sparse network has no gradient by its planes, since it counts whole stones; "
        "differentiate by the features of network.inputs(states)."
    )


def _inputs(
    game: Any, config: NetworkConfig, state: Any, planes_of: Callable[[str], Array]
) -> SparseInputs:
    """Only the stones, the mover and the fouls are read from `state`."""
    found: KeptPoints = game.kept_points(state, config.points)
    counts = [jax.lax.population_count(starts).sum(axis=0) for starts in found.windows]
    features = [jnp.stack([*counts, found.kept], axis=1) * np.append(COUNT_SCALES, np.float32(1))]
    for name in config.inputs:
        if name == "threats":
            features.append((found.marks[:, None] >> np.arange(MARKS, dtype=np.uint32)) & 1)
        else:
            planes = planes_of(name)
            features.append(planes.reshape(-1, planes.shape[-1])[found.points])
    links = _links(found)
    return SparseInputs(found.points, found.kept, list(map(jnp.float32, features)), links)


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
