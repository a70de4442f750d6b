"""The student's networks: two autoencoders that score options, and graph attention over a tree."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from azjax.core.types import Params, PRNGKey
from azjax.recipes.amazons.tree import Tree

HEADS, HEAD_WIDTH, DROPOUT = 4, 16, 0.4
# tanh would saturate on measures that lie a standard deviation or more from their mean.
SPREAD = 3.0
AnyArray = Any  # a NumPy array on the host, or JAX's in compiled code
M = TypeVar("M", bound=nnx.Module)


class Autoencoder(nnx.Module):
    """Five measures to three and back, and a learnt sum of the result as the score."""

    def __init__(self, rngs: nnx.Rngs) -> None:
        self.encode, self.decode = nnx.Linear(5, 3, rngs=rngs), nnx.Linear(3, 5, rngs=rngs)
        self.reduce = nnx.Linear(5, 1, rngs=rngs)

    def __call__(self, measures: Array) -> tuple[Array, Array]:
        """`[C]` scores from 0 to 1, and `[C, 5]` reconstructions."""
        decoded = jnp.tanh(self.decode(jax.nn.leaky_relu(self.encode(measures), 0.05)))
        return jax.nn.sigmoid(self.reduce(decoded)[..., 0]), decoded


class GraphAttention(nnx.Module):
    """Veličković et al., "Graph attention networks" (2018), with its heads averaged."""

    def __init__(self, inputs: int, heads: int, width: int, rngs: nnx.Rngs) -> None:
        self.project = nnx.LinearGeneral(inputs, (heads, width), rngs=rngs)
        self.attend = nnx.Param(0.1 * jax.random.normal(rngs.params(), (2, heads, width)))

    def __call__(self, x: Array, edges: Array) -> Array:
        messages = self.project(x)
        own, other = jnp.einsum("bnhw,shw->sbhn", messages, self.attend[...])
        logits = jax.nn.leaky_relu(own[..., None] + other[..., None, :], 0.2)
        weights = jax.nn.softmax(logits, where=edges[:, None])
        return jnp.einsum("bhnm,bmhw->bnw", weights, messages) / messages.shape[2]


class TreeAttention(nnx.Module):
    """Two layers of graph attention over a search tree."""

    def __init__(self, rngs: nnx.Rngs) -> None:
        self.encode = GraphAttention(5, HEADS, HEAD_WIDTH, rngs)
        self.decode = GraphAttention(HEAD_WIDTH, 1, 1, rngs)

    def __call__(self, graphs: "Graphs", dropout_key: "PRNGKey | None" = None) -> Array:
        """`[B, N]`: each node's value, from 0 to 1, for whoever makes its turn."""
        hidden = jax.nn.elu(self.encode(graphs.features, graphs.edges))
        if dropout_key is not None:
            hidden *= jax.random.bernoulli(dropout_key, 1 - DROPOUT, hidden.shape) / (1 - DROPOUT)
        return (jnp.tanh(self.decode(hidden, graphs.edges)[..., 0]) + 1) / 2


class Graphs(NamedTuple):
    """`B` search trees, each padded to `N` nodes."""

    features: AnyArray  # [B, N, 5]
    edges: AnyArray  # [B, N, N] bool: parents and children, both ways, and each node to itself

    @classmethod
    def of(cls, trees: Sequence[Tree], nodes: int) -> "Graphs":
        features = np.zeros((len(trees), nodes, 5), np.float32)
        edges = np.tile(np.eye(nodes, dtype=bool), (len(trees), 1, 1))
        for row, tree in enumerate(trees):
            features[row, : len(tree)] = [node.features for node in tree]
            for index, node in enumerate(tree):
                edges[row, index, node.children] = edges[row, node.children, index] = True
        return cls(features, edges)


class Student(NamedTuple):
    """The weights of all the student's networks, and the scale of their inputs."""

    mean: AnyArray  # [5] of the measures in training
    deviation: AnyArray  # [5]
    movement: Params
    arrow: Params
    attention: Params

    @classmethod
    def random(cls, key: PRNGKey) -> "Student":
        kinds, rngs = (Autoencoder, Autoencoder, TreeAttention), nnx.Rngs(key)
        return cls(
            jnp.zeros(5), jnp.ones(5), *(nnx.to_pure_dict(nnx.state(k(rngs))) for k in kinds)
        )

    def standardised(self, measures: AnyArray) -> AnyArray:
        return (measures - self.mean) / (SPREAD * self.deviation)

    def scores(self, measures: Array, has_arrow: Array, autoencoders: bool = True) -> Array:
        """`[C, 6]`, as a `Scorer` gives. Without the autoencoders, the measures count equally."""
        x = self.standardised(measures)
        if not autoencoders:
            return jnp.column_stack([jax.nn.sigmoid(x.sum(axis=1)), x])
        movement, arrow = (
            jnp.column_stack(bound(Autoencoder, p)(x)) for p in (self.movement, self.arrow)
        )
        return jnp.where(has_arrow[:, None], arrow, movement)


def bound(kind: Callable[[nnx.Rngs], M], params: Params) -> M:
    """A module of this kind, with these weights."""
    return nnx.merge(_graph(kind), params)


@functools.cache
def _graph(kind: Callable[[nnx.Rngs], M]) -> nnx.GraphDef[M]:
    return nnx.graphdef(nnx.eval_shape(lambda: kind(nnx.Rngs(0))))
