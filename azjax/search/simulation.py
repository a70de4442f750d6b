"""The body of mctx's search loop: select, expand, back up.

It builds the tree that mctx's own body builds, in time linear in the simulations; the stock backup
copies the whole tree at every level. It adds a budget for each game, goes on from any earlier tree,
does not descend below a settled edge, and can back proofs up. A lone game also spares the evaluator
on settled edges.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import mctx
from jax import Array
from mctx import Tree

from azjax.core.batching import add_in_rows, get_in_rows, set_in_rows
from azjax.core.types import Params, PRNGKey, PyTree
from azjax.search.backup import Observer, back_up, prove_upwards

STAY = -1  # the edge from nowhere to a root


class Selection(NamedTuple):
    """How to choose an edge, in mctx's signatures."""

    root: mctx.RootActionSelectionFn
    interior: mctx.InteriorActionSelectionFn
    observe: Observer | None = None  # for a rule that learns from the results


class Leaf(NamedTuple):
    """`[B]` each: where a simulation ended, and what it found there."""

    parent: Array
    edge: Array
    counts: Array  # it is to be backed up
    is_new: Array  # and its edge is not settled
    output: mctx.RecurrentFnOutput
    embedding: PyTree


def simulate(
    params: Params,
    key: PRNGKey,
    tree: Tree,
    expand: mctx.RecurrentFn,
    selection: Selection,
    budget: Array | int,
    proofs: bool = False,
    root_key: "PRNGKey | None" = None,
) -> Tree:
    """The `[B]` trees after more simulations.

    Once a tree is full, leaves are still evaluated and backed up, but no longer stored. A root that
    has no visits takes one simulation, which evaluates it.

    Args:
        params: for `expand`.
        key: the same for every slice of a search.
        tree: new, or from an earlier call.
        expand: mctx's recurrent function.
        selection: how to choose an edge.
        budget: how many simulations to run, a scalar or `[B]`.
        proofs: back exact results up too.
        root_key: if given, the key with which an unvisited root is evaluated.
    """
    games = len(tree.node_visits)
    budgets = jnp.broadcast_to(budget, games)
    select_key, expand_key = jax.random.split(key)
    # Draws are numbered on from the tree's own simulations, or each slice would repeat the last's.
    done = tree.node_visits[:, Tree.ROOT_INDEX].max() - 1

    def one_simulation(index: Array, carry: tuple[Tree, Array]) -> tuple[Tree, Array]:
        tree, used = carry
        parent, edge, _, _, settled, embedding = select_leaf(select_key, tree, selection, used)
        active = index < budgets
        is_new = active & ~settled
        leaf_key = jax.random.fold_in(expand_key, done + index)
        if root_key is not None:
            leaf_key = jnp.where(done + index < 0, root_key, leaf_key)
        arguments = params, leaf_key, edge, embedding
        if games == 1:  # In a batch some game nearly always needs the evaluator.
            leaf, embedding = run_if(is_new[0], expand, *arguments)
        else:
            leaf, embedding = expand(*arguments)

        reached = Leaf(parent, edge, active, is_new, leaf, embedding)
        return add_leaf(tree, used, reached, selection, proofs)

    used = (tree.node_visits > 0).sum(axis=1)
    steps = budget if isinstance(budget, int) else budgets.max()
    return jax.lax.fori_loop(0, steps, one_simulation, (tree, used))[0]


def add_leaf(
    tree: Tree, used: Array, leaf: Leaf, selection: Selection, proofs: bool
) -> tuple[Tree, Array]:
    """Stores a simulation's result, and backs it up. `used` `[B]` counts each tree's nodes."""
    parent, edge, counts, is_new, output, embedding = leaf
    child = jnp.where(is_new & (used < tree.node_visits.shape[1]), used, Tree.UNVISITED)
    tree = _attach(tree, jnp.where(is_new, parent, -1), edge, child, output, embedding)
    lowest = jnp.where(counts, parent, Tree.NO_PARENT)
    tree = back_up(tree, lowest, edge, output.value, selection.observe)
    if proofs:
        settles = is_new & (output.discount == 0)
        tree = prove_upwards(tree, jnp.where(settles, parent, -1), edge, output.reward)
    return tree, used + (child != Tree.UNVISITED)


def run_if(wanted: Array, function: Callable[..., PyTree], *arguments: PyTree) -> PyTree:
    """The function's result, or zeros. Those serve a settled edge, whose discount hides them."""
    shapes = jax.eval_shape(function, *arguments)
    zeros = jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), shapes)
    return jax.lax.cond(wanted, lambda: function(*arguments), lambda: zeros)


def assume_value(tree: Tree, node: Array, edge: Array, value: Array) -> Tree:
    """Gives an untried edge a value for its mover, until `add_leaf` brings the real one."""
    return tree.replace(
        children_values=set_in_rows(tree.children_values, value, node, edge),
        children_discounts=set_in_rows(tree.children_discounts, 1, node, edge),
    )


class _Edge(NamedTuple):
    """Where each game's descent stands."""

    node: Array  # [B]
    edge: Array  # [B]
    child: Array  # [B] the node that the edge leads to, if it has one
    tried: Array  # [B]
    settled: Array  # [B]
    embedding: PyTree  # that of `node`


def select_leaf(key: PRNGKey, tree: Tree, selection: Selection, used: Array) -> _Edge:
    """Descends to an edge that is new or settled. In a tree with no node `used`, it is STAY."""

    def stand_at(node: Array, edge: Array) -> _Edge:
        # Read inside the loop: fused into a later write, a read makes XLA copy the whole array.
        embedding = jax.tree.map(lambda array: get_in_rows(array, node), tree.embeddings)
        tried = get_in_rows(tree.children_visits, node, edge) > 0
        settled = tried & (get_in_rows(tree.children_discounts, node, edge) == 0)
        return _Edge(
            node, edge, get_in_rows(tree.children_index, node, edge), tried, settled, embedding
        )

    def goes_on(at: _Edge) -> Array:
        return (at.child != Tree.UNVISITED) & ~at.settled

    def descend(at: _Edge) -> _Edge:
        # mctx uses the depth only to tell the root apart, and the key only to break ties.
        choice = jax.vmap(selection.interior, (None, 0, 0, None))(key, tree, at.child, 1)
        going = goes_on(at)
        return stand_at(jnp.where(going, at.child, at.node), jnp.where(going, choice, at.edge))

    root = jnp.full(len(tree.node_visits), Tree.ROOT_INDEX)
    edge = jax.vmap(selection.root, (None, 0, None))(key, tree, Tree.ROOT_INDEX)
    end = jax.lax.while_loop(lambda at: goes_on(at).any(), descend, stand_at(root, edge))
    return end._replace(
        node=jnp.where(used > 0, end.node, Tree.NO_PARENT), edge=jnp.where(used > 0, end.edge, STAY)
    )


def _attach(
    tree: Tree,
    parent: Array,
    edge: Array,
    child: Array,
    leaf: mctx.RecurrentFnOutput,
    embedding: PyTree,
) -> Tree:
    return tree.replace(
        node_visits=add_in_rows(tree.node_visits, 1, child),
        raw_values=set_in_rows(tree.raw_values, leaf.value, child),
        node_values=set_in_rows(tree.node_values, leaf.value, child),
        parents=set_in_rows(tree.parents, parent, child),
        action_from_parent=set_in_rows(tree.action_from_parent, edge, child),
        children_prior_logits=set_in_rows(tree.children_prior_logits, leaf.prior_logits, child),
        embeddings=jax.tree.map(
            lambda a, new: set_in_rows(a, new, child), tree.embeddings, embedding
        ),
        children_index=set_in_rows(tree.children_index, child, parent, edge),
        children_rewards=set_in_rows(tree.children_rewards, leaf.reward, parent, edge),
        children_discounts=set_in_rows(tree.children_discounts, leaf.discount, parent, edge),
    )
