"""A Flax module as pure functions of its weights, for one game."""

import dataclasses
import functools
import inspect
import pkgutil
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from azjax.config.parts import NETWORKS, network_entry
from azjax.config.plugins import import_plugin, name_of
from azjax.config.settings import NetworkConfig
from azjax.core.accelerators import fastest_precision, products_in
from azjax.core.compiling import default_device
from azjax.core.game import Game, HasOwners, input_planes
from azjax.core.shapes import require_shape
from azjax.core.types import PRNGKey, PyTree, State
from azjax.errors import UserError


class Weights(NamedTuple):
    """A network's arrays, in nested dictionaries by layer name."""

    params: dict[str, PyTree]  # what gradient descent learns
    stats: dict[str, PyTree]  # batch normalisation's running statistics


class Prediction(NamedTuple):
    """What a network makes of a batch of positions."""

    logits: Array  # [B, A]
    value: Array  # [B], -1 to 1, for the mover
    extras: PyTree = None  # whatever else a custom network gives its loss


@dataclasses.dataclass(frozen=True)
class Network:
    """A policy and value network, (p, v) = f(s), as pure functions of its `Weights`.

    Args:
        game: the rules, which give the inputs and the number of actions, `A`.
        config: the `[network]` settings. Their `architecture` names the module's class, or a
            function that builds the module.
        given: your own class or function, in place of whatever `architecture` names.

    >>> import azjax
    >>> game = azjax.Gomoku(5, in_a_row=4)
    >>> network = azjax.Network(game, azjax.load_config("tiny").network)
    >>> network.prediction_shapes.logits.shape
    (2, 25)
    """

    game: Game
    config: NetworkConfig
    given: Callable[..., nnx.Module] | None = None

    def init(self, key: PRNGKey) -> Weights:
        """Random first weights."""
        return _weights_of(self._build(key))

    def inputs(self, states: State) -> PyTree:
        """What the module reads of `[B]` states: their planes, unless it makes its own inputs."""
        if from_state := getattr(self._builder, "inputs_from_state", None):
            return jax.vmap(functools.partial(from_state, self))(states)
        return self.planes(states)

    def apply(self, weights: Weights, inputs: PyTree) -> Prediction:
        """`logits` `[B, A]`, with illegal moves not yet masked, and the mover's `value` `[B]`.

        It takes `inputs`; or `planes`, by which a sparse network is slower and has no gradient.
        """
        module = self._bind(weights)
        module.eval()
        return self._predict(module, inputs)

    def apply_training(
        self, weights: Weights, inputs: PyTree, axis: str | None = None
    ) -> tuple[Prediction, dict[str, PyTree]]:
        """As `apply`, but normalised by the batch's own statistics; and the new running ones.

        Inside `jax.shard_map`, `axis` names the devices that each have a part of the batch.
        """
        module = self._bind(weights)
        module.set_attributes(
            nnx.filterlib.OfType(nnx.BatchNorm), axis_name=axis, raise_if_not_found=False
        )
        prediction = self._predict(module, inputs)
        return prediction, nnx.to_pure_dict(nnx.state(module, nnx.BatchStat))

    def block_outputs(self, weights: Weights, inputs: PyTree) -> list[Array]:
        """What each of the module's `blocks` gives during `apply`, in the order of the calls."""
        module, outputs = self._bind(weights), []

        def recording(block: Callable[..., Array], *arguments: Any, **options: Any) -> Array:
            outputs.append(block(*arguments, **options))
            return outputs[-1]

        module.eval()
        if isinstance(blocks := getattr(module, "blocks", None), nnx.List):
            for index, block in enumerate(list(blocks)):
                blocks[index] = functools.partial(recording, block)
        self._predict(module, inputs)
        return outputs

    def planes(self, states: State) -> Array:
        """`[B, H, W, C]`: the input planes of a batch of states."""
        return jax.vmap(functools.partial(input_planes, self.game, self.plane_names))(states)

    @property
    def plane_names(self) -> tuple[str, ...]:
        """The groups that make up `planes`."""
        own = getattr(self._builder, "plane_names", None)
        return own(self) if callable(own) else self.config.inputs

    @property
    def predicts_ownership(self) -> bool:
        """Whether its `extras` are `[B, H * W]` logits, that the mover ends with each point."""
        has_head = "ownership" in network_entry(self.config.architecture).settings
        return self.config.ownership and has_head and isinstance(self.game, HasOwners)

    @property
    def dtype(self) -> jnp.dtype:
        """What it computes in."""
        chosen = self.config.precision
        return jnp.dtype(fastest_precision(default_device()) if chosen == "auto" else chosen)

    @property
    def input_shape(self) -> tuple[int, ...]:
        """`(H, W, C)`: that of one position's `planes`."""
        game, inputs = self.game, self.plane_names
        return jax.eval_shape(lambda: input_planes(game, inputs, game.init())).shape

    @property
    def shapes(self) -> Weights:
        """The weights' shapes and types, with no values."""
        return _weights_of(_abstract_module(self, self.dtype))

    def input_shapes(self, batch: int) -> PyTree:
        """The shapes and types of `inputs`, with no values."""
        one = _inputs_of_one(self)
        return jax.tree.map(lambda a: jax.ShapeDtypeStruct((batch, *a.shape[1:]), a.dtype), one)

    @property
    def prediction_shapes(self) -> Prediction:
        """The shapes and types of what `apply` gives for a batch of two."""
        return jax.eval_shape(self.apply, self.shapes, self.input_shapes(2))

    @property
    def _builder(self) -> Callable[..., nnx.Module]:
        if self.given:
            return self.given
        if entry := NETWORKS.get(self.config.architecture):
            return pkgutil.resolve_name(entry.code)
        return import_plugin("network", self.config.architecture)

    def _build(self, key: PRNGKey) -> nnx.Module:
        build = self._builder
        name = name_of(self.given) if self.given else self.config.architecture
        shape = jax.tree.map(lambda inputs: inputs.shape[1:], _inputs_of_one(self))
        arguments = shape, self.game.num_actions, nnx.Rngs(key)
        options = dict(self.config.options) if "options" in network_entry(name).settings else {}
        part = f"the network {name.rpartition(':')[2]}"
        wrong = UserError(
            f"{part} must be a Flax NNX module class, or a function, that builds a module from "
            "(shape, actions, rngs, **network.options); see docs/extending.md."
        )
        try:
            signature = _signature(build)
            if "network" in signature.parameters:
                options.setdefault("network", self)
            signature.bind(*arguments, **options)
        except TypeError:
            raise wrong from None
        module = build(*arguments, **options)
        if not isinstance(module, nnx.Module):
            raise wrong
        if jax.tree.leaves(nnx.state(module, nnx.Not((nnx.Param, nnx.BatchStat)))):
            raise UserError(
                f"{part} may keep arrays only as nnx.Param or nnx.BatchStat; remove the others, "
                "such as dropout's random state."
            )
        return module

    def _bind(self, weights: Weights) -> nnx.Module:
        graph = nnx.graphdef(_abstract_module(self, self.dtype))
        return nnx.merge(graph, weights.params, weights.stats, copy=True)

    def _predict(self, module: Any, inputs: PyTree) -> Prediction:
        batch = len(jax.tree.leaves(inputs)[0])
        with products_in(self.dtype):
            output, part = module(inputs), f"the network {type(module).__name__}"
        if not isinstance(output, tuple) or len(output) not in (2, 3):
            raise UserError(f"{part} must return (logits, value) or (logits, value, extras).")
        require_shape(part, "logits", output[0], (batch, self.game.num_actions))
        require_shape(part, "value", output[1], (batch,))
        return Prediction(*output)


def _signature(build: Any) -> inspect.Signature:
    """A module class shows that of Flax's metaclass, which takes anything."""
    is_class = inspect.isclass(build)
    return inspect.signature(functools.partial(build.__init__, None) if is_class else build)


@functools.cache
def _abstract_module(network: Network, dtype: jnp.dtype) -> nnx.Module:
    """`dtype` is only for the cache: one network may compute in another on each device."""
    return nnx.eval_shape(lambda: network._build(jax.random.key(0)))


@functools.cache
def _inputs_of_one(network: Network) -> PyTree:
    states = jax.eval_shape(jax.vmap(lambda _: network.game.init()), jnp.zeros(1))
    return jax.eval_shape(network.inputs, states)


def _weights_of(module: nnx.Module) -> Weights:
    kinds = nnx.Param, nnx.BatchStat
    return Weights(*(nnx.to_pure_dict(nnx.state(module, kind)) for kind in kinds))
