"""A network shaped like the game: empty points talk along the lines that can still be won.

A window is a stretch of points as long as a winning line. Its kind says whose stones it holds, and
how many. Each channel listens to windows of one kind, and sums the other points in them. So there
are no spatial weights to learn, and the network has all of the board's symmetries.

Features are `[P, C]`, with the points of all boards in one list, so that a direction is a stride.
"""

import functools
import itertools
from collections.abc import Iterable
from typing import NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from azjax.games.gomoku.game import Gomoku
from azjax.nets.layers import Layers, build_heads, pool
from azjax.nets.network import Network, Prediction

STEPS = (0, 1), (1, 0), (1, 1), (1, -1)
# A kind is the mover's stones less the opponent's, where only one of them has any; 3 is 3 or more.
# Channels listen to these kinds in turn.
KINDS = np.array([0, 1, 2, 3, -1, -2, -3, 2, 1, -2, -1, 2, -2, 1, 3, -3])
DEAD = 4
# A point lies in more windows of the emptier kinds, so their sums are scaled down further.
SCALES = np.array([0.06, 0.12, 0.3, 0.5], np.float32)[np.abs(KINDS)]
COUNTED = 8


def _total(terms: Iterable[Array]) -> Array:
    return functools.reduce(jnp.add, terms)


class Windows(NamedTuple):
    """The windows of `length` points on boards of `height` x `width`."""

    height: int
    width: int
    length: int

    def pad(self, x: Array, fill: int = 0) -> Array:
        """`[P, C]` with a margin at each end, so that `along` never reads outside it."""
        return jnp.pad(x, ((self._margin, self._margin), (0, 0)), constant_values=fill)

    def along(self, padded: Array, step: tuple[int, int], sign: int) -> list[Array]:
        """`[P, C]` each: the values 0, 1, ... `length - 1` steps from each point."""
        stride, points = step[0] * self.width + step[1], len(padded) - 2 * self._margin
        starts = (self._margin + sign * k * stride for k in range(self.length))
        return [padded[start : start + points] for start in starts]

    def kinds(self, stones: Array) -> list[Array]:
        """Padded `[P, 1]` for each direction, from `[P, 2]` stones: the kind of the window that
        starts at each point."""
        row, column = np.indices((self.height, self.width)).reshape(2, -1, 1)
        own, opposing = (self.pad(jnp.int32(side)) for side in jnp.split(stones, 2, axis=1))
        kinds = []
        for step in STEPS:
            end = row + step[0] * (self.length - 1), column + step[1] * (self.length - 1)
            fits = (end[0] < self.height) & (end[1] >= 0) & (end[1] < self.width)
            ours, theirs = (_total(self.along(side, step, 1)) for side in (own, opposing))
            live = jnp.tile(fits, (len(stones) // len(row), 1)) & (ours * theirs == 0)
            kinds.append(self.pad(jnp.where(live, (ours - theirs).clip(-3, 3), DEAD), DEAD))
        return kinds

    @property
    def _margin(self) -> int:
        return (self.length - 1) * (self.width + 1)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def exchange(windows: Windows, kinds: list[Array], x: Array) -> Array:
    """`[P, C]`: for each point, the sum of the others in its windows of each channel's kind."""
    padded, wanted, heard = windows.pad(x), np.resize(KINDS, x.shape[1]), []
    for kind, step in zip(kinds, STEPS, strict=True):
        behind, ahead = (
            [jnp.zeros((), x.dtype), *itertools.accumulate(windows.along(padded, step, sign)[1:])]
            for sign in (-1, 1)
        )
        for its, back, forth in zip(
            windows.along(kind, step, -1), behind, ahead[::-1], strict=True
        ):
            heard.append(jnp.where(its == wanted, back + forth, 0))
    return _total(heard) * np.resize(SCALES, x.shape[1]).astype(x.dtype)


# The map is its own transpose. The gradient that JAX derives makes training three times slower.
exchange.defvjp(
    lambda windows, kinds, x: (exchange(windows, kinds, x), kinds),
    lambda windows, kinds, gradient: (None, exchange(windows, kinds, gradient)),
)


class Block(nnx.Module):
    """One round of messages along the windows, added to the empty points' `[P, C]` features."""

    def __init__(self, channels: int, depth: int, pooled: bool, layers: Layers) -> None:
        self.say = layers.linear(channels, channels, gain=1.0, bias=False)
        self.hear = layers.linear(channels, channels, gain=1.0, bias=False)
        self.keep = layers.linear(channels, channels, gain=1.0)
        self.overview = layers.linear(2 * channels, channels, gain=0.01) if pooled else None
        self.out = layers.linear(channels, channels, gain=0.5 / depth)

    def __call__(self, x: Array, empty: Array, windows: Windows, kinds: list[Array]) -> Array:
        y = self.keep(x) + self.hear(exchange(windows, kinds, self.say(x)))
        if self.overview is not None:
            board = -1, windows.height, windows.width, x.shape[1]
            overview = self.overview(pool(x.reshape(board)))
            y = (y.reshape(board) + overview[:, None, None]).reshape(x.shape)
        return jax.nn.relu(x + self.out(jax.nn.relu(y))) * empty


class LineNet(nnx.Module):
    """Planes `[B, H, W, C]`, which start with the mover's stones and the opponent's, to a
    `Prediction`.
    """

    def __init__(
        self, shape: tuple[int, ...], actions: int, rngs: nnx.Rngs, network: Network
    ) -> None:
        config, layers = network.config, Layers.of(network, rngs)
        self.heads = build_heads(network, shape, layers)
        game = cast(Gomoku, network.game)
        height, width, planes = shape
        self.windows, self.dtype = nnx.static(Windows(height, width, game.in_a_row)), layers.dtype
        self.stem = layers.linear(planes, config.channels)
        self.census = layers.linear(COUNTED, config.channels, gain=0.5, bias=False)
        self.blocks = nnx.List(
            Block(config.channels, config.blocks, index % 2 == 1, layers)
            for index in range(config.blocks)
        )

    def __call__(self, planes: Array) -> Prediction:
        points = planes.reshape(-1, planes.shape[-1]).astype(self.dtype)
        empty, kinds = 1 - points[:, :1] - points[:, 1:2], self.windows.kinds(points[:, :2])
        counts = _total(
            jnp.where(its == KINDS[:COUNTED], 1.5 * SCALES[:COUNTED], 0)
            for kind, step in zip(kinds, STEPS, strict=True)
            for its in self.windows.along(kind, step, -1)
        )
        x = jax.nn.relu(self.stem(points) + self.census(counts)) * empty
        for block in self.blocks:
            x = block(x, empty, self.windows, kinds)
        return self.heads(x.reshape(*planes.shape[:3], -1))
