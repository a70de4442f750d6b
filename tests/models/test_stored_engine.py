import json

import jax
import pytest

import azjax
from azjax.config.settings import GameConfig
from azjax.engines.puct_step import Shape
from azjax.models import stored_engine
from azjax.storage.catalogue import find_model
from tests.helpers import azjax_process

GAME_AND_SHAPE = GameConfig(), Shape(1, 128, None)


def test_an_engine_is_stored_under_its_own_model_while_a_run_gets_new_ones(tmp_path, monkeypatch):
    first, later = find_model("gomoku15"), find_model("renju15")
    latest = iter([first, later])
    monkeypatch.setattr(stored_engine, "find_model", lambda name: next(latest))
    monkeypatch.setattr(stored_engine, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(stored_engine, "compile_engine", lambda folder, *_: folder)
    stored_engine.compiled_engine("a run", *GAME_AND_SHAPE)
    assert stored_engine.read_compiled(stored_engine.cache_path(first, *GAME_AND_SHAPE)) == first
    assert not stored_engine.cache_path(later, *GAME_AND_SHAPE).exists()


def test_a_setting_of_jax_that_changes_the_programs_changes_their_file():
    usual = stored_engine.cache_path(find_model("gomoku15"), *GAME_AND_SHAPE)
    with jax.default_matmul_precision("bfloat16"):
        assert stored_engine.cache_path(find_model("gomoku15"), *GAME_AND_SHAPE) != usual


@pytest.mark.slow
def test_analyze_gives_the_models_own_analysis_and_imports_no_flax_when_warm(
    trained_run, monkeypatch
):
    command = "analyze", "b2", "--model", trained_run, "--sims", 8, "--json"
    cold = azjax_process(*command)
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    warm = azjax_process(*command)
    assert " mctx\n" in warm.stderr
    assert " flax\n" not in warm.stderr
    assert warm.stdout == cold.stdout

    found, expected = json.loads(warm.stdout)["moves"], azjax.load(trained_run).analyze("b2", 8)
    assert [(m["move"], m["visits"]) for m in found] == [c[:2] for c in expected.moves]
    assert [m["prior"] for m in found] == pytest.approx([c.prior for c in expected.moves], abs=1e-5)
