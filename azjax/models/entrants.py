"""The players of a match, built from their names or their models."""

import dataclasses
import hashlib
import pkgutil
import shutil
import warnings
from pathlib import Path

import jax
import numpy as np

from azjax.config.plugins import short_name
from azjax.config.settings import GameConfig
from azjax.core.game import Game
from azjax.engines.at_level import AtLevel
from azjax.engines.gomocup import GomocupPlayer
from azjax.engines.gtp import GtpPlayer
from azjax.engines.players import Player, RandomPlayer
from azjax.engines.search_engine import search_engine
from azjax.models.fitting import caution_for
from azjax.models.model import Model, load_model
from azjax.models.names import EngineOptions, GtpOptions, ModelOptions, PlayerName, UctOptions
from azjax.search.evaluators import RolloutEvaluator
from azjax.search.uct import Uct
from azjax.storage.catalogue import MODEL_KINDS, model_digest
from azjax.storage.folders import digest


def entrant(
    place: int, player: PlayerName | Model | Player, config: GameConfig, game: Game
) -> tuple[str, Player]:
    """The name that a match reports, and the player.

    Args:
        place: the player's number in the match, which names a `Model`.
        config, game: the match's game, as settings and as rules.
    """
    if isinstance(player, Player):
        return type(player).__name__, player
    if isinstance(player, Model):
        name = f"model {place}"
        return name, adapted(name, player, config).engine()
    return player.text, _named_player(player, config, game)


def fingerprint(player: PlayerName | Model | Player) -> str:
    """Text that changes with a player's weights, program or options, and not with its path.

    An object is known by its class, and any `weights`, `search` and inner `engine` that it has.
    """
    if not isinstance(player, PlayerName):
        arrays = hashlib.sha256()
        for array in jax.tree.leaves(getattr(player, "weights", None)):
            arrays.update(np.asarray(array).tobytes())
        if isinstance(player, Model):
            details = player.spec.search.model_dump_json()
        elif isinstance(inner := getattr(player, "engine", None), Player):
            details = fingerprint(inner)
        else:
            details = _settings_of(getattr(player, "search", None))
        return f"{type(player).__name__} {arrays.hexdigest()} {details}"
    source = [player.text.partition(",")[0]]
    if player.folder:
        source = [model_digest(player.folder)]
    elif player.command:
        program, *arguments = player.command
        source = [digest(Path(shutil.which(program) or program)), *arguments]
    if player.options:
        source.append(player.options.model_dump_json(exclude_unset=True, exclude={"processes"}))
    return " ".join(source)


def _settings_of(part: object) -> str:
    """Like a dataclass's `repr`, but with no address in it, so the same in every process."""
    if part is None or isinstance(part, str | int | float):
        return repr(part)
    if not dataclasses.is_dataclass(part):
        return short_name(part)
    fields = (_settings_of(getattr(part, field.name)) for field in dataclasses.fields(part))
    return f"{short_name(part)}({', '.join(fields)})"


def adapted(name: str, model: Model, game: GameConfig) -> Model:
    """The model in this game, with a warning if it learnt other rules."""
    if caution := caution_for(game, model.spec):
        warnings.warn(f"{name} {caution}.", stacklevel=3)
    return model.for_game(game)


def _named_player(name: PlayerName, config: GameConfig, game: Game) -> Player:
    options = name.options
    if options is None:
        return RandomPlayer()
    if isinstance(options, UctOptions):
        return search_engine(Uct(game, RolloutEvaluator(game), options.sims))
    if isinstance(options, EngineOptions):
        seconds = options.seconds or (60.0 if options.nodes else 1.0)
        return GomocupPlayer(
            game, name.command, options.nodes, seconds, options.processes, options.cores
        )
    if isinstance(options, GtpOptions):
        return GtpPlayer(game, name.command, options.seconds, options.processes)
    assert name.folder and name.spec
    if own_player := MODEL_KINDS[name.spec.kind].player:
        return pkgutil.resolve_name(own_player)(name.folder, options)
    assert isinstance(options, ModelOptions)
    model = load_model(name.folder, trust=True)  # `parse_player` has asked for trust
    return _model_player(adapted(name.text, model, config), options)


def _model_player(model: Model, options: ModelOptions) -> Player:
    if options.rollout_weight is not None:
        spec = model.spec.model_copy(update={"rollout_weight": options.rollout_weight})
        model = dataclasses.replace(model, spec=spec)
    engine = model.engine(cores=options.cores, **options.search_changes)
    return AtLevel(model.game, engine, options.strength)
