"""Gumbel search: Danihelka et al., "Policy improvement by planning with Gumbel" (2022)."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from azjax.search.evaluators import MASKED
from azjax.search.halving import halve_open_edges
from azjax.search.simulation import Selection
from azjax.search.tree import ROOT, SearchResult, TreeSearch, move_on, on_edges, on_moves


@dataclasses.dataclass(frozen=True)
class Gumbel(TreeSearch):
    """Samples `root_moves` moves without replacement, and halves them until one is left.

    The defaults are mctx's. `noise` 0 makes the search deterministic, for matches. With
    `skip_settled`, a root move whose result is known gives its simulations to the others.
    """

    root_moves: int = 16
    value_scale: float = 0.1
    rescale_values: bool = True
    noise: float = 1.0
    skip_settled: bool = dataclasses.field(default=False, kw_only=True)

    def __call__(self, params: Any, key: Array, states: Any) -> SearchResult:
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
    def _qtransform(self) -> Any:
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
