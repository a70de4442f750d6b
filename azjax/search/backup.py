"""Backing a leaf's value, and a proof, up the path from the leaf to the root.

Both are written for a stretch of the path at once. On an accelerator a small tree's whole path is
one stretch, so there is no loop to wait for. Elsewhere the stretches are single edges, since a path
is usually far shorter than its tree is large.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import Array
from mctx import Tree

from azjax.core.batching import add_in_rows, get_in_rows, set_in_rows
from azjax.core.types import PyTree
from azjax.search.evaluators import PER_PLY
from azjax.search.proofs import edge_plies, proof_so_far

T = TypeVar("T")
_Known = tuple[Array, Array]  # [B, N, K] each: a tree's rewards, and its discounts
# The most nodes of a tree whose paths an accelerator takes whole. Compiling slows with the length.
SMALL_TREE = 65


class Path(NamedTuple):
    """`[B, L]` each: edges on the way up, the lowest first. Above the root, the node is -1."""

    nodes: Array
    edges: Array


# From a tree, a path and the `[B, L]` values just backed up there, to the tree's `extra_data`.
Observer = Callable[[Tree, Path, Array], PyTree]


def back_up(
    tree: Tree, node: Array, edge: Array, value: Array, observe: Observer | None = None
) -> Tree:
    """Averages `value`, found below `edge` of `node`, into everything from there to the root.

    All three are `[B]`. A game whose node is -1 is left alone.
    """

    def average_in(means: Array, counts: Array, values: Array, *index: Array) -> tuple[Array, ...]:
        counts = add_in_rows(counts, 1, *index)
        count = get_in_rows(counts, *index)
        averaged = (get_in_rows(means, *index) * (count - 1) + values) / count
        return set_in_rows(means, averaged, *index), counts

    def across_edge(below: Array, reward_and_discount: tuple[Array, Array]) -> tuple:
        reward, discount = reward_and_discount
        above = reward + discount * below
        return above, (below, above)

    def along(path: Path, carry: tuple[Array, dict[str, PyTree]]) -> tuple:
        value, now = carry[0], tree.replace(**carry[1])
        rewards = get_in_rows(tree.children_rewards, *path)
        discounts = get_in_rows(tree.children_discounts, *path)
        value, (below, above) = _scan_upwards(across_edge, value, (rewards, discounts))
        means, counts = average_in(now.children_values, now.children_visits, below, *path)
        now = now.replace(children_values=means, children_visits=counts)
        means, counts = average_in(now.node_values, now.node_visits, above, path.nodes)
        now = now.replace(node_values=means, node_visits=counts)
        if observe:
            now = now.replace(extra_data=observe(now, path, above))
        return value, what_changes(now)

    def what_changes(tree: Tree) -> dict[str, PyTree]:
        names = "children_values", "children_visits", "node_values", "node_visits", "extra_data"
        return {name: getattr(tree, name) for name in names}

    return tree.replace(**_climb(tree, node, edge, along, (value, what_changes(tree)))[1])


def prove_upwards(tree: Tree, node: Array, edge: Array, result: Array) -> Tree:
    """`edge` of `node` has been settled at `result`. If that proves the node's own result, the edge
    into the node is settled too, and so on to the root.

    All three are `[B]`. A game whose node is -1 is left alone.
    """

    def settle(known: _Known, path: Path, results: Array) -> _Known:
        return set_in_rows(known[0], results, *path), set_in_rows(known[1], 0, *path)

    def edge_by_edge(known: _Known) -> _Known:
        def one_edge(carry: tuple[_Known, Path, Array]) -> tuple[_Known, Path, Array]:
            # Writing comes first: a read of the arrays as they were would make XLA copy them.
            known, path, results = carry
            known = settle(known, path, results)
            return known, *_proofs_above(tree, known, path, results[:, 0])

        first = _proofs_above(tree, known, Path(node[:, None], edge[:, None]), result)
        return jax.lax.while_loop(lambda c: (c[1].nodes >= 0).any(), one_edge, (known, *first))[0]

    def all_at_once(known: _Known) -> _Known:
        return settle(known, *_proofs_above(tree, known, _whole_path(tree, node, edge), result))

    known = tree.children_rewards, tree.children_discounts
    rewards, discounts = _as_suits(tree, edge_by_edge, all_at_once, known)
    return tree.replace(children_rewards=rewards, children_discounts=discounts)


def add_virtual_visits(tree: Tree, node: Array, edge: Array, count: int) -> Tree:
    """Adds to the visits from `edge` of `node` up to the root, and leaves the values alone."""

    def along(path: Path, visits: tuple[Array, Array]) -> tuple[Array, Array]:
        return add_in_rows(visits[0], count, *path), add_in_rows(visits[1], count, path.nodes)

    visits = _climb(tree, node, edge, along, (tree.children_visits, tree.node_visits))
    return tree.replace(children_visits=visits[0], node_visits=visits[1])


def _proofs_above(tree: Tree, known: _Known, path: Path, result: Array) -> tuple[Path, Array]:
    """The edges into a path's nodes that are settled once its lowest edge has the `[B]` result;
    and their `[B, L]` results."""

    def across_node(below: tuple[Array, Array], facts: tuple[Array, Array, Array]) -> tuple:
        (is_settled, result), (best_other, others_closed, scale) = below, facts
        best = jnp.maximum(result, best_other)
        # Another leaf of the same round may have settled the edge already, and so wiped its sign.
        above = is_settled & ((best > 0) | others_closed) & (scale != 0), scale * best
        return above, above

    tree = tree.replace(children_rewards=known[0], children_discounts=known[1])
    games = jnp.arange(len(result))[:, None]
    best_other, others_closed = proof_so_far(tree, games, path.nodes, apart_from=path.edges)
    parents, edges = _edge_into(tree, path.nodes)
    sign = get_in_rows(tree.children_discounts, parents, edges)
    facts = best_other, others_closed, sign * PER_PLY ** edge_plies(tree, path.nodes)
    _, (is_settled, results) = _scan_upwards(across_node, (path.nodes[:, 0] >= 0, result), facts)
    return Path(jnp.where(is_settled, parents, -1), edges), results


def _climb(tree: Tree, node: Array, edge: Array, along: Callable[[Path, T], T], start: T) -> T:
    """Takes `start` through `along` for each stretch from `edge` of `node` to the root."""

    def one_edge(carry: tuple[Array, Array, T]) -> tuple[Array, Array, T]:
        node, edge, so_far = carry
        return *_edge_into(tree, node), along(Path(node[:, None], edge[:, None]), so_far)

    def edge_by_edge(start: T) -> T:
        return jax.lax.while_loop(lambda c: (c[0] >= 0).any(), one_edge, (node, edge, start))[2]

    def all_at_once(start: T) -> T:
        return along(_whole_path(tree, node, edge), start)

    return _as_suits(tree, edge_by_edge, all_at_once, start)


def _as_suits(
    tree: Tree, edge_by_edge: Callable[[T], T], all_at_once: Callable[[T], T], start: T
) -> T:
    if tree.parents.shape[1] > SMALL_TREE:
        return edge_by_edge(start)
    return jax.lax.platform_dependent(start, cpu=edge_by_edge, default=all_at_once)


def _whole_path(tree: Tree, node: Array, edge: Array) -> Path:
    """Found by doubling: with every node's ancestor L above it, L nodes of the path give 2L."""
    longest = tree.parents.shape[1]
    nodes, ancestors = node[:, None], tree.parents
    while nodes.shape[1] < longest:
        nodes = jnp.hstack([nodes, _follow(ancestors, nodes)])[:, :longest]
        ancestors = _follow(ancestors, ancestors)
    edges = get_in_rows(tree.action_from_parent, nodes[:, :-1])
    return Path(nodes, jnp.hstack([edge[:, None], edges]))


def _edge_into(tree: Tree, nodes: Array) -> tuple[Array, Array]:
    return _follow(tree.parents, nodes), get_in_rows(tree.action_from_parent, nodes)


def _follow(links: Array, nodes: Array) -> Array:
    """Where `[B, N]` links lead from `[B, ...]` nodes. From -1, they lead to -1."""
    return jnp.where(nodes < 0, -1, get_in_rows(links, nodes))


def _scan_upwards(step: Callable[..., tuple], start: T, along_path: tuple) -> tuple[T, tuple]:
    """`jax.lax.scan` over the second axis of `[B, L]` arrays, with no loop in the program."""
    turn = functools.partial(jax.tree.map, jnp.transpose)
    results: tuple
    end, results = jax.lax.scan(step, start, turn(along_path), unroll=True)
    return end, turn(results)
