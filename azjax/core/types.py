"""Names for the trees of arrays that azjax passes around. Their owners choose their structure."""

from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import jax

PyTree: TypeAlias = Any
# A game's state. In a batch, each of its arrays leads with the batch's axis.
State: TypeAlias = Any
# What an evaluator or a search computes with, such as a network's `Weights`; or None.
Params: TypeAlias = Any
PRNGKey: TypeAlias = "jax.Array"
