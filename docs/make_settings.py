"""Writes docs/settings.md from the settings' own docstrings: `python docs/make_settings.py`."""

from collections.abc import Iterator
from pathlib import Path

import tomli_w

from azjax.config.settings import Config, Settings

INTRODUCTION = """# Settings

A config is a TOML file; a key that it leaves out has the default below. To start one, copy a
preset from [`azjax/config/presets`](../azjax/config/presets), or a run's `config.toml`.
`--set section.key=value` changes one key, and `--set game.max_moves=none` unsets one. Unknown keys
are refused. A file is UTF-8, and at most 1 MB.

This page is written by `python docs/make_settings.py`.
"""


def sections(settings: Settings, name: str = "") -> Iterator[str]:
    yield f"\n## {f'`[{name}]`' if name else 'Top level'}\n\n{settings.__doc__}\n"
    yield "| Key | Default | Meaning |\n|---|---|---|"
    for key, value in settings:
        if not isinstance(value, Settings):
            meaning = " ".join(str(type(settings).model_fields[key].description).split())
            yield f"| `{key}` | {as_toml(value)} | {meaning} |"
    for key, value in settings:
        if isinstance(value, Settings):
            yield from sections(value, f"{name}.{key}".lstrip("."))


def as_toml(value: object) -> str:
    if value is None:
        return "unset"
    text = "".join(tomli_w.dumps({"x": value}).split()).removeprefix("x=")
    return "`{}`".format(text.replace(",]", "]").replace(",", ", "))


def page() -> str:
    return INTRODUCTION + "\n".join(sections(Config())) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("settings.md").write_text(page(), encoding="utf-8")
