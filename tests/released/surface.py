"""What the azjax on the path offers its users, as plain data that two versions can be compared by.

A surface maps each thing, such as a function, a command or a route, to what it `offers` a caller
and what it `demands` of one.
"""

import inspect
import json
import typing
from pathlib import Path

import pydantic
import typer

import azjax
from azjax.config.files import preset_names
from azjax.interfaces.cli.main import app
from azjax.interfaces.web.app import create_app
from azjax.models.names import EngineOptions, ModelOptions, UctOptions
from azjax.recipes.alphago.request import Stages
from azjax.recipes.amazons.settings import AmazonsSettings, StudentOptions
from tests.helpers import azjax_command

BENCH = "bench", "--preset", "tiny", "--games", 1, "--repeats", 1, "--json"


def released(section):
    """That part of the surface of release 0.1.0."""
    return json.loads(Path(__file__).with_name("offered.json").read_bytes())[section]


def entry(offers=(), demands=()):
    return {"offers": sorted(set(offers)), "demands": sorted(set(demands))}


def breaks(old, new):
    """Each way in which a caller of the `old` surface could fail on the `new` one."""
    found = [f"{name} is gone" for name in old if name not in new]
    for name in (name for name in old if name in new):
        lost = set(old[name]["offers"]) - set(new[name]["offers"])
        added = set(new[name]["demands"]) - set(old[name]["demands"])
        found += [f"{name} no longer offers {offer}" for offer in sorted(lost)]
        found += [f"{name} now demands {demand}" for demand in sorted(added)]
    return found


def signature_entry(function):
    offers, demands = [], []
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for place, parameter in enumerate(parameters):
        name = parameter.name
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            offers.append(parameter.kind.description)
            continue
        if parameter.kind != parameter.KEYWORD_ONLY:
            offers.append(f"{name} in place {place}")
        if parameter.kind != parameter.POSITIONAL_ONLY:
            offers.append(f"{name}=")
        if parameter.default is parameter.empty:
            demands.append(name)
    return entry(offers, demands)


def python_surface(is_public=lambda owner, member: True):
    surface = {"azjax": entry(azjax.__all__)}
    for name in azjax.__all__:
        value = getattr(azjax, name)
        if inspect.isfunction(value):
            surface[name] = signature_entry(value)
            continue
        own_classes = [base for base in value.__mro__ if base.__module__.startswith("azjax")]
        members = {
            member
            for base in own_classes
            for member in [*vars(base), *inspect.get_annotations(base)]
            if member == "__call__" or (not member.startswith("_") and is_public(name, member))
        }
        surface[f"{name} members"] = entry(members)
        if not issubclass(value, Exception) and name != "Game":
            surface[name] = signature_entry(value)
        for member in sorted(members):
            if callable(getattr(value, member, None)):
                surface[f"{name}.{member}"] = signature_entry(getattr(value, member))
    return surface


def command_surface():
    surface = {}
    for name, command in typer.main.get_command(app).commands.items():
        offers, demands = [], []
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        for parameter in command.params:
            if parameter in arguments:
                spellings = [f"argument {arguments.index(parameter)}"]
                repeats, takes_value = parameter.nargs == -1, False
            else:
                spellings = parameter.opts + parameter.secondary_opts
                repeats, takes_value = parameter.multiple, not parameter.is_flag
            for spelling in spellings:
                offers.append(f"{spelling} VALUE" if takes_value else spelling)
                if repeats:
                    offers.append(f"{spelling} repeated")
            if parameter.required:
                demands.append(spellings[0])
        surface[f"azjax {name}"] = entry(offers, demands)
    return surface


def settings_surface():
    def keys(kind, prefix=""):
        for name, field in kind.model_fields.items():
            inner = field.annotation
            if inspect.isclass(inner) and issubclass(inner, pydantic.BaseModel):
                # A stage of AlphaGo is a whole config, whose keys are listed once.
                is_stage = inner is azjax.Config
                yield from [prefix + name] if is_stage else keys(inner, f"{prefix}{name}.")
            else:
                yield prefix + name
            if typing.get_origin(inner) is typing.Literal:
                yield from (f"{prefix}{name}={choice}" for choice in typing.get_args(inner))

    kinds = {
        "a config": azjax.Config,
        "azjax alphago --set": Stages,
        "azjax amazons --set": AmazonsSettings,
        "the player uct": UctOptions,
        "a model as a player": ModelOptions,
        "a student as a player": StudentOptions,
        "an engine as a player": EngineOptions,
    }
    surface = {name: entry(keys(kind)) for name, kind in kinds.items()}
    return surface | {"presets": entry(preset_names())}


def web_surface(model):
    server = create_app(model)
    server.state.engine.pool.close()
    description = server.openapi()

    def resolved(schema):
        if "$ref" in schema:
            return description["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        return schema

    def fields(schema, path):
        schema = resolved(schema)
        yield from (f"{path}={choice}" for choice in schema.get("enum", ()))
        for name, inner in schema.get("properties", {}).items():
            yield f"{path}.{name}"
            yield from fields(inner, f"{path}.{name}")
        for inner in [*schema.get("anyOf", ()), schema.get("items")]:
            if inner:
                yield from fields(inner, path)

    def body(message):
        return resolved(message.get("content", {}).get("application/json", {}).get("schema", {}))

    surface = {}
    for path, methods in description["paths"].items():
        for method, route in methods.items():
            request, answer = body(route.get("requestBody", {})), body(route["responses"]["200"])
            offers = [*fields(request, "request"), *fields(answer, "answer")]
            surface[f"{method.upper()} {path}"] = entry(offers, request.get("required", ()))
    return surface


def json_entry(data):
    def keys(data, path):
        if isinstance(data, dict):
            for key, value in data.items():
                yield path + key
                yield from keys(value, f"{path}{key}.")
        elif isinstance(data, list):
            for item in data:
                yield from keys(item, path)

    return entry(keys(data, ""))


def json_surface(model_folder):
    """The model plays three in a row on 4x4. The benchmark has a section of its own."""
    search = "--model", model_folder, "--sims", 8
    small = "--size", 5, "--games", 2
    commands = {
        "match": ("match", "random", "random", *small),
        "round robin": ("match", "random", "random", "random", *small),
        "analysis": ("analyze", "b2", *search),
        "review": ("analyze", "b2 a4 c2 d4", "--review", *search),
        "records": ("records", "h8 i9"),
    }
    return {name: json_entry(printed_json(*words, "--json")) for name, words in commands.items()}


def printed_json(*words):
    result = azjax_command(*words)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)
