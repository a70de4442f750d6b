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
from azjax.core.types import PyTree
from azjax.errors import UserError
from azjax.learn.samples import Batch
from azjax.nets.network import Network, Prediction, Weights

Terms = dict[str, Array]


class LossReport(NamedTuple):
    """What a `Learner`'s loss gives beside its total."""

    terms: Terms  # scalars, for the metrics
    stats: dict[str, PyTree]  # the network's new running statistics


Loss = Callable[[Weights, PyTree], tuple[Array, LossReport]]
Criterion = Callable[[Prediction, Batch, Game], tuple[Array, Terms]]


def policy_cross_entropy(prediction: Prediction, batch: Batch, game: Game) -> Array:
    """`[B]`: -π·log p, with p over the legal moves."""
    legal = jax.vmap(game.legal_actions)(batch.states)
    return optax.softmax_cross_entropy(prediction.logits, batch.policy, where=legal)


def alphazero_loss(
    prediction: Prediction, batch: Batch, game: Game, value_weight: float = 1.0
) -> tuple[Array, Terms]:
    """AlphaZero's loss, value_weight * (z - v)² - π·log p, as a mean over the batch.

    Args:
        prediction: the logits `[B, A]`, whose softmax over the legal moves is p, and v `[B]`.
        batch: the `states`, and the targets: the `policy` π `[B, A]` and the `value` z `[B]`.
            Any `sample_weight`, `policy_weight` and `value_weight` `[B]` in it scale those terms.
        game: says which moves are legal.
        value_weight: 1 in the paper.

    Returns:
        The total, and its two terms, `policy_loss` and `value_loss`.
    """
    policy_loss = _weighted_mean(policy_cross_entropy(prediction, batch, game), batch, "policy")
    value_loss = _weighted_mean(optax.squared_error(prediction.value, batch.value), batch, "value")
    terms = {"policy_loss": policy_loss, "value_loss": value_loss}
    return policy_loss + value_weight * value_loss, terms


def _weighted_mean(errors: Array, batch: Batch, target: str) -> Array:
    for name in "sample_weight", f"{target}_weight":
        if hasattr(batch, name):
            require_shape("the batch", name, getattr(batch, name), errors.shape)
            errors *= getattr(batch, name)
    return errors.mean()


@dataclasses.dataclass(frozen=True)
class NetworkLoss:
    """A `Learner`'s loss: a criterion on the network's prediction, plus l2 * ‖θ‖².

    Args:
        network: whose weights are θ.
        criterion: from `(prediction, batch, game)` to a scalar, and scalar terms by name.
            AlphaZero's two terms are always reported beside those.
        l2: the paper's c.
        axis: inside `jax.shard_map`, names the devices over which batch statistics are averaged.
    """

    network: Network
    criterion: Criterion = alphazero_loss
    l2: float = 0.0
    axis: str | None = None

    def __call__(self, weights: Weights, batch: Batch) -> tuple[Array, LossReport]:
        """The scalar loss of a batch, with its terms and the new running statistics."""
        total, (report, _) = self.with_prediction(weights, batch)
        return total, report

    def with_prediction(
        self, weights: Weights, batch: Batch
    ) -> tuple[Array, tuple[LossReport, Prediction]]:
        """The same, with the network's prediction beside the report."""
        inputs = self.network.inputs(batch.states)
        prediction, stats = self.network.apply_training(weights, inputs, self.axis)
        total, terms = self.judge(prediction, batch)
        if self.l2:
            total += self.l2 * optax.tree.norm(weights.params, squared=True)
        return total, (LossReport(terms, stats), prediction)

    def judge(self, prediction: Prediction, batch: Batch) -> tuple[Array, Terms]:
        """The criterion's total and terms, checked to be scalars."""
        game, part = self.network.game, f"the loss {name_of(self.criterion).partition(':')[2]}"
        result: Any = self.criterion(prediction, batch, game)
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
            raise UserError(f"{part} must return (total, {{name: term}}); see docs/extending.md.")
        total, terms = result
        for name, term in {"its total": total, **terms}.items():
            require_shape(part, name, term, ())
        return total, alphazero_loss(prediction, batch, game)[1] | terms
