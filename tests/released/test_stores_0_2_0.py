"""What 0.2.0 stored opens whole, is left as it is by reading, and can be gone on from."""

import hashlib
import json
import re

import jax
import numpy as np
import pytest

import azjax
from azjax.config.files import parse_assignments
from azjax.core.devices import Devices
from azjax.learn.setup import Setup
from azjax.recipes.alphago.reinforce import Reinforce
from azjax.runs.datasets.request import make_data_request
from azjax.runs.request import make_request
from azjax.runs.runner import Stop, Watcher
from azjax.runs.trainer import Trainer
from azjax.storage.catalogue import SHIPPED, model_digest
from azjax.storage.checkpoint import Checkpoint
from azjax.storage.model import named_leaves
from azjax.storage.run import RunFolder
from tests.helpers import azjax_command, contents_of, metrics_of, unpack_stores
from tests.released.test_stores import assert_predicts, succeeds


@pytest.fixture
def stores(tmp_path):
    return unpack_stores("stores-0.2.0.tar.xz", tmp_path)


@pytest.fixture
def expected(stores):
    return json.loads((stores / "expected.json").read_text())


def digests(tree):
    arrays = {name: np.asarray(leaf) for name, leaf in named_leaves(tree).items()}
    return {
        name: hashlib.sha256(array.dtype.name.encode() + array.tobytes()).hexdigest()[:12]
        for name, array in arrays.items()
    }


def version_of(path):
    return json.loads(path.read_text())["version"]


@pytest.mark.parametrize("name", ["model", "model.zip"])
def test_a_model_opens_and_is_saved_in_todays_format(name, stores, expected):
    stored, before = expected["model"], contents_of(stores)
    model = azjax.load(stores / name)
    assert (digests(model.weights), model.card) == (stored["weights"], stored["card"])
    assert_predicts(stores / name, stored["prediction"])
    assert contents_of(stores) == before

    model.save(stores / "again")
    files = {path.name for path in (stores / "again").iterdir()}
    assert files == {"manifest.json", "model.json", "main.safetensors"}
    assert version_of(stores / "again" / "manifest.json") == 2
    assert digests(azjax.load(stores / "again").weights) == stored["weights"]


@pytest.mark.parametrize("name", ["gomoku15", "standard15", "renju15"])
def test_a_shipped_model_has_the_same_weights_and_counts_as_the_same(name, stores, expected):
    assert digests(azjax.load(name).weights) == expected["shipped_models"][name]
    (stores / "manifest.json").write_text(expected["data_sets"]["manifests"][name])
    assert model_digest(stores) == model_digest(SHIPPED / name)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["resnet", "sparse"])
def test_a_run_opens_whole_and_unchanged(name, stores, expected):
    run, stored, before = stores / name, expected[f"{name}_run"], contents_of(stores)
    # The settings that came later are all off by default.
    assert azjax.Run(run).config == azjax.Config.model_validate(stored["config"])
    trainer = Trainer(make_request(run=run), Stop(0), Watcher())
    state = Checkpoint.open(trainer.run.checkpoints()[-1][1]).load(trainer.algorithm.shapes)
    assert digests(state) == stored["state"]
    assert_predicts(run, stored["prediction"])
    assert contents_of(stores) == before


@pytest.mark.slow
def test_a_run_that_is_trained_on_rises_to_todays_format(stores, expected):
    run, stored = stores / "resnet", expected["resnet_run"]
    before = metrics_of(run)
    azjax.train(run=stores / "fork", fork=run)
    assert version_of(run / "run.json") == 1
    succeeds("train", "tiny", "--run", "resnet", *stored["options"], cwd=stores)
    assert version_of(run / "run.json") == version_of(run / "checkpoints/000006/manifest.json") == 2
    lines = metrics_of(run)
    assert lines[:3] == before and lines == metrics_of(stores / "fork")
    assert [match["opponent"] for match in lines[5]["matches"]] == [0, 3]
    assert_predicts(f"{run}@3", stored["prediction"])


@pytest.mark.slow
def test_a_soap_run_finishes_the_iteration_that_it_stopped_in(stores, expected):
    stored = expected["sparse_run"]
    command = "train", "laptop", "--run", "sparse", *stored["options"]
    assert "play.lcb" in azjax_command(*command, "--set", "play.lcb=0.7", cwd=stores).stderr
    succeeds(*command, cwd=stores)
    assert azjax.load(stores / "sparse").spec.search.lcb == 0
    _, finished, following = metrics_of(stores / "sparse")
    for key, value in stored["unfinished_iteration"].items():
        assert finished[key] == pytest.approx(value, rel=0.01)
    assert following["steps"] > finished["steps"] and following["games"] > finished["games"]


@pytest.mark.slow
def test_a_data_set_is_read_and_added_to_by_a_copy_of_its_model(stores):
    marker, before = stores / "data" / "data.json", contents_of(stores)
    shards = json.loads(marker.read_text())["shards"]
    positions = sum(shard["positions"] for shard in shards)
    assert len(list(azjax.read_data(stores / "data", batch_size=1, seed=0))) == positions
    assert contents_of(stores) == before

    succeeds("export", "model.zip", "copy", cwd=stores)
    succeeds("selfplay", "copy", "--positions", positions + 1, "--out", "data", cwd=stores)
    *kept, added = json.loads(marker.read_text())["shards"]
    assert kept == shards and added["positions"] and version_of(marker) == 2


def test_a_data_set_still_knows_its_shipped_model_and_no_other(stores, expected):
    command = "selfplay", "gomoku15", "--positions", 1, *expected["data_sets"]["options"]
    assert "The data set holds" in succeeds(*command, "--out", "shipped-data", cwd=stores)
    with pytest.raises(azjax.UserError, match=r"gomoku15\. It can be read, but not extended"):
        make_data_request("gomoku15", stores / "data", {}, trust=False)


@pytest.mark.slow
def test_a_sweep_keeps_its_runs_and_matches_and_trains_on(stores, expected):
    def sweep():
        result = azjax_command("sweep", "sweep.toml", "--out", "sweep", cwd=stores)
        assert result.returncode == 0, result.stderr
        return result.stderr

    before = contents_of(stores)
    assert azjax.Sweep(stores / "sweep").variants == expected["sweep"]["variants"]
    assert contents_of(stores) == before
    assert not re.search("Training|Rating", sweep())

    file = stores / "sweep.toml"
    file.write_text(file.read_text().replace("iterations = 2", "iterations = 3"))
    assert "Training 2 of 2 runs" in sweep()
    (variant,) = azjax.Sweep(stores / "sweep").variants
    assert variant["positions"] == 3 * 48


@pytest.mark.slow
def test_an_alphago_run_opens_whole_and_its_command_finds_it_finished(stores, expected):
    run, stored, before = stores / "alphago", expected["alphago_run"], contents_of(stores)
    model = azjax.load(run)
    assert (digests(model.weights), model.card) == (stored["weights"], stored["card"])
    # This stage left it unset, which meant that each game was held out alone.
    stored["stages"]["value"]["config"]["data"]["opening_moves"] = 1_000_000
    for name, stage in stored["stages"].items():
        config, ((_, path),) = azjax.Run(run / name).config, RunFolder(run / name).checkpoints()
        assert config == azjax.Config.model_validate(stage["config"])
        shapes = Reinforce(Setup.build(config, Devices(jax.devices()[:1])), None).shapes
        assert digests(Checkpoint.open(path).load(shapes)) == stage["state"]
    assert contents_of(stores) == before

    command = "alphago", "games.sgf", "--run", "alphago", *stored["options"]
    assert "Try them" in succeeds(*command, cwd=stores)
    assert digests(azjax.load(run).weights) == stored["weights"]


@pytest.mark.slow
def test_a_run_on_records_goes_on_holding_out_the_same_games(stores, expected):
    stored, run, games = expected["records_run"], stores / "records", stores / "games.sgf"

    def held_out(request):
        stream = Trainer(request, Stop(0), Watcher()).algorithm.stream
        return digests([batch.states.board for batch in stream.held_out()])

    overrides = parse_assignments(stored["options"][1::2])
    for where in {"run": run}, {"run": stores / "fork", "fork": run}:
        request = make_request("tiny", overrides=overrides, data=games, **where)
        assert held_out(request) == stored["held_out"]

    command = "train", "tiny", "--run", "records", "--data", "games.sgf", *stored["options"]
    succeeds(*command, "--iterations", 2, cwd=stores)
    assert len(metrics_of(run)) == 2 and held_out(make_request(run=run)) == stored["held_out"]
    new = make_request("tiny", stores / "new", overrides, data=games)
    assert new.config.data.opening_moves is None
