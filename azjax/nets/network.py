"""A Flax module as pure functions of its weights, for one game."""

import dataclasses
import functools
import inspect
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from azjax.config.plugins import import_plugin
from azjax.config.settings import NetworkConfig
from azjax.core.accelerators import fastest_precision, products_in
from azjax.core.compiling import default_device
from azjax.core.game import Game, HasPatterns, input_planes
from azjax.core.shapes import require_shape
from azjax.errors import UserError
from azjax.nets.alphago import ConvNet, Patterns, PatternTable
from azjax.nets.heads import Prediction, build_heads
from azjax.nets.layers import Layers
from azjax.nets.linenet import LineNet
from azjax.nets.resnet import ResNet
from azjax.nets.sparse_inputs import SparseInputs, inputs_from_planes, plane_names, sparse_inputs
from azjax.nets.sparsenet import SparseNet


class Weights(NamedTuple):
    params: dict[str, Any]  # what gradient descent learns
    stats: dict[str, Any]  # batch normalisation's running statistics


@dataclasses.dataclass(frozen=True)
class Network:
    game: Game
    config: NetworkConfig
    given: Any = None  # the user's own module class, if they passed one

    @property
    def plane_names(self) -> tuple[str, ...]:
        """The groups that make up `planes`."""
        is_sparse = self.config.architecture == "sparse"
        return plane_names(self.game, self.config) if is_sparse else self.config.inputs

    def planes(self, states: Any) -> Array:
        """`[B, H, W, C]`: the input planes of a batch of states."""
        return jax.vmap(functools.partial(input_planes, self.game, self.plane_names))(states)

    def inputs(self, states: Any) -> Any:
        """What the network reads of a batch of states: their planes, or only some points."""
        if self.config.architecture == "sparse":
            return jax.vmap(functools.partial(sparse_inputs, self.game, self.config))(states)
        return self.planes(states)

    def init(self, key: Array) -> Weights:
        return _weights_of(self._build(key))

    @property
    def dtype(self) -> Any:
        """What it computes in."""
        chosen = self.config.precision
        return jnp.dtype(fastest_precision(default_device()) if chosen == "auto" else chosen)

    @property
    def input_shape(self) -> tuple[int, ...]:
        game, inputs = self.game, self.plane_names
        return jax.eval_shape(lambda: input_planes(game, inputs, game.init())).shape

    @property
    def shapes(self) -> Weights:
        """The weights' shapes and types, with no values."""
        return _weights_of(_abstract_module(self, self.dtype))

    def input_shapes(self, batch: int) -> Any:
        """The shapes and types of `inputs`, with no values."""
        one = _inputs_of_one(self)
        return jax.tree.map(lambda a: jax.ShapeDtypeStruct((batch, *a.shape[1:]), a.dtype), one)

    @property
    def prediction_shapes(self) -> Prediction:
        """Those of a batch of two."""
        return jax.eval_shape(self.apply, self.shapes, self.input_shapes(2))

    def apply(self, weights: Weights, inputs: Any) -> Prediction:
        """Takes `inputs`; or `planes`, by which a sparse network is slower and has no gradient."""
        module = self._bind(weights)
        module.eval()
        return self._predict(module, inputs)

    def apply_training(
        self, weights: Weights, inputs: Any, axis: str | None = None
    ) -> tuple[Prediction, dict[str, Any]]:
        """Normalises by the batch's statistics, over the devices of `axis` too, and also returns
        the new running ones."""
        module = self._bind(weights)
        module.set_attributes(
            nnx.filterlib.OfType(nnx.BatchNorm), axis_name=axis, raise_if_not_found=False
        )
        prediction = self._predict(module, inputs)
        return prediction, nnx.to_pure_dict(nnx.state(module, nnx.BatchStat))

    def _predict(self, module: Any, inputs: Any) -> Prediction:
        if self.config.architecture == "sparse" and not isinstance(inputs, SparseInputs):
            inputs = jax.vmap(functools.partial(inputs_from_planes, self.game, self.config))(inputs)
        batch = len(jax.tree.leaves(inputs)[0])
        with products_in(self.dtype):
            output, part = module(inputs), f"the network {type(module).__name__}"
        if not isinstance(output, tuple) or len(output) not in (2, 3):
            raise UserError(f"{part} must return (logits, value) or (logits, value, extras).")
        require_shape(part, "logits", output[0], (batch, self.game.num_actions))
        require_shape(part, "value", output[1], (batch,))
        return Prediction(*output)

    def _build(self, key: Array) -> Any:
        config, actions = self.config, self.game.num_actions
        layers = Layers(config.batch_norm, self.dtype, nnx.Rngs(key))
        if config.architecture == "sparse":
            features = [group.shape[-1] for group in self.input_shapes(1).features]
            return SparseNet(config, features, actions, layers)
        shape = self.input_shape
        if ":" in config.architecture:
            build = self.given or import_plugin("network", config.architecture)
            return _build_own(build, config, shape, actions, layers.rngs)
        if config.architecture == "patterns":
            if isinstance(self.game, HasPatterns):
                return PatternTable(self.game.num_patterns, actions - shape[0] * shape[1])
            return Patterns()
        heads = build_heads(config, self.game, shape[0] * shape[1], layers)
        if config.architecture == "lines":
            return LineNet(config, shape, self.game.in_a_row, heads, layers)  # type: ignore[attr-defined]
        trunk = ResNet if config.architecture == "resnet" else ConvNet
        return trunk(config, shape[2], heads, layers)

    def _bind(self, weights: Weights) -> Any:
        graph = nnx.graphdef(_abstract_module(self, self.dtype))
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
def _abstract_module(network: Network, dtype: Any) -> Any:
    """`dtype` is only for the cache: one network may compute in another on each device."""
    return nnx.eval_shape(lambda: network._build(jax.random.key(0)))


@functools.cache
def _inputs_of_one(network: Network) -> Any:
    states = jax.eval_shape(jax.vmap(lambda _: network.game.init()), jnp.zeros(1))
    return jax.eval_shape(network.inputs, states)


def _weights_of(module: nnx.Module) -> Weights:
    kinds = nnx.Param, nnx.BatchStat
    return Weights(*(nnx.to_pure_dict(nnx.state(module, kind)) for kind in kinds))
