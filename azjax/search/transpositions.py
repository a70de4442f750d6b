"""Finding a node that holds the same position, reached by another order of moves."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from mctx import Tree

NO_NODE = -1


class Index(NamedTuple):
    """A hash table of one game's nodes. Of two that share a place, the newer is kept."""

    nodes: Array  # [places]

    @classmethod
    def of(cls, tree: Tree) -> "Index":
        keys, count = tree.embeddings.key, tree.node_visits.shape[1]
        if keys is None:
            return cls(jnp.full(1, NO_NODE))
        nodes = jnp.where(tree.node_visits[0] > 0, jnp.arange(count), NO_NODE)
        return cls(jnp.full(2 * count, NO_NODE)).with_nodes(nodes, keys[0])

    def with_nodes(self, nodes: Array, keys: Array | None) -> "Index":
        """Adds `[n]` nodes with their `[n, 2]` keys, passing over NO_NODE."""
        return self if keys is None else Index(self.nodes.at[self._places(keys)].max(nodes))

    def find(self, tree: Tree, keys: Array | None) -> Array:
        """`[1]`: the node with this `[1, 2]` key, or NO_NODE."""
        if keys is None:
            return jnp.full(1, NO_NODE)
        node = self.nodes[self._places(keys)]
        return jnp.where((tree.embeddings.key[0, node] == keys).all(axis=1), node, NO_NODE)

    def _places(self, keys: Array) -> Array:
        return keys[:, 0] % len(self.nodes)
