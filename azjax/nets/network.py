"""A Flax module as pure functions of its weights, for one game."""

import dataclasses
import functools
import inspect
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from azjax.compiling import on_cpu
from azjax.config.settings import NetworkConfig
from azjax.errors import UserError
from azjax.games.protocol import Game, input_planes
from azjax.nets.alphago import ConvNet, Patterns
from azjax.nets.heads import Prediction, build_heads
from azjax.nets.layers import Layers
from azjax.nets.linenet import LineNet
from azjax.nets.resnet import ResNet
from azjax.parts import find_part, require_shape


class Weights(NamedTuple):
    params: dict[str, Any]  # what gradient descent learns
    stats: dict[str, Any]  # batch normalisation's running statistics


@dataclasses.dataclass(frozen=True)
class Network:
    game: Game
    config: NetworkConfig
    given: Any = None  # the user's own module class, if they passed one

    def planes(self, states: Any) -> Array:
        """`[B, H, W, C]`: the inputs for a batch of states."""
        return jax.vmap(functools.partial(input_planes, self.game, self.config.inputs))(states)

    def init(self, key: Array) -> Weights:
        return _weights_of(self._build(key))

    @property
    def input_shape(self) -> tuple[int, ...]:
        game, inputs = self.game, self.config.inputs
        return jax.eval_shape(lambda: input_planes(game, inputs, game.init())).shape

    @property
    def shapes(self) -> Weights:
        """The weights' shapes and types, with no values."""
        return _weights_of(_abstract_module(self))

    @property
    def prediction_shapes(self) -> Prediction:
        """Those of a batch of two."""
        planes = jax.ShapeDtypeStruct((2, *self.input_shape), jnp.float32)
        return jax.eval_shape(self.apply, self.shapes, planes)

    def apply(self, weights: Weights, planes: Array) -> Prediction:
        module = self._bind(weights)
        module.eval()
        return self._predict(module, planes)

    def apply_training(
        self, weights: Weights, planes: Array, axis: str | None = None
    ) -> tuple[Prediction, dict[str, Any]]:
        """Normalises by the batch's statistics, over the devices of `axis` too, and also returns
        the new running ones."""
        module = self._bind(weights)
        module.set_attributes(
            nnx.filterlib.OfType(nnx.BatchNorm), axis_name=axis, raise_if_not_found=False
        )
        prediction = self._predict(module, planes)
        return prediction, nnx.to_pure_dict(nnx.state(module, nnx.BatchStat))

    def _predict(self, module: Any, planes: Array) -> Prediction:
        output, part = module(planes), f"the network {type(module).__name__}"
        if not isinstance(output, tuple) or len(output) not in (2, 3):
            raise UserError(f"{part} must return (logits, value) or (logits, value, extras).")
        require_shape(part, "logits", output[0], (len(planes), self.game.num_actions))
        require_shape(part, "value", output[1], (len(planes),))
        return Prediction(*output)

    def _build(self, key: Array) -> Any:
        config, shape, actions = self.config, self.input_shape, self.game.num_actions
        automatic = "float32" if on_cpu() else "bfloat16"
        dtype = jnp.dtype(automatic if config.precision == "auto" else config.precision)
        layers = Layers(config.batch_norm, dtype, nnx.Rngs(key))
        if ":" in config.architecture:
            build = self.given or find_part("network", config.architecture)
            return _build_own(build, config, shape, actions, layers.rngs)
        if config.architecture == "patterns":
            return Patterns()
        heads = build_heads(config, self.game, shape[0] * shape[1], layers)
        if config.architecture == "lines":
            return LineNet(config, shape, self.game.in_a_row, heads, layers)  # type: ignore[attr-defined]
        trunk = ResNet if config.architecture == "resnet" else ConvNet
        return trunk(config, shape[2], heads, layers)

    def _bind(self, weights: Weights) -> Any:
        graph = nnx.graphdef(_abstract_module(self))
        return nnx.merge(graph, weights.params, weights.stats, copy=True)


def _build_own(build: Any, config: NetworkConfig, *arguments: Any) -> nnx.Module:
    part = f"the network {config.architecture.partition(':')[2]}"
    wrong = UserError(
        f"{part} must be a Flax NNX module class, or a function, that builds a module from "
        "(shape, actions, rngs, **network.options); see docs/extending.md."
    )
    try:
        inspect.signature(build).bind(*arguments, **config.options)
    except TypeError:
        raise wrong from None
    module = build(*arguments, **config.options)
    if not isinstance(module, nnx.Module):
        raise wrong
    if jax.tree.leaves(nnx.state(module, nnx.Not((nnx.Param, nnx.BatchStat)))):
        raise UserError(
            f"{part} may keep arrays only as nnx.Param or nnx.BatchStat; remove the others, such "
            "as dropout's random state."
        )
    return module


@functools.cache
def _abstract_module(network: Network) -> Any:
    return nnx.eval_shape(lambda: network._build(jax.random.key(0)))


def _weights_of(module: nnx.Module) -> Weights:
    kinds = nnx.Param, nnx.BatchStat
    return Weights(*(nnx.to_pure_dict(nnx.state(module, kind)) for kind in kinds))
