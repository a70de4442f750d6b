"""What a user's own search adds to its result: further arrays by name, and targets' weights."""

import keyword
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from azjax.core.shapes import require_shape
from azjax.errors import UserError
from azjax.search.tree import SearchResult

# A batch has these already.
TAKEN_NAMES = frozenset({"states", "planes", "policy", "value"})


def is_field_name(name: Any) -> bool:
    """Whether a named tuple, such as a batch, can have a field of this name."""
    is_name = isinstance(name, str) and name.isidentifier()
    return is_name and not name.startswith("_") and not keyword.iskeyword(name)


def with_extras(part: str, result: SearchResult, extras: Any) -> SearchResult:
    """The result with these extras, once they are checked. `part` names the search.

    Where the policy has no weight it may be zeros. The move played then stands in for it.
    """
    if extras is None:
        return result
    if not isinstance(extras, dict) or not all(map(is_field_name, extras)):
        raise UserError(f"{part} must give its extras as {{name: array}}; see docs/extending.md.")
    if taken := TAKEN_NAMES & extras.keys():
        raise UserError(f"{part} has an extra {min(taken)}, which a batch has already; rename it.")
    batch, actions = result.policy.shape
    for name, extra in extras.items():
        others = () if name.endswith("_weight") else getattr(extra, "shape", ())[1:]
        require_shape(part, f"the extra {name}", extra, (batch, *others))
    if "policy_weight" in extras:
        is_blank = (extras["policy_weight"] == 0) & ~(result.policy.sum(axis=1) > 0)
        played = jax.nn.one_hot(result.action, actions)
        result = result._replace(policy=jnp.where(is_blank[:, None], played, result.policy))
    return result._replace(extras=extras or None)


def has_sound_weights(result: SearchResult) -> Array:
    """`[]` bool: no target's weight is negative, infinite or NaN."""
    weights = [a for name, a in (result.extras or {}).items() if name.endswith("_weight")]
    return jnp.array([((a >= 0) & jnp.isfinite(a)).all() for a in weights], bool).all()
