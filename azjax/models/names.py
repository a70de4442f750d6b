"""Players by name, such as `uct,sims=1000`. Names are checked here, before JAX is imported."""

import os
import pkgutil
import re
import shlex
import shutil
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from azjax.config.files import parse_assignments, validate
from azjax.config.parts import NEED_TACTICS, PUCT_IN_PLAY, ignored_by_search, search_entry
from azjax.config.settings import (
    MAX_SIMULATIONS,
    SEARCH_ALIASES,
    Algorithm,
    Count,
    Positive,
    SearchSettings,
    Settings,
    Share,
)
from azjax.config.unused import warn_of
from azjax.engines.levels import Level, LevelName, choose_level
from azjax.errors import UserError
from azjax.models.fitting import search_settings, unaliased
from azjax.paths import expanded
from azjax.storage.catalogue import MODEL_KINDS, ROLLOUT, ModelSpec, find_model, trusted_spec

MAX_GAMES = 100_000
Seconds = Annotated[float, Field(gt=0, le=86_400)]
Processes = Annotated[int, Field(ge=1, le=64)]


class UctOptions(Settings):
    """The options of the player `uct`."""

    sims: int = Field(default=1000, ge=1, le=MAX_SIMULATIONS)


class ModelOptions(SearchSettings):
    """Any search setting, and a few more. What is not given comes from the model."""

    level: LevelName = "full"
    seconds: Seconds | None = None
    cores: Count | None = None
    rollout_weight: Share | None = None
    # Aliases.
    sims: int | None = Field(default=None, ge=0, le=MAX_SIMULATIONS)
    search: Algorithm = "puct"
    c: Positive | None = None

    @property
    def strength(self) -> Level:
        """The level, with any simulations or seconds that were given."""
        return choose_level(self.level, self._given.get("simulations"), self.seconds)

    @property
    def search_changes(self) -> dict[str, Any]:
        """The search settings that replace the model's own."""
        simulations = self.strength.budget.simulations
        return self._given | ({} if simulations is None else {"simulations": simulations})

    @property
    def _given(self) -> dict[str, Any]:
        others = {"level", "seconds", "cores", "rollout_weight"}
        return unaliased(self.model_dump(include=self.model_fields_set - others))


class EngineOptions(Settings):
    """The options of `engine:COMMAND`, a program that speaks Gomocup's protocol."""

    nodes: Count | None = None
    seconds: Seconds | None = None
    processes: Processes = 4
    cores: Count = 1


class GtpOptions(Settings):
    """The options of `gtp:COMMAND`."""

    seconds: Seconds | None = None
    processes: Processes = 4


class PlayerName(NamedTuple):
    """A checked name. A program has its `command`, and a model its `folder` and `spec`."""

    text: str
    options: Settings | None  # None for `random`
    command: tuple[str, ...] = ()
    folder: Path | None = None
    spec: ModelSpec | None = None


def parse_player(text: str, trust: bool = False) -> PlayerName:
    """Options are read from the right, so a path may hold commas."""
    name, assignments = text, list[str]()
    while not os.path.lexists(name) and (
        last := re.fullmatch(r"(.*),(\s*(?:options\.)?\w+\s*=[^,]*)", name)
    ):
        name, assignments = last[1], [last[2], *assignments]
    options, context = parse_assignments(assignments), f"player {text}: "
    if name == "random":
        if options:
            raise UserError(f"{context}random takes no options; leave them out.")
        return PlayerName(text, None)
    if name == "uct":
        return PlayerName(text, validate(UctOptions, options, context))
    for prefix, kind in (("engine:", EngineOptions), ("gtp:", GtpOptions)):
        if name.startswith(prefix):
            command = _command(name.removeprefix(prefix))
            return PlayerName(text, validate(kind, options, context), command)
    if name.partition(",")[0] in ("random", "uct"):
        raise UserError(f"{context}write options as key=value, as in uct,sims=1000.")
    folder, spec = find_model(name), trusted_spec(name, trust)
    if own_options := MODEL_KINDS[spec.kind].options:
        chosen = validate(pkgutil.resolve_name(own_options), options, context)
        return PlayerName(text, chosen, folder=folder, spec=spec)
    try:
        return PlayerName(text, model_options(spec, options), folder=folder, spec=spec)
    except UserError as error:
        raise error.at(f"player {text}") from None


def model_options(spec: ModelSpec, options: dict[str, Any]) -> ModelOptions:
    """A player's options, checked against its model. Any that has no effect gets a warning."""
    options = {key: value for key, value in options.items() if value is not None}
    own = {key: options.pop(key) for key in list(options) if key.startswith("options.")}
    if own:
        options["options"] = {key.removeprefix("options."): value for key, value in own.items()}
    chosen = validate(ModelOptions, options)
    settings = search_settings(spec, chosen.search_changes)
    if chosen.rollout_weight is not None and ROLLOUT not in spec.networks:
        raise UserError("only an AlphaGo model has rollouts; leave out rollout_weight.")
    if chosen.seconds and not search_entry(settings.algorithm).is_anytime:
        raise UserError(
            f"search={settings.algorithm} cannot keep to a clock; give sims instead of seconds."
        )

    def given(names: Collection[str]) -> set[str]:
        return {key for key in options if SEARCH_ALIASES.get(key, key) in names}

    unused = given(ignored_by_search(settings.algorithm))
    warn_of(unused, f"with search={settings.algorithm}")
    if not settings.tactics:
        warn_of(given(NEED_TACTICS), "without tactics")
    if chosen.strength.budget.simulations == 0:
        warn_of(given(PUCT_IN_PLAY) - unused, "with sims=0")
    return chosen


def check_match(players: int, games: int | None) -> None:
    """Refuses a number of players, or of games for each pair, that makes no match."""
    if players < 2:
        raise UserError("a match needs two players or more; name another.")
    if games is not None and (games % 2 or not 2 <= games <= MAX_GAMES):
        raise UserError(
            "each opening is played with both colours, so the games must be even, from 2 to "
            f"{MAX_GAMES}, not {games}.",
            argument="games",
        )


def _command(text: str) -> tuple[str, ...]:
    """A program's path, or a program and its arguments. No shell is involved."""
    path = expanded(text)
    try:
        words = shlex.split(text.replace(os.sep, "/"))  # Windows' separator is shlex's escape
    except ValueError:
        words = []
    words = [str(path.absolute())] if path.is_file() else words
    if not words or not shutil.which(words[0]):
        raise UserError(f"the engine {text!r} is not an executable file; check its path.")
    return tuple(words)
