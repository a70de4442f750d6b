import subprocess
import sys

import jax
import numpy as np
import pytest

import azjax
from azjax import UserError
from azjax.config.settings import GameConfig, NetworkConfig
from azjax.models.fitting import fitted_to
from azjax.storage.catalogue import MAIN, SHIPPED, ModelSpec
from azjax.storage.model import load_weights, save_model
from tests.helpers import contents_of, flip_a_bit


@pytest.fixture(scope="module")
def shipped():
    return azjax.load()


def test_a_saved_model_loads_the_same(shipped, tmp_path):
    shipped.save(tmp_path / "a model@2")
    loaded = azjax.load(tmp_path / "a model@2")
    assert loaded.spec == shipped.spec
    assert not any(tmp_path.name.encode() in data for data in contents_of(tmp_path).values())
    jax.tree.map(np.testing.assert_array_equal, loaded.weights, shipped.weights)
    with pytest.raises(UserError, match="already holds something"):
        shipped.save(tmp_path)


def test_weights_of_any_type_and_layout_load_the_same(tmp_path):
    weights = {
        "half": jax.numpy.ones(2, "bfloat16"),
        "one": np.float32(2),
        "turned": np.eye(2, 3).T,
    }
    save_model(tmp_path, ModelSpec(), {MAIN: weights})
    loaded = load_weights(tmp_path, weights)
    jax.tree.map(np.testing.assert_array_equal, loaded, weights)
    assert loaded["half"].dtype == "bfloat16"
    with pytest.raises(UserError, match=r"the array one in .* does not fit"):
        load_weights(tmp_path, weights | {"one": np.ones(1)})


@pytest.mark.slow
def test_loading_a_model_needs_no_orbax():
    code = "import sys; sys.modules['orbax'] = None; import azjax; azjax.load()"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("harm", ["flip", "model.json", "manifest.json"])
def test_a_damaged_model_is_refused(shipped, tmp_path, harm):
    shipped.save(tmp_path)
    flip_a_bit(tmp_path) if harm == "flip" else (tmp_path / harm).unlink()
    with pytest.raises(UserError, match="damaged"):
        azjax.load(tmp_path)


def test_saving_reads_paths_as_a_shell_does(shipped, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match="current folder"):
        shipped.save(".")
    for home in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(home, str(tmp_path))
    shipped.save("~/mine")
    assert azjax.load("~/mine").spec == azjax.load(tmp_path / "mine").spec


def test_a_model_on_another_board():
    assert azjax.load(size=20).game == azjax.Gomoku(20)
    with pytest.warns(UserWarning, match="trained for freestyle 5-in-a-row, not renju"):
        azjax.load("gomoku15", rule="renju")
    with pytest.raises(UserError, match="cannot play on size 9"):
        fitted_to(GameConfig(size=9), ModelSpec(networks={MAIN: NetworkConfig(heads="dense")}))


def test_the_shipped_model_opens_away_from_the_edge(shipped):
    planes = jax.jit(shipped.network.planes)(
        jax.tree.map(lambda leaf: leaf[None], shipped.game.init())
    )
    favourite = jax.jit(shipped.network.apply)(shipped.weights, planes).logits.argmax()
    assert all(3 <= coordinate <= 11 for coordinate in divmod(int(favourite), 15))


def test_a_bare_state_is_refused_as_a_position(shipped):
    with pytest.raises(azjax.UserError, match="moves are one string, such as h8"):
        shipped.predict(shipped.game.position("h8 i9"))


@pytest.mark.parametrize("moves", [[112, None], [112, 96.5], ["h8", "i9"]])
def test_a_list_of_moves_holds_whole_numbers(moves):
    with pytest.raises(azjax.UserError, match="which are whole numbers"):
        azjax.Position().play(moves)


def test_the_shipped_models_are_small():
    assert 0 < sum(path.stat().st_size for path in SHIPPED.rglob("*")) < 8_000_000


@pytest.mark.slow
def test_a_run_names_its_models(trained_run):
    iterations = [azjax.load(f"{trained_run}{at}").card["iterations"] for at in ("", "@3", "@4")]
    assert iterations == [6, 3, 4]
    with pytest.raises(UserError, match="no model at iteration 9"):
        azjax.load(f"{trained_run}@9")


def test_a_model_plays_forced_replies_whatever_else_changes(model):
    changed = model.with_search(simulations=9), azjax.load(size=13)
    assert all(other.search().forced_replies for other in (model, *changed))
    assert not model.with_search(forced_replies=False).search().forced_replies
