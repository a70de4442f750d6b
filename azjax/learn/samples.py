"""What self-play gives, and what the learner takes."""

import collections
import functools
from typing import Any, NamedTuple

from jax import Array

from azjax.core.types import State


class Samples(NamedTuple):
    """Searched positions, each with what came of the move played there."""

    states: State  # [B, ...]
    policy: Array  # [B, A] the search's
    value: Array  # [B] the search's, for the mover
    ended: Array  # [B] bool: the move played here ended the game
    returns: Array  # [B, 2] per player, if it did
    ply: Array  # [B] the moves made before this one
    moves: Array  # [B, max_steps] the game's moves up to and including this one, padded with -1
    extras: dict[str, Array] | None = None  # [B, ...] each: whatever more the search gave


class Batch(NamedTuple):
    """Positions to learn from. Each target of your own adds the fields NAME and NAME_mask.

    So does each of the search's extras add its NAME, and a sampler may add `sample_weight`.
    """

    states: State
    policy: Array  # [B, A]
    value: Array  # [B] for the mover


def batch_of(**fields: Any) -> Batch:
    """A named tuple of a batch's usual fields, and then any others in alphabetical order."""
    others = tuple(sorted(fields.keys() - set(Batch._fields)))
    return _batch_type(others)(**fields)


@functools.cache
def _batch_type(others: tuple[str, ...]) -> Any:
    return collections.namedtuple("Batch", Batch._fields + others) if others else Batch
