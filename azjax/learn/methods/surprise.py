"""Policy surprise: how far a search has moved the network's policy."""

from collections.abc import Callable

import jax.numpy as jnp
import mctx
from jax import Array
from jax.scipy.special import rel_entr

from azjax.core.types import Params, PRNGKey, State
from azjax.errors import UserError
from azjax.search.tree import SearchResult, run_search


def with_surprise(search: Callable[..., SearchResult]) -> Callable[..., SearchResult]:
    """The search, with the extra `surprise` `[B]`: KL(policy ‖ prior) over the root's moves.

    A search that has an extra of that name keeps its own.
    """

    def measured(
        params: Params, key: PRNGKey, states: State, temperature: Array, earlier: mctx.Tree
    ) -> SearchResult:
        result = run_search(search, params, key, states, temperature, earlier)
        extras = result.extras or {}
        if "surprise" in extras:
            return result
        if result.tree is None:
            raise UserError(
                "these settings need each position's surprise, and the search gave no tree to "
                "measure it by; have it return one, or an extra `surprise`."
            )
        prior = result.prior
        policy = jnp.where(prior > 0, result.policy, 0)  # A narrowed root lacks some moves.
        policy /= policy.sum(axis=1, keepdims=True).clip(min=1e-9)
        surprise = rel_entr(policy, prior).sum(axis=1).clip(min=0)
        return result._replace(extras=extras | {"surprise": surprise})

    return measured
