"""From a trunk's features `[B, H, W, C]` to move logits and a value."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from azjax.config.settings import NetworkConfig
from azjax.nets.layers import Layers, pool

HEAD_CHANNELS = 16
VALUE_UNITS = 64


class Prediction(NamedTuple):
    logits: Array  # [B, A]
    value: Array  # [B], -1 to 1, for the mover
    extras: Any = None  # whatever else a custom network gives its loss


class PooledHeads(nnx.Module):
    def __init__(self, channels: int, actions_a_point: int, layers: Layers) -> None:
        self.policy = layers.linear(channels, actions_a_point, gain=0.01)
        self.hidden = layers.linear(2 * channels, VALUE_UNITS)
        self.value = layers.linear(VALUE_UNITS, 1, gain=0.01)

    def __call__(self, x: Array) -> Prediction:
        return _predict(self.policy(x), self.value(jax.nn.relu(self.hidden(pool(x)))))


class DenseHeads(nnx.Module):
    def __init__(self, channels: int, points: int, actions: int, layers: Layers) -> None:
        self.policy_conv: Any = layers.conv(channels, HEAD_CHANNELS, 1)
        self.policy = layers.linear(points * HEAD_CHANNELS, actions, gain=0.01)
        self.value_conv: Any = layers.conv(channels, HEAD_CHANNELS, 1)
        self.hidden = layers.linear(points * HEAD_CHANNELS, VALUE_UNITS)
        self.value = layers.linear(VALUE_UNITS, 1, gain=0.01)

    def __call__(self, x: Array) -> Prediction:
        policy = jax.nn.relu(self.policy_conv(x)).reshape(len(x), -1)
        value = jax.nn.relu(self.value_conv(x)).reshape(len(x), -1)
        return _predict(self.policy(policy), self.value(jax.nn.relu(self.hidden(value))))


def build_heads(config: NetworkConfig, points: int, actions: int, layers: Layers) -> Any:
    if config.heads == "pooled":
        return PooledHeads(config.channels, actions // points, layers)
    return DenseHeads(config.channels, points, actions, layers)


def _predict(logits: Array, value: Array) -> Prediction:
    logits, value = logits.astype(jnp.float32), value.astype(jnp.float32)
    return Prediction(logits.reshape(len(logits), -1), jnp.tanh(value[:, 0]))
