"""Settings to and from TOML, with mistakes explained in the user's terms."""

import copy
import re
import tomllib
import typing
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import tomli_w
from pydantic import ValidationError

from azjax.config.settings import Config, Settings
from azjax.errors import UserError, suggest
from azjax.paths import expanded

PRESETS = Path(__file__).with_name("presets")
MAX_FILE_BYTES = 1_000_000
# TOML has no None. A setting that is None is left out, but a user's own option might default to
# something else.
NONE = "<none>"
S = TypeVar("S", bound=Settings)


def preset_names() -> list[str]:
    """In alphabetical order."""
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def config_path(source: str | Path) -> Path:
    """The file of a preset, given its name, or else the file at that path."""
    if source in preset_names():
        return PRESETS / f"{source}.toml"
    path = expanded(source)
    if not path.is_file():
        hint = suggest(str(source), preset_names())
        raise UserError(f"{source} is neither a TOML file nor a preset; {hint}")
    return path


class ConfigSource(NamedTuple):
    """Settings as they were asked for: a preset, and a table of what differs from it."""

    preset: str | None  # with none, the table differs from the defaults
    table: dict[str, Any]
    context: str = ""  # begins the message about a mistake

    @classmethod
    def read(cls, source: Config | str | Path) -> "ConfigSource":
        """From a `Config`, a preset's name, or a TOML file, which may say what it `extends`."""
        if isinstance(source, Config):
            return cls(None, source.model_dump())
        if source in preset_names():
            return cls(str(source), {}, f"{source}: ")
        table = read_settings(config_path(source))
        preset = table.pop("extends", None)
        if preset is not None and preset not in preset_names():
            hint = suggest(str(preset), preset_names())
            raise UserError(f"{source}: extends should name a preset, not {preset!r}; {hint}")
        return cls(preset, table, f"{source}: ")

    def resolve(self, overrides: Mapping[str, Any]) -> Config:
        """The checked settings, with these dotted keys overridden."""
        table = merged(_preset_table(self.preset), self.table)
        return validate(Config, _with_overrides(table, overrides), self.context)


def load_config(
    source: Config | str | Path = "laptop", overrides: Mapping[str, Any] | None = None
) -> Config:
    """The settings of a preset, a TOML file or a `Config`, with dotted keys overridden.

    A file with `extends = "laptop"` holds only what differs from that preset.

    >>> load_config("tiny", {"game.size": 7}).game.size
    7
    """
    return ConfigSource.read(source).resolve(overrides or {})


def read_settings(path: Path) -> dict[str, Any]:
    """As `read_toml`, but a file that sets nothing is refused."""
    table = read_toml(path)
    if not flatten(table):
        raise UserError(f"{path} holds no settings; copy a preset into it, or name a preset.")
    return table


def read_toml(path: Path) -> dict[str, Any]:
    """A TOML file's table, in which the text `<none>` has become None."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path} is over 1 MB, too large for settings; give a TOML file.")
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(f"{path} is not valid TOML: {error}; correct it there.") from None
    return _substituted(table, NONE, None)


def override(settings: S, overrides: Mapping[str, Any]) -> S:
    """A checked copy of any group of settings, with dotted keys replaced."""
    return validate(type(settings), _with_overrides(settings.model_dump(), overrides))


def validate(kind: type[S], table: Mapping[str, Any], context: str = "") -> S:
    """Settings from plain data, or a `UserError` about the first thing wrong with it."""
    try:
        return kind.model_validate(table)
    except ValidationError as error:
        raise UserError(context + _explain(kind, error.errors()[0])) from None


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Reads `key=value` texts. Values are TOML, quotes are optional, and `none` unsets.

    >>> parse_assignments(["game.rule=renju", "seed = 3", "game.max_moves=none"])
    {'game.rule': 'renju', 'seed': 3, 'game.max_moves': None}
    """
    values: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not key or not equals:
            raise UserError(f"{assignment!r} is not a setting; write it as key=value.")
        words = {"none": None, "true": True, "false": False}
        try:
            values[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            is_number = re.fullmatch(r"[-+]?(\.\d+|\d+\.)(e[-+]?\d+)?", text)  # `.5` is not TOML
            values[key] = float(text) if is_number else words.get(text.lower(), text)
    return values


def to_toml(config: Config) -> str:
    """Every setting that is set, as the text of a file that `load_config` reads."""
    table = _substituted(config.model_dump(exclude_none=True), None, NONE)
    try:
        return tomli_w.dumps(table)
    except TypeError as error:
        raise UserError(
            f"the options of your own parts are stored as TOML ({error}); give numbers, text, "
            "booleans, None, or lists and dicts of those."
        ) from None


def _substituted(data: Any, old: str | None, new: str | None) -> Any:
    if isinstance(data, dict):
        return {key: _substituted(value, old, new) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_substituted(value, old, new) for value in data]
    return new if isinstance(data, str | None) and data == old else data


def differences(old: Settings, new: Settings) -> dict[str, tuple[Any, Any]]:
    """The old and new value of each dotted key in which two groups of settings differ."""
    before, after = flatten(old.model_dump(mode="json")), flatten(new.model_dump(mode="json"))
    pairs = {key: (before.get(key), after.get(key)) for key in before | after}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}


def flatten(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables, as one with dotted keys."""
    flat = {}
    for name, value in table.items():
        key = prefix + name
        flat.update(flatten(value, f"{key}.") if isinstance(value, dict) else {key: value})
    return flat


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of nested tables, with changes at any depth.

    >>> merged({"game": {"size": 15, "rule": "renju"}}, {"game": {"size": 9}, "seed": 1})
    {'game': {'size': 9, 'rule': 'renju'}, 'seed': 1}
    """
    table = copy.deepcopy({**base, **changes})
    for key, old in base.items():
        if isinstance(old, dict) and isinstance(table[key], dict):
            table[key] = merged(old, table[key])
    return table


def _preset_table(name: str | None) -> dict[str, Any]:
    """With the settings of the presets that it extends."""
    if name is None:
        return {}
    table = read_toml(PRESETS / f"{name}.toml")
    return merged(_preset_table(table.pop("extends", None)), table)


def _with_overrides(table: dict[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    for key, value in overrides.items():
        *sections, name = key.split(".")
        inner = table
        for section in sections:
            inner = inner.setdefault(section, {})
            if not isinstance(inner, dict):
                raise UserError(f"there is no setting {key}; set {section} itself.")
        inner[name] = copy.deepcopy(value)
    return table


def _explain(kind: type[Settings], error: Mapping[str, Any]) -> str:
    key = ".".join(part for part in error["loc"] if isinstance(part, str))
    if error["type"] == "value_error" and isinstance(error["input"], str):
        return f"{key} {error['ctx']['error']}, not {error['input']!r}."
    if error["type"] == "value_error":
        return f"{error['ctx']['error']}."
    if error["type"] == "extra_forbidden":
        return f"there is no setting {key}; {_nearest_setting(kind, key)}"
    wanted = {
        "model_type": f"should be a table of settings, [{key}]",
        "dict_type": f"should be a table, [{key}]",
        "tuple_type": "should be a list in square brackets",
        "list_type": "should be a list in square brackets",
        "missing": "should have more items",
        "too_short": "should have more items",
        "too_long": "should have fewer items",
    }.get(error["type"], error["msg"].removeprefix("Input "))
    return f"{key} {wanted}, not {error['input']!r}."


def _nearest_setting(kind: type[Settings], key: str) -> str:
    section, _, name = key.rpartition(".")
    elsewhere = [known for known in flatten(kind().model_dump()) if known.endswith(f".{name}")]
    if elsewhere:
        return f"did you mean {' or '.join(elsewhere)}?"
    for part in filter(None, section.split(".")):
        kind = typing.cast(type[Settings], kind.model_fields[part].annotation)
    return suggest(name, kind.model_fields)
