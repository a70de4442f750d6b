"""One game's search in rounds, each of which evaluates several leaves at once.

A round descends again and again. Each descent leaves a virtual visit on its path, which turns the
next one aside and changes no value: the virtual mean of Cazenave, "Batch Monte Carlo Tree Search"
(2021). A settled edge, the end of a game and a transposition need no evaluation, and take no place
in the batch. Arrays keep the batch axis of `simulation.py`, with a length of one.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from mctx import Tree

from azjax.core.batching import select, take
from azjax.search.backup import add_virtual_visits
from azjax.search.puct import Puct
from azjax.search.simulation import (
    Leaf,
    add_leaf,
    assume_value,
    run_if,
    select_leaf,
)
from azjax.search.transpositions import NO_NODE, Index
from azjax.search.tree import ROOT, Arrival, Opinion

# For each leaf after the first. With one leaf, a round is one plain simulation.
DESCENTS_A_LEAF = 6
# A round has one leaf for this many visits to the root, since a small tree has few worth a look.
VISITS_A_LEAF = 8
# A leaf that waits for its evaluation is taken to be this much worse than its parent.
WAITING_PENALTY = 0.5


class Quota(NamedTuple):
    """Rounds begin until `least` simulations are done, and end early only at `most`.

    So the tree does not depend on how a budget of `most` is cut into slices.
    """

    least: Array
    most: Array


class _Descent(NamedTuple):
    node: Array
    edge: Array
    settled: Array
    repeats: Array  # an earlier descent of the round ended on this edge, so this one does not count
    waits: Array  # it has a place in the batch
    same_position: Array  # a node whose evaluation serves, or NO_NODE
    arrival: Arrival


class _Round(NamedTuple):
    tree: Tree
    descents: _Descent  # a row for each
    made: Array  # descents
    simulations: Array
    waiting: Array


def simulate_in_rounds(
    search: Puct,
    key: Array,
    tree: Tree,
    quota: Quota,
    *,
    leaves: int,
    opinions: Callable[[Array, Any], Opinion],
) -> Tree:
    """Grows one game's tree. A root that has no visits takes one simulation, which evaluates it.

    Args:
        search: gives the rule of selection, and the game.
        key: the same for every slice of a search.
        tree: a batch of one.
        quota: how many simulations to run.
        leaves: the most positions that a round evaluates.
        opinions: `search.opinion` of a key and `[leaves]` states.
    """
    select_key, evaluate_key = jax.random.split(key)

    def one_round(carry: tuple[Tree, Array, Index, Array]) -> tuple[Tree, Array, Index, Array]:
        tree, used, index, done = carry
        visits = tree.node_visits[0, ROOT]
        width = jnp.clip(visits // VISITS_A_LEAF, 1, leaves)
        gathered = _gather(search, select_key, tree, used, index, leaves, width, quota.most - done)
        descents = gathered.descents

        (batch,) = jnp.nonzero(descents.waits, size=leaves, fill_value=0)
        round_key, states = jax.random.fold_in(evaluate_key, visits), descents.arrival.state
        fresh = run_if(gathered.waiting > 0, opinions, round_key, take(states, batch))
        place_in_batch = jnp.cumsum(descents.waits) - 1
        known = _stored_opinions(gathered.tree, descents.same_position)
        found = select(descents.waits, take(fresh, place_in_batch), known)
        tree, used, index = _store(search, gathered, found, used, index)
        return tree, used, index, done + gathered.simulations

    start = tree, (tree.node_visits > 0).sum(axis=1), Index.of(tree), jnp.int32(0)
    return jax.lax.while_loop(lambda carry: carry[3] < quota.least, one_round, start)[0]


def _gather(
    search: Puct,
    key: Array,
    tree: Tree,
    used: Array,
    index: Index,
    leaves: int,
    width: Array,
    most_simulations: Array,
) -> _Round:
    """Descends until `width` leaves wait for their evaluation."""
    most_descents = 1 + DESCENTS_A_LEAF * (width - 1)

    def descend(tree: Tree, earlier: _Descent) -> tuple[_Descent, Array]:
        node, edge, _, tried, settled, parent = select_leaf(key, tree, search.selection, used)
        arrival = search.follow(edge, parent)
        repeats = ~settled & ((earlier.node == node) & (earlier.edge == edge)).any()
        same_position = index.find(tree, arrival.key)
        is_over = jax.vmap(search.game.is_terminal)(arrival.state)
        waits = ~(settled | repeats | is_over) & (same_position == NO_NODE)
        return _Descent(node, edge, settled, repeats, waits, same_position, arrival), tried

    def goes_on(so_far: _Round) -> Array:
        has_room = (so_far.waiting < width) & (so_far.made < most_descents)
        return has_room & (so_far.simulations < most_simulations)

    def one_more(so_far: _Round) -> _Round:
        tree, descents, made, simulations, waiting = so_far
        descent, tried = descend(tree, descents)
        node, edge = descent.node, descent.edge
        assumed = tree.node_values[0, node] - WAITING_PENALTY
        tree = assume_value(tree, jnp.where(tried, NO_NODE, node), edge, assumed)
        return _Round(
            add_virtual_visits(tree, node, edge, 1),
            jax.tree.map(lambda rows, new: rows.at[made].set(new[0]), descents, descent),
            made + 1,
            simulations + ~descent.repeats[0],
            waiting + descent.waits[0],
        )

    blank = _no_descents(tree, 1 + DESCENTS_A_LEAF * (leaves - 1))
    return jax.lax.while_loop(goes_on, one_more, _Round(tree, blank, *jnp.zeros(3, jnp.int32)))


def _no_descents(tree: Tree, count: int) -> _Descent:
    no, zeros = jnp.zeros(count, bool), jnp.zeros(count, jnp.int32)
    root = take(tree.embeddings, (0, zeros))
    no_such_node = jnp.full(count, tree.node_visits.shape[1])
    arrival = Arrival(root.state, root.replies, root.key, mover=zeros)
    return _Descent(no_such_node, zeros, no, no, no, zeros, arrival)


def _stored_opinions(tree: Tree, nodes: Array) -> Opinion:
    stored = tree.embeddings
    opinions = Opinion(tree.children_prior_logits, stored.moves, tree.raw_values, stored.proven)
    return take(opinions, (0, nodes))


def _store(
    search: Puct, gathered: _Round, opinions: Opinion, used: Array, index: Index
) -> tuple[Tree, Array, Index]:
    """Takes the virtual visits back, and then makes the real ones."""
    descents = gathered.descents
    counts = ~descents.repeats
    outputs, nodes = search.new_node(descents.arrival, opinions)
    leaves = Leaf(descents.node, descents.edge, counts, counts & ~descents.settled, outputs, nodes)

    def take_back(row: Array, tree: Tree) -> Tree:
        return add_virtual_visits(tree, descents.node[row][None], descents.edge[row][None], -1)

    def store_one(row: Array, carry: tuple[Tree, Array, Index]) -> tuple[Tree, Array, Index]:
        tree, used, index = carry
        leaf = jax.tree.map(lambda rows: rows[row][None], leaves)
        tree, now_used = add_leaf(tree, used, leaf, search.proofs)
        stored = jnp.where(now_used > used, used, NO_NODE)
        return tree, now_used, index.with_nodes(stored, leaf.embedding.key)

    tree = jax.lax.fori_loop(0, gathered.made, take_back, gathered.tree)
    return jax.lax.fori_loop(0, gathered.made, store_one, (tree, used, index))
