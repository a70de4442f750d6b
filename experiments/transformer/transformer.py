"""A network and a loss of one's own: a small transformer that also predicts its policy's entropy.

sweep.toml, beside this file, trains it and the ResNet on the same data.
"""

import jax
import jax.numpy as jnp
from flax import nnx

import azjax


class Block(nnx.Module):
    def __init__(self, side, width, heads, rngs):
        self.norms = nnx.List(nnx.LayerNorm(width, rngs=rngs) for _ in range(2))
        self.project = nnx.Linear(width, 3 * width, rngs=rngs)
        self.merge = nnx.Linear(width, width, rngs=rngs)
        self.up = nnx.Linear(width, 2 * width, rngs=rngs)
        self.down = nnx.Linear(2 * width, width, rngs=rngs)
        # Each head learns a bias for each offset between two points, and starts by looking nearby.
        distance = abs(jnp.mgrid[1 - side : side, 1 - side : side]).max(axis=0)
        self.offsets = nnx.Param(-jnp.linspace(0.5, 2, heads)[:, None, None] * distance)

    def __call__(self, x):
        heads, side = len(self.offsets), (self.offsets.shape[1] + 1) // 2
        row, column = (i[:, None] - i + side - 1 for i in jnp.divmod(jnp.arange(side**2), side))
        q, k, v = jnp.split(self.project(self.norms[0](x)).reshape(*x.shape[:2], heads, -1), 3, -1)
        heard = jax.nn.dot_product_attention(q, k, v, bias=self.offsets[:, row, column][None])
        x += self.merge(heard.reshape(x.shape))
        return x + self.down(jax.nn.relu(self.up(self.norms[1](x))))


class Transformer(nnx.Module):
    """Every point of a square board is a token."""

    def __init__(self, shape, actions, rngs, blocks=2, width=32, heads=2):
        self.embed = nnx.Linear(shape[-1], width, rngs=rngs)
        self.blocks = nnx.List(Block(shape[0], width, heads, rngs) for _ in range(blocks))
        self.policy = nnx.Linear(width, 1, rngs=rngs)
        self.summary = nnx.Linear(width, 2, kernel_init=nnx.initializers.zeros, rngs=rngs)

    def __call__(self, planes):
        x = self.embed(planes.reshape(len(planes), -1, planes.shape[-1]))
        for block in self.blocks:
            x = block(x)
        value, entropy = self.summary(x.max(axis=1)).T
        return self.policy(x)[..., 0], jnp.tanh(value), {"entropy": entropy}


def loss(prediction, batch, game):
    total, terms = azjax.alphazero_loss(prediction, batch, game)
    entropy = jax.scipy.special.entr(batch.policy).sum(axis=-1)
    error = ((prediction.extras["entropy"] - entropy) ** 2).mean()
    return total + 0.1 * error, terms | {"entropy_loss": error}
