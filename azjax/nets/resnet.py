"""AlphaZero's residual network: Silver et al., "Mastering the game of Go without human knowledge"
(2017).
"""

import jax
from flax import nnx
from jax import Array

from azjax.nets.layers import Layers, build_heads, pool
from azjax.nets.network import Network, Prediction


class Block(nnx.Module):
    """relu(x + conv(relu(conv(x)))). A `pooled` block also adds in the whole board's summary."""

    def __init__(self, channels: int, depth: int, pooled: bool, layers: Layers) -> None:
        self.first = layers.conv(channels, channels, 3)
        # Without normalisation, branches that start small keep a deep tower's variance bounded.
        self.second = layers.conv(channels, channels, 3, gain=0.5 / depth)
        self.overview = layers.linear(2 * channels, channels, gain=0.01) if pooled else None

    def __call__(self, x: Array) -> Array:
        y = self.first(x)
        if self.overview is not None:
            y += self.overview(pool(x))[:, None, None]
        return jax.nn.relu(x + self.second(jax.nn.relu(y)))


class ResNet(nnx.Module):
    """Planes `[B, H, W, C]` to a `Prediction`: a 3x3 convolution, residual blocks, and two heads.

    With pooled heads, every second block also sees the board's mean and maximum, as KataGo's do.
    """

    def __init__(
        self, shape: tuple[int, ...], actions: int, rngs: nnx.Rngs, network: Network
    ) -> None:
        config, layers = network.config, Layers.of(network, rngs)
        self.heads = build_heads(network, shape, layers)
        channels, pooled = config.channels, config.heads == "pooled"
        self.stem = layers.conv(shape[2], channels, 3)
        self.blocks = nnx.List(
            Block(channels, config.blocks, pooled and index % 2 == 1, layers)
            for index in range(config.blocks)
        )
        self.ownership = layers.linear(channels, 1, 0.01) if network.predicts_ownership else None

    def __call__(self, planes: Array) -> Prediction:
        x = jax.nn.relu(self.stem(planes))
        for block in self.blocks:
            x = block(x)
        if self.ownership is None:
            return self.heads(x)
        ownership = self.ownership(x).reshape(len(x), -1).astype("float32")
        return self.heads(x)._replace(extras=ownership)
