"""Which stored positions are learnt from: the sampler, and the replay as a sampler sees it."""

import dataclasses
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
from jax import Array

from azjax.core.game import Game
from azjax.core.shapes import require_shape
from azjax.core.types import PRNGKey
from azjax.learn.samples import Batch
from azjax.learn.targets import Target
from azjax.nets.network import Prediction

if TYPE_CHECKING:
    from azjax.learn.replay import Replay, ReplayBuffer


@dataclasses.dataclass(frozen=True, eq=False)
class ReplayView:
    """One device's replay as `N` places, of which the `valid` ones hold a position to learn from.

    `view[NAME]` is a target or an extra in every place, `[N, ...]`, as it is stored. `lost` is as
    `ReplayBuffer.sizes` takes it.
    """

    buffer: "ReplayBuffer"
    replay: "Replay"
    lost: Array | int = 0

    def __getitem__(self, name: str) -> Array:
        self.buffer.target_set.require_stored("a part that reads the replay", name)
        ring = self.replay.targets[name]
        return ring.reshape(-1, *ring.shape[2:])

    def __contains__(self, name: str) -> bool:
        return name in self.replay.targets

    @property
    def size(self) -> Array:
        """`[]`: how many places are valid."""
        return self._sizes.sum()

    @property
    def age(self) -> Array:
        """`[N]`: how many finished positions of the same slot are newer."""
        length = self.buffer.length
        age = (self.replay.finished[:, None] - 1) % length - jnp.arange(length)
        return jnp.where(age < 0, age + length, age).ravel()

    @property
    def valid(self) -> Array:
        """`[N]` bool: the position's game has ended, and it is within the window."""
        return (self.age.reshape(-1, self.buffer.length) < self._sizes[:, None]).ravel()

    def draw(self, key: PRNGKey, count: int, weights: Array | None = None) -> Array:
        """`[count]` valid places, with replacement: uniformly, or in proportion to `[N]` weights.

        If no valid place has a weight above 0, all are as likely.
        """
        if weights is not None:
            valid = self.valid
            require_shape("a call of replay.draw", "a weight for each place", weights, valid.shape)
            weights = jnp.where(valid & (weights > 0), jnp.float32(weights), 0)
            return _draw_in_proportion(key, count, jnp.where(weights.any(), weights, valid))
        # Number the positions slot by slot, oldest first, and draw numbers.
        ends, length = jnp.cumsum(self._sizes), self.buffer.length
        draws = jax.random.randint(key, (count,), 0, ends[-1])
        slot = jnp.searchsorted(ends, draws, side="right")
        return slot * length + (self.replay.finished[slot] - ends[slot] + draws) % length

    def batch(self, index: Array) -> Batch:
        """The positions in these `[B]` places, with their targets, and under no symmetry."""
        return self.buffer.batch(self.replay, index)

    @property
    def _sizes(self) -> Array:
        return self.buffer.sizes(self.replay, self.lost)


class Sampler:
    """Chooses each batch's positions. This one draws uniformly; a subclass changes what it needs.

    This one prefers new positions:

    >>> class Newest(Sampler):
    ...     def draw(self, key, replay, count):
    ...         return replay.draw(key, count, 0.99**replay.age), None
    """

    targets: Sequence[Target] = ()
    """What more the replay must store of each position for this sampler, such as a priority."""
    needs_surprise: bool = False
    """The replay also stores `surprise`: how far the search moved the network's policy."""

    def draw(self, key: PRNGKey, replay: ReplayView, count: int) -> tuple[Array, Array | None]:
        """`[count]` valid places; and their `[count]` weights in the loss, or None."""
        return replay.draw(key, count), None

    def write_back(self, prediction: Prediction, batch: Batch, game: Game) -> dict[str, Array]:
        """After an optimiser step: by name, `[B, ...]` new values for the batch's stored targets.

        It gets what the loss got, and gives the values as that batch would have them.
        """
        return {}


def _draw_in_proportion(key: PRNGKey, count: int, weights: Array) -> Array:
    """A block of √N places, and then one in it. A running sum over all N is slow, and inexact."""
    width = math.isqrt(len(weights)) + 1
    blocks = jnp.pad(weights, (0, -len(weights) % width)).reshape(-1, width)
    for_block, for_place = jax.random.uniform(key, (2, count, 1))
    block = _pick(blocks.sum(axis=1), for_block)
    return block * width + _pick(blocks[block], for_place)


def _pick(weights: Array, draws: Array) -> Array:
    """`[B]`: what `[B, 1]` draws from 0 to 1 pick. However sums round, never a weight of 0."""
    ends = jnp.where(weights > 0, jnp.cumsum(weights, axis=-1), -1)
    return jnp.argmax(ends >= draws * ends.max(axis=-1, keepdims=True), axis=-1)
