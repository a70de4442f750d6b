"""`read_data`, on the data set that the first release wrote."""

import json

import numpy as np
import pytest

import azjax
from azjax import UserError
from azjax.core.batching import concatenate
from tests.learn.test_targets import Reply


@pytest.fixture
def data(stores):
    return stores / "data"


def test_every_position_comes_once_with_its_planes_and_targets(data):
    listed = json.loads((data / "data.json").read_text())["shards"]
    shards = [dict(np.load(data / shard["file"])) for shard in listed]
    for shard in shards:
        moves = np.pad(shard.pop("moves"), ((0, 0), (0, 1)), constant_values=-1)
        shard["reply"] = moves[shard["game"] % 2**32, shard["ply"] + 1]
    stored = concatenate(shards)

    batches = list(azjax.read_data(data, 64, targets=[Reply]))
    assert len(shards) > 1 and {len(batch.value) for batch in batches[:-1]} == {64}
    read = concatenate(batches)
    np.testing.assert_array_equal(read.states.board, stored["state-board"])
    movers_stone = 1 - 2 * stored["to_play"][:, None, None]
    np.testing.assert_array_equal(read.planes[..., 0], stored["state-board"] == movers_stone)
    np.testing.assert_array_equal(read.value, stored["outcome"])
    np.testing.assert_array_equal(np.where(read.reply_mask, read.reply, -1), stored["reply"])
    weights = stored["policy"].astype(float) ** 2
    np.testing.assert_allclose(read.policy, weights / weights.sum(1, keepdims=True), atol=1e-6)

    shuffled = concatenate(list(azjax.read_data(data, 64, seed=1, targets=[Reply])))
    in_order, mixed = (
        list(zip(map(bytes, batch.states.board), batch.reply, strict=True))
        for batch in (read, shuffled)
    )
    assert mixed != in_order and sorted(mixed) == sorted(in_order)


def test_a_shard_is_read_and_checked_only_when_it_is_reached(data):
    *_, last = (shard["file"] for shard in json.loads((data / "data.json").read_text())["shards"])
    (data / last).write_bytes((data / last).read_bytes()[:-1])
    batches = azjax.read_data(data, 64, targets=[Reply])
    assert len(next(batches).value) == 64
    with pytest.raises(UserError, match=f"{last} is missing or damaged"):
        list(batches)


@pytest.mark.parametrize(
    ("folder", "arguments", "message"),
    [
        ("resnet", {}, "resnet is not a data set"),
        ("data", {"batch_size": 0}, "1 position or more"),
        ("data", {"td_lambda": 2}, "from 0 to 1"),
        ("data", {"inputs": ["threat"]}, "threat"),
        ("data", {"targets": ["nowhere:Reply"]}, "cannot import the target"),
    ],
)
def test_a_mistake_is_named_before_the_first_batch(stores, folder, arguments, message):
    with pytest.raises(UserError, match=message):
        azjax.read_data(stores / folder, **arguments)


def test_a_game_that_the_set_names_is_not_imported_untrusted(data):
    manifest = json.loads((data / "data.json").read_text())
    (data / "data.json").write_text(json.dumps(manifest | {"game": {"name": "mine:Game"}}))
    with pytest.raises(UserError, match="names the code mine:Game"):
        azjax.read_data(data)
