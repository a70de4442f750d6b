"""One game's search in rounds, each of which evaluates several leaves at once.

A round descends again and again. Each descent leaves a virtual visit on its path, which turns the
next one aside and changes no value: the virtual mean of Cazenave, "Batch Monte Carlo Tree Search"
(2021). A settled edge, the end of a game and a transposition need no evaluation, and take no place
in the batch. Arrays keep the batch axis of `simulation.py`, with a length of one.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from mctx import Tree

from azjax.core.batching import select, take
from azjax.core.types import PRNGKey, State
from azjax.search.backup import add_virtual_visits
from azjax.search.puct import Puct
from azjax.search.simulation import (
    Leaf,
    add_leaf,
    assume_value,
    run_if,
    select_leaf,
)
from azjax.search.tree import ROOT, Arrival, NodeEvaluation

# For each leaf after the first. With one leaf, a round is one plain simulation.
DESCENTS_A_LEAF = 6
# A round has one leaf for this many visits to the root, since a small tree has few worth a look.
VISITS_A_LEAF = 8
# A leaf that waits for its evaluation is taken to be this much worse than its parent.
WAITING_PENALTY = 0.5
NO_NODE = -1


class Quota(NamedTuple):
    """Rounds begin until `least` simulations are done, and end early only at `most`.

    So the tree does not depend on how a budget of `most` is cut into slices.
    """

    least: Array
    most: Array


class TranspositionTable(NamedTuple):
    """A hash table of one game's nodes, to find a position that another order of moves has reached.

    Of two nodes that share a place, the newer is kept.
    """

    nodes: Array  # [places]

    @classmethod
    def of(cls, tree: Tree) -> "TranspositionTable":
        """The table of a batch of one tree. Where nodes hold no keys, it finds nothing."""
        keys, count = tree.embeddings.key, tree.node_visits.shape[1]
        if keys is None:
            return cls(jnp.full(1, NO_NODE))
        nodes = jnp.where(tree.node_visits[0] > 0, jnp.arange(count), NO_NODE)
        return cls(jnp.full(2 * count, NO_NODE)).with_nodes(nodes, keys[0])

    def with_nodes(self, nodes: Array, keys: Array | None) -> "TranspositionTable":
        """Adds `[n]` nodes with their `[n, 2]` keys, passing over NO_NODE."""
        return (
            self
            if keys is None
            else TranspositionTable(self.nodes.at[self._places(keys)].max(nodes))
        )

    def find(self, tree: Tree, keys: Array | None) -> Array:
        """`[1]`: the node with this `[1, 2]` key, or NO_NODE."""
        if keys is None:
            return jnp.full(1, NO_NODE)
        node = self.nodes[self._places(keys)]
        return jnp.where((tree.embeddings.key[0, node] == keys).all(axis=1), node, NO_NODE)

    def _places(self, keys: Array) -> Array:
        return keys[:, 0] % len(self.nodes)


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
    key: PRNGKey,
    tree: Tree,
    quota: Quota,
    *,
    leaves: int,
    evaluate: Callable[[PRNGKey, State], NodeEvaluation],
) -> Tree:
    """Grows one game's tree. A root that has no visits takes one simulation, which evaluates it.

    Args:
        search: gives the rule of selection, and the game.
        key: the same for every slice of a search.
        tree: a batch of one.
        quota: how many simulations to run.
        leaves: the most positions that a round evaluates.
        evaluate: from a key and `[leaves]` states to their evaluations, narrowed to edges.
    """
    select_key, evaluate_key = jax.random.split(key)

    def one_round(
        carry: tuple[Tree, Array, TranspositionTable, Array],
    ) -> tuple[Tree, Array, TranspositionTable, Array]:
        tree, used, table, done = carry
        visits = tree.node_visits[0, ROOT]
        width = jnp.clip(visits // VISITS_A_LEAF, 1, leaves)
        gathered = _gather(search, select_key, tree, used, table, leaves, width, quota.most - done)
        descents = gathered.descents

        (batch,) = jnp.nonzero(descents.waits, size=leaves, fill_value=0)
        round_key, states = jax.random.fold_in(evaluate_key, visits), descents.arrival.state
        fresh = run_if(gathered.waiting > 0, evaluate, round_key, take(states, batch))
        place_in_batch = jnp.cumsum(descents.waits) - 1
        known = _stored_evaluations(gathered.tree, descents.same_position)
        found = select(descents.waits, take(fresh, place_in_batch), known)
        tree, used, table = _store(search, gathered, found, used, table)
        return tree, used, table, done + gathered.simulations

    start = tree, (tree.node_visits > 0).sum(axis=1), TranspositionTable.of(tree), jnp.int32(0)
    return jax.lax.while_loop(lambda carry: carry[3] < quota.least, one_round, start)[0]


def _gather(
    search: Puct,
    key: PRNGKey,
    tree: Tree,
    used: Array,
    table: TranspositionTable,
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
        same_position = table.find(tree, arrival.key)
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


def _stored_evaluations(tree: Tree, nodes: Array) -> NodeEvaluation:
    stored = tree.embeddings
    evaluations = NodeEvaluation(
        tree.children_prior_logits, stored.moves, tree.raw_values, stored.proven
    )
    return take(evaluations, (0, nodes))


def _store(
    search: Puct,
    gathered: _Round,
    evaluations: NodeEvaluation,
    used: Array,
    table: TranspositionTable,
) -> tuple[Tree, Array, TranspositionTable]:
    """Takes the virtual visits back, and then makes the real ones."""
    descents = gathered.descents
    counts = ~descents.repeats
    outputs, nodes = search.new_node(descents.arrival, evaluations)
    leaves = Leaf(descents.node, descents.edge, counts, counts & ~descents.settled, outputs, nodes)

    def take_back(row: Array, tree: Tree) -> Tree:
        return add_virtual_visits(tree, descents.node[row][None], descents.edge[row][None], -1)

    def store_one(
        row: Array, carry: tuple[Tree, Array, TranspositionTable]
    ) -> tuple[Tree, Array, TranspositionTable]:
        tree, used, table = carry
        leaf = jax.tree.map(lambda rows: rows[row][None], leaves)
        tree, now_used = add_leaf(tree, used, leaf, search.selection, search.proofs)
        stored = jnp.where(now_used > used, used, NO_NODE)
        return tree, now_used, table.with_nodes(stored, leaf.embedding.key)

    tree = jax.lax.fori_loop(0, gathered.made, take_back, gathered.tree)
    return jax.lax.fori_loop(0, gathered.made, store_one, (tree, used, table))
