"""Sequential halving that spends no simulation on a settled edge.

While no edge is settled, it chooses as mctx's `gumbel_muzero_root_action_selection` does. That one
needs every edge to keep to its schedule, so it cannot pass one over.
"""

import math
from typing import Any

import jax.numpy as jnp
import mctx
from jax import Array

from azjax.search.proofs import settled_results


def rounds_of_halving(moves: int, simulations: int) -> list[int]:
    """For each simulation, the visits that the move it goes to has had already.

    >>> rounds_of_halving(4, 8)
    [0, 0, 0, 0, 1, 1, 2, 2]
    """
    if moves < 2:
        return list(range(simulations))
    phases, rounds, visits = math.ceil(math.log2(moves)), list[int](), 0
    while len(rounds) < simulations:
        for _ in range(max(1, simulations // (phases * moves))):
            rounds += [visits] * moves
            visits += 1
        moves = max(2, moves // 2)
    return rounds[:simulations]


def halve_open_edges(
    key: Array,
    tree: mctx.Tree,
    node: Array,
    *,
    num_simulations: int,
    max_num_considered_actions: int,
    qtransform: Any,
) -> Array:
    """The root edge to simulate next, in one game's tree. The signature is mctx's."""
    visits, playable = tree.children_visits[node], ~tree.root_invalid_actions
    most = min(max_num_considered_actions, len(visits))
    schedules = jnp.array([rounds_of_halving(moves, num_simulations) for moves in range(most + 1)])
    this_round = schedules[jnp.minimum(playable.sum(), most), visits.sum()]

    # First come the edges whose turn it is, then those that dropped out last, then those ahead.
    wait = jnp.where(visits <= this_round, this_round - visits, visits)
    wait += settled_results(tree, node)[0] * (num_simulations + 1)
    wait = jnp.where(playable, wait, jnp.iinfo(wait.dtype).max)
    merit = tree.extra_data.root_gumbel + tree.children_prior_logits[node] + qtransform(tree, node)
    return jnp.argmax(jnp.where(wait == wait.min(), merit, -jnp.inf))
