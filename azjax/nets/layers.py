"""What the built-in networks share: their layers, and heads from features to logits and a value.

Global pooling is from Wu, "Accelerating Self-Play Learning in Go" (2019).
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jax.typing import DTypeLike

from azjax.core.game import HasActionPoints
from azjax.nets.network import Network, Prediction

Layer = Callable[[Array], Array]
BOARD = 1, 2  # the axes of `[B, H, W, C]` features
HEAD_CHANNELS = 16
VALUE_UNITS = 64


class Layers(NamedTuple):
    """Makes layers that agree on precision, normalisation and source of randomness."""

    batch_norm: bool
    dtype: DTypeLike
    rngs: nnx.Rngs

    @classmethod
    def of(cls, network: Network, rngs: nnx.Rngs) -> "Layers":
        """For the network's settings."""
        return cls(network.config.batch_norm, network.dtype, rngs)

    def conv(self, inputs: int, outputs: int, side: int, gain: float = 2.0) -> Layer:
        """A `side` x `side` convolution, whose weights start with variance `gain` / fan-in."""
        conv = nnx.Conv(
            inputs,
            outputs,
            (side, side),
            use_bias=not self.batch_norm,
            kernel_init=_normal(2.0 if self.batch_norm else gain),
            dtype=self.dtype,
            rngs=self.rngs,
        )
        if not self.batch_norm:
            return conv
        # Flax's default momentum of 0.99 lags badly in short runs.
        norm = nnx.BatchNorm(outputs, momentum=0.9, dtype=self.dtype, rngs=self.rngs)
        return nnx.Sequential(conv, norm)

    def linear(self, inputs: int, outputs: int, gain: float = 2.0, bias: bool = True) -> nnx.Linear:
        """A dense layer, whose weights start with variance `gain` / fan-in."""
        return nnx.Linear(
            inputs,
            outputs,
            use_bias=bias,
            kernel_init=_normal(gain),
            dtype=self.dtype,
            rngs=self.rngs,
        )


def _normal(gain: float) -> nnx.Initializer:
    return nnx.initializers.variance_scaling(gain, "fan_in", "normal")


@jax.custom_vjp
def pool(x: Array) -> Array:
    """`[B, H, W, C]` to `[B, 2C]`: each channel's mean and maximum over the board."""
    return jnp.concatenate([x.mean(axis=BOARD), x.max(axis=BOARD)], axis=-1)


def _pool_forward(x: Array) -> tuple[Array, tuple[Array, Array]]:
    pooled = pool(x)
    return pooled, (x, pooled)


def _pool_backward(saved: tuple[Array, Array], gradient: Array) -> tuple[Array]:
    """The gradient of a plain mean and maximum, but safe from rounding."""
    x, pooled = saved
    by_mean, by_maximum = jnp.split(gradient, 2, axis=-1)
    peak = pooled[:, None, None, x.shape[-1] :]
    # Not `==`: XLA may compute x again here, and round it differently.
    at_peak = x >= peak - 1e-5 * abs(peak)
    by_peak = by_maximum / jnp.maximum(at_peak.sum(axis=BOARD, dtype=x.dtype), 1)
    by_point = by_mean / (x.shape[1] * x.shape[2])
    return (by_point[:, None, None] + jnp.where(at_peak, by_peak[:, None, None], 0),)


pool.defvjp(_pool_forward, _pool_backward)


class PooledHeads(nnx.Module):
    """`[B, H, W, C]` features to a `Prediction`, by weights that suit a board of any size.

    Each point gives the logits of its own actions. The value, and any actions left over, such as a
    pass, come from the pooled board. `action_points` `[A]` says which point has which action, if
    they are not in turn.
    """

    def __init__(
        self,
        channels: int,
        points: int,
        actions: int,
        action_points: np.ndarray | None,
        layers: Layers,
    ) -> None:
        each, left = divmod(actions, points)
        self.policy = layers.linear(channels, each, gain=0.01) if each else None
        self.hidden = layers.linear(2 * channels, VALUE_UNITS)
        self.value = layers.linear(VALUE_UNITS, 1, gain=0.01)
        self.others = layers.linear(VALUE_UNITS, left, gain=0.01) if left else None
        order = () if action_points is None else np.argsort(action_points, kind="stable").argsort()
        self.order = nnx.static(tuple(map(int, order)))

    def __call__(self, x: Array) -> Prediction:
        hidden = jax.nn.relu(self.hidden(pool(x)))
        parts = ((self.policy, x), (self.others, hidden))
        logits = jnp.hstack([head(y).reshape(len(x), -1) for head, y in parts if head is not None])
        return predict(
            logits[:, np.array(self.order)] if self.order else logits, self.value(hidden)
        )


class DenseHeads(nnx.Module):
    """AlphaZero's heads: `[B, H, W, C]` features to a `Prediction`, for one size of board."""

    def __init__(self, channels: int, points: int, actions: int, layers: Layers) -> None:
        self.policy_conv = layers.conv(channels, HEAD_CHANNELS, 1)
        self.policy = layers.linear(points * HEAD_CHANNELS, actions, gain=0.01)
        self.value_conv = layers.conv(channels, HEAD_CHANNELS, 1)
        self.hidden = layers.linear(points * HEAD_CHANNELS, VALUE_UNITS)
        self.value = layers.linear(VALUE_UNITS, 1, gain=0.01)

    def __call__(self, x: Array) -> Prediction:
        policy = jax.nn.relu(self.policy_conv(x)).reshape(len(x), -1)
        value = jax.nn.relu(self.value_conv(x)).reshape(len(x), -1)
        return predict(self.policy(policy), self.value(jax.nn.relu(self.hidden(value))))


def build_heads(
    network: Network, shape: tuple[int, ...], layers: Layers
) -> PooledHeads | DenseHeads:
    """Those that `network.heads` names, for a trunk whose input planes have this `(H, W, C)`."""
    game, channels, points = network.game, network.config.channels, shape[0] * shape[1]
    if network.config.heads == "dense":
        return DenseHeads(channels, points, game.num_actions, layers)
    action_points = game.action_points if isinstance(game, HasActionPoints) else None
    return PooledHeads(channels, points, game.num_actions, action_points, layers)


def predict(logits: Array, value: Array) -> Prediction:
    """From `[B, ...]` logits and a `[B, 1]` value before its tanh, in any precision."""
    logits, value = logits.astype(jnp.float32), value.astype(jnp.float32)
    return Prediction(logits.reshape(len(logits), -1), jnp.tanh(value[:, 0]))
