"""A program written against the release keeps working: additions pass, and a removal fails."""

import pytest

import azjax
from tests.released import surface
from tests.released.surface import breaks, released, signature_entry


@pytest.mark.parametrize(
    ("section", "describe"),
    [
        ("python", surface.python_surface),
        ("commands", surface.command_surface),
        ("settings", surface.settings_surface),
    ],
)
def test_names_flags_and_keys_are_kept(section, describe):
    assert breaks(released(section), describe()) == []


def test_routes_and_their_fields_are_kept(stores):
    assert breaks(released("web"), surface.web_surface(azjax.load(stores / "model"))) == []


@pytest.mark.slow
def test_json_keys_are_kept(stores):
    assert breaks(released("json"), surface.json_surface(stores / "model")) == []


@pytest.mark.parametrize(
    ("later", "found"),
    [
        (lambda a, b=1, c=2, *, d=3: None, []),
        (lambda a=0, b=1: None, []),
        (lambda a: None, ["f no longer offers b in place 1", "f no longer offers b="]),
        (lambda a, c=2, b=1: None, ["f no longer offers b in place 1"]),
        (lambda a, b: None, ["f now demands b"]),
        (lambda a, b=1, *, c: None, ["f now demands c"]),
    ],
)
def test_the_comparison_tells_an_addition_from_a_break(later, found):
    before = {"f": signature_entry(lambda a, b=1: None)}
    assert breaks(before, {"f": signature_entry(later)}) == found
    assert breaks(before, {"g": signature_entry(later)}) == ["f is gone"]
