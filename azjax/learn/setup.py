"""A run's settings, built into the objects that every algorithm works with."""

import dataclasses
import functools
import inspect
from collections.abc import Sequence
from typing import Any

from azjax.config.parts import network_entry
from azjax.config.plugins import NO_PLUGINS, Plugins, as_sequence, import_plugin
from azjax.config.settings import Config
from azjax.core.compiling import on_cpu
from azjax.core.devices import AXIS, Devices
from azjax.core.game import Game
from azjax.errors import UserError
from azjax.games.building import build_game
from azjax.learn.learner import Learner, build_optimiser
from azjax.learn.losses import NetworkLoss, alphazero_loss
from azjax.learn.ownership import FinalOwners, loss_with_ownership
from azjax.learn.target_set import Shapes, TargetSet
from azjax.learn.targets import Target
from azjax.nets.network import Network

# The activations of so many positions fit the cache of a CPU's core.
GROUP = 8


@dataclasses.dataclass(frozen=True, eq=False)
class Setup:
    """A run's parts. `build` makes them from its settings, and any objects given in Python."""

    config: Config
    devices: Devices
    game: Game
    network: Network
    targets: TargetSet
    loss: NetworkLoss
    learner: Learner
    plugins: Plugins = NO_PLUGINS

    @classmethod
    def build(cls, config: Config, devices: Devices, plugins: Plugins = NO_PLUGINS) -> "Setup":
        """Checks a user's own game and targets too."""
        learning = config.learning
        game = build_game(config.game, plugins.game)
        network = Network(game, config.network, plugins.network_for(config.network))
        own_targets = build_targets(plugins.targets or learning.targets)
        built_in = alphazero_loss
        if network.predicts_ownership:
            own_targets, built_in = [*own_targets, FinalOwners()], loss_with_ownership
        targets = TargetSet(game, config.replay.td_lambda, own_targets)
        criterion = functools.partial(built_in, value_weight=learning.value_weight)
        if learning.loss != "alphazero":
            criterion = plugins.loss or import_plugin("loss", learning.loss)
        loss = NetworkLoss(network, criterion, learning.l2, AXIS)
        optimiser = build_optimiser(learning, plugins.optimiser)
        learner = Learner(loss, optimiser, learning.average, AXIS, _group(config))
        return cls(config, devices, game, network, targets, loss, learner, plugins)

    def with_targets(self, more: Sequence[Target] = (), *, extras: Shapes) -> "Setup":
        """With the targets that other parts need, and the search's extras. Parts may share one."""
        targets = list(self.targets.own)
        for target in more:
            if not any(_is_same(target, other) for other in targets):
                targets.append(target)
        return dataclasses.replace(
            self, targets=dataclasses.replace(self.targets, own=targets, extras=extras)
        )


def _group(config: Config) -> int | None:
    """The positions whose gradient is taken at once; None for a device's whole batch."""
    # A user's loss may weigh the rows of a batch against each other.
    if not on_cpu() or config.learning.loss != "alphazero":
        return None
    # Dense heads have convolutions, whose gradient is slow inside a loop.
    is_small = network_entry(config.network.architecture).has_small_kernels
    return GROUP if is_small and config.network.heads == "pooled" else None


def _is_same(target: Any, other: Target) -> bool:
    return type(target) is type(other) and vars(target) == vars(other)


def build_targets(given: Sequence[Any]) -> list[Target]:
    """Each is a target, its class, or the `module:name` of either."""
    targets = []
    for target in as_sequence(given):
        if isinstance(target, str):
            target = import_plugin("target", target, argument="targets")
        if inspect.isclass(target):
            try:
                inspect.signature(target).bind()
            except TypeError:
                raise UserError(
                    f"the target {target.__name__} needs arguments; give or name an instance of it."
                ) from None
            target = target()
        targets.append(target)
    return targets
