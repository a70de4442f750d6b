"""Settings that other settings leave with no effect. They are accepted, with a warning."""

import warnings
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from azjax.config.files import differences, flatten
from azjax.config.games import game_entry
from azjax.config.parts import LAYERS, NEED_TACTICS, ignored_by_search, network_entry
from azjax.config.settings import Config, GameConfig

GAME_SETTINGS = GameConfig.model_fields.keys() - {"name", "options"}
SELF_PLAY_ONLY = (
    "search",
    "selfplay",
    "gating",
    "replay.capacity",
    "replay.newest_share",
    "replay.min_positions",
    "replay.sampler",
    "replay.sampler_options",
    "replay.reanalyse",
    "learning.reuse",
    "learning.epochs",
)


def warn_of_unused(config: Config, overrides: Mapping[str, Any], is_own: bool) -> None:
    """Warns of the `overrides` that do nothing.

    `is_own`: the user wrote the whole config, so whatever differs from the defaults was chosen too.
    """
    chosen = {key for key, value in flatten(overrides).items() if value is not None}
    if is_own:
        chosen |= differences(Config(), config).keys()
    for unused, reason in _unused(config):
        warn_of(within(unused, chosen), reason)


def within(groups: Collection[str], settings: Collection[str]) -> list[str]:
    """Those of the dotted `settings` that are among `groups`, or in a table that is."""
    beginnings = tuple(f"{group}." for group in groups)
    return [key for key in settings if f"{key}.".startswith(beginnings)]


def warn_of(settings: Collection[str], reason: str) -> None:
    if settings:
        verb = "has" if len(settings) == 1 else "have"
        warnings.warn(f"{', '.join(sorted(settings))} {verb} no effect {reason}.", stacklevel=2)


def _unused(config: Config) -> Iterator[tuple[tuple[str, ...], str]]:
    """Settings or whole tables, and why they do nothing."""
    game, network, learning = config.game.name, config.network.architecture, config.learning
    untaken = GAME_SETTINGS - set(game_entry(game).settings)
    yield tuple(f"game.{setting}" for setting in untaken), f"on {game}"
    if ":" not in game:
        yield ("game.options",), f"on {game}, which is built in"

    taken = network_entry(network).settings
    layers = tuple(f"network.{key}" for key in (*LAYERS, "precision") if key not in taken)
    if "options" in taken:
        yield layers, "on your own network, which takes network.options"
    else:
        yield ("network.options",), f"on {network}, which is built in"
        yield layers, f"on the {network} network"
    if "points" not in taken:
        yield ("network.points",), f"on {network}, which sees every point"
    if ":" not in game and not game_entry(game).has_territory:
        yield ("network.ownership", "search.margin_weight"), f"on {game}, which has no territory"
    elif "ownership" not in taken:
        yield ("network.ownership",), f"on {network}, which has no such head"
    for table, search in (("search", config.search), ("play", config.play)):
        if not search.tactics:
            yield tuple(f"{table}.{key}" for key in NEED_TACTICS), f"while {table}.tactics is false"

    if config.data.path:
        yield SELF_PLAY_ONLY, "when learning from stored games"
    else:
        yield ("data",), "without stored games to learn from"
        algorithm = config.search.algorithm
        ignored = {f"search.{key}" for key in ignored_by_search(algorithm)}
        if "search.options" in ignored:
            yield ("search.options",), f"on {algorithm}, which is built in"
        yield tuple(ignored - {"search.options"}), f'under search.algorithm = "{algorithm}"'
        if "search.dirichlet_alpha" not in ignored and not config.search.dirichlet_weight:
            yield ("search.dirichlet_alpha",), "while search.dirichlet_weight is 0"
        if not config.gating.every:
            yield ("gating.games", "gating.threshold"), "while gating.every is 0"
        yield from _unused_in_self_play(config)

    if learning.loss != "alphazero":
        yield ("learning.value_weight",), "on your own loss"
    elif not config.selfplay.starts and ":" not in config.replay.sampler:
        yield ("learning.targets",), "without a loss of your own that reads them"
    if learning.optimiser not in ("adamw", "soap"):
        yield ("learning.weight_decay",), f"on the optimiser {learning.optimiser}; use learning.l2"
    if learning.schedule.shape == "constant":
        yield ("learning.schedule.horizon", "learning.schedule.factor"), "on a constant schedule"
    if not config.rating.every:
        yield ("rating.games", "rating.simulations"), "while rating.every is 0"


def _unused_in_self_play(config: Config) -> Iterator[tuple[tuple[str, ...], str]]:
    selfplay = config.selfplay
    if selfplay.openings:
        yield ("selfplay.opening_moves", "selfplay.balance_openings"), "with selfplay.openings"
    if not selfplay.starts:
        yield ("selfplay.starts_options",), "without selfplay.starts"
    if not selfplay.restarts:
        yield ("selfplay.restart_by",), "while selfplay.restarts is 0"
    if not selfplay.short_simulations:
        yield ("selfplay.long_share",), "while selfplay.short_simulations is 0"
    if config.replay.sampler == "uniform":
        yield ("replay.sampler_options",), "on the uniform sampler"
