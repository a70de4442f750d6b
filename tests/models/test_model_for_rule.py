"""Where no model is named, the rule picks one of the shipped three."""

import json

import jax
import numpy as np
import pytest

import azjax
from azjax.config.settings import GameConfig
from azjax.interfaces.gomocup.background import BackgroundModel
from azjax.runs.benchmark import figures
from azjax.runs.request import make_request
from azjax.storage.catalogue import SHIPPED, find_model, read_spec
from tests.helpers import azjax_command

MODELS = [("freestyle", "gomoku15"), ("standard", "standard15"), ("renju", "renju15")]


@pytest.mark.parametrize(("rule", "name"), MODELS)
def test_each_rule_gets_the_model_that_learnt_under_it(rule, name):
    card = azjax.load(rule=rule).card
    assert card == azjax.load(name).card and card["config"]["game"]["rule"] == rule
    assert BackgroundModel(None).spec_for(GameConfig(rule=rule)).card == card


def test_a_named_model_plays_any_rule(model):
    assert azjax.load("gomoku15", rule="renju").card == model.card
    assert BackgroundModel("gomoku15").spec_for(GameConfig(rule="renju")).card == model.card


def test_a_record_s_own_rule_picks_the_opponent(tmp_path):
    (tmp_path / "renju15").mkdir()
    (tmp_path / "begun.sgf").write_text("(;GM[4]SZ[15]RU[renju];B[hh];W[ig])")
    options = "--from", "begun.sgf", "--save", "saved.sgf", "--level", "beginner"
    done = azjax_command("play", *options, stdin="quit", cwd=tmp_path)
    assert done.returncode == 0 and "Note" not in done.stderr
    assert azjax.read_records(tmp_path / "saved.sgf")[0].players == ("person", "renju15")


def test_the_benchmark_plays_with_the_rule_s_model(monkeypatch):
    monkeypatch.setattr(figures, "benchmark", lambda config, weights, player, *_: player.card)
    done = azjax_command("bench", "--rule", "renju", "--json")
    assert json.loads(done.stdout) == azjax.load("renju15").card


def test_the_three_share_one_shape():
    shapes = [jax.tree.map(np.shape, azjax.load(name).weights) for _, name in MODELS]
    assert shapes[0] == shapes[1] == shapes[2]


def test_a_folder_never_hides_a_shipped_model(tmp_path, monkeypatch, model):
    monkeypatch.chdir(tmp_path)
    model.save("renju15")
    shipped = read_spec(SHIPPED / "renju15").card
    assert azjax.load("renju15").card == azjax.load(rule="renju").card == shipped
    assert azjax.load("./renju15").card == model.card != shipped
    assert make_request("refine", init="./renju15").provenance.origin == "--init ./renju15"


def test_a_preset_for_trained_models_says_so_when_it_starts_from_nothing(tmp_path, recwarn):
    make_request("renju", tmp_path, init="gomoku15")
    assert not recwarn.list
    with pytest.warns(UserWarning, match="--init gomoku15, or train laptop .* game.rule=renju"):
        make_request("renju", tmp_path)


def test_a_preset_too_small_for_a_shipped_model_names_one_that_fits(tmp_path):
    with pytest.raises(azjax.UserError, match="train the preset refine"):
        make_request("laptop", tmp_path, init="standard15")


def test_a_network_that_only_an_earlier_gomoku15_fitted_is_refused(tmp_path):
    shape = {"network.architecture": "lines", "network.blocks": 6, "network.channels": 48}
    with pytest.raises(azjax.UserError, match="gomoku15 has another network"):
        make_request("laptop", tmp_path, shape, init="gomoku15")


@pytest.mark.parametrize(("_", "name"), MODELS)
def test_a_shipped_model_comes_from_a_preset_as_it_stands(_, name):
    spec = read_spec(find_model(name))
    preset = azjax.load_config(spec.card["preset"])
    trained, wanted = spec.card["config"], json.loads(preset.model_dump_json())
    for table in "game", "network", "search", "selfplay", "replay", "learning":
        assert trained[table].items() <= wanted[table].items()
    assert (spec.card["iterations"], spec.search) == (preset.iterations, preset.play)


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["overnight", "refine", "standard", "renju"])
def test_a_preset_trains_on_from_the_shipped_model(preset, model, tmp_path):
    assert azjax.train(preset, tmp_path, init="gomoku15", iterations=0).card["parent"] == model.card
