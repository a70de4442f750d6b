"""What the network is taught."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from azjax.nets.network import Network, Weights
from azjax.search.evaluators import MASKED
from azjax.training.replay import Batch


class LossReport(NamedTuple):
    terms: dict[str, Array]  # scalars, for the metrics
    stats: dict[str, Any]  # the network's new running statistics


Loss = Callable[[Weights, Any], tuple[Array, LossReport]]


@dataclasses.dataclass(frozen=True)
class AlphaZeroLoss:
    """(z - v)² - π·log p + c‖θ‖², with p over the legal moves."""

    network: Network
    value_weight: float = 1.0
    l2: float = 0.0

    def __call__(self, weights: Weights, batch: Batch) -> tuple[Array, LossReport]:
        prediction, stats = self.network.apply_training(weights, self.network.planes(batch.states))
        legal = jax.vmap(self.network.game.legal_actions)(batch.states)
        log_policy = jax.nn.log_softmax(jnp.where(legal, prediction.logits, MASKED))
        policy_loss = -jnp.where(legal, batch.policy * log_policy, 0.0).sum(axis=-1).mean()
        value_loss = optax.squared_error(prediction.value, batch.value).mean()
        total = policy_loss + self.value_weight * value_loss
        if self.l2:
            total += self.l2 * optax.tree.norm(weights.params, squared=True)
        return total, LossReport({"policy_loss": policy_loss, "value_loss": value_loss}, stats)
