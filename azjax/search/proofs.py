"""Proofs in a search tree: Winands et al., "Monte-Carlo Tree Search Solver" (2008).

A settled edge has discount 0, and its exact result as its reward. A result shrinks a little with
each move that it lies ahead, so that a short win beats a long one, and a long defence a short one.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from mctx import Tree

from azjax.search.evaluators import MASKED, PER_PLY

# Larger than any difference that values and priors can make between two edges.
DECISIVE = 1e3


def settled_results(tree: Tree, *node: Any) -> tuple[Array, Array]:
    """`[..., K]` twice: which of a node's edges are settled, and their results, or else 0."""
    settled = (tree.children_visits[node] > 0) & (tree.children_discounts[node] == 0)
    return settled, jnp.where(settled, tree.children_rewards[node], 0.0)


def node_proof(tree: Tree, *node: Any) -> tuple[Array, Array]:
    """Whether its edges prove a node's result, and that result, for the mover.

    One winning edge is enough. Otherwise every move must have an edge, and every edge be settled.
    """
    best, is_closed = proof_so_far(tree, *node)
    return (best > 0) | (is_closed & (best > -jnp.inf)), best


def proof_so_far(tree: Tree, *node: Any, apart_from: Array | int = -1) -> tuple[Array, Array]:
    """The best result of a node's settled edges, or -inf; and whether no other move is left.

    The edge `apart_from` is passed over.
    """
    settled, results = settled_results(tree, *node)
    passed_over = jnp.arange(tree.num_actions) == jnp.expand_dims(apart_from, -1)
    barred = tree.children_prior_logits[node] <= MASKED
    best = jnp.where(settled & ~passed_over, results, -jnp.inf).max(axis=-1)
    none_cut = barred.any(axis=-1) | (tree.embeddings.moves is None)
    return best, (settled | barred | passed_over).all(axis=-1) & none_cut


def edge_plies(tree: Tree, nodes: Array) -> Array:
    """The moves on the edge into each of `[B, ...]` nodes: one, and any forced replies."""
    replies = tree.embeddings.replies
    if replies is None:
        return jnp.ones_like(nodes)
    counts = jax.vmap(lambda replies, nodes: (replies[nodes] >= 0).sum(axis=-1))(replies, nodes)
    return 1 + jnp.where(nodes >= 0, counts, 0)


def plies_to_end(result: float) -> int:
    """How far ahead a proven win or loss lies, from how much it has shrunk.

    >>> plies_to_end(1.0), plies_to_end(-(PER_PLY**7))
    (1, 8)
    """
    return 1 + round(math.log(abs(result), PER_PLY))
