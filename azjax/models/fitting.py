"""Fitting a stored model to the game and the search that are asked for. Nothing here needs JAX."""

from collections.abc import Mapping
from typing import Any

from azjax.config.files import override, validate
from azjax.config.games import game_entry
from azjax.config.parts import search_entry
from azjax.config.plugins import name_of
from azjax.config.settings import (
    SEARCH_ALIASES,
    GameConfig,
    PlayConfig,
    SearchSettings,
)
from azjax.errors import UserError
from azjax.storage.catalogue import MAIN, ModelSpec

GUMBEL_SETTINGS = (
    SearchSettings.model_fields.keys() - PlayConfig.model_fields.keys() - {"algorithm", "options"}
)


def choose_game(specs: list[ModelSpec | None], **choices: str | int | None) -> GameConfig:
    """The first model's game, or else freestyle Gomoku, with whatever the user chose instead.

    Args:
        specs: of the models that must be able to play it; None for a player that is no model.
        choices: `[game]` settings, such as `size`. None leaves one as it is.
    """
    default = next((spec.game for spec in specs if spec), GameConfig())
    if choices.get("name") not in (None, default.name):
        default = validate(GameConfig, {"name": choices["name"]})
    game = override(default, {key: value for key, value in choices.items() if value is not None})
    for option in ("size", "rule"):
        if choices.get(option) and option not in game_entry(game.name).settings:
            raise UserError(
                f"{game.name} has no {option} to choose; leave it out.", argument=option
            )
    for spec in filter(None, specs):
        fitted_to(game, spec)
    return game


def fitted_to(game: GameConfig, spec: ModelSpec) -> ModelSpec:
    """The same model on another board or under another rule, if it can play there."""
    if game == spec.game:
        return spec
    if game.name != spec.game.name or not game_entry(game.name).is_portable:
        raise UserError(f"this model plays {spec.game.name} as it was trained, and nothing else.")
    if game.size != spec.game.size and spec.networks[MAIN].heads == "dense":
        raise UserError(
            f"this model has dense heads and cannot play on size {game.size}; "
            f"use size {spec.game.size}."
        )
    if game.max_stones and "threats" in spec.networks[MAIN].inputs:
        raise UserError("this model reads threats, which max_stones spoils; use another game.")
    search = override(spec.search, {"tactics": False, "solver": 0} if game.max_stones else {})
    return spec.model_copy(update={"game": game, "search": search})


def caution_for(game: GameConfig, spec: ModelSpec) -> str | None:
    """What to tell a user who asks a model to play by other rules than it learnt."""
    learnt, asked = (f"{rules.rule} {rules.in_a_row}-in-a-row" for rules in (spec.game, game))
    return None if learnt == asked else f"was trained for {learnt}, not {asked}"


def require_gomoku(spec: ModelSpec, front_end: str) -> None:
    """Refuses a model of another game. `front_end` is the command's name, for the message."""
    if spec.game.name != "gomoku":
        raise UserError(f"{front_end} is for Gomoku, not {spec.game.name}; try play or match.")


def search_settings(spec: ModelSpec, changes: Mapping[str, Any]) -> SearchSettings:
    """The model's own, with changes. Gumbel's settings start as those that it trained with.

    So do the options of a user's own search, if it is the one that the model trained with.
    """
    trained, changes = spec.card.get("config", {}).get("search", {}), unaliased(changes)
    table = {key: value for key, value in trained.items() if key in GUMBEL_SETTINGS}
    if not isinstance(changes.get("algorithm", ""), str):
        changes["algorithm"] = name_of(changes["algorithm"])
    settings = validate(SearchSettings, table | spec.search.model_dump() | changes)
    if settings.algorithm == trained.get("algorithm"):
        settings = override(settings, {"options": trained.get("options", {}) | settings.options})
    most = search_entry(settings.algorithm).most_simulations
    if most and not 0 < settings.simulations <= most:
        raise UserError(f"search={settings.algorithm} needs sims from 1 to {most}; set that.")
    return settings


def unaliased(settings: Mapping[str, Any]) -> dict[str, Any]:
    """
    >>> unaliased({"sims": 8, "width": 0})
    {'simulations': 8, 'width': 0}
    """
    for alias, name in SEARCH_ALIASES.items():
        if alias in settings and name in settings:
            raise UserError(f"{alias} and {name} are the same setting; give one of them.")
    return {SEARCH_ALIASES.get(key, key): value for key, value in settings.items()}
