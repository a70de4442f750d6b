"""The learner: a loss function and batches, turned into weights."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from azjax.config.plugins import import_plugin
from azjax.config.settings import LearningConfig, ScheduleConfig
from azjax.core.types import Params, PyTree
from azjax.errors import UserError
from azjax.learn.losses import Loss, LossReport
from azjax.learn.soap import scale_by_soap
from azjax.nets.network import Weights


class LearnerState(NamedTuple):
    """A `Learner`'s state."""

    weights: Weights
    average: Weights  # a moving average of `weights`
    optimiser: optax.OptState
    steps: Array  # []


@dataclasses.dataclass(frozen=True)
class Learner:
    """Gradient descent on any loss, with a moving average of the weights.

    Args:
        loss: `(weights, batch)` to `(total, LossReport)`, such as a `NetworkLoss`.
        optimiser: any of optax's.
        average: the average's decay a step. With 0 it is the latest weights.
        axis: inside `jax.shard_map`, names the devices that each have a part of the batch.
        group: takes the gradient of so many rows at a time, so that they stay in a CPU's cache.
            Each array of a batch must then be `[B, ...]`, and the loss and its terms means over
            those rows. A batch that this does not divide is taken whole.

    >>> import azjax
    >>> def loss(weights, batch):
    ...     error = (weights.params["x"] - batch) ** 2
    ...     return error, azjax.LossReport(terms={"error": error}, stats={})
    >>> learner = azjax.Learner(loss, optax.sgd(0.25))
    >>> state = learner.init(azjax.Weights(params={"x": 0.0}, stats={}))
    >>> state, terms = jax.jit(learner.update)(state, 4.0)
    >>> float(terms["error"]), float(state.weights.params["x"])
    (16.0, 2.0)
    """

    loss: Loss
    optimiser: optax.GradientTransformation
    average: float = 0.0
    axis: str | None = None
    group: int | None = None

    def init(self, weights: Weights) -> LearnerState:
        """The state before the first step, whose average is the weights themselves."""
        return LearnerState(weights, weights, self.optimiser.init(weights.params), jnp.int32(0))

    def update(
        self, state: LearnerState, batch: PyTree, rate_factor: Array | float = 1.0
    ) -> tuple[LearnerState, dict[str, Array]]:
        """One optimiser step.

        Args:
            state: from `init`, or from the last step.
            batch: whatever the loss takes.
            rate_factor: scales the optimiser's updates.

        Returns:
            The new state; and the loss's scalar terms before the step, with `gradient_norm`.
        """

        def loss(weights: Weights, rows: PyTree) -> tuple[Array, tuple[LossReport, None]]:
            total, report = self.loss(weights, rows)
            return total, (report, None)

        gradients, report, _ = gradients_of(loss, state.weights, batch, self.group)
        return self.apply(state, gradients, report, rate_factor)

    def apply(
        self, state: LearnerState, gradients: Params, report: LossReport, rate_factor: Array | float
    ) -> tuple[LearnerState, dict[str, Array]]:
        """The rest of `update`, once the loss has given its gradients and its report."""
        params = state.weights.params
        if self.axis:
            gradients, report = jax.lax.pmean((gradients, report), self.axis)
        updates, optimiser = self.optimiser.update(gradients, state.optimiser, params)
        params = optax.apply_updates(params, optax.tree.scale(rate_factor, updates))
        weights = Weights(params, report.stats)
        # A short memory at first, so that the random first weights leave the average quickly.
        decay = jnp.minimum(self.average, state.steps / (state.steps + 10))
        average = optax.incremental_update(weights, state.average, 1 - decay)
        terms = report.terms | {"gradient_norm": optax.tree.norm(gradients)}
        return LearnerState(weights, average, optimiser, state.steps + 1), terms


def gradients_of(
    loss: Callable[[Weights, PyTree], tuple[Array, tuple[LossReport, PyTree]]],
    weights: Weights,
    batch: PyTree,
    group: int | None,
) -> tuple[Params, LossReport, PyTree]:
    """A loss's gradients by the parameters, its report, and the `[B]` outputs beside that.

    A `group` splits the batch as several devices would: gradients and reports are averaged.
    """

    def of_rows(rows: PyTree) -> tuple[Params, tuple[LossReport, PyTree]]:
        def by_params(params: Params) -> tuple[Array, tuple[LossReport, PyTree]]:
            return loss(Weights(params, weights.stats), rows)

        return jax.grad(by_params, has_aux=True)(weights.params)

    count = _count_groups(batch, group)
    if count == 1:
        gradients, (report, outputs) = of_rows(batch)
        return gradients, report, outputs

    def add_group(mean: Params, rows: PyTree) -> tuple[Params, PyTree]:
        gradients, results = of_rows(rows)
        return optax.tree.add_scale(mean, 1 / count, gradients), results

    groups = jax.tree.map(lambda array: array.reshape(count, -1, *array.shape[1:]), batch)
    zeros = optax.tree.zeros_like(weights.params)
    gradients, (reports, outputs) = jax.lax.scan(add_group, zeros, groups)
    report = jax.tree.map(lambda array: array.mean(axis=0), reports)
    return gradients, report, jax.tree.map(lambda array: jax.lax.collapse(array, 0, 2), outputs)


def _count_groups(batch: PyTree, group: int | None) -> int:
    """1 for a batch that is to be taken whole."""
    if group is None:
        return 1
    if not isinstance(group, int) or group < 1:
        raise UserError(f"a learner's group is a whole number from 1 up, not {group}.")
    lengths = {jnp.shape(array)[:1] for array in jax.tree.leaves(batch)}
    if len(lengths) != 1 or () in lengths:
        raise UserError(
            "a learner with a group needs every array of the batch to have the same number of "
            "rows; leave the group out."
        )
    ((rows,),) = lengths
    return 1 if rows % group else rows // group


def _kernels(params: Params) -> PyTree:
    return jax.tree.map(lambda param: param.ndim > 1, params)


# Each is built from a learning rate and a weight decay.
OPTIMISERS: dict[str, Callable[[optax.Schedule, float], optax.GradientTransformation]] = {
    "adamw": lambda rate, decay: optax.adamw(rate, weight_decay=decay, mask=_kernels),
    "sgd": lambda rate, decay: optax.sgd(rate, momentum=0.9),
    "soap": lambda rate, decay: optax.chain(
        scale_by_soap(),
        optax.add_decayed_weights(decay, mask=_kernels),
        optax.scale_by_learning_rate(rate),
    ),
}


def build_optimiser(config: LearningConfig, given: Any = None) -> optax.GradientTransformation:
    """Clipping, and then the optimiser that the settings name, at a rate that warms up.

    `given` is the user's own, if they passed one. The rate's later decay is `rate_factor`.
    """
    warmup = config.schedule.warmup_steps
    rate = optax.linear_schedule(config.rate / (warmup + 1), config.rate, warmup)
    if config.optimiser in OPTIMISERS:
        optimiser = OPTIMISERS[config.optimiser](rate, config.weight_decay)
    else:
        own = given or import_plugin("optimiser", config.optimiser)
        optimiser = own(rate) if callable(own) else own
    if not isinstance(optimiser, optax.GradientTransformation):
        raise UserError(
            f"the optimiser {config.optimiser} must be an optax.GradientTransformation, or a "
            "function from a learning rate to one; see docs/extending.md."
        )
    return optax.chain(optax.clip_by_global_norm(config.clip), optimiser)


def rate_factor(schedule: ScheduleConfig, iterations_done: Array | int) -> Array | float:
    """The share of the peak learning rate.

    It counts iterations and not optimiser steps, so it scales the updates, outside the optimiser.

    >>> float(rate_factor(ScheduleConfig(shape="steps", horizon=20, factor=0.5), 45))
    0.25
    """
    if schedule.shape == "steps":
        factor = max(schedule.factor, 1e-30)  # optax takes a factor of 0 to mean no decay
        return optax.exponential_decay(1.0, schedule.horizon, factor, staircase=True)(
            iterations_done
        )
    if schedule.shape == "cosine":
        return optax.cosine_decay_schedule(1.0, schedule.horizon, schedule.factor)(iterations_done)
    return 1.0
