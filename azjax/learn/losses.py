"""What the network is taught."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import optax
from jax import Array

from azjax.config.plugins import name_of
from azjax.core.game import Game
from azjax.core.shapes import require_shape
from azjax.errors import UserError
from azjax.learn.samples import Batch
from azjax.nets.heads import Prediction
from azjax.nets.network import Network, Weights

Terms = dict[str, Array]


class LossReport(NamedTuple):
    """What a `Learner`'s loss gives beside its total."""

    terms: Terms  # scalars, for the metrics
    stats: dict[str, Any]  # the network's new running statistics


Loss = Callable[[Weights, Any], tuple[Array, LossReport]]
Criterion = Callable[[Prediction, Batch, Game], tuple[Array, Terms]]


def policy_cross_entropy(prediction: Prediction, batch: Batch, game: Game) -> Array:
    """`[B]`: -π·log p, with p over the legal moves."""
    legal = jax.vmap(game.legal_actions)(batch.states)
    return optax.softmax_cross_entropy(prediction.logits, batch.policy, where=legal)


def alphazero_loss(
    prediction: Prediction, batch: Batch, game: Game, value_weight: float = 1.0
) -> tuple[Array, Terms]:
    """(z - v)² - π·log p, with p over the legal moves; and its two terms."""
    policy_loss = policy_cross_entropy(prediction, batch, game).mean()
    value_loss = optax.squared_error(prediction.value, batch.value).mean()
    terms = {"policy_loss": policy_loss, "value_loss": value_loss}
    return policy_loss + value_weight * value_loss, terms


@dataclasses.dataclass(frozen=True)
class NetworkLoss:
    """A criterion on the network's prediction, plus c‖θ‖². AlphaZero's terms are always reported.

    `axis` names the devices over which batch statistics are averaged.
    """

    network: Network
    criterion: Criterion = alphazero_loss
    l2: float = 0.0
    axis: str | None = None

    def __call__(self, weights: Weights, batch: Batch) -> tuple[Array, LossReport]:
        inputs = self.network.inputs(batch.states)
        prediction, stats = self.network.apply_training(weights, inputs, self.axis)
        total, terms = self.judge(prediction, batch)
        if self.l2:
            total += self.l2 * optax.tree.norm(weights.params, squared=True)
        return total, LossReport(terms, stats)

    def judge(self, prediction: Prediction, batch: Batch) -> tuple[Array, Terms]:
        game, part = self.network.game, f"the loss {name_of(self.criterion).partition(':')[2]}"
        result: Any = self.criterion(prediction, batch, game)
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
            raise UserError(f"{part} must return (total, {{name: term}}); see docs/extending.md.")
        total, terms = result
        for name, term in {"its total": total, **terms}.items():
            require_shape(part, name, term, ())
        return total, alphazero_loss(prediction, batch, game)[1] | terms
