import json

import pytest

import azjax
from tests.helpers import azjax_process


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
