"""Players by name, such as `uct,sims=1000`. Names are checked here, before JAX is imported."""

import os
import re
import shlex
import shutil
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import Field

from azjax.config.files import override, parse_assignments, validate
from azjax.config.settings import (
    MAX_SIMULATIONS,
    MAX_SOLVER,
    Count,
    GameConfig,
    Natural,
    NonNegative,
    Positive,
    Settings,
    Share,
)
from azjax.config.unused import warn_of
from azjax.engines.levels import LevelName
from azjax.errors import UserError
from azjax.storage.catalogue import ModelSpec, find_model, trusted_spec

MAX_GAMES = 100_000
PUCT_OPTIONS = {"c_puct", "first_play_penalty"}
TREE_OPTIONS = {"autoencoders", "backup", "temperature", "exploration"}
UNUSED_BY_VARIANT = {"gat": {"backup"}, "teacher": TREE_OPTIONS, "greedy": TREE_OPTIONS | {"nodes"}}


class UctOptions(Settings):
    sims: int = Field(default=1000, ge=1, le=MAX_SIMULATIONS)


class ModelOptions(Settings):
    """What is unset comes from the model's own `[play]` settings."""

    level: LevelName = "full"
    sims: int | None = Field(default=None, ge=0, le=MAX_SIMULATIONS)
    search: Literal["puct", "gumbel"] = "puct"
    width: Natural | None = None
    tactics: bool | None = None
    solver: int | None = Field(default=None, ge=0, le=MAX_SOLVER)
    proofs: bool | None = None
    forced_replies: bool | None = None
    softness: Positive | None = None
    c_puct: Positive | None = None
    first_play_penalty: float | None = Field(default=None, ge=0)
    rollout_weight: Share | None = None


class StudentOptions(Settings):
    """An Amazons student's. docs/amazons.md explains them."""

    variant: Literal["hybrid", "uct-ae", "sgga", "gat", "teacher", "greedy"] = "hybrid"
    nodes: int = Field(default=50, ge=1, le=1000)
    autoencoders: bool = True
    backup: Literal["depth", "negamax", "none"] = "depth"
    temperature: Positive = 0.01
    exploration: NonNegative = 0.02


class EngineOptions(Settings):
    nodes: Count | None = None
    seconds: float | None = Field(default=None, gt=0, le=86_400)
    processes: int = Field(default=4, ge=1, le=64)


class PlayerName(NamedTuple):
    text: str
    options: UctOptions | ModelOptions | StudentOptions | EngineOptions | None  # None for `random`
    command: tuple[str, ...] = ()
    folder: Path | None = None
    spec: ModelSpec | None = None


def parse_player(text: str, trust: bool = False) -> PlayerName:
    """Options are read from the right, so a path may hold commas."""
    name, assignments = text, list[str]()
    while not os.path.lexists(name) and (last := re.fullmatch(r"(.*),(\s*\w+\s*=[^,]*)", name)):
        name, assignments = last[1], [last[2], *assignments]
    options, context = parse_assignments(assignments), f"player {text}: "
    if name == "random":
        if options:
            raise UserError(f"{context}random takes no options; leave them out.")
        return PlayerName(text, None)
    if name == "uct":
        return PlayerName(text, validate(UctOptions, options, context))
    if name.startswith("engine:"):
        command = _command(name.removeprefix("engine:"))
        return PlayerName(text, validate(EngineOptions, options, context), command)
    if name.partition(",")[0] in ("random", "uct"):
        raise UserError(f"{context}write options as key=value, as in uct,sims=1000.")
    folder, spec = find_model(name), trusted_spec(name, trust)
    if spec.kind == "amazons":
        student = validate(StudentOptions, options, context)
        unused = options.keys() & UNUSED_BY_VARIANT.get(student.variant, set())
        warn_of(unused, f"with variant={student.variant}")
        return PlayerName(text, student, folder=folder, spec=spec)
    chosen = validate(ModelOptions, options, context)
    if chosen.search == "gumbel" and not 0 < (chosen.sims or 0) <= 10_000:
        raise UserError(f"{context}search=gumbel needs sims from 1 to 10000; add it.")
    if chosen.rollout_weight is not None and spec.kind != "alphago":
        raise UserError(f"{context}only an AlphaGo model has rollouts; leave out rollout_weight.")
    if chosen.search == "gumbel":
        warn_of(options.keys() & PUCT_OPTIONS, "with search=gumbel")
    elif chosen.sims == 0:
        warn_of(options.keys() & PUCT_OPTIONS, "with sims=0")
    return PlayerName(text, chosen, folder=folder, spec=spec)


def check_match(players: int, games: int | None) -> None:
    if players < 2:
        raise UserError("a match needs two players or more; name another.")
    if games is not None and (games % 2 or not 2 <= games <= MAX_GAMES):
        raise UserError(
            "each opening is played with both colours, so the games must be even, from 2 to "
            f"{MAX_GAMES}, not {games}.",
            argument="games",
        )


def choose_game(specs: list[ModelSpec | None], **choices: str | int | None) -> GameConfig:
    """The first model's game, or else freestyle Gomoku, with whatever the user chose instead."""
    default = next((spec.game for spec in specs if spec), GameConfig())
    if choices.get("name") not in (None, default.name):
        default = validate(GameConfig, {"name": choices["name"]})
    game = override(default, {key: value for key, value in choices.items() if value is not None})
    for option, games in (("size", ("gomoku", "amazons")), ("rule", ("gomoku",))):
        if choices.get(option) and game.name not in games:
            raise UserError(
                f"{game.name} has no {option} to choose; leave it out.", argument=option
            )
    for spec in filter(None, specs):
        spec.for_game(game)
    return game


def _command(text: str) -> tuple[str, ...]:
    """A program's path, or a program and its arguments. No shell is involved."""
    path = Path(text).expanduser()
    try:
        words = shlex.split(text.replace(os.sep, "/"))  # Windows' separator is shlex's escape
    except ValueError:
        words = []
    words = [str(path.absolute())] if path.is_file() else words
    if not words or not shutil.which(words[0]):
        raise UserError(f"the engine {text!r} is not an executable file; check its path.")
    return tuple(words)
