"""Classic UCT: Kocsis and Szepesvari, "Bandit based Monte-Carlo planning" (2006)."""

import dataclasses
import functools
import math

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from azjax.core.types import Params, PRNGKey, State
from azjax.search.evaluators import MASKED, Evaluation
from azjax.search.puct import Puct
from azjax.search.simulation import Selection


@dataclasses.dataclass(frozen=True)
class Uct(Puct):
    """Tries every move once, in random order, then descends by Q + c * sqrt(ln N / n).

    The textbook c is sqrt(2) for results from 0 to 1, so twice that for ours.
    """

    c: float = 2 * math.sqrt(2)
    batches_leaves = False  # as in the textbook, each leaf has a rollout of its own in turn

    def evaluate(self, params: Params, key: PRNGKey, states: State) -> Evaluation:
        """UCT has no prior, so the logits hold the order in which to try the moves."""
        key, order_key = jax.random.split(key)
        evaluation = super().evaluate(params, key, states)
        order = jax.random.uniform(order_key, evaluation.logits.shape)
        return evaluation._replace(logits=jnp.where(evaluation.logits > MASKED, order, MASKED))

    @property
    def selection(self) -> Selection:
        return Selection(functools.partial(self._upper_bound, depth=0), self._upper_bound)

    def _upper_bound(self, key: PRNGKey, tree: mctx.Tree, node: Array, depth: Array | int) -> Array:
        visits, order = tree.children_visits[node], tree.children_prior_logits[node]
        bound = tree.qvalues(node) + self.c * jnp.sqrt(jnp.log(tree.node_visits[node]) / visits)
        score = jnp.where(visits > 0, bound, 100.0 * self.c + order)
        return jnp.argmax(jnp.where(order > MASKED, score, -jnp.inf))
