"""AlphaZero's residual network, with its own dense heads or with size-free pooled ones.

Global pooling is from Wu, "Accelerating Self-Play Learning in Go" (2019).
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from azjax.config.settings import NetworkConfig

HEAD_CHANNELS = 16
VALUE_UNITS = 64


class Prediction(NamedTuple):
    logits: Array  # [B, A]
    value: Array  # [B], -1 to 1, for the mover


class Layers(NamedTuple):
    """Makes layers that agree on precision, normalisation and source of randomness."""

    batch_norm: bool
    dtype: Any
    rngs: nnx.Rngs

    def conv(self, inputs: int, outputs: int, side: int, gain: float = 2.0) -> nnx.Module:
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

    def linear(self, inputs: int, outputs: int, gain: float = 2.0) -> nnx.Linear:
        return nnx.Linear(
            inputs, outputs, kernel_init=_normal(gain), dtype=self.dtype, rngs=self.rngs
        )


def _normal(gain: float) -> Any:
    return nnx.initializers.variance_scaling(gain, "fan_in", "normal")


def _over_board(combine: Any, x: Array) -> Array:
    # Rows are combined one by one, since XLA's CPU reductions do not vectorise over channels.
    return combine.reduce(functools.reduce(combine, (x[:, i] for i in range(x.shape[1]))), axis=1)


@jax.custom_vjp
def _pool(x: Array) -> Array:
    """`[B, H, W, C]` to `[B, 2C]`: each channel's mean and maximum over the board."""
    mean = _over_board(jnp.add, x.astype(jnp.float32)) / (x.shape[1] * x.shape[2])
    return jnp.concatenate([mean.astype(x.dtype), _over_board(jnp.maximum, x)], axis=-1)


def _pool_forward(x: Array) -> tuple[Array, tuple[Array, Array]]:
    pooled = _pool(x)
    return pooled, (x, pooled)


def _pool_backward(saved: tuple[Array, Array], gradient: Array) -> tuple[Array]:
    """The gradient of a plain mean and maximum, in one pass instead of one a row."""
    x, pooled = saved
    by_mean, by_maximum = jnp.split(gradient, 2, axis=-1)
    at_peak = x == pooled[:, None, None, x.shape[-1] :]
    by_peak = by_maximum / jnp.maximum(_over_board(jnp.add, jnp.where(at_peak, 1, 0)), 1)
    by_point = by_mean / (x.shape[1] * x.shape[2])
    return (by_point[:, None, None] + jnp.where(at_peak, by_peak[:, None, None], 0),)


_pool.defvjp(_pool_forward, _pool_backward)


class Block(nnx.Module):
    def __init__(self, channels: int, depth: int, pooled: bool, layers: Layers) -> None:
        self.first: Any = layers.conv(channels, channels, 3)
        # Without normalisation, branches that start small keep a deep tower's variance bounded.
        self.second: Any = layers.conv(channels, channels, 3, gain=0.5 / depth)
        self.overview = layers.linear(2 * channels, channels, gain=0.01) if pooled else None

    def __call__(self, x: Array) -> Array:
        y = self.first(x)
        if self.overview is not None:
            y += self.overview(_pool(x))[:, None, None]
        return jax.nn.relu(x + self.second(jax.nn.relu(y)))


class PooledHeads(nnx.Module):
    def __init__(self, channels: int, actions_a_point: int, layers: Layers) -> None:
        self.policy = layers.linear(channels, actions_a_point, gain=0.01)
        self.hidden = layers.linear(2 * channels, VALUE_UNITS)
        self.value = layers.linear(VALUE_UNITS, 1, gain=0.01)

    def __call__(self, x: Array) -> tuple[Array, Array]:
        return self.policy(x).reshape(len(x), -1), self.value(jax.nn.relu(self.hidden(_pool(x))))


class DenseHeads(nnx.Module):
    def __init__(self, channels: int, points: int, actions: int, layers: Layers) -> None:
        self.policy_conv: Any = layers.conv(channels, HEAD_CHANNELS, 1)
        self.policy = layers.linear(points * HEAD_CHANNELS, actions, gain=0.01)
        self.value_conv: Any = layers.conv(channels, HEAD_CHANNELS, 1)
        self.hidden = layers.linear(points * HEAD_CHANNELS, VALUE_UNITS)
        self.value = layers.linear(VALUE_UNITS, 1, gain=0.01)

    def __call__(self, x: Array) -> tuple[Array, Array]:
        policy = jax.nn.relu(self.policy_conv(x)).reshape(len(x), -1)
        value = jax.nn.relu(self.value_conv(x)).reshape(len(x), -1)
        return self.policy(policy), self.value(jax.nn.relu(self.hidden(value)))


class ResNet(nnx.Module):
    """Planes `[B, H, W, C]` to a `Prediction` in float32."""

    def __init__(
        self, config: NetworkConfig, shape: tuple[int, ...], actions: int, dtype: Any, key: Array
    ) -> None:
        height, width, planes = shape
        layers = Layers(config.batch_norm, dtype, nnx.Rngs(key))
        channels, pooled = config.channels, config.heads == "pooled"
        self.stem: Any = layers.conv(planes, channels, 3)
        self.blocks = nnx.List(
            Block(channels, config.blocks, pooled and index % 2 == 1, layers)
            for index in range(config.blocks)
        )
        self.heads = (
            PooledHeads(channels, actions // (height * width), layers)
            if pooled
            else DenseHeads(channels, height * width, actions, layers)
        )

    def __call__(self, planes: Array) -> Prediction:
        x = jax.nn.relu(self.stem(planes))
        for block in self.blocks:
            x = block(x)
        logits, value = self.heads(x)
        return Prediction(logits.astype(jnp.float32), jnp.tanh(value[:, 0].astype(jnp.float32)))
