"""What a call to train asks for, checked before JAX is imported or anything is written."""

import dataclasses
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from azjax.config.files import differences, earlier_presets, load_config, preset_names
from azjax.config.model_kinds import MAIN
from azjax.config.plugins import NO_PLUGINS, Plugins, require_trust
from azjax.config.settings import Config, GameConfig, NetworkConfig
from azjax.config.unused import warn_of_unused
from azjax.errors import UserError
from azjax.models.fitting import fitted_to
from azjax.records.reading import find_records
from azjax.records.record import Choices, Record
from azjax.runs.runner import check_minutes
from azjax.storage.catalogue import (
    DEFAULT_MODEL,
    SHIPPED,
    earlier_models,
    find_model,
    pick_iteration,
    read_spec,
    split_iteration,
)
from azjax.storage.dataset import DataFolder
from azjax.storage.folders import local_path
from azjax.storage.piece import Piece, piece_path
from azjax.storage.run import RunFolder

DEFAULT_PRESET = "laptop"
GENERAL_PRESET = "tiny"  # it needs nothing of a game beyond the protocol
FOR_TRAINED_MODELS = "refine", "standard", "renju"  # presets
# These say when to stop and to save, and change no number computed.
FREE_TO_CHANGE = ("iterations", "checkpoints.")


@dataclasses.dataclass(frozen=True)
class Request:
    config: Config
    run: RunFolder
    iterations: int
    minutes: float | None = None
    origin: str | None = None  # `init` or `fork`, as the user named it
    init: Path | None = None  # a model folder
    fork: Path | None = None  # a checkpoint folder
    plugins: Plugins = NO_PLUGINS
    cores: int | None = None
    piece: Piece | None = None  # that the run goes on from; `init` is then its model
    out: Path | None = None  # where to leave a piece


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
    """The arguments are those of `azjax.train`."""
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
    if fork and out and local_path(fork) == local_path(out):
        raise UserError(
            f"the run goes on from {fork}; give the next piece a new name.", argument="out"
        )
    if run is None and fork and out:
        run = Path("runs", Path(out).stem)
    if run is None and (fork or isinstance(config, Config)):
        raise UserError("this run has no folder by default; name one.", argument="run")

    if (
        isinstance(config, str | Path)
        and RunFolder(Path(config)).exists
        and config not in preset_names()
    ):
        raise UserError(
            f"{config} is a run, not settings; to resume it, give it as the run's folder.",
            argument="run",
        )

    folder = RunFolder(local_path(run or Path("runs", Path(str(config or DEFAULT_PRESET)).stem)))
    folder.require_ours()
    is_own = config is not None and config not in preset_names()
    if folder.exists and not folder.has_started and not (config or init or fork):
        # It was killed before its first checkpoint, and starts again as it was first asked to.
        option, _, start = (folder.origin() or "").partition(" ")
        init, fork = start if option == "--init" else None, start if option == "--from" else None
        config = folder.config()
        require_trust(folder.path, config.code, plugins, trust)
    source, iteration = split_iteration(fork or "")
    piece = None
    if fork and not folder.has_started and not RunFolder(source).has_started:
        if iteration is not None or not source.is_file():
            raise UserError(
                f"{fork} is neither a run nor a piece of one; name a checkpoint as RUN@ITERATION, "
                "or a piece's zip.",
                argument="fork",
            )
        piece = Piece.open(source)
    elif fork and source.is_file() and not Piece.open(source).is_part_of(folder):
        raise UserError(
            f"{folder.path} is a run that did not come through what {fork} holds now; name a new "
            "folder.",
            argument="run",
        )
    out_path = piece_path(out, folder) if out else None
    chosen = dict(overrides or {})
    overrides = plugins.settings() | chosen
    if plugins.targets:
        chosen["learning.targets"] = overrides["learning.targets"]
    if config is None and piece:
        config = piece.config
        require_trust(source, config.code, plugins, trust)
    elif config is None and (fork or folder.has_started):
        stored = folder if folder.has_started else RunFolder(source)
        config = stored.config()
        require_trust(stored.path, config.code, plugins, trust)
    elif plugins.game is not None and config is None:
        config = GENERAL_PRESET
    if data:
        path = local_path(data).resolve()
        game = _game_of(path, load_config(config or DEFAULT_PRESET, overrides).game)
        overrides = {"data.path": str(path), "game": game.model_dump()} | overrides
    origin = f"--init {Path(init)}" if init else f"--from {Path(fork)}" if fork else None
    if folder.has_started and origin not in (folder.origin(), None):
        raise UserError(
            f"{folder.path} is a run that did not start from {init or fork}; name a new folder.",
            argument="run",
        )

    def request_with(settings: Config) -> Request:
        if settings.data.path:
            _require_data(Path(settings.data.path), settings.game)
        length = settings.iterations if iterations is None else iterations
        request = Request(
            settings, folder, length, minutes, origin, plugins=plugins, cores=cores, out=out_path
        )
        if folder.has_started:
            _require_same_settings(folder.config(), settings, folder.path)
        elif piece:
            _require_same_run(piece, settings, source, is_preset=config is not piece.config)
            return dataclasses.replace(request, init=piece.model, piece=piece)
        elif init:
            return dataclasses.replace(request, init=_weights_for(settings, init))
        elif fork:
            kept = dict(reversed(RunFolder(source).checkpoints()))
            require_same_shapes(RunFolder(source).config(), settings, source)
            checkpoint = pick_iteration(kept, iteration, source, "checkpoint")
            return dataclasses.replace(request, fork=checkpoint)
        return request

    request = _first_that_fits(config or DEFAULT_PRESET, overrides, request_with)
    if config in FOR_TRAINED_MODELS and not (origin or folder.has_started):
        warnings.warn(
            f"the preset {config} is for a trained model, and learns slowly from nothing; start "
            f"from one with --init {DEFAULT_MODEL}, or train {DEFAULT_PRESET} with --set "
            f"game.rule={request.config.game.rule}.",
            stacklevel=3,
        )
    warn_of_unused(request.config, chosen, is_own and not folder.has_started)
    return request


def _first_that_fits(
    config: Config | str | Path,
    overrides: Mapping[str, Any],
    request_with: Callable[[Config], Request],
) -> Request:
    """A command that worked with an earlier release's version of a preset still gets that one."""
    refusals = []
    for version in [config, *earlier_presets(config)]:
        try:
            request = request_with(load_config(version, overrides))
        except UserError as refusal:
            refusals.append(refusal)
            continue
        if refusals:
            warnings.warn(
                f"the preset {config} has changed; this run keeps to the earlier version, which "
                "its weights or settings fit.",
                stacklevel=4,
            )
        return request
    # The shortest lists the fewest differences, so it is about the version that was meant.
    raise min(refusals, key=lambda refusal: len(str(refusal)))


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
        warnings.warn(f"these settings replace {path}'s ({_describe(changed)}).", stacklevel=5)
    # A model does not keep the path of its data, so the run would turn into self-play.
    if "stored games" in piece.card["trained_by"] and not settings.data.path:
        raise UserError(f"{path} learnt from stored games; name them again.", argument="data")


def _fixed_changes(old: Config, new: Config) -> dict[str, tuple[Any, Any]]:
    return {k: v for k, v in _changes(old, new).items() if not k.startswith(FREE_TO_CHANGE)}


def _changes(old: Config, new: Config) -> dict[str, tuple[Any, Any]]:
    """Data that is no longer where it was is taken to have moved."""
    moved = old.data.path and new.data.path and not Path(old.data.path).exists()
    return {
        k: pair for k, pair in differences(old, new).items() if not (moved and k == "data.path")
    }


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
    fixed: tuple[str, ...] = ("game.", "network.", "selfplay.slots", "selfplay.moves")
    fixed += ("replay.capacity", "search.reuse_tree", "learning.loss", "learning.optimiser")
    fixed += ("learning.targets", "selfplay.false_resignations", "data.")
    if new.search.reuse_tree:
        fixed += ("search.simulations",)
    changed = {key: pair for key, pair in _changes(old, new).items() if key.startswith(fixed)}
    if changed:
        raise UserError(
            f"a fork of {source} cannot change {_describe(changed)}; start from its weights alone.",
            argument="init",
        )


def _weights_for(config: Config, init: str | Path) -> Path:
    """A network that fitted an earlier release's version of a shipped model still gets that one."""
    folder = find_model(init)
    changed = _misfit(config, folder)
    if not changed:
        return folder
    for earlier in earlier_models(init):
        if not _misfit(config, earlier):
            warnings.warn(
                f"the model {init} has changed; this run starts from the earlier, weaker one, "
                "which its network fits.",
                stacklevel=6,
            )
            return earlier
    larger = "; blocks and channels may also be larger" if _can_grow(config.network) else ""
    preset = "train the preset refine, or " if folder.parent == SHIPPED else ""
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
    return network.architecture in ("lines", "sparse") and network.heads == "pooled"


def _describe(changed: Mapping[str, tuple[Any, Any]]) -> str:
    return ", ".join(f"{key}: {old} there, {new} here" for key, (old, new) in changed.items())
