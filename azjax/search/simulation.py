"""The body of mctx's search loop: select, expand, back up.

It builds the tree that mctx's own body builds, in time linear in the simulations; the stock backup
copies the whole tree at every level. It adds a budget for each game, goes on from any earlier tree,
and does not descend below a settled edge.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mctx
from jax import Array
from mctx import Tree


class Selection(NamedTuple):
    """How to choose an edge, in mctx's signatures."""

    root: mctx.RootActionSelectionFn
    interior: mctx.InteriorActionSelectionFn


def simulate(
    params: Any,
    key: Array,
    tree: Tree,
    expand: mctx.RecurrentFn,
    selection: Selection,
    budget: Array | int,
) -> Tree:
    """Runs `budget` more simulations, a scalar or `[B]`.

    Once a tree is full, leaves are still evaluated and backed up, but no longer stored.
    """
    games, nodes = tree.node_visits.shape
    budgets = jnp.broadcast_to(budget, games)
    select_key, expand_key = jax.random.split(key)

    def one_simulation(index: Array, carry: tuple[Tree, Array]) -> tuple[Tree, Array]:
        tree, used = carry
        parent, edge, known, embedding = _select(select_key, tree, selection)
        leaf, embedding = expand(params, jax.random.fold_in(expand_key, index), edge, embedding)

        active = index < budgets
        is_new = active & (known == Tree.UNVISITED) & (used < nodes)
        child = jnp.where(is_new, used, jnp.where(active, known, Tree.UNVISITED))
        parent = jnp.where(active, parent, Tree.NO_PARENT)
        tree = _attach(tree, parent, edge, child, leaf, embedding)
        return _back_up(tree, parent, edge, leaf.value), used + is_new

    used = (tree.node_visits > 0).sum(axis=1)
    steps = budget if isinstance(budget, int) else budgets.max()
    return jax.lax.fori_loop(0, steps, one_simulation, (tree, used))[0]


def _at(array: Array, *index: Array) -> Array:
    """One entry for each game."""
    return array[jnp.arange(len(array)), *index]


def _write(method: str, array: Array, value: Array | int, *index: Array) -> Array:
    """Changes one entry for each game, except where the index is -1."""
    write = getattr(array.at[jnp.arange(len(array)), *index], method)
    return write(value, mode="drop", wrap_negative_indices=False, unique_indices=True)


_set, _add = functools.partial(_write, "set"), functools.partial(_write, "add")


class _Edge(NamedTuple):
    """Where each game's descent stands."""

    node: Array  # [B]
    edge: Array  # [B]
    child: Array  # [B] the node that the edge leads to, if it has one
    embedding: Any  # that of `node`


def _select(key: Array, tree: Tree, selection: Selection) -> _Edge:
    """Descends to an edge that is new or settled."""

    def stand_at(node: Array, edge: Array) -> _Edge:
        # Read inside the loop: fused into a later write, a read makes XLA copy the whole array.
        embedding = jax.tree.map(lambda array: _at(array, node), tree.embeddings)
        return _Edge(node, edge, _at(tree.children_index, node, edge), embedding)

    def goes_on(at: _Edge) -> Array:
        settled = _at(tree.children_discounts, at.node, at.edge) == 0
        return (at.child != Tree.UNVISITED) & ~settled

    def descend(at: _Edge) -> _Edge:
        # mctx uses the depth only to tell the root apart, and the key only to break ties.
        choice = jax.vmap(selection.interior, (None, 0, 0, None))(key, tree, at.child, 1)
        going = goes_on(at)
        return stand_at(jnp.where(going, at.child, at.node), jnp.where(going, choice, at.edge))

    root = jnp.full(len(tree.node_visits), Tree.ROOT_INDEX)
    edge = jax.vmap(selection.root, (None, 0, None))(key, tree, Tree.ROOT_INDEX)
    return jax.lax.while_loop(lambda at: goes_on(at).any(), descend, stand_at(root, edge))


def _attach(
    tree: Tree, parent: Array, edge: Array, child: Array, leaf: Any, embedding: Any
) -> Tree:
    return tree.replace(
        node_visits=_add(tree.node_visits, 1, child),
        raw_values=_set(tree.raw_values, leaf.value, child),
        node_values=_set(tree.node_values, leaf.value, child),
        parents=_set(tree.parents, parent, child),
        action_from_parent=_set(tree.action_from_parent, edge, child),
        children_prior_logits=_set(tree.children_prior_logits, leaf.prior_logits, child),
        embeddings=jax.tree.map(lambda a, new: _set(a, new, child), tree.embeddings, embedding),
        children_index=_set(tree.children_index, child, parent, edge),
        children_rewards=_set(tree.children_rewards, leaf.reward, parent, edge),
        children_discounts=_set(tree.children_discounts, leaf.discount, parent, edge),
    )


def _back_up(tree: Tree, node: Array, edge: Array, value: Array) -> Tree:
    """Averages `value`, found below `edge` of `node`, into everything from there to the root."""

    def average_in(means: Array, counts: Array, value: Array, *index: Array) -> tuple[Array, Array]:
        counts = _add(counts, 1, *index)
        count = _at(counts, *index)
        return _set(means, (_at(means, *index) * (count - 1) + value) / count, *index), counts

    def climb(carry: Any) -> Any:
        node, edge, value, edge_stats, node_stats = carry
        edge_stats = average_in(*edge_stats, value, node, edge)
        discount = _at(tree.children_discounts, node, edge)
        value = _at(tree.children_rewards, node, edge) + discount * value
        node_stats = average_in(*node_stats, value, node)
        parent = jnp.where(node == Tree.NO_PARENT, node, _at(tree.parents, node))
        return parent, _at(tree.action_from_parent, node), value, edge_stats, node_stats

    edge_stats = tree.children_values, tree.children_visits
    node_stats = tree.node_values, tree.node_visits
    *_, edge_stats, node_stats = jax.lax.while_loop(
        lambda carry: (carry[0] != Tree.NO_PARENT).any(),
        climb,
        (node, edge, value, edge_stats, node_stats),
    )
    return tree.replace(
        children_values=edge_stats[0],
        children_visits=edge_stats[1],
        node_values=node_stats[0],
        node_visits=node_stats[1],
    )
