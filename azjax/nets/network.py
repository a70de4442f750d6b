"""A Flax module as pure functions of its weights, for one game."""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from azjax.compiling import on_cpu
from azjax.config.settings import NetworkConfig
from azjax.games.protocol import Game, input_planes
from azjax.nets.heads import Prediction
from azjax.nets.layers import Layers
from azjax.nets.linenet import LineNet
from azjax.nets.resnet import ResNet


class Weights(NamedTuple):
    params: dict[str, Any]  # what gradient descent learns
    stats: dict[str, Any]  # batch normalisation's running statistics


@dataclasses.dataclass(frozen=True)
class Network:
    game: Game
    config: NetworkConfig

    def planes(self, states: Any) -> Array:
        """`[B, H, W, C]`: the inputs for a batch of states."""
        return jax.vmap(functools.partial(input_planes, self.game, self.config.inputs))(states)

    def init(self, key: Array) -> Weights:
        return _weights_of(self._build(key))

    @property
    def shapes(self) -> Weights:
        """The weights' shapes and types, with no values."""
        return _weights_of(self._abstract)

    def apply(self, weights: Weights, planes: Array) -> Prediction:
        module = self._bind(weights)
        module.eval()
        return module(planes)

    def apply_training(self, weights: Weights, planes: Array) -> tuple[Prediction, dict[str, Any]]:
        """Normalises by this batch's statistics, and also returns the new running ones."""
        module = self._bind(weights)
        return module(planes), nnx.to_pure_dict(nnx.state(module, nnx.BatchStat))

    def _build(self, key: Array) -> Any:
        automatic = "float32" if on_cpu() else "bfloat16"
        dtype = jnp.dtype(automatic if self.config.precision == "auto" else self.config.precision)
        game, inputs = self.game, self.config.inputs
        shape = jax.eval_shape(lambda: input_planes(game, inputs, game.init())).shape
        layers = Layers(self.config.batch_norm, dtype, nnx.Rngs(key))
        if self.config.architecture == "lines":
            return LineNet(self.config, shape, game.in_a_row, layers)  # type: ignore[attr-defined]
        return ResNet(self.config, shape, game.num_actions, layers)

    def _bind(self, weights: Weights) -> Any:
        return nnx.merge(nnx.graphdef(self._abstract), weights.params, weights.stats, copy=True)

    @property
    def _abstract(self) -> Any:
        return _abstract_module(self)


@functools.cache
def _abstract_module(network: Network) -> Any:
    return nnx.eval_shape(lambda: network._build(jax.random.key(0)))


def _weights_of(module: nnx.Module) -> Weights:
    kinds = nnx.Param, nnx.BatchStat
    return Weights(*(nnx.to_pure_dict(nnx.state(module, kind)) for kind in kinds))
