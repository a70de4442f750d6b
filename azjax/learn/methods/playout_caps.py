"""Playout cap randomisation: most moves get a short search, and only the rest teach the policy.

The value needs many games and the policy needs long searches, and this buys both.

Wu, "Accelerating self-play learning in Go" (2019).
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from azjax.core.batching import take
from azjax.core.types import Params, PRNGKey, State
from azjax.search.tree import SearchResult, run_search

Search = Callable[..., SearchResult]


def with_playout_caps(long: Search, short: Search, long_share: float) -> Search:
    """A search that gives a random `long_share` of a batch to `long`, and the others to `short`.

    Each runs on its own part of the batch alone, so a short search costs only its own simulations.
    The extra `policy_weight` is 0 after a short search, and has a mean of 1.
    """

    def capped(params: Params, key: PRNGKey, states: State, temperature: Array) -> SearchResult:
        batch = len(jax.tree.leaves(states)[0])
        count = max(round(long_share * batch), 1)
        order_key, long_key, short_key = jax.random.split(key, 3)
        order = jax.random.permutation(order_key, batch)

        def part(search: Search, key: PRNGKey, rows: Array, weight: float) -> SearchResult:
            own_temperature = temperature[rows] if jnp.ndim(temperature) else temperature
            result = run_search(search, params, key, take(states, rows), own_temperature)
            extras = dict(result.extras or {})
            extras["policy_weight"] = weight * extras.get("policy_weight", jnp.ones(len(rows)))
            return result._replace(tree=None, extras=extras)  # The two trees differ in size.

        parts = [part(long, long_key, order[:count], batch / count)]
        if count < batch:
            parts.append(part(short, short_key, order[count:], 0.0))
        return take(jax.tree.map(lambda *a: jnp.concatenate(a), *parts), jnp.argsort(order))

    return capped
