"""Layers that the networks share.

Global pooling is from Wu, "Accelerating Self-Play Learning in Go" (2019).
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

BOARD = 1, 2


class Layers(NamedTuple):
    """Makes layers that agree on precision, normalisation and source of randomness."""

    batch_norm: bool
    dtype: Any
    rngs: nnx.Rngs

    def conv(self, inputs: int, outputs: int, side: int, gain: float = 2.0) -> nnx.Module:
        conv = nnx.Conv(
            inputs,
            outputs,
            (side, side),
            use_bias=not self.batch_norm,
            kernel_init=_normal(2.0 if self.batch_norm else gain),
            dtype=self.dtype,
            rngs=self.rngs,
        )
        if not self.batch_norm:
            return conv
        # Flax's default momentum of 0.99 lags badly in short runs.
        norm = nnx.BatchNorm(outputs, momentum=0.9, dtype=self.dtype, rngs=self.rngs)
        return nnx.Sequential(conv, norm)

    def linear(self, inputs: int, outputs: int, gain: float = 2.0, bias: bool = True) -> nnx.Linear:
        return nnx.Linear(
            inputs,
            outputs,
            use_bias=bias,
            kernel_init=_normal(gain),
            dtype=self.dtype,
            rngs=self.rngs,
        )


def _normal(gain: float) -> Any:
    return nnx.initializers.variance_scaling(gain, "fan_in", "normal")


@jax.custom_vjp
def pool(x: Array) -> Array:
    """`[B, H, W, C]` to `[B, 2C]`: each channel's mean and maximum over the board."""
    return jnp.concatenate([x.mean(axis=BOARD), x.max(axis=BOARD)], axis=-1)


def _pool_forward(x: Array) -> tuple[Array, tuple[Array, Array]]:
    pooled = pool(x)
    return pooled, (x, pooled)


def _pool_backward(saved: tuple[Array, Array], gradient: Array) -> tuple[Array]:
    """The gradient of a plain mean and maximum, but safe from rounding."""
    x, pooled = saved
    by_mean, by_maximum = jnp.split(gradient, 2, axis=-1)
    peak = pooled[:, None, None, x.shape[-1] :]
    # Not `==`: XLA may compute x again here, and round it differently.
    at_peak = x >= peak - 1e-5 * abs(peak)
    by_peak = by_maximum / jnp.maximum(at_peak.sum(axis=BOARD, dtype=x.dtype), 1)
    by_point = by_mean / (x.shape[1] * x.shape[2])
    return (by_point[:, None, None] + jnp.where(at_peak, by_peak[:, None, None], 0),)


pool.defvjp(_pool_forward, _pool_backward)
