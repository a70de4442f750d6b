"""From a trunk's features `[B, H, W, C]` to move logits and a value."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from azjax.config.settings import NetworkConfig
from azjax.core.game import Game, HasActionPoints
from azjax.nets.layers import Layers, pool

HEAD_CHANNELS = 16
VALUE_UNITS = 64


class Prediction(NamedTuple):
    logits: Array  # [B, A]
    value: Array  # [B], -1 to 1, for the mover
    extras: Any = None  # whatever else a custom network gives its loss


class PooledHeads(nnx.Module):
    """Each point gives the logits of its own actions. Those left over, such as a pass, come from
    the pooled board. `action_points` says which point has which action, if they are not in turn."""

    def __init__(
        self, channels: int, points: int, actions: int, action_points: Any, layers: Layers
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
    def __init__(self, channels: int, points: int, actions: int, layers: Layers) -> None:
        self.policy_conv: Any = layers.conv(channels, HEAD_CHANNELS, 1)
        self.policy = layers.linear(points * HEAD_CHANNELS, actions, gain=0.01)
        self.value_conv: Any = layers.conv(channels, HEAD_CHANNELS, 1)
        self.hidden = layers.linear(points * HEAD_CHANNELS, VALUE_UNITS)
        self.value = layers.linear(VALUE_UNITS, 1, gain=0.01)

    def __call__(self, x: Array) -> Prediction:
        policy = jax.nn.relu(self.policy_conv(x)).reshape(len(x), -1)
        value = jax.nn.relu(self.value_conv(x)).reshape(len(x), -1)
        return predict(self.policy(policy), self.value(jax.nn.relu(self.hidden(value))))


def build_heads(config: NetworkConfig, game: Game, points: int, layers: Layers) -> Any:
    if config.heads == "dense":
        return DenseHeads(config.channels, points, game.num_actions, layers)
    action_points = game.action_points if isinstance(game, HasActionPoints) else None
    return PooledHeads(config.channels, points, game.num_actions, action_points, layers)


def predict(logits: Array, value: Array) -> Prediction:
    logits, value = logits.astype(jnp.float32), value.astype(jnp.float32)
    return Prediction(logits.reshape(len(logits), -1), jnp.tanh(value[:, 0]))
