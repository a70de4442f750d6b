"""Writes the reference pages from the code's own docstrings: `python docs/make_reference.py`."""

import functools
import inspect
import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import tomli_w
import typer

import azjax
from azjax.config.settings import Config, Settings
from azjax.interfaces.cli.main import app
from azjax.interfaces.web.app import create_app

WRITTEN_BY = "This page is written by `python docs/make_reference.py`."


def one_line(text: str | None) -> str:
    return " ".join((text or "").split())


def table(headings: list[str], rows: Iterable[list[str]]) -> str:
    def line(cells: list[str]) -> str:
        return "| " + " | ".join(one_line(cell).replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([line(headings), "|---" * len(headings) + "|", *map(line, rows)])


def settings_page() -> Iterator[str]:
    yield """# Settings

A config is a TOML file; a key that it leaves out has the default below. To start one, copy a
preset from [`azjax/config/presets`](../azjax/config/presets), or a run's `config.toml`.
`--set section.key=value` changes one key, and `--set game.max_moves=none` unsets one. Unknown keys
are refused. A file is UTF-8, and at most 1 MB. [Terms](terms.md) explains the words used here."""
    yield WRITTEN_BY
    yield from settings_sections(Config())


def settings_sections(settings: Settings, name: str = "") -> Iterator[str]:
    fields = type(settings).model_fields
    rows = [
        [f"`{key}`", as_toml(value), str(fields[key].description)]
        for key, value in settings
        if not isinstance(value, Settings)
    ]
    yield f"## `[{name}]`" if name else "## Top level"
    yield one_line(settings.__doc__)
    yield table(["Key", "Default", "Meaning"], rows)
    for key, value in settings:
        if isinstance(value, Settings):
            yield from settings_sections(value, f"{name}.{key}".lstrip("."))


def as_toml(value: object) -> str:
    if value is None:
        return "unset"
    if value == {}:  # TOML would write it as a section
        return "`{}`"
    text = "".join(tomli_w.dumps({"x": value}).split()).removeprefix("x=")
    return "`{}`".format(text.replace(",]", "]").replace(",", ", "))


def commands_page() -> Iterator[str]:
    commands = typer.main.get_command(app).commands
    yield """# Commands

`azjax COMMAND --help` prints the same in the terminal, and `azjax --version` prints the version.
A mistake gets one sentence on standard error, and a non-zero exit status. With `--json`, standard
output holds JSON alone."""
    yield WRITTEN_BY
    yield table(
        ["Command", "Does"],
        [[f"[`{name}`](#azjax-{name})", c.help.split("\n\n")[0]] for name, c in commands.items()],
    )
    for name, command in commands.items():
        yield f"## `azjax {name}`"
        yield inspect.cleandoc(command.help)
        yield table(["Argument", "Meaning"], parameter_rows(command))


def parameter_rows(command: Any) -> Iterator[list[str]]:
    context = command.make_context(command.name, [], resilient_parsing=True)
    for parameter in command.params:
        spelling, meaning = parameter.get_help_record(context)
        yield [f"`{spelling.replace(' range>', '>')}`", meaning.replace("<", "&lt;")]


def python_page() -> Iterator[str]:
    yield """# Python reference

Every name in `azjax.__all__`. Other import paths are private, so a type that only an example
names, such as `Turn`, is one that azjax hands to you. [From Python](python.md) shows these names
in use. [Game records](records.md#the-tree-for-code-that-builds-on-azjax) lists the few functions of
`azjax.records` that are public too."""
    yield WRITTEN_BY
    yield ", ".join(f"[`{name}`](#azjax{name.lower()})" for name in azjax.__all__)
    for name in azjax.__all__:
        value = getattr(azjax, name)
        yield f"## `azjax.{name}`"
        yield f"```text\n{described(name, value)}\n```"
        if inspect.isclass(value) and (members := public_members(value)):
            listed = "\n\n".join(described(f".{key}", member) for key, member in members.items())
            yield f"```text\n{listed}\n```"


def public_members(kind: type) -> dict[str, Any]:
    """The methods and properties that azjax itself gives a class."""
    members = {}
    for base in reversed(kind.__mro__):
        for name, member in vars(base).items() if base.__module__.startswith("azjax") else ():
            if isinstance(member, classmethod | staticmethod):
                member = member.__func__
            is_property = isinstance(member, property | functools.cached_property)
            is_public = name == "__call__" or not name.startswith("_")
            if is_public and (is_property or inspect.isfunction(member)):
                members[name] = member
    return members


def described(name: str, value: Any) -> str:
    """Its call, and below that its docstring."""
    is_called = callable(value) and not getattr(value, "_is_protocol", False)
    heading = f"{name}({arguments_of(value)})" if is_called else name
    text = inspect.cleandoc(value.__doc__ or "")
    if text.startswith(f"{name}("):  # A dataclass or a named tuple wrote it.
        text = ""
    if inspect.isclass(value) and (fields := commented_fields(value)):
        text = "\n\n".join(filter(None, [text, "\n".join(fields)]))
    return "\n".join([heading, *(f"    {line}".rstrip() for line in text.splitlines())])


def commented_fields(kind: type) -> list[str]:
    """Each field that has a comment at the end of its line, with that comment."""
    found = re.findall(r"^    (\w+): .*  # (.*)$", inspect.getsource(kind), re.MULTILINE)
    return [f"{name}: {comment}" for name, comment in found if not comment.startswith("noqa")]


def arguments_of(function: Callable[..., Any]) -> str:
    """Without annotations or computed defaults, whose text differs between versions of Python."""
    if inspect.isclass(function) and issubclass(function, Settings):
        return "**settings"
    words = []
    for parameter in inspect.signature(function).parameters.values():
        is_first_keyword = not any(word.startswith("*") for word in words)
        if parameter.kind == parameter.KEYWORD_ONLY and is_first_keyword:
            words.append("*")
        word = str(parameter.replace(annotation=parameter.empty, default=parameter.empty))
        if parameter.default is not parameter.empty:
            is_plain = isinstance(parameter.default, str | int | float | None)
            word += f"={parameter.default!r}" if is_plain else "=..."
        if word not in ("self", "cls"):
            words.append(word)
    return ", ".join(words)


def routes_page() -> Iterator[str]:
    server = create_app(azjax.load())
    server.state.engine.pool.close()
    description = server.openapi()
    yield """# Web routes

What `azjax serve` answers, as its `/openapi.json` gives it. [The guide](web-api.md)
explains the two groups of routes, the streams and the refusals."""
    yield WRITTEN_BY
    rows = [
        [
            f"`{method.upper()} {path}`",
            body_of(route.get("requestBody", {})),
            body_of(route["responses"]["200"]),
            route.get("description"),
        ]
        for path, methods in description["paths"].items()
        for method, route in methods.items()
    ]
    yield table(["Route", "Takes", "Gives", "Does"], rows)
    for name, schema in description["components"]["schemas"].items():
        yield f"## {name}"
        if "description" in schema:
            yield one_line(schema["description"])
        yield table(["Field", "Type", "Default", "Meaning"], field_rows(schema))


def body_of(message: dict[str, Any]) -> str:
    return ", ".join(
        type_of(body.get("schema", {})) for body in message.get("content", {}).values()
    )


def field_rows(schema: dict[str, Any]) -> Iterator[list[str]]:
    for name, field in schema.get("properties", {}).items():
        default = f"`{json.dumps(field['default'])}`" if "default" in field else ""
        if name in schema.get("required", ()):
            default = "required"
        yield [f"`{name}`", type_of(field), default, field.get("description")]


def type_of(schema: dict[str, Any]) -> str:
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return f"[{name}](#{name.lower()})"
    if "anyOf" in schema:
        return " or ".join(map(type_of, schema["anyOf"]))
    if "enum" in schema:
        return ", ".join(f"`{choice}`" for choice in schema["enum"])
    if "items" in schema:
        return f"list of {type_of(schema['items'])}"
    if "minimum" in schema and "maximum" in schema:
        return f"{schema['type']} from {schema['minimum']:g} to {schema['maximum']:g}"
    return schema.get("type", "")


PAGES = {
    "settings.md": settings_page,
    "commands.md": commands_page,
    "api.md": python_page,
    "routes.md": routes_page,
}


def page(name: str) -> str:
    return "\n\n".join(PAGES[name]()) + "\n"


if __name__ == "__main__":
    for name in PAGES:
        Path(__file__).with_name(name).write_text(page(name), encoding="utf-8")
