"""PUCT: Silver et al., "Mastering the game of Go without human knowledge" (2017)."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from azjax.core.batching import select
from azjax.search.evaluators import MASKED, NoOpinion
from azjax.search.proofs import DECISIVE, settled_results
from azjax.search.reuse import subtree
from azjax.search.simulation import Selection, simulate
from azjax.search.tree import (
    ROOT,
    SearchResult,
    TreeSearch,
    move_on,
    on_edges,
    on_moves,
    root_moves,
)


@dataclasses.dataclass(frozen=True)
class Puct(TreeSearch):
    """Descends by Q + c * P * sqrt(N) / (1 + n).

    Call it for a whole search, or `plant`, `grow` and `conclude` for one in slices.
    """

    c: float = 1.5
    first_play_penalty: float | None = None
    dirichlet_alpha: float = 0.3
    dirichlet_weight: float = 0.0

    def __call__(
        self,
        params: Any,
        key: Array,
        states: Any,
        temperature: Array | float = 0.0,
        earlier: mctx.Tree | None = None,
    ) -> SearchResult:
        plant_key, grow_key, move_key = jax.random.split(key, 3)
        tree = self.plant(params, plant_key, states, earlier or self.simulations)
        if self.simulations:
            tree = self.grow(params, grow_key, tree, self.simulations)
        return self.conclude(move_key, tree, temperature)

    def plant(self, params: Any, key: Array, states: Any, room: int | mctx.Tree) -> mctx.Tree:
        """Trees rooted at `states`, with fresh noise.

        `room` is the number of nodes to allow below the root. Or it is the trees of an earlier
        search, whose size is kept, and with it whatever they hold below `states`.
        """
        root_key, noise_key = jax.random.split(key)
        logits, value, proven = self.evaluate(params, root_key, states)
        if self.dirichlet_weight:
            logits = self.add_noise(noise_key, logits)
        moves = self.narrow(logits)
        prior = on_edges(logits, moves)
        node = self.root_node(states, moves, proven)
        root = mctx.RootFnOutput(prior_logits=prior, value=value, embedding=node)
        capacity = room if isinstance(room, int) else room.num_simulations
        fresh = self.search_from(params, key, root, self.selection, 0, capacity)
        if isinstance(room, int):
            return fresh
        kept = subtree(room, states)
        prior = on_edges(logits, root_moves(kept))
        kept = kept.replace(
            children_prior_logits=kept.children_prior_logits.at[:, ROOT].set(prior),
            root_invalid_actions=prior <= MASKED,
        )
        return select(kept.node_visits[:, ROOT] > 0, kept, fresh)

    def blank(self, params: Any, states: Any, capacity: int) -> mctx.Tree:
        """Trees with no nodes, to stand for the earlier search before there is one."""
        # The shapes do not depend on the evaluator, and tracing a network takes seconds.
        hollow = dataclasses.replace(self, evaluator=NoOpinion(self.game))
        plant = functools.partial(hollow.plant, room=capacity)
        shapes = jax.eval_shape(plant, params, jax.eval_shape(jax.random.key, 0), states)
        return jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), shapes)

    def grow(
        self,
        params: Any,
        key: Array,
        tree: mctx.Tree,
        budget: Array | int,
        *,
        root_key: Array | None = None,
    ) -> mctx.Tree:
        """The trees after `budget` more simulations, a scalar or `[B]`.

        A root with no visits takes one of them to be evaluated, with `root_key` if that is given.
        """
        return simulate(
            params, key, tree, self.expand, self.selection, budget, self.proofs, root_key
        )

    def conclude(
        self, key: Array, tree: mctx.Tree, temperature: Array | float = 0.0
    ) -> SearchResult:
        """Draws a move in proportion to visits^(1/temperature); with no visits, to the prior."""
        summary, moves = tree.summary(), root_moves(tree)
        prior = jax.nn.softmax(tree.children_prior_logits[:, ROOT])
        shares = select(summary.visit_counts.any(axis=-1), summary.visit_probs, prior)
        spread = jnp.maximum(temperature, 1e-6).reshape(-1, 1)  # a scalar, or one a game
        drawn = jax.random.categorical(key, jnp.log(shares) / spread)
        best, value, proven = self.best_edge(tree)
        policy = on_moves(shares, moves, jnp.zeros((len(best), self.game.num_actions)))
        action = move_on(moves, jnp.where(temperature > 0, drawn, best))
        return SearchResult(action, policy, value, proven, tree)

    def best_edge(self, tree: mctx.Tree) -> tuple[Array, Array, Array]:
        """`[B]` three times: the root edge to play, its value, and whether that is exact."""
        summary = tree.summary()
        visits = summary.visit_counts
        merit = jnp.where(visits > 0, summary.qvalues, tree.children_prior_logits[:, ROOT])
        edge = self.choose(tree, merit)
        chosen = jnp.arange(len(edge)), edge
        value = jnp.where(visits[chosen] > 0, merit[chosen], summary.value)
        return edge, *self.root_result(tree, value)

    def add_noise(self, key: Array, logits: Array) -> Array:
        """Mixes Dirichlet noise, over the playable moves only, into `[B, A]` logits."""
        playable = logits > MASKED
        gammas = jax.random.loggamma(key, self.dirichlet_alpha, logits.shape)
        noise = jax.nn.softmax(gammas, where=playable)
        mixed = (1 - self.dirichlet_weight) * jax.nn.softmax(logits) + self.dirichlet_weight * noise
        return jnp.where(playable, jnp.log(jnp.maximum(mixed, 1e-30)), MASKED)

    def qtransform(self, tree: mctx.Tree, node: Array) -> Array:
        """`[K]`: raw Q. It also bars masked moves, whose Q of 0 would tempt a lost position."""
        penalty = self.first_play_penalty
        untried = 0.0 if penalty is None else tree.node_values[node] - penalty
        values = jnp.where(tree.children_visits[node] > 0, tree.qvalues(node), untried)
        if self.proofs:
            values += DECISIVE * settled_results(tree, node)[1]
        return jnp.where(tree.children_prior_logits[node] > MASKED, values, -jnp.inf)

    @property
    def selection(self) -> Selection:
        # So large a base makes MuZero's growing c a constant.
        interior = functools.partial(
            mctx.muzero_action_selection,
            pb_c_init=self.c,
            pb_c_base=1e9,
            qtransform=self.qtransform,
        )
        return Selection(functools.partial(interior, depth=0), interior)
