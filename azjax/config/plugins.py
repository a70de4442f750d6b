"""A user's own part, such as a game or a search: its name in settings, and the way back."""

import dataclasses
import importlib
import inspect
import json
import operator
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from azjax.config.games import GAMES
from azjax.config.settings import UNIMPORTABLE, GameConfig, NetworkConfig
from azjax.errors import UserError


class Plugins(NamedTuple):
    """Objects that were handed over in Python. Each stands in for what its setting names."""

    game: Any = None
    network: Any = None
    loss: Any = None
    optimiser: Any = None
    targets: Sequence[Any] | None = None
    search: Any = None
    starts: Any = None
    sampler: Any = None

    def settings(self) -> dict[str, Any]:
        """The dotted settings that name these objects."""
        given = {
            "network.architecture": self.network,
            "learning.loss": self.loss,
            "learning.optimiser": self.optimiser,
            "search.algorithm": self.search,
        }
        settings: dict[str, Any] = {key: name_of(own) for key, own in given.items() if own}
        if self.targets:
            settings["learning.targets"] = [_instance_name(t) for t in as_sequence(self.targets)]
        for key, own in ("selfplay.starts", self.starts), ("replay.sampler", self.sampler):
            if own is not None:
                settings[key] = _instance_name(own)
        if self.game is not None:
            settings["game"] = game_settings(self.game)
        return settings

    def network_for(self, config: NetworkConfig) -> Any:
        """None for a run or a model whose network is built in, since its weights must fit that."""
        return self.network if ":" in config.architecture else None


NO_PLUGINS = Plugins()


def name_of(part: Any) -> str:
    """`module:name` for a class or function that another process could import."""
    name = getattr(part, "__qualname__", None)
    if name and part.__module__ != "__main__" and "<" not in name:
        return f"{part.__module__}:{name}"
    return f"{UNIMPORTABLE}:{(name or type(part).__name__).rpartition('.')[2].strip('<>')}"


def short_name(part: Any) -> str:
    """Of a function or a class, or of an instance's class, for a message."""
    part = getattr(part, "func", part)  # within a `functools.partial`
    return getattr(part, "__name__", type(part).__name__).strip("<>")


def require_call(part: str, function: Any, wanted: str, /, *arguments: Any, **named: Any) -> None:
    """Refuses a function that cannot be called so. The message says that `part` must `wanted`."""
    try:
        inspect.signature(function).bind(*arguments, **named)
    except TypeError as error:
        raise UserError(f"{part} must {wanted} ({error}); see docs/extending.md.") from None


def as_sequence(given: Any) -> Sequence[Any]:
    """A list or a tuple as it is, and anything else as the only item of one."""
    return given if isinstance(given, list | tuple) else [given]


def _instance_name(part: Any) -> str:
    if isinstance(part, str):
        return part
    # An instance that holds nothing can be made again from its class.
    is_blank = not inspect.isroutine(part) and getattr(part, "__dict__", None) == {}
    return name_of(type(part) if is_blank and not hasattr(part, "func") else part)


def game_settings(game: Any) -> dict[str, Any]:
    """The `[game]` table that builds this game again, if one can."""
    name = name_of(type(game))
    for built_in, entry in GAMES.items():
        if entry.code == name:
            return {"name": built_in} | {key: getattr(game, key) for key in entry.settings}
    if dataclasses.is_dataclass(game):
        options = {f.name: getattr(game, f.name) for f in dataclasses.fields(game) if f.init}
        if json.loads(json.dumps(options, default=repr)) == options:
            return GameConfig(name=name, options=options).model_dump(exclude_defaults=True)
    return {"name": name_of(game)}


def import_plugin(role: str, name: str, *, argument: str | None = None) -> Any:
    """Imports `module:name`, looking in the current folder too.

    `argument` is the one that takes the object in Python, if that is not called as the role is.
    """
    module, _, attribute = name.partition(":")
    if module == UNIMPORTABLE:
        raise UserError(
            f"the {role} {attribute} was given as an object that cannot be imported; pass it "
            f"again from Python, as {argument or role}=..."
        )
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return operator.attrgetter(attribute)(importlib.import_module(module))
    except (ImportError, AttributeError) as error:
        raise UserError(
            f"cannot import the {role} {name} ({error}); run from the folder that holds it, or "
            "install it."
        ) from None


def require_trust(
    source: object, names: Mapping[str, str | Sequence[str]], given: Plugins, trust: bool
) -> None:
    """Refuses stored settings that would import code. `names` holds each role's setting."""
    code = [
        name
        for role, setting in names.items()
        if not _is_given(getattr(given, role, None))
        for name in as_sequence(setting)
        if ":" in name and not name.startswith(UNIMPORTABLE)
    ]
    if code and not trust:
        raise UserError(
            f"{source} names the code {' and '.join(code)}, which would be imported and run; if "
            "you trust it, say so.",
            argument="trust",
        )


def _is_given(plugin: Any) -> bool:
    """An empty list of targets replaces nothing, so the stored names would still be imported."""
    return plugin is not None and len(as_sequence(plugin)) > 0
