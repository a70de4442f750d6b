"""Prioritised replay: positions with more to teach are drawn more often."""

import dataclasses

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import entr

from azjax.core.game import Game
from azjax.core.types import PRNGKey, State
from azjax.errors import UserError
from azjax.learn.losses import policy_cross_entropy
from azjax.learn.samples import Batch
from azjax.learn.sampling import ReplayView, Sampler
from azjax.learn.targets import Later, Target
from azjax.nets.network import Prediction

SMALLEST_ERROR = 0.01  # so that every position can be drawn again


@dataclasses.dataclass(frozen=True)
class BySurprise(Sampler):
    """KataGo's policy surprise weighting, which corrects for nothing in the loss.

    A `share` of the draws is in proportion to the positions' surprise, and the rest are uniform.
    """

    share: float = 0.5
    needs_surprise = True

    def __post_init__(self) -> None:
        _require_shares(share=self.share)

    def draw(self, key: PRNGKey, replay: ReplayView, count: int) -> tuple[Array, None]:
        surprise = replay["surprise"]
        relative = surprise / surprise.mean(where=replay.valid).clip(min=1e-9)
        return replay.draw(key, count, 1 - self.share + self.share * relative), None


class Priority(Target):
    """It is 0 until the position has been learnt from."""

    name, holds, reach, has_mask = "priority", "numbers", 0, False

    def make(self, game: Game, state: State, later: Later) -> tuple[Array, Array]:
        return jnp.float32(0), later.distance == 0


@dataclasses.dataclass(frozen=True)
class ByError(Sampler):
    """Draws in proportion to p = error^exponent, and weighs the loss by p^-correction.

    The error is the loss when the position was last drawn, less its policy's entropy, which no
    network can remove. A new position has the highest p. The weights have a mean of 1.

    Schaul et al., "Prioritized experience replay" (2016). The arguments are its alpha and beta.
    """

    exponent: float = 0.6
    correction: float = 0.4
    targets = (Priority(),)

    def __post_init__(self) -> None:
        _require_shares(exponent=self.exponent, correction=self.correction)

    def draw(self, key: PRNGKey, replay: ReplayView, count: int) -> tuple[Array, Array]:
        stored = replay["priority"]
        highest = stored.max(where=replay.valid, initial=SMALLEST_ERROR)
        priority = jnp.where(stored > 0, stored, highest)
        index = replay.draw(key, count, priority)
        weight = priority[index] ** -self.correction
        return index, weight / weight.mean()

    def write_back(self, prediction: Prediction, batch: Batch, game: Game) -> dict[str, Array]:
        divergence = policy_cross_entropy(prediction, batch, game) - entr(batch.policy).sum(axis=1)
        error = getattr(batch, "policy_weight", 1) * jax.nn.relu(divergence)
        error += getattr(batch, "value_weight", 1) * (prediction.value - batch.value) ** 2
        return {"priority": (error + SMALLEST_ERROR) ** self.exponent}


def _require_shares(**options: float) -> None:
    for name, value in options.items():
        if not isinstance(value, int | float) or not 0 <= value <= 1:
            raise UserError(f"replay.sampler_options.{name} should be from 0 to 1, not {value!r}.")
