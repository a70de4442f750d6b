"""The networks of Silver et al., "Mastering the game of Go with deep neural networks" (2016)."""

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from azjax.core.game import HasPatterns
from azjax.nets.layers import Layers, build_heads
from azjax.nets.network import Network, Prediction

DIRECTIONS = (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)
# Seen from both ends, these steps cover every stretch of five through a point.
PATTERN = -2, -1, 1, 2, 3, 4
REACH, OFF_BOARD = 4, 3
BARRED = -100.0  # the logit of a move that a rollout must not play


class ConvNet(nnx.Module):
    """Plain convolutions with no skip connections: one of 5x5, then `blocks` of 3x3."""

    def __init__(
        self, shape: tuple[int, ...], actions: int, rngs: nnx.Rngs, network: Network
    ) -> None:
        config, layers = network.config, Layers.of(network, rngs)
        self.heads = build_heads(network, shape, layers)
        self.stem = layers.conv(shape[2], config.channels, 5)
        self.convs = nnx.List(
            layers.conv(config.channels, config.channels, 3) for _ in range(config.blocks)
        )

    def __call__(self, planes: Array) -> Prediction:
        x = planes
        for conv in (self.stem, *self.convs):
            x = jax.nn.relu(conv(x))
        return self.heads(x)


class Patterns(nnx.Module):
    """The rollout policy: a linear softmax, with no value.

    A point's logit sums a weight for the stones along each of its eight rays, and one for where it
    lies from the last move. The planes start with the mover's stones, the opponent's, and that
    last move.
    """

    def __init__(self) -> None:
        self.lines = nnx.Param(jnp.zeros(4 ** len(PATTERN)))
        self.responses = nnx.Param(jnp.zeros((2 * REACH + 3, 2 * REACH + 3)))

    def __call__(self, planes: Array) -> Prediction:
        batch, height, width, _ = planes.shape
        stones = jnp.int32(planes[..., 0] + 2 * planes[..., 1])
        padded = jnp.pad(stones, ((0, 0), (REACH,) * 2, (REACH,) * 2), constant_values=OFF_BOARD)

        def seen(down: int, right: int) -> Array:
            return padded[:, REACH + down :, REACH + right :][:, :height, :width]

        last = jnp.divmod(planes[..., 2].reshape(batch, -1).argmax(axis=1), width)
        row, column = (
            (jnp.arange(side) - at[:, None] + REACH + 1).clip(0, 2 * REACH + 2)
            for side, at in zip((height, width), last, strict=True)
        )
        logits = self.responses[row[:, :, None], column[:, None]]
        for down, right in DIRECTIONS:
            logits += self.lines[
                sum(4**i * seen(k * down, k * right) for i, k in enumerate(PATTERN))
            ]
        return Prediction(logits.reshape(batch, -1), jnp.zeros(batch))


class PatternTable(nnx.Module):
    """The rollout policy of a game that numbers its own patterns: a linear softmax, with no value.

    A point's logit sums the weights of its patterns. Other actions, such as a pass, have one each.
    """

    def __init__(self, patterns: int, other_actions: int) -> None:
        self.patterns = nnx.Param(jnp.zeros(patterns))
        self.others = nnx.Param(jnp.zeros(other_actions))

    def __call__(self, planes: Array) -> Prediction:
        batch = len(planes)
        numbers = jnp.unstack(jnp.int32(planes).reshape(batch, -1, planes.shape[-1]), axis=-1)
        weights = (self.patterns[...].at[n].get(mode="promise_in_bounds") for n in numbers)
        points = jnp.where(numbers[0] == 0, BARRED, sum(weights))
        others = jnp.tile(self.others[...], (batch, 1))
        return Prediction(jnp.hstack([points, others]), jnp.zeros(batch))


def rollout_policy(
    shape: tuple[int, ...], actions: int, rngs: nnx.Rngs, network: Network
) -> nnx.Module:
    """Over the game's own patterns if it has any, and otherwise over lines of stones."""
    if isinstance(network.game, HasPatterns):
        return PatternTable(network.game.num_patterns, actions - shape[0] * shape[1])
    return Patterns()
