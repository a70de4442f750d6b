"""Gumbel search, and a form of its sequential halving that passes over known results."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from azjax.config.settings import SearchConfig, SearchSettings
from azjax.core.types import Params, PRNGKey, State
from azjax.search.evaluators import MASKED
from azjax.search.proofs import settled_results
from azjax.search.simulation import Selection
from azjax.search.tree import ROOT, SearchResult, TreeSearch, move_on, on_edges, on_moves


@dataclasses.dataclass(frozen=True)
class Gumbel(TreeSearch):
    """Gumbel AlphaZero's search, which improves the policy even with few simulations.

    It draws `root_moves` moves without replacement, as the largest of g + logits, with g from the
    Gumbel distribution. Sequential halving shares the simulations among them, and keeps the half
    with the higher g + logits + f(q), until one is left. The improved policy is

        softmax(logits + f(q)),  where f(q) = (50 + max_a N(a)) * value_scale * q,

    and a move that was not tried takes its q from the node's value. Below the root it chooses the
    move that brings the visits nearest to that policy. The defaults are mctx's.

    Args:
        game: the rules, with `A` actions.
        evaluator: from `(params, key, states)` to an `Evaluation`.
        simulations: for each position.
        width: a node keeps only its likeliest moves, this many. With 0 it keeps all.
        proofs: back exact results up the tree, where they override averages.
        root_moves: the paper's m.
        value_scale: the paper's c_scale.
        rescale_values: stretch each node's q to span 0 to 1.
        noise: the scale of g. With 0 the search is deterministic, for matches.
        forced_replies: an edge is a move and the forced replies that follow it.
        keyed: each node holds its position's hash.
        skip_settled: a root move whose result is known gives its simulations to the others.

    Danihelka et al., "Policy improvement by planning with Gumbel" (2022).
    """

    root_moves: int = 16
    value_scale: float = 0.1
    rescale_values: bool = True
    noise: float = 1.0
    skip_settled: bool = dataclasses.field(default=False, kw_only=True)

    @classmethod
    def options_from(cls, settings: SearchSettings) -> dict[str, Any]:
        """The keywords that settings give this class. Only self-play's give it noise."""
        return super().options_from(settings) | {
            "root_moves": settings.root_moves,
            "value_scale": settings.value_scale,
            "rescale_values": settings.rescale_values,
            "skip_settled": settings.skip_settled,
            "noise": 1.0 if isinstance(settings, SearchConfig) else 0.0,
        }

    def __call__(self, params: Params, key: PRNGKey, states: State) -> SearchResult:
        """Searches `[B]` unfinished states. `params` are the evaluator's."""
        key, noise_key = jax.random.split(key)
        root_key, search_key = jax.random.split(key)
        logits, value, proven = self.evaluate(params, root_key, states)
        gumbel = self.noise * jax.random.gumbel(noise_key, logits.shape)
        # Noise comes before the cut, or the root would never try a move that the network dislikes.
        moves = self.narrow(logits + gumbel)
        prior, gumbel = on_edges(logits, moves), on_edges(gumbel, moves)
        root = self.root_node(states, moves, proven)
        tree = self.search_from(
            params,
            search_key,
            mctx.RootFnOutput(prior_logits=prior, value=value, embedding=root),
            self._selection,
            self.simulations,
            capacity=self.simulations,
            extra_data=mctx.GumbelMuZeroExtraData(root_gumbel=gumbel),
        )

        summary = tree.summary()
        visits = summary.visit_counts
        gains = jax.vmap(self._qtransform, (0, None))(tree, ROOT)
        edge = self.choose(tree, gumbel + prior + gains)

        # A move that was cut is one more unvisited move, and gains what those do.
        cut_gain = jnp.take_along_axis(gains, visits.argmin(axis=-1, keepdims=True), axis=-1)
        cut_gain = jnp.where(visits.min(axis=-1, keepdims=True) == 0, cut_gain, MASKED / 2)
        gains_by_move = on_moves(gains, moves, jnp.broadcast_to(cut_gain, logits.shape))
        policy = jax.nn.softmax(jnp.where(logits > MASKED, logits + gains_by_move, MASKED))

        # The root's own mean would count the bad moves that halving had to try.
        weights = jax.nn.softmax(prior + gains, where=visits > 0)
        value, proven = self.root_result(tree, (weights * summary.qvalues).sum(axis=-1))
        return SearchResult(move_on(moves, edge), policy, value, proven, tree)

    @property
    def _qtransform(self) -> Callable[..., Array]:
        return functools.partial(
            mctx.qtransform_completed_by_mix_value,
            value_scale=self.value_scale,
            rescale_values=self.rescale_values,
        )

    @property
    def _selection(self) -> Selection:
        root = functools.partial(
            halve_open_edges if self.skip_settled else mctx.gumbel_muzero_root_action_selection,
            num_simulations=self.simulations,
            max_num_considered_actions=self.root_moves,
            qtransform=self._qtransform,
        )
        interior = functools.partial(
            mctx.gumbel_muzero_interior_action_selection, qtransform=self._qtransform
        )
        return Selection(root, interior)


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
    key: PRNGKey,
    tree: mctx.Tree,
    node: Array,
    *,
    num_simulations: int,
    max_num_considered_actions: int,
    qtransform: Callable[..., Array],
) -> Array:
    """The root edge to simulate next, in one game's tree. It spends no simulation on a settled one.

    While no edge is settled, it chooses as mctx's `gumbel_muzero_root_action_selection` does, whose
    signature it has. That one needs every edge to keep to its schedule, so it cannot pass one over.
    """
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
