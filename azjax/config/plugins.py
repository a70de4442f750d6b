"""A user's own game, network, loss or optimiser: its name in the settings, and the way back."""

import dataclasses
import importlib
import json
import operator
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from azjax.config.games import GAMES
from azjax.config.settings import UNIMPORTABLE, GameConfig
from azjax.errors import UserError


class Plugins(NamedTuple):
    """Objects that were handed over in Python. Each stands in for what its setting names."""

    game: Any = None
    network: Any = None
    loss: Any = None
    optimiser: Any = None

    def settings(self) -> dict[str, Any]:
        """The dotted settings that name these objects."""
        keys = "network.architecture", "learning.loss", "learning.optimiser"
        named = {key: name_of(part) for key, part in zip(keys, self[1:], strict=True) if part}
        return named if self.game is None else named | {"game": game_settings(self.game)}


NO_PLUGINS = Plugins()


def name_of(part: Any) -> str:
    """`module:name` for a class or function that another process could import."""
    name = getattr(part, "__qualname__", None)
    if name and part.__module__ != "__main__" and "<" not in name:
        return f"{part.__module__}:{name}"
    return f"{UNIMPORTABLE}:{(name or type(part).__name__).rpartition('.')[2].strip('<>')}"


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


def import_plugin(role: str, name: str) -> Any:
    """Imports `module:name`, looking in the current folder too."""
    module, _, attribute = name.partition(":")
    if module == UNIMPORTABLE:
        raise UserError(
            f"the {role} {attribute} was given as an object that cannot be imported; pass it "
            f"again from Python, as {role}=..."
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


def require_trust(source: object, names: Mapping[str, str], given: Plugins, trust: bool) -> None:
    """Refuses stored settings that would import code. `names` holds each role's setting."""
    code = [
        name
        for role, name in names.items()
        if ":" in name and not name.startswith(UNIMPORTABLE) and getattr(given, role) is None
    ]
    if code and not trust:
        raise UserError(
            f"{source} names the code {' and '.join(code)}, which would be imported and run; if "
            "you trust it, say so.",
            argument="trust",
        )
