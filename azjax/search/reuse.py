"""Tree reuse: after a move, the subtree below it becomes the tree."""

import jax
import jax.numpy as jnp
from jax import Array
from mctx import Tree

from azjax.core.types import State
from azjax.search.tree import ROOT


def subtree(tree: Tree, states: State) -> Tree:
    """The part of each tree below its `[B]` state, in arrays of the same size.

    At most half of the arrays is filled, by the oldest nodes, each with all its statistics. A tree
    that never reached its state comes back empty. `extra_data` starts again from zero.
    """
    return jax.vmap(_subtree)(tree, states)


def _visits_to(tree: Tree, state: State) -> Array:
    """`[N]`: the visits of the nodes that hold this state, and 0 for the others."""
    visits = tree.node_visits
    for held, wanted in zip(*map(jax.tree.leaves, (tree.embeddings.state, state)), strict=True):
        visits *= (held == wanted).reshape(len(visits), -1).all(axis=1)
    return visits


def _subtree(tree: Tree, state: State) -> Tree:
    nodes, visits = len(tree.parents), _visits_to(tree, state)
    root = jnp.where(visits.any(), jnp.argmax(visits), -1)

    # Doubling each node's jump towards the top finds the new root's descendants in log time.
    index = jnp.arange(nodes)
    ancestor = jnp.where(index == root, root, jnp.maximum(tree.parents, ROOT))
    ancestor = jax.lax.fori_loop(0, nodes.bit_length(), lambda _, a: a[a], ancestor)
    # A parent is always older than its children, so the oldest nodes form a tree.
    rank = jnp.cumsum(ancestor == root) - 1
    kept = (ancestor == root) & (rank <= tree.num_simulations // 2)
    source = jnp.nonzero(kept, size=nodes, fill_value=nodes)[0]

    def compact(array: Array, blank: int = 0) -> Array:
        return array.at[source].get(mode="fill", fill_value=blank)

    def renumber(links: Array) -> Array:
        return compact(jnp.where((links >= 0) & kept[links], rank[links], -1), blank=-1)

    statistics = {
        name: jax.tree.map(compact, getattr(tree, name))
        for name in (
            "node_visits",
            "node_values",
            "raw_values",
            "children_prior_logits",
            "children_visits",
            "children_rewards",
            "children_discounts",
            "children_values",
            "embeddings",
        )
    }
    return tree.replace(
        parents=renumber(tree.parents),
        children_index=renumber(tree.children_index),
        action_from_parent=compact(tree.action_from_parent, blank=-1).at[ROOT].set(-1),
        extra_data=jax.tree.map(jnp.zeros_like, tree.extra_data),
        **statistics,
    )
