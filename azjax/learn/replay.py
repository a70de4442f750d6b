"""The replay buffer: a ring of `[slots, time]` on the device."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from azjax.config.plugins import short_name
from azjax.core.batching import take
from azjax.core.game import Game, HasCompactForm
from azjax.core.shapes import require_shape
from azjax.core.types import PRNGKey, PyTree, State
from azjax.errors import UserError
from azjax.learn.samples import Batch, Samples, batch_of
from azjax.learn.sampling import ReplayView, Sampler
from azjax.learn.target_set import NOWHERE, Earlier, Shapes, Sums, TargetSet
from azjax.learn.targets import Target

SMALLEST_WINDOW = 40  # a slot
UNIFORM = Sampler()


class Replay(NamedTuple):
    """A `ReplayBuffer`'s state: for each slot, a ring of `T` positions."""

    states: State  # [slots, T, ...] in the game's compact form
    targets: Sums  # [slots, T, ...] each; a position's are complete once its game has ended
    written: Array  # [slots] positions added so far
    finished: Array  # [slots] how many of those are from games that have ended
    ply: Array | None = None  # [slots, T]; only a user's own targets need it


class Drawn(NamedTuple):
    """A batch, and what `ReplayBuffer.write` needs in order to write back to it."""

    batch: Batch
    places: Array  # [B] each position's index, `slot * T + time`
    old_actions: Array | None  # [B, A] what each action was before the symmetry


@dataclasses.dataclass(frozen=True)
class ReplayBuffer:
    """The recent positions of self-play, with their targets (Silver et al., 2017).

    Args:
        game: the rules.
        window: the positions of finished games that each slot keeps.
        td_lambda: the value target is the outcome at 1, and the search's value at 0.
        symmetries: show each position under a random symmetry of the board.
        newest_share: within the window, draw from only about this share of all positions so far.
        targets: your own, beside the policy and the value.
        extras: by name, the shape and type of each of a sample's extras that is to be stored.
        sampler: chooses a batch's positions; by default uniformly, with replacement.

    Here Black wins with the first move, so that position is worth 1 to its mover:

    >>> import azjax
    >>> game = azjax.Gomoku(3, in_a_row=3)
    >>> states = jax.tree.map(lambda leaf: leaf[None], game.init())
    >>> won = Samples(
    ...     states,
    ...     policy=jnp.eye(9)[:1],
    ...     value=jnp.zeros(1),
    ...     ended=jnp.array([True]),
    ...     returns=jnp.array([[1.0, -1.0]]),
    ...     ply=jnp.array([0]),
    ...     moves=jnp.array([[0] + [-1] * 8]),
    ... )
    >>> buffer = azjax.ReplayBuffer(game, window=100, symmetries=False)
    >>> replay = jax.jit(lambda: buffer.add(buffer.init(slots=1), won))()
    >>> batch = jax.jit(buffer.sample, static_argnums=2)(replay, jax.random.key(0), 2)
    >>> batch.policy.shape, batch.value.tolist()
    ((2, 9), [1.0, 1.0])
    """

    game: Game
    window: int
    td_lambda: float = 1.0
    symmetries: bool = True
    newest_share: float = 1.0
    targets: Sequence[Target] = dataclasses.field(default=(), kw_only=True, hash=False)
    extras: Shapes = dataclasses.field(default_factory=dict, kw_only=True, hash=False)
    sampler: Sampler = dataclasses.field(default=UNIFORM, kw_only=True, hash=False)

    @functools.cached_property
    def target_set(self) -> TargetSet:
        """The policy, the value and your own targets."""
        return TargetSet(self.game, self.td_lambda, self.targets, self.extras)

    def init(self, slots: int) -> Replay:
        """An empty replay for the games of this many slots."""
        ring = slots, self.length
        state = self._pack(self.game.init())
        return Replay(
            states=jax.tree.map(lambda leaf: jnp.zeros(ring + leaf.shape, leaf.dtype), state),
            targets=self.target_set.zeros(*ring),
            written=jnp.zeros(slots, jnp.int32),
            finished=jnp.zeros(slots, jnp.int32),
            ply=jnp.zeros(ring, jnp.int32) if self.targets else None,
        )

    def add(self, replay: Replay, samples: Samples) -> Replay:
        """Stores one position a slot, and adds to the targets of its game's positions so far."""
        here = jnp.arange(len(replay.written)), replay.written % self.length
        packed = jax.vmap(self._pack)(samples.states)
        replay = replay._replace(
            states=jax.tree.map(lambda ring, new: ring.at[here].set(new), replay.states, packed),
            targets={
                name: ring.at[here].set(ring.dtype.type(0)) for name, ring in replay.targets.items()
            },
            ply=None if replay.ply is None else replay.ply.at[here].set(samples.ply),
        )
        for target in self.target_set.members:
            earlier = self._earlier(replay, self.target_set.reach(target))
            sums = self.target_set.add(target, replay.targets, samples, earlier)
            replay = replay._replace(targets=sums)
        written = replay.written + 1
        finished = jnp.where(samples.ended, written, replay.finished)
        return replay._replace(written=written, finished=finished)

    def sizes(self, replay: Replay, lost: Array | int = 0) -> Array:
        """`[slots]`: the positions that can be sampled.

        `lost` are the positions that each slot played before this replay began. They count towards
        the window's growth.
        """
        so_far = replay.finished + lost
        growing = SMALLEST_WINDOW + (self.newest_share * so_far).astype("int32")
        return replay.finished.clip(max=growing.clip(max=self.window))

    def sample(self, replay: Replay, key: PRNGKey, batch_size: int, lost: Array | int = 0) -> Batch:
        """`[batch_size]` positions with their targets, as the sampler draws them.

        At least one game must have ended. `lost` is as `sizes` takes it.
        """
        return self.draw(replay, key, batch_size, lost).batch

    def draw(self, replay: Replay, key: PRNGKey, batch_size: int, lost: Array | int = 0) -> Drawn:
        """As `sample`, with where the `batch` came from."""
        draw_key, symmetry_key = jax.random.split(key)
        view, part = ReplayView(self, replay, lost), f"the sampler {short_name(self.sampler)}"
        found: Any = self.sampler.draw(draw_key, view, batch_size)
        if not isinstance(found, tuple) or len(found) != 2:
            raise UserError(f"{part} must draw (index, weight or None); see docs/extending.md.")
        index, weight = found
        require_shape(part, "its index", index, (batch_size,), "iu")
        batch, old_actions = view.batch(index), None
        if self.symmetries:
            batch, old_actions = self.target_set.turned(symmetry_key, batch)
        if weight is not None:
            require_shape(part, "its weight", weight, (batch_size,))
            weight = jnp.float32(weight) * getattr(batch, "sample_weight", 1)
            batch = batch_of(**batch._asdict() | {"sample_weight": weight})
        return Drawn(batch, index, old_actions)

    def batch(self, replay: Replay, index: Array) -> Batch:
        """The positions in these `[B]` places, with their targets, and under no symmetry."""
        there = jnp.divmod(index, self.length)
        states = jax.vmap(self._unpack)(take(replay.states, there))
        return self.target_set.batch(states, take(replay.targets, there))

    def write(
        self, replay: Replay, index: Array, fields: Sums, old_actions: Array | None = None
    ) -> Replay:
        """Replaces some targets of finished positions. Other places are left as they are.

        Args:
            replay: as it was when the positions were drawn.
            index: `[B]` their places.
            fields: by name, `[B, ...]` new values, as a batch would have them.
            old_actions: as `draw` gave them, if the values are for its turned positions.
        """
        slot, time = jnp.divmod(index, self.length)
        states = jax.vmap(self._unpack)(take(replay.states, (slot, time)))
        finished = replay.finished[slot]
        is_kept = (index >= 0) & (
            (finished - 1 - time) % self.length < finished.clip(max=self.window)
        )
        there = jnp.where(is_kept, slot, NOWHERE), time
        written = {
            name: replay.targets[name].at[there].set(value, mode="drop")
            for name, value in self.target_set.as_stored(states, fields, old_actions).items()
        }
        return replay._replace(targets=replay.targets | written)

    @property
    def length(self) -> int:
        """Of a slot's ring: the window and a whole game, so that none is overwritten unfinished."""
        return self.window + self.game.max_steps

    def _earlier(self, replay: Replay, reach: int) -> Earlier:
        """Each slot's position that is being written, and the `reach` before it."""
        distance = jnp.arange(reach + 1)
        slot = jnp.arange(len(replay.written))[:, None]
        index = slot, (replay.written[:, None] - distance) % self.length
        same_game = distance <= (replay.written - replay.finished)[:, None]
        states = jax.vmap(jax.vmap(self._unpack))(take(replay.states, index))
        ply = jnp.zeros(same_game.shape, jnp.int32) if replay.ply is None else replay.ply[index]
        return Earlier(distance, index, same_game, states, ply)

    def _pack(self, state: State) -> PyTree:
        return self.game.pack(state) if isinstance(self.game, HasCompactForm) else state

    def _unpack(self, packed: PyTree) -> State:
        return self.game.unpack(packed) if isinstance(self.game, HasCompactForm) else packed
