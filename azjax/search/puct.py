"""PUCT, AlphaZero's search."""

import dataclasses
import functools
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from azjax.config.settings import SearchConfig, SearchSettings
from azjax.core.batching import select
from azjax.core.types import Params, PRNGKey, State
from azjax.search.evaluators import MASKED, UniformEvaluator
from azjax.search.history import History, mean_gains, record_gains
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

LEAST_SHARE_OF_VISITS = 0.1


@dataclasses.dataclass(frozen=True)
class Puct(TreeSearch):
    """AlphaZero's search. Each simulation descends by the edge a with the highest

        Q(a) + c * P(a) * sqrt(N) / (1 + N(a)),

    where P is the prior, Q the mean value below the edge, N(a) its visits and N the node's. It then
    evaluates the leaf, and averages that value into the path. The improved policy is each move's
    share of the root's visits.

    Call it for a whole search, or `plant`, `grow` and `conclude` for one in slices.

    Args:
        game: the rules, with `A` actions.
        evaluator: from `(params, key, states)` to an `Evaluation`.
        simulations: for each position. With 0 the move comes from the prior.
        width: a node keeps only its `K` likeliest moves as edges. With 0 it keeps all.
        proofs: back exact results up the tree, where they override averages.
        c: the paper's c_puct, the weight of the prior against the value.
        first_play_penalty: an untried move's Q is its node's value less this, which is known as
            first play urgency reduction. With None it is 0, a draw, as in the paper.
        dirichlet_alpha: the concentration of the noise at the root.
        dirichlet_weight: the paper's ε. The root's prior is (1 - ε) P + ε Dirichlet(alpha).
        forced_replies: an edge is a move and the forced replies that follow it.
        keyed: each node holds its position's hash, so that an engine can find transpositions.
        history: Q(a) gains this many times G(a) / (1 + N(a)), where G is what the same move has
            gained over its node's value, on average, anywhere in the tree.
        lcb: play the root move with the best lower confidence bound, Q(a) - lcb / sqrt(N(a)),
            among those with over a tenth of the most visits. With 0, play the most visited.

    Silver et al., "Mastering the game of Go without human knowledge" (2017).
    """

    c: float = 1.5
    first_play_penalty: float | None = None
    dirichlet_alpha: float = 0.3
    dirichlet_weight: float = 0.0
    history: float = dataclasses.field(default=0.0, kw_only=True)
    lcb: float = dataclasses.field(default=0.0, kw_only=True)

    # An engine may evaluate several leaves of one position's tree at once.
    batches_leaves: ClassVar[bool] = True

    @classmethod
    def options_from(cls, settings: SearchSettings) -> dict[str, Any]:
        """The keywords that settings give this class. Only self-play's give it noise."""
        options = {
            name: getattr(settings, name) for name in ("first_play_penalty", "history", "lcb")
        }
        options["c"] = settings.c_puct
        if isinstance(settings, SearchConfig):
            options["dirichlet_alpha"] = settings.dirichlet_alpha
            options["dirichlet_weight"] = settings.dirichlet_weight
        return super().options_from(settings) | options

    @property
    def is_anytime(self) -> bool:
        """An engine can run it in slices, to any budget or clock. Those add no noise."""
        return not self.dirichlet_weight

    def __call__(
        self,
        params: Params,
        key: PRNGKey,
        states: State,
        temperature: Array | float = 0.0,
        earlier: mctx.Tree | None = None,
    ) -> SearchResult:
        """Searches `[B]` unfinished states.

        Args:
            params: the evaluator's.
            key: for the noise, the evaluator, and drawing the move.
            states: the roots.
            temperature: a scalar or `[B]`, as `conclude` takes it.
            earlier: an earlier result's trees, to go on from whatever they hold below `states`.
        """
        plant_key, grow_key, move_key = jax.random.split(key, 3)
        tree = self.plant(params, plant_key, states, earlier or self.simulations)
        if self.simulations:
            tree = self.grow(params, grow_key, tree, self.simulations)
        return self.conclude(move_key, tree, temperature)

    def plant(
        self, params: Params, key: PRNGKey, states: State, room: int | mctx.Tree
    ) -> mctx.Tree:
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
        history = History.empty(len(value), self.game.num_actions) if self.history else None
        fresh = self.search_from(params, key, root, self.selection, 0, capacity, history)
        if isinstance(room, int):
            return fresh
        kept = subtree(room, states)
        prior = on_edges(logits, root_moves(kept))
        kept = kept.replace(
            children_prior_logits=kept.children_prior_logits.at[:, ROOT].set(prior),
            root_invalid_actions=prior <= MASKED,
        )
        return select(kept.node_visits[:, ROOT] > 0, kept, fresh)

    def first_trees(self, params: Params, states: State) -> mctx.Tree:
        """`earlier` for a first move: blank, with room for a kept tree beside a new search."""
        return self.blank(params, states, 2 * self.simulations)

    def blank(self, params: Params, states: State, capacity: int) -> mctx.Tree:
        """`[B]` trees of zeros, with room for `capacity` nodes below the root."""
        # The shapes do not depend on the evaluator, and tracing a network takes seconds.
        hollow = dataclasses.replace(self, evaluator=UniformEvaluator(self.game))
        plant = functools.partial(hollow.plant, room=capacity)
        shapes = jax.eval_shape(plant, params, jax.eval_shape(jax.random.key, 0), states)
        return jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), shapes)

    def grow(
        self,
        params: Params,
        key: PRNGKey,
        tree: mctx.Tree,
        budget: Array | int,
        *,
        root_key: "PRNGKey | None" = None,
    ) -> mctx.Tree:
        """The trees after `budget` more simulations, a scalar or `[B]`.

        A root with no visits takes one of them to be evaluated, with `root_key` if that is given.
        """
        return simulate(
            params, key, tree, self.expand, self.selection, budget, self.proofs, root_key
        )

    def conclude(
        self, key: PRNGKey, tree: mctx.Tree, temperature: Array | float = 0.0
    ) -> SearchResult:
        """The trees' result. Its move is drawn in proportion to visits^(1/temperature).

        With no visits, the prior takes their place. At temperature 0 it is `best_edge`'s move.
        """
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
        bounds = self._lower_bounds(tree, visits, summary.qvalues) if self.lcb else None
        edge = self.choose(tree, merit, bounds)
        chosen = jnp.arange(len(edge)), edge
        value = jnp.where(visits[chosen] > 0, merit[chosen], summary.value)
        return edge, *self.root_result(tree, value)

    def _lower_bounds(self, tree: mctx.Tree, visits: Array, qvalues: Array) -> Array:
        """`[B, K]`: of the root's edges. It is -inf for one with too few visits to trust."""
        settled, results = settled_results(tree, slice(None), ROOT)
        # A move that is proven to lose may have had most of the visits before that.
        visits = jnp.where(results < 0, 0, visits)
        is_trusted = visits > LEAST_SHARE_OF_VISITS * visits.max(axis=-1, keepdims=True)
        doubt = jnp.where(settled, 0.0, self.lcb / jnp.sqrt(visits))
        return jnp.where(is_trusted, qvalues - doubt, -jnp.inf)

    def add_noise(self, key: PRNGKey, logits: Array) -> Array:
        """Mixes Dirichlet noise, over the playable moves only, into `[B, A]` logits."""
        playable = logits > MASKED
        gammas = jax.random.loggamma(key, self.dirichlet_alpha, logits.shape)
        noise = jax.nn.softmax(gammas, where=playable)
        mixed = (1 - self.dirichlet_weight) * jax.nn.softmax(logits) + self.dirichlet_weight * noise
        return jnp.where(playable, jnp.log(jnp.maximum(mixed, 1e-30)), MASKED)

    def qtransform(self, tree: mctx.Tree, node: Array) -> Array:
        """`[K]`: Q, unscaled. It bars masked moves, whose Q of 0 would tempt a lost position."""
        penalty = self.first_play_penalty
        untried = 0.0 if penalty is None else tree.node_values[node] - penalty
        values = jnp.where(tree.children_visits[node] > 0, tree.qvalues(node), untried)
        if self.history:
            gains = mean_gains(self.game, tree, node)
            values += self.history * gains / (1 + tree.children_visits[node])
        if self.proofs:
            values += DECISIVE * settled_results(tree, node)[1]
        return jnp.where(tree.children_prior_logits[node] > MASKED, values, -jnp.inf)

    @property
    def selection(self) -> Selection:
        """The formula above, as mctx's action selection at the root and below it."""
        # So large a base makes MuZero's growing c a constant.
        interior = functools.partial(
            mctx.muzero_action_selection,
            pb_c_init=self.c,
            pb_c_base=1e9,
            qtransform=self.qtransform,
        )
        observe = functools.partial(record_gains, self.game) if self.history else None
        return Selection(functools.partial(interior, depth=0), interior, observe)
