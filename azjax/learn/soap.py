"""SOAP: Adam, run in the axes along which each kernel's gradients vary independently.

It is from Vyas et al., "SOAP: Improving and Stabilizing Shampoo using Adam" (2024).
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from azjax.core.types import Params, PyTree

MOMENTUM, MEMORY = 0.95, 0.99
# The axes drift slowly, and finding them costs more than a step does.
STEPS_BETWEEN_REFRESHES = 20
# A longer side keeps its plain axes, since the cost of turning it grows with its cube.
LONGEST_TURNED_SIDE = 1024


class Side(NamedTuple):
    """The rows or the columns of a parameter, `N` of them."""

    covariance: Array  # [N, N] of the gradients along this side
    axes: Array  # [N, N] orthogonal; its columns follow the covariance's eigenvectors


class Moments(NamedTuple):
    """Of one parameter, seen as an `[R, C]` matrix."""

    mean: Array  # [R, C] of the gradients
    square: Array  # [R, C] the mean square of the gradients, in the turned axes
    sides: dict[int, Side]  # 0 for the rows and 1 for the columns, if they are turned


class SoapState(NamedTuple):
    """The moments are in the order of the parameters' leaves."""

    steps: Array  # []
    moments: list[Moments]


def scale_by_soap() -> optax.GradientTransformation:
    """Takes the place of `optax.scale_by_adam`, which is what a bias still gets.

    For a kernel with gradient G, let L and R hold the eigenvectors of the moving averages of G Gᵀ
    and Gᵀ G. The update is L adam(Lᵀ G R) Rᵀ, with each entry of `adam` clipped to ±1.
    """

    def init(params: Params) -> SoapState:
        return SoapState(jnp.int32(0), list(map(_no_moments, jax.tree.leaves(params))))

    @jax.default_matmul_precision("highest")  # or an accelerator would round the axes
    def update(
        gradients: PyTree, state: optax.OptState, params: Params = None
    ) -> tuple[PyTree, SoapState]:
        leaves, structure = jax.tree.flatten(gradients)
        steps = state.steps + 1
        moments = list(map(_after_gradient, state.moments, leaves))
        updates = [
            _direction(one, steps).reshape(leaf.shape)
            for one, leaf in zip(moments, leaves, strict=True)
        ]
        is_due = steps % STEPS_BETWEEN_REFRESHES == 1
        moments = jax.lax.cond(is_due, lambda: list(map(_refreshed, moments)), lambda: moments)
        return jax.tree.unflatten(structure, updates), SoapState(steps, moments)

    return optax.GradientTransformation(init, update)


def _no_moments(param: Array) -> Moments:
    zeros = jnp.zeros((math.prod(param.shape[:-1]), math.prod(param.shape[-1:])))
    sides = {
        index: Side(jnp.zeros((length, length)), jnp.eye(length))
        for index, length in enumerate(zeros.shape)
        if param.ndim > 1 and 1 < length <= LONGEST_TURNED_SIDE
    }
    return Moments(zeros, zeros, sides)


def _after_gradient(moments: Moments, gradient: Array) -> Moments:
    gradient = gradient.reshape(moments.mean.shape)
    mean = MOMENTUM * moments.mean + (1 - MOMENTUM) * gradient
    square = MEMORY * moments.square + (1 - MEMORY) * _turned(gradient, moments.sides) ** 2
    sides = {}
    for index, side in moments.sides.items():
        rows = jnp.moveaxis(gradient, index, 0)
        covariance = MEMORY * side.covariance + (1 - MEMORY) * rows @ rows.T
        sides[index] = side._replace(covariance=covariance)
    return Moments(mean, square, sides)


def _direction(moments: Moments, steps: Array) -> Array:
    """`[R, C]`: Adam's, found in the turned axes and turned back."""
    mean = _turned(moments.mean, moments.sides) / (1 - MOMENTUM**steps)
    spread = jnp.sqrt(moments.square / (1 - MEMORY**steps))
    # Just after a refresh, `square` can be far too small for an axis that has moved.
    direction = jnp.clip(mean / (spread + 1e-8), -1, 1)
    backwards = {index: side._replace(axes=side.axes.T) for index, side in moments.sides.items()}
    return _turned(direction, backwards)


def _turned(matrix: Array, sides: dict[int, Side]) -> Array:
    if 0 in sides:
        matrix = sides[0].axes.T @ matrix
    if 1 in sides:
        matrix = matrix @ sides[1].axes
    return matrix


def _refreshed(moments: Moments) -> Moments:
    """One step of power iteration brings the axes nearer to the eigenvectors."""
    square, sides = moments.square, {}
    for index, side in moments.sides.items():
        stretched = side.covariance @ side.axes
        largest_first = jnp.argsort(-(side.axes * stretched).sum(axis=0))
        square = jnp.take(square, largest_first, axis=index)
        sides[index] = side._replace(axes=jnp.linalg.qr(stretched[:, largest_first]).Q)
    return Moments(moments.mean, square, sides)
