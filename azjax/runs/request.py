"""What a call to train asks for, checked before JAX is imported or anything is written."""

import dataclasses
import json
import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from azjax.config.files import ConfigSource, differences, flatten, override, preset_names
from azjax.config.parts import network_entry
from azjax.config.plugins import NO_PLUGINS, Plugins, require_trust
from azjax.config.settings import Config, GameConfig, NetworkConfig
from azjax.config.unused import warn_of_unused
from azjax.errors import UserError
from azjax.models.fitting import fitted_to
from azjax.paths import expanded
from azjax.records.reading import find_records
from azjax.records.record import Choices, Record
from azjax.runs.runner import check_minutes
from azjax.storage.catalogue import (
    DEFAULT_MODEL,
    MAIN,
    SHIPPED,
    SHIPPED_NAMES,
    find_model,
    pick_iteration,
    read_spec,
    split_iteration,
)
from azjax.storage.dataset import DataFolder
from azjax.storage.folders import local_path
from azjax.storage.piece import Piece, piece_path
from azjax.storage.run import Provenance, RunFolder

DEFAULT_PRESET = "laptop"
GENERAL_PRESET = "tiny"  # it needs nothing of a game beyond the protocol
FOR_TRAINED_MODELS = "refine", "standard", "renju"  # presets
# These say when to stop, to save and to report, and change no number computed.
FREE_TO_CHANGE = ("iterations", "checkpoints.", "callbacks")


@dataclasses.dataclass(frozen=True)
class Request:
    """A checked call to train. Nothing after it reads a preset or a file of settings."""

    config: Config
    run: RunFolder
    iterations: int  # to stop at
    minutes: float | None  # to stop after
    provenance: Provenance  # for a new run to record, once it has its `parent`
    init: Path | None  # a model folder
    fork: Path | None  # a checkpoint folder
    piece: Piece | None  # that the run goes on from; `init` is then its model
    out: Path | None  # where to leave a piece
    plugins: Plugins
    cores: int | None

    @property
    def forked_run(self) -> RunFolder | None:
        """The run that holds the checkpoint `fork`."""
        return RunFolder(self.fork.parent.parent) if self.fork else None


def make_request(
    config: Config | str | Path | None = None,
    run: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    minutes: float | None = None,
    iterations: int | None = None,
    init: str | Path | None = None,
    fork: str | Path | None = None,
    data: str | Path | None = None,
    trust: bool = False,
    plugins: Plugins = NO_PLUGINS,
    cores: int | None = None,
    out: str | Path | None = None,
) -> Request:
    """Resolves the settings, and checks them against whatever the run starts or goes on from.

    The arguments are those of `azjax.train`, whose own parts come as `plugins`.
    """
    check_minutes(minutes)
    if iterations is not None and iterations < 0:
        raise UserError(
            f"the iterations must be 0 or more, not {iterations}.", argument="iterations"
        )
    if init and fork:
        raise UserError(
            "a run starts from a model or from a checkpoint, not both; leave out the model.",
            argument="init",
        )
    folder, chosen = _run_folder(config, run, fork, out), dict(overrides or {})
    overrides = plugins.settings() | chosen
    is_restart = folder.exists and not folder.has_started and not (config or init or fork)
    if is_restart:  # It was killed before its first checkpoint, and starts as it was asked to.
        option, _, start = (folder.provenance().origin or "").partition(" ")
        init, fork = start if option == "--init" else None, start if option == "--from" else None
    origin = _origin(folder, init, fork)
    forked, iteration = split_iteration(fork or "")
    piece = _piece_named(fork) if fork and not folder.has_started else None
    if folder.has_started and forked.is_file() and not Piece.open(forked).is_part_of(folder):
        raise UserError(
            f"{folder.path} is a run that did not come through what {fork} holds now; name a new "
            "folder.",
            argument="run",
        )
    out_path = piece_path(out, folder) if out else None

    if config is None and (is_restart or folder.has_started):
        source = _stored(folder.config(), folder.path, plugins, trust)
    elif config is None and fork:
        inherited = piece.config if piece else RunFolder(forked).config()
        source = _stored(inherited, forked, plugins, trust)
    else:
        usual = DEFAULT_PRESET if plugins.game is None else GENERAL_PRESET
        source = ConfigSource.read(config or usual)
    provenance = Provenance(origin, None, source.preset, _as_recorded(source, overrides))
    if is_restart and not overrides:
        provenance = folder.provenance()
    if folder.has_started and _is_same_command(folder.provenance(), provenance):
        source = _resumed(folder, provenance, plugins, trust)
    settings = _with_data(source.resolve(overrides), data, overrides)
    settings = with_openings_found(settings)
    if folder.has_started or (fork and not piece):
        settings = _with_split_of(folder if folder.has_started else RunFolder(forked), settings)

    model = checkpoint = None
    if folder.has_started:
        settings = _with_play_of(folder, settings, provenance)
        _require_same_settings(folder.config(), settings, folder.path)
    elif piece:
        _require_same_run(piece, settings, forked, is_preset=config is not None)
        model = piece.model
    elif init:
        model = _weights_for(settings, init)
    elif fork:
        require_same_shapes(RunFolder(forked).config(), settings, forked)
        kept = dict(reversed(RunFolder(forked).checkpoints()))
        checkpoint = pick_iteration(kept, iteration, forked, "checkpoint")
    elif config in FOR_TRAINED_MODELS:
        warnings.warn(
            f"the preset {config} is for a trained model, and learns slowly from nothing; start "
            f"from one with --init {DEFAULT_MODEL}, or train {DEFAULT_PRESET} with --set "
            f"game.rule={settings.game.rule}.",
            stacklevel=3,
        )

    if plugins.targets:
        chosen["learning.targets"] = overrides["learning.targets"]
    is_own = config is not None and source.preset is None and not folder.has_started
    warn_of_unused(settings, (flatten(source.table) if source.preset else {}) | chosen, is_own)
    return Request(
        config=settings,
        run=folder,
        iterations=settings.iterations if iterations is None else iterations,
        minutes=minutes,
        provenance=provenance,
        init=model,
        fork=checkpoint,
        piece=piece,
        out=out_path,
        plugins=plugins,
        cores=cores,
    )


def _run_folder(
    config: Config | str | Path | None,
    run: str | Path | None,
    fork: str | Path | None,
    out: str | Path | None,
) -> RunFolder:
    if fork and out and local_path(fork) == local_path(out):
        raise UserError(
            f"the run goes on from {fork}; give the next piece a new name.", argument="out"
        )
    if run is None and fork and out:
        run = Path("runs", Path(out).stem)
    if run is None and (fork or isinstance(config, Config)):
        raise UserError("this run has no folder by default; name one.", argument="run")
    is_path = isinstance(config, str | Path) and config not in preset_names()
    if is_path and RunFolder(Path(str(config))).exists:
        raise UserError(
            f"{config} is a run, not settings; to resume it, give it as the run's folder.",
            argument="run",
        )
    folder = RunFolder(local_path(run or Path("runs", Path(str(config or DEFAULT_PRESET)).stem)))
    folder.require_ours()
    return folder


def _origin(folder: RunFolder, init: str | Path | None, fork: str | Path | None) -> str | None:
    """As `Provenance` has it. A run that has started must have the same."""
    origin = f"--init {Path(init)}" if init else f"--from {Path(fork)}" if fork else None
    if init and init not in SHIPPED_NAMES and str(Path(init)) in SHIPPED_NAMES:
        origin = f"--init ./{Path(init)}"  # The bare name would mean the shipped model.
    if folder.has_started and origin not in (folder.provenance().origin, None):
        raise UserError(
            f"{folder.path} is a run that did not start from {init or fork}; name a new folder.",
            argument="run",
        )
    return origin


def _piece_named(fork: str | Path) -> Piece | None:
    """None if it names a run."""
    path, iteration = split_iteration(fork)
    if RunFolder(path).has_started:
        return None
    if iteration is not None or not path.is_file():
        raise UserError(
            f"{fork} is neither a run nor a piece of one; name a checkpoint as RUN@ITERATION, "
            "or a piece's zip.",
            argument="fork",
        )
    return Piece.open(path)


def _stored(config: Config, place: Path, plugins: Plugins, trust: bool) -> ConfigSource:
    require_trust(place, config.code, plugins, trust)
    return ConfigSource.read(config)


def _as_recorded(source: ConfigSource, overrides: Mapping[str, Any]) -> dict[str, Any] | None:
    """All that differs from the source's preset, if it has one, as JSON gives it back."""
    changes = flatten(source.table) | flatten(overrides)
    return json.loads(json.dumps(changes, default=repr)) if source.preset else None


def _is_same_command(first: Provenance, now: Provenance) -> bool:
    """Whether the preset and overrides are the first ones, but for when to stop and to save."""
    if first.preset != now.preset or first.overrides is None or now.overrides is None:
        return False
    return first.overrides | _free(now.overrides) == now.overrides


def _resumed(run: RunFolder, asked: Provenance, plugins: Plugins, trust: bool) -> ConfigSource:
    """The run's own settings, in place of a preset that may have improved since it began.

    Code that the command itself names needs no trust.
    """
    typed = asked.overrides or {}
    config = override(run.config(), _free(typed))
    named = [tuple(value) if isinstance(value, list) else value for value in typed.values()]
    others = {role: name for role, name in config.code.items() if name not in named}
    require_trust(run.path, others, plugins, trust)
    return ConfigSource.read(config)


def _free(overrides: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in overrides.items() if key.startswith(FREE_TO_CHANGE)}


def _with_data(config: Config, data: str | Path | None, overrides: Mapping[str, Any]) -> Config:
    """Stored games bring their own rules, which only `overrides` overrule."""
    if data:
        path = local_path(data).resolve()
        game = _game_of(path, config.game).model_dump()
        config = override(config, {"data.path": str(path), "game": game, **overrides})
    if config.data.path:
        _require_data(Path(config.data.path), config.game)
    return config


def _with_split_of(run: RunFolder, config: Config) -> Config:
    """Unless it is told otherwise, a run goes on holding out the same games."""
    if not config.data.path or config.data.opening_moves:
        return config
    return override(config, {"data.opening_moves": run.config().data.opening_moves})


def _with_play_of(run: RunFolder, config: Config, asked: Provenance) -> Config:
    """A run that does not record its preset is resumed by one that differs only in `[play]`."""
    own, typed = run.config(), asked.overrides
    if typed is None or run.provenance().preset:
        return config
    if all(key.startswith("play.") and key not in typed for key in _fixed_changes(own, config)):
        return config.model_copy(update={"play": own.play})
    return config


def with_openings_found(config: Config) -> Config:
    """With the whole path of `selfplay.openings`, so that the run resumes from any folder."""
    if not config.selfplay.openings or config.data.path:
        return config
    path = expanded(config.selfplay.openings)
    if not os.path.exists(path):  # noqa: PTH110 (`Path.exists` raises on a name that is too long)
        raise UserError(
            f"there is nothing at {path}; set selfplay.openings to a file of openings or records."
        )
    return override(config, {"selfplay.openings": str(path.resolve())})


def _require_same_settings(old: Config, new: Config, run: Path) -> None:
    if changed := _fixed_changes(old, new):
        raise UserError(
            f"{run} was trained with other settings ({_describe(changed)}); "
            "resume it by naming its folder and no settings, or name a new folder.",
            argument="run",
        )


def require_unedited(trained: Config, written: Config, run: Path) -> None:
    """A run's `config.toml` must still say what its checkpoint was trained with."""
    if changed := _fixed_changes(trained, written):
        raise UserError(
            f"{run / 'config.toml'} has been edited ({_describe(changed)}), and a run keeps its "
            "settings; undo the edit, or fork the run into a new folder, which takes the edit.",
            argument="fork",
        )


def _require_same_run(piece: Piece, settings: Config, path: Path, is_preset: bool) -> None:
    changed = _fixed_changes(piece.config, settings)
    fixed = {key: pair for key, pair in changed.items() if key.startswith(("game.", "network."))}
    fixed.pop("network.precision", None)
    if fixed:
        raise UserError(
            f"the run of {path} cannot change {_describe(fixed)}; start from its weights alone.",
            argument="init",
        )
    if changed and is_preset:
        warnings.warn(f"these settings replace {path}'s ({_describe(changed)}).", stacklevel=4)
    # A model does not keep the path of its data, so the run would turn into self-play.
    if "stored games" in piece.card["trained_by"] and not settings.data.path:
        raise UserError(f"{path} learnt from stored games; name them again.", argument="data")


def _fixed_changes(old: Config, new: Config) -> dict[str, tuple[Any, Any]]:
    return {k: v for k, v in _changes(old, new).items() if not k.startswith(FREE_TO_CHANGE)}


def _changes(old: Config, new: Config) -> dict[str, tuple[Any, Any]]:
    """Data or openings that are no longer where they were are taken to have moved."""

    def has_moved(key: str, before: Any, now: Any) -> bool:
        is_path = key in ("data.path", "selfplay.openings")
        return bool(is_path and before and now and not Path(before).exists())

    return {key: pair for key, pair in differences(old, new).items() if not has_moved(key, *pair)}


def _game_of(data: Path, usual: GameConfig) -> GameConfig:
    """A data set's game, or that of the first record. Code that a data set names is not taken."""
    if DataFolder(data).exists:
        game = DataFolder(data).game()
        return usual if ":" in game.name else game
    _require_data(data, usual)
    records = (r for r in find_records(data, Choices(usual=usual)) if isinstance(r, Record))
    return next((record.game for record in records), usual)


def _require_data(data: Path, game: GameConfig) -> None:
    if not data.exists():
        raise UserError(
            f"there is nothing at {data}; give a data set or game records.", argument="data"
        )
    if DataFolder(data).exists and (changed := differences(DataFolder(data).game(), game)):
        raise UserError(f"{data} is of another game ({_describe(changed)}); set [game] to match.")


def require_same_shapes(old: Config, new: Config, source: Path) -> None:
    """A fork takes over the arrays of the run `source`, so what shapes those must stay."""
    fixed: tuple[str, ...] = ("game.", "network.", "selfplay.slots", "selfplay.moves")
    fixed += ("replay.capacity", "search.reuse_tree", "learning.loss", "learning.optimiser")
    fixed += ("learning.targets", "selfplay.false_resignations", "data.")
    # These decide what the replay stores, or the steps of an iteration.
    fixed += ("selfplay.starts", "selfplay.restart", "selfplay.short_simulations")
    fixed += ("replay.sampler", "replay.reanalyse")
    if new.search.reuse_tree:
        fixed += ("search.simulations",)
    changed = {key: pair for key, pair in _changes(old, new).items() if key.startswith(fixed)}
    if changed:
        raise UserError(
            f"a fork of {source} cannot change {_describe(changed)}; start from its weights alone.",
            argument="init",
        )


def _weights_for(config: Config, init: str | Path) -> Path:
    """The folder of the model to start from, if the network can take its weights."""
    folder = find_model(init)
    changed = _misfit(config, folder)
    if not changed:
        return folder
    larger = "; blocks and channels may also be larger" if _can_grow(config.network) else ""
    is_refinable = folder.parent == SHIPPED and config.game.name == "gomoku"
    preset = "train the preset refine, or " if is_refinable else ""
    raise UserError(
        f"{init} has another network ({_describe(changed)}); {preset}set these to match{larger}."
    )


def _misfit(config: Config, model: Path) -> dict[str, tuple[Any, Any]]:
    """The settings of the network that keep it from taking this model's weights."""
    (spec := read_spec(model)).require_one_network("starting from a model")
    pairs = differences(fitted_to(config.game, spec).networks[MAIN], config.network)
    may_grow = ("blocks", "channels") if _can_grow(config.network) else ()
    return {
        f"network.{key}": (old, new)
        for key, (old, new) in pairs.items()
        if key not in ("precision", "points") and not (key in may_grow and old < new)
    }


def _can_grow(network: NetworkConfig) -> bool:
    return network_entry(network.architecture).can_grow and network.heads == "pooled"


def _describe(changed: Mapping[str, tuple[Any, Any]]) -> str:
    return ", ".join(f"{key}: {old} there, {new} here" for key, (old, new) in changed.items())
