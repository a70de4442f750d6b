"""What 0.1.0 stored opens whole, computes what it did then, and can be gone on from."""

import json

import numpy as np
import pytest

import azjax
from azjax.recipes.amazons import pipeline
from tests.helpers import azjax_command, contents_of, metrics_of


@pytest.fixture
def expected(stores):
    return json.loads((stores / "expected.json").read_text())


def succeeds(*words, cwd):
    result = azjax_command(*words, cwd=cwd)
    assert result.returncode == 0, result.stderr
    return result.stdout


def assert_predicts(name, stored):
    _, policy, value = azjax.load(name).predict(stored["moves"])
    np.testing.assert_allclose(policy, stored["policy"], rtol=1e-3, atol=1e-6)
    assert value == pytest.approx(stored["value"], abs=1e-4)


def test_a_model(stores, expected):
    stored, model = expected["model"], azjax.load(stores / "model")
    assert_predicts(stores / "model", stored["prediction"])
    assert model.card == stored["card"]
    model.save(stores / "again")
    assert_predicts(stores / "again", stored["prediction"])


def test_a_model_older_than_forced_replies_plays_them_with_its_tactics(stores):
    assert azjax.load(stores / "lines").search().forced_replies
    assert not azjax.load(stores / "model").spec.search.forced_replies  # It has no tactics.
    assert not azjax.Run(stores / "lines").config.search.forced_replies


@pytest.mark.slow
def test_a_resnet_run_resumes_by_the_command_that_began_it(stores, expected):
    run, stored = stores / "resnet", expected["resnet_run"]
    before = metrics_of(run)
    assert_predicts(run, stored["prediction"])
    succeeds("train", "tiny", "--run", "resnet", *stored["options"], cwd=stores)
    lines = metrics_of(run)
    assert lines[:3] == before and [line["iteration"] for line in lines[3:]] == [4, 5, 6]
    assert lines[5].keys() >= before[2].keys()
    assert [match["opponent"] for match in lines[5]["matches"]] == [0, 3]
    assert_predicts(f"{run}@3", stored["prediction"])


@pytest.mark.slow
def test_a_lines_run_finishes_the_iteration_that_it_stopped_in(stores, expected):
    run, stored = stores / "lines", expected["lines_run"]
    assert_predicts(run, stored["prediction"])
    # The preset has changed since, and this run did not record that it began with it.
    refused = azjax_command("train", "laptop", "--run", "lines", *stored["options"], cwd=stores)
    assert "resume it by naming its folder and no settings" in refused.stderr
    succeeds("train", "--run", "lines", cwd=stores)
    _, finished, following = metrics_of(run)
    for key, value in stored["unfinished_iteration"].items():
        # The iteration's last few batches may be drawn differently now.
        is_mean_over_steps = key in ("policy_loss", "value_loss", "gradient_norm")
        assert finished[key] == (pytest.approx(value, rel=0.1) if is_mean_over_steps else value)
    assert following["steps"] > finished["steps"] and following["games"] > finished["games"]


@pytest.mark.slow
def test_an_unfinished_data_set_is_learnt_from_and_added_to(stores, expected):
    def listed():
        return json.loads((stores / "data" / "data.json").read_text())["shards"]

    stored, before = expected["data_set"], listed()
    start = "--data", "data", "--init", "model", "--iterations", 1
    succeeds("train", "tiny", "--run", "learnt", *start, *stored["options"], cwd=stores)
    (learnt,) = metrics_of(stores / "learnt")
    for key in ("policy_loss", "value_loss", "held_out_policy_loss", "held_out_value_loss"):
        assert learnt[key] == pytest.approx(stored["learnt"][key], rel=0.1)

    wanted = sum(shard["positions"] for shard in before) + 100
    succeeds("selfplay", "model", "--positions", wanted, "--out", "data", cwd=stores)
    assert listed()[: len(before)] == before
    assert sum(shard["positions"] for shard in listed()) >= wanted
    old, new = (np.load(stores / "data" / listed()[index]["file"]) for index in (0, -1))
    assert all(new[name].dtype == old[name].dtype for name in old)


@pytest.mark.slow
def test_an_alphago_run_finishes_its_stages(stores, expected):
    run, stored = stores / "alphago", expected["alphago_run"]
    for stage in ("policy", "rollout"):
        assert_predicts(run / stage, stored[stage])
    assert [azjax.Run(run / stage).iterations[-1] for stage in ("reinforce", "value")] == [1, 1]
    succeeds("alphago", "games.sgf", "--run", "alphago", cwd=stores)
    assert [azjax.Run(run / stage).iterations[-1] for stage in ("reinforce", "value")] == [2, 2]
    assert azjax.match(str(run), "random", games=2).summary()["forfeits"] == []


@pytest.mark.slow
def test_an_amazons_run_goes_on_to_its_matches(stores, monkeypatch):
    run = stores / "amazons"
    monkeypatch.setattr(pipeline, "MATCHES", [("random", 3)])
    student = contents_of(run / "model")
    assert "Against random" in succeeds("amazons", "--run", "amazons", "--games", 2, cwd=stores)
    assert contents_of(run / "model") == student
