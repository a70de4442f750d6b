"""The history heuristic: a move that did well in one position is tried sooner in the others.

A winning attack, or the one answer to it, usually stays the same when a move elsewhere changes. The
network overlooks it in all such positions alike, and the search would have to find it in each.
After Schaeffer, "The History Heuristic and Alpha-Beta Search Enhancements in Practice" (1989).
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from mctx import Tree

from azjax.core.batching import get_in_rows
from azjax.core.game import Game
from azjax.search.backup import Path

# Every move starts with this much evidence that it is no better than the rest.
PRIOR_WEIGHT = 3.0


class History(NamedTuple):
    """A tree's `extra_data`. Each array is `[B, 2, A]`: by game, player and action."""

    gains: Array  # the weighted sum of a simulation's value less that of the node it left
    weights: Array

    @classmethod
    def empty(cls, games: int, actions: int) -> "History":
        return cls(jnp.zeros((games, 2, actions)), jnp.zeros((games, 2, actions)))


def mean_gains(game: Game, tree: Tree, node: Array) -> Array:
    """`[K]`: what the move on each edge of a node has gained, anywhere in one game's tree."""
    states, moves = tree.embeddings.state, tree.embeddings.moves
    player = game.to_play(jax.tree.map(lambda array: array[node], states))
    actions = jnp.arange(tree.num_actions) if moves is None else moves[node]
    gains, weights = (array[player, actions] for array in tree.extra_data)
    return gains / (weights + PRIOR_WEIGHT)


def record_gains(game: Game, tree: Tree, path: Path, values: Array) -> History:
    """Credits the moves of a path whose `[B, L]` values, each for its mover, are just backed up.

    An edge's n-th visit weighs 1/n, so that a few well-visited edges do not outvote the rest.
    """
    visits = get_in_rows(tree.node_visits, path.nodes)
    # Over the node's mean as it was before this value went into it.
    gains = (values - get_in_rows(tree.node_values, path.nodes)) * visits / (visits - 1)
    weights = 1 / get_in_rows(tree.children_visits, *path)

    states = jax.tree.map(lambda array: get_in_rows(array, path.nodes), tree.embeddings.state)
    players = jnp.where(path.nodes < 0, -1, jax.vmap(jax.vmap(game.to_play))(states))
    moves = tree.embeddings.moves
    actions = path.edges if moves is None else get_in_rows(moves, *path)

    def add(totals: Array, amounts: Array) -> Array:
        # Not `add_in_rows`, since in some games a path can hold the same move twice.
        places = totals.at[jnp.arange(len(totals))[:, None], players, actions]
        return places.add(amounts, mode="drop", wrap_negative_indices=False)

    history = tree.extra_data
    return History(add(history.gains, weights * gains), add(history.weights, weights))
