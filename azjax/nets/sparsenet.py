"""A network whose cost follows the position, not the board.

It is a graph network on the `M` points that matter. In each block every point sends a short
message, and receives the sum of its neighbours' messages for each of five kinds of link. That is
one product with a `[5M, M]` matrix. There are no spatial weights, so it has all of the board's
symmetries.
"""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from azjax.core.types import PyTree
from azjax.games.gomoku.kept_points import THREAT_MARKS
from azjax.nets.layers import VALUE_UNITS, DenseHeads, Layers, pool, predict
from azjax.nets.network import Network, Prediction
from azjax.nets.sparse_inputs import (
    LINKS,
    SparseInputs,
    inputs_from_planes,
    inputs_from_state,
    plane_names,
)

# A point has more links through the emptier windows, so their sums are scaled down further.
LINK_SCALES = np.array([0.06, 0.12, 0.3, 0.12, 0.3], np.float32)
# The points left out start this far below the others in the logits, since there are so many.
LEFT_OUT_HANDICAP = 3.0


class Block(nnx.Module):
    """One round of messages along the links, added to the features of the kept points."""

    def __init__(self, channels: int, depth: int, pooled: bool, layers: Layers) -> None:
        said = math.ceil(channels / 4)
        self.say = layers.linear(channels, said, gain=1.0, bias=False)
        self.hear = layers.linear(len(LINKS) * said, channels, gain=1.0)
        self.overview = layers.linear(2 * channels, channels, gain=0.01) if pooled else None
        self.out = layers.linear(channels, channels, gain=0.5 / depth, bias=False)

    def __call__(self, x: Array, links: Array, kept: Array) -> Array:
        """`[B, M, C]` features, `[B, 5M, M]` links and `[B, M, 1]` kept, to new features."""
        (batch, points, channels), kept = x.shape, kept.reshape(-1, 1)
        rows = x.reshape(-1, channels)  # as one matrix, its gradients need no transposing
        heard = links @ self.say(rows).reshape(batch, points, -1)
        y = rows + self.hear(heard.reshape(len(rows), -1))
        if self.overview is not None:
            y += jnp.repeat(self.overview(pool(x[:, None])), points, axis=0)
        return jnp.where(kept, jax.nn.relu(rows + self.out(jax.nn.relu(y))), 0).reshape(x.shape)


class PointHeads(nnx.Module):
    """Each kept point gives its own logit. The pooled points give the value, and one logit that all
    other points share."""

    def __init__(self, channels: int, layers: Layers) -> None:
        self.policy = layers.linear(channels, 1, gain=0.01, bias=False)
        self.hidden = layers.linear(2 * channels, VALUE_UNITS)
        self.value = layers.linear(VALUE_UNITS, 1, gain=0.01)
        self.others = layers.linear(VALUE_UNITS, 1, gain=0.01)

    def __call__(self, x: Array, inputs: SparseInputs, actions: int) -> Prediction:
        hidden = jax.nn.relu(self.hidden(pool(x[:, None])))
        others = self.others(hidden) - LEFT_OUT_HANDICAP
        logits = jnp.where(inputs.kept, self.policy(x)[..., 0], others)
        board = jnp.broadcast_to(others, (len(x), actions))
        return predict(_scatter(logits, inputs.points, board), self.value(hidden))


class SparseNet(nnx.Module):
    """A batch of `SparseInputs` to a `Prediction`.

    It also takes planes `[B, H, W, C]`, more slowly, and with no gradient by them.
    """

    inputs_from_state = staticmethod(inputs_from_state)
    plane_names = staticmethod(plane_names)

    def __init__(self, shape: PyTree, actions: int, rngs: nnx.Rngs, network: Network) -> None:
        config, layers = network.config, Layers.of(network, rngs)
        channels, features = config.channels, [group[-1] for group in shape.features]
        self.actions, self.dtype = actions, layers.dtype
        self.from_planes = jax.vmap(functools.partial(inputs_from_planes, network))
        self.stems = nnx.List(
            layers.linear(size, channels, gain=2 / len(features), bias=False) for size in features
        )
        if "threats" in config.inputs:
            # Only renju sets the last marks, so other rules would leave their weights at random.
            kernel = self.stems[1 + config.inputs.index("threats")].kernel
            kernel[...] = kernel[...].at[THREAT_MARKS:].set(0)
        self.blocks = nnx.List(
            Block(channels, config.blocks, index % 2 == 1, layers) for index in range(config.blocks)
        )
        self.heads = (
            PointHeads(channels, layers)
            if config.heads == "pooled"
            else DenseHeads(channels, actions, actions, layers)
        )

    def __call__(self, inputs: SparseInputs | Array) -> Prediction:
        if not isinstance(inputs, SparseInputs):
            return self(self.from_planes(inputs))
        (batch, points), kept = inputs.kept.shape, inputs.kept[..., None]
        links = (inputs.links * LINK_SCALES[:, None]).astype(self.dtype)
        links = links.reshape(batch, -1, points)
        groups = zip(self.stems, inputs.features, strict=True)
        x = jnp.where(kept, jax.nn.relu(sum(stem(group) for stem, group in groups)), 0)
        for block in self.blocks:
            x = block(x, links, kept)
        if isinstance(self.heads, PointHeads):
            return self.heads(x, inputs, self.actions)
        board = jnp.zeros((batch, self.actions, x.shape[-1]), x.dtype)
        return self.heads(_scatter(x, inputs.points, board)[:, None])


def _scatter(values: Array, points: Array, board: Array) -> Array:
    """`[B, A, ...]` boards, with `[B, M, ...]` values written at their `[B, M]` points."""
    place = board.at[jnp.arange(len(points))[:, None], points]
    return place.set(values, unique_indices=True, wrap_negative_indices=False)
