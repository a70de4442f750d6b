"""What the sparse network reads: features of the kept points, and which of them share a window."""

import functools
from collections.abc import Callable
from typing import NamedTuple, NoReturn, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.core.fusing import unfused
from azjax.core.game import input_planes
from azjax.core.types import PyTree, State
from azjax.errors import UserError
from azjax.games.gomoku.game import Gomoku
from azjax.games.gomoku.kept_points import KINDS, MARKS, KeptPoints
from azjax.nets.network import Network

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


def inputs_from_state(network: Network, state: State) -> SparseInputs:
    """Of one position."""
    return _inputs(network, state, lambda name: input_planes(network.game, [name], state))


def plane_names(network: Network) -> tuple[str, ...]:
    """The groups of planes that hold all that the network reads. Renju needs the colour."""
    names = network.config.inputs
    needs_colour = _gomoku(network).rule == "renju" and not WITH_COLOUR.intersection(names)
    return (*names, "fouls") if needs_colour else names


def inputs_from_planes(network: Network, planes: Array) -> SparseInputs:
    """From one position's `[H, W, C]` planes, of the groups that `plane_names` gives."""
    game, names = _gomoku(network), plane_names(network)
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
    return _inputs(network, game.arrange(board, jnp.logical_not(is_black)), groups.__getitem__)


def _gomoku(network: Network) -> Gomoku:
    return cast(Gomoku, network.game)


@jax.custom_jvp
def _without_gradient(planes: Array) -> Array:
    return jnp.float32(planes)


@_without_gradient.defjvp
def _refuse_gradient(primals: PyTree, tangents: PyTree) -> NoReturn:
    raise UserError(
        "a sparse network has no gradient by its planes, since it counts whole stones; "
        "differentiate by the features of network.inputs(states)."
    )


def _inputs(network: Network, state: State, planes_of: Callable[[str], Array]) -> SparseInputs:
    """Only the stones, the mover and the fouls are read from `state`."""
    found = _gomoku(network).kept_points(state, network.config.points)
    counts = [unfused(sum(jax.lax.population_count(starts))) for starts in found.windows]
    features = [jnp.stack([*counts, found.kept], axis=1) * np.append(COUNT_SCALES, np.float32(1))]
    for name in network.config.inputs:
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
    own, every = jnp.stack(by_link, axis=-1), unfused(sum(found.windows))

    def shared_along(direction: int) -> Array:
        lines = found.lines[direction]
        in_line = jnp.where(lines[:, None] == lines, every[direction], 0)
        return own[direction][..., None] & in_line[:, None]

    shared = functools.reduce(jnp.bitwise_or, map(shared_along, range(4)))
    is_another = ~jnp.eye(len(found.points), dtype=bool)[:, None]
    return jnp.where(is_another, jax.lax.population_count(shared), 0).astype(jnp.uint8)
