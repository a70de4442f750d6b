"""AlphaZero's residual network."""

from typing import Any

import jax
from flax import nnx
from jax import Array

from azjax.config.settings import NetworkConfig
from azjax.nets.heads import Prediction
from azjax.nets.layers import Layers, pool


class Block(nnx.Module):
    def __init__(self, channels: int, depth: int, pooled: bool, layers: Layers) -> None:
        self.first: Any = layers.conv(channels, channels, 3)
        # Without normalisation, branches that start small keep a deep tower's variance bounded.
        self.second: Any = layers.conv(channels, channels, 3, gain=0.5 / depth)
        self.overview = layers.linear(2 * channels, channels, gain=0.01) if pooled else None

    def __call__(self, x: Array) -> Array:
        y = self.first(x)
        if self.overview is not None:
            y += self.overview(pool(x))[:, None, None]
        return jax.nn.relu(x + self.second(jax.nn.relu(y)))


class ResNet(nnx.Module):
    """Planes `[B, H, W, C]` to a `Prediction` in float32."""

    def __init__(self, config: NetworkConfig, planes: int, heads: Any, layers: Layers) -> None:
        channels, pooled = config.channels, config.heads == "pooled"
        self.stem: Any = layers.conv(planes, channels, 3)
        self.blocks = nnx.List(
            Block(channels, config.blocks, pooled and index % 2 == 1, layers)
            for index in range(config.blocks)
        )
        self.heads = heads

    def __call__(self, planes: Array) -> Prediction:
        x = jax.nn.relu(self.stem(planes))
        for block in self.blocks:
            x = block(x)
        return self.heads(x)
