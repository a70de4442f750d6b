"""A setting that does nothing is accepted, and named in a warning."""

import warnings

import pytest

import azjax
from azjax.config.files import preset_names
from azjax.models.names import parse_player
from azjax.runs.request import make_request


def warnings_of(function, *arguments):
    with warnings.catch_warnings(record=True, action="always") as caught:
        function(*arguments)
    return [str(warning.message) for warning in caught]


@pytest.mark.parametrize(
    ("preset", "overrides", "warning"),
    [
        ("tiny", {"search.c_puct": 1.5}, "search.c_puct has no effect under search.algorithm"),
        ("tiny", {"search.temperature": [[0, 0.5]]}, "search.temperature has no effect"),
        ("classic", {"search.root_moves": 4}, "search.root_moves has no effect"),
        ("connect4", {"game.size": 9}, "game.size has no effect on connect_four"),
        ("amazons", {"game.size": 6, "game.in_a_row": 4}, "game.in_a_row has no effect"),
        ("tiny", {"network.options": {"depth": 2}}, "network.options.depth has no effect"),
        ("tiny", {"game.options.a": 1, "game.options.b": 2}, "game.options.a, game.options.b have"),
        ("tiny", {"network.architecture": "my:Net", "network.blocks": 5}, "network.blocks has"),
        ("tiny", {"learning.optimiser": "sgd", "learning.weight_decay": 0.1}, "learning.weight_d"),
        ("connect4", {"search.margin_weight": 0.3}, "search.margin_weight has no effect on conn"),
        ("laptop", {"network.ownership": True}, "network.ownership has no effect"),
        ("tiny", {"gating.games": 8}, "gating.games has no effect while gating.every is 0"),
        ("tiny", {"data.steps": 8}, "data.steps has no effect without stored games"),
    ],
)
def test_a_dead_setting_is_named(preset, overrides, warning, tmp_path):
    (said,) = warnings_of(make_request, preset, tmp_path, overrides)
    assert said.startswith(warning)


def test_so_is_one_in_a_file_or_an_object(tmp_path):
    (tmp_path / "my.toml").write_text("[search]\nc_puct = 3.0\n")
    for config in (tmp_path / "my.toml", azjax.load_config(tmp_path / "my.toml")):
        (said,) = warnings_of(make_request, config, tmp_path / "run")
        assert said.startswith("search.c_puct has no effect")


def test_a_file_that_extends_a_preset_answers_only_for_its_own_settings(tmp_path):
    text = 'extends = "laptop"\n[search]\nalgorithm = "puct"\nvalue_scale = 2.0\n'
    (tmp_path / "my.toml").write_text(text)
    (said,) = warnings_of(make_request, tmp_path / "my.toml", tmp_path / "run")
    assert said.startswith("search.value_scale has no effect")


def test_live_settings_and_what_a_preset_leaves_behind_pass_in_silence(tmp_path):
    overrides = {"search.algorithm": "puct", "search.c_puct": 3.0, "play.c_puct": 2.0}
    overrides |= {"learning.optimiser": "soap", "learning.weight_decay": 0.1}
    assert warnings_of(make_request, "tiny", tmp_path, overrides) == []


@pytest.mark.parametrize("preset", preset_names())
def test_no_preset_holds_a_dead_setting(preset, tmp_path):
    assert warnings_of(make_request, azjax.load_config(preset), tmp_path) == []


def test_a_players_dead_option_is_named(stores):
    assert warnings_of(parse_player, "gomoku15,sims=8,search=gumbel,c_puct=2") == [
        "c_puct has no effect with search=gumbel."
    ]
    assert warnings_of(parse_player, "gomoku15,sims=8,c_puct=2,threat_bonus=1") == []
    assert warnings_of(parse_player, "go9,threat_bonus=1") == [
        "threat_bonus has no effect without tactics."
    ]
    assert warnings_of(parse_player, f"{stores / 'amazons'},variant=greedy,nodes=5") == [
        "nodes has no effect with variant=greedy."
    ]
