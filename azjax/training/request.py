"""What a call to train asks for, checked before JAX is imported or anything is written."""

import dataclasses
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from azjax.config.files import differences, load_config, preset_names
from azjax.config.settings import Config
from azjax.errors import UserError
from azjax.storage.catalogue import MAIN, find_model, pick_iteration, read_spec, split_iteration
from azjax.storage.run import RunFolder

DEFAULT_PRESET = "laptop"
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


def make_request(
    config: Config | str | Path | None = None,
    run: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    minutes: float | None = None,
    iterations: int | None = None,
    init: str | Path | None = None,
    fork: str | Path | None = None,
) -> Request:
    """The arguments are those of `azjax.train`."""
    if minutes is not None and not 0 < minutes < math.inf:
        raise UserError(f"--minutes must be above 0, not {minutes}.")
    if iterations is not None and iterations < 0:
        raise UserError(f"--iterations must be 0 or more, not {iterations}.")
    if init and fork:
        raise UserError("--init and --from both say where to start; give one of them.")
    if run is None and (fork or isinstance(config, Config)):
        raise UserError("this run has no folder by default; name one with --run.")

    if (
        isinstance(config, str | Path)
        and RunFolder(Path(config)).exists
        and config not in preset_names()
    ):
        raise UserError(f"{config} is a run, not settings; resume it with --run {config}.")

    folder = RunFolder(
        Path(run or Path("runs", Path(str(config or DEFAULT_PRESET)).stem)).expanduser()
    )
    folder.require_ours()
    source, iteration = split_iteration(fork or "")
    if fork and not folder.has_started and not RunFolder(source).has_started:
        raise UserError(f"{source} is not a run; give --from as RUN@ITERATION.")
    if config is None and folder.has_started:
        config = folder.config()
    elif config is None:
        config = RunFolder(source).config() if fork else DEFAULT_PRESET
    config = load_config(config, overrides)

    origin = f"--init {Path(init)}" if init else f"--from {Path(fork)}" if fork else None
    length = config.iterations if iterations is None else iterations
    request = Request(config, folder, length, minutes, origin)
    if folder.has_started:
        if origin not in (folder.origin(), None):
            raise UserError(
                f"{folder.path} is a run that did not start with {origin}; name a new folder "
                "with --run."
            )
        require_same_settings(folder.config(), config, folder.path)
    elif init:
        request = dataclasses.replace(request, init=_weights_for(config, init))
    elif fork:
        kept = dict(reversed(RunFolder(source).checkpoints()))
        _require_same_shapes(RunFolder(source).config(), config, source)
        checkpoint = pick_iteration(kept, iteration, source, "checkpoint")
        request = dataclasses.replace(request, fork=checkpoint)
    return request


def require_same_settings(old: Config, new: Config, run: Path) -> None:
    changed = {k: v for k, v in differences(old, new).items() if not k.startswith(FREE_TO_CHANGE)}
    if changed:
        raise UserError(
            f"{run} was trained with other settings ({_describe(changed)}); "
            f"resume it with `azjax train --run {run}` alone, or name a new folder with --run."
        )


def _require_same_shapes(old: Config, new: Config, source: Path) -> None:
    fixed: tuple[str, ...] = ("game.", "network.", "selfplay.slots", "selfplay.moves")
    fixed += ("replay.capacity", "search.reuse_tree")
    if new.search.reuse_tree:
        fixed += ("search.simulations",)
    changed = {key: pair for key, pair in differences(old, new).items() if key.startswith(fixed)}
    if changed:
        raise UserError(
            f"a fork of {source} cannot change {_describe(changed)}; use --init to start from "
            "its weights alone."
        )


def _weights_for(config: Config, init: str | Path) -> Path:
    folder = find_model(init)
    changed = differences(read_spec(folder).for_game(config.game).networks[MAIN], config.network)
    changed = {f"network.{key}": pair for key, pair in changed.items() if key != "precision"}
    if changed:
        raise UserError(f"{init} has another network ({_describe(changed)}); --set these to match.")
    return folder


def _describe(changed: Mapping[str, tuple[Any, Any]]) -> str:
    return ", ".join(f"{key}: {old} there, {new} here" for key, (old, new) in changed.items())
