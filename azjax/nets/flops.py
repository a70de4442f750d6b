"""The arithmetic in a network's matrix products and convolutions, read from its program."""

import math
from collections.abc import Callable
from typing import Any

import jax
from jax.extend.core import jaxprs_in_params

from azjax.core.types import PyTree
from azjax.nets.network import Network, Weights


def forward_flops(network: Network) -> int:
    """Of one position."""
    return _product_flops(network.apply, network.shapes, network.input_shapes(1))


def training_flops(network: Network) -> int:
    """Of one position, forward and backward."""

    def total(weights: Weights, inputs: PyTree) -> jax.Array:
        prediction, _ = network.apply_training(weights, inputs)
        return prediction.logits.sum() + prediction.value.sum()

    return _product_flops(jax.grad(total), network.shapes, network.input_shapes(1))


def _product_flops(function: Callable[..., PyTree], *arguments: PyTree) -> int:
    return 2 * _multiply_adds(jax.make_jaxpr(function)(*arguments).jaxpr)


def _multiply_adds(program: Any) -> int:
    total = 0
    for equation in program.eqns:
        if equation.primitive.name == "dot_general":
            (_, summed_axes), _ = equation.params["dimension_numbers"]
        elif equation.primitive.name == "conv_general_dilated":
            _, *summed_axes = equation.params["dimension_numbers"].rhs_spec
        else:
            total += sum(map(_multiply_adds, jaxprs_in_params(equation.params)))
            continue
        kernel, result = equation.invars[1].aval, equation.outvars[0].aval
        total += result.size * math.prod(kernel.shape[axis] for axis in summed_axes)
    return total
