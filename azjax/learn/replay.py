"""The replay buffer: a ring of `[slots, time]` on the device."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from azjax.core.game import Game, HasCompactForm, HasSymmetries
from azjax.learn.selfplay import Samples

SMALLEST_WINDOW = 40  # a slot


class Batch(NamedTuple):
    """Positions to learn from."""

    states: Any
    policy: Array  # [B, A]
    value: Array  # [B] for the mover


class Replay(NamedTuple):
    states: Any  # [slots, T, ...] in the game's compact form
    policy: Array  # [slots, T, A] float16
    value: Array  # [slots, T] the target, for player 0; complete once its game has ended
    written: Array  # [slots] positions added so far
    finished: Array  # [slots] how many of those are from games that have ended


@dataclasses.dataclass(frozen=True)
class ReplayBuffer:
    """Keeps each slot's latest `window` positions of finished games, and its game in progress."""

    game: Game
    window: int
    td_lambda: float = 1.0
    symmetries: bool = True
    newest_share: float = 1.0

    def init(self, slots: int) -> Replay:
        ring = (slots, self.window + self.game.max_steps)
        state = self._pack(self.game.init())
        return Replay(
            states=jax.tree.map(lambda leaf: jnp.zeros(ring + leaf.shape, leaf.dtype), state),
            policy=jnp.zeros((*ring, self.game.num_actions), jnp.float16),
            value=jnp.zeros(ring),
            written=jnp.zeros(slots, jnp.int32),
            finished=jnp.zeros(slots, jnp.int32),
        )

    def add(self, replay: Replay, samples: Samples) -> Replay:
        """Stores one position a slot, and gives its game's earlier positions their share of it.

        The TD(λ) target of position t, in a game whose last position is T and outcome z, is
        (1 - λ) Σ λ^(k-t) q_k + λ^(T-t+1) z, over the search values q_k from t to T.
        """
        slots, length = replay.value.shape
        here = jnp.arange(slots), replay.written % length
        search_value = samples.value * self._sign(samples.states)
        news = (1 - self.td_lambda) * search_value + self.td_lambda * samples.returns[:, 0]
        age = jnp.arange(self.game.max_steps)
        earlier = jnp.arange(slots)[:, None], (replay.written[:, None] - age) % length
        same_game = age <= (replay.written - replay.finished)[:, None]
        share = jnp.where(same_game, jnp.power(self.td_lambda, age), 0.0)
        packed = jax.vmap(self._pack)(samples.states)
        return Replay(
            states=jax.tree.map(lambda ring, new: ring.at[here].set(new), replay.states, packed),
            policy=replay.policy.at[here].set(samples.policy.astype(jnp.float16)),
            value=replay.value.at[here].set(0.0).at[earlier].add(share * news[:, None]),
            written=replay.written + 1,
            finished=jnp.where(samples.ended, replay.written + 1, replay.finished),
        )

    def sizes(self, replay: Replay) -> Array:
        """`[slots]`: the positions that can be sampled."""
        growing = SMALLEST_WINDOW + (self.newest_share * replay.finished).astype("int32")
        return replay.finished.clip(max=growing.clip(max=self.window))

    def sample(self, replay: Replay, key: Array, batch_size: int) -> Batch:
        """Positions drawn uniformly, with replacement."""
        draw_key, symmetry_key = jax.random.split(key)
        ends = jnp.cumsum(self.sizes(replay))
        draws = jax.random.randint(draw_key, (batch_size,), 0, ends[-1])
        slot = jnp.searchsorted(ends, draws, side="right")
        there = slot, (replay.finished[slot] - (ends[slot] - draws)) % replay.value.shape[1]
        states = jax.vmap(self._unpack)(jax.tree.map(lambda ring: ring[there], replay.states))
        policy, value = replay.policy[there].astype(jnp.float32), replay.value[there]
        batch = Batch(states, policy, value * self._sign(states))
        return randomly_turned(self.game, symmetry_key, batch) if self.symmetries else batch

    def _sign(self, states: Any) -> Array:
        return 1 - 2 * jax.vmap(self.game.to_play)(states)

    def _pack(self, state: Any) -> Any:
        return self.game.pack(state) if isinstance(self.game, HasCompactForm) else state

    def _unpack(self, packed: Any) -> Any:
        return self.game.unpack(packed) if isinstance(self.game, HasCompactForm) else packed


def randomly_turned(game: Game, key: Array, batch: Batch) -> Batch:
    """Each position under a random symmetry, if the game has any."""
    if not isinstance(game, HasSymmetries):
        return batch
    symmetry = jax.random.randint(key, batch.value.shape, 0, game.num_symmetries)
    states, policy = jax.vmap(game.transform)(batch.states, batch.policy, symmetry)
    return Batch(states, policy, batch.value)
