"""Writing data sets, and learning from them."""

import errno
import json
import shutil
import subprocess

import numpy as np
import pytest

import azjax
from azjax import UserError
from azjax.core.batching import stack
from azjax.core.stepping import replay_moves
from azjax.runs.datasets.chunks import find_chunks, hash_of
from azjax.runs.datasets.generating import generate
from azjax.runs.datasets.request import make_data_request
from azjax.runs.runner import Stop
from azjax.storage.dataset import DataFolder, decode_policy, encode_policy
from tests.helpers import (
    AZJAX,
    QUICK_RUN,
    azjax_command,
    contents_of,
    flip_a_bit,
    metrics_of,
    wait_until,
)

LEARNING = QUICK_RUN | {"data.steps": 20, "data.pool": 300, "data.held_out": 0.2, "rating.every": 0}


def write(model, out, positions, **settings):
    request = make_data_request(str(model), out, settings, False)
    return generate(request, azjax.load(model), positions, 200, Stop(0), lambda share: None)


def shards_of(folder):
    """As a user without azjax reads them."""
    listed = json.loads((folder / "data.json").read_text())["shards"]
    return [dict(np.load(folder / shard["file"])) for shard in listed]


@pytest.fixture(scope="module")
def data(trained_run, tmp_path_factory):
    """A set whose first writer was killed."""
    folder = DataFolder(tmp_path_factory.mktemp("data"))
    options = ["--positions", "1000000", "--shard-positions", "200", "--out", folder.path]
    with subprocess.Popen([*AZJAX, "selfplay", trained_run, *options], stdout=subprocess.PIPE) as p:
        wait_until(lambda: folder.exists and len(folder.manifest()["shards"]) >= 2, p)
        p.kill()
        assert b"will take about" in p.stdout.read()
    write(trained_run, folder.path, sum(s.positions for s in folder.manifest()["shards"]) + 600)
    # Only a kill that fell between a shard and its entry leaves this, so the tests cannot know.
    shutil.rmtree(folder.path / "set-aside", ignore_errors=True)
    return folder.path


def test_a_policy_survives_its_bytes():
    policy = np.random.default_rng(0).dirichlet(np.full(225, 0.05), 100)
    assert abs(decode_policy(encode_policy(policy)) - policy).sum(axis=1).max() < 0.02


@pytest.mark.slow
def test_games_replay_to_their_outcomes_and_none_comes_twice(data):
    game, shards = azjax.Gomoku(4, in_a_row=3), shards_of(data)
    assert len(list(data.glob("shard-*"))) == len(shards) >= 4
    ids = np.concatenate([np.unique(shard["game"]) for shard in shards])
    assert len(set(ids)) == len(ids)
    assert len({shard["moves"][:5].tobytes() for shard in shards}) == len(shards)
    for shard in shards[0], shards[-1]:
        moves = [row[row >= 0] for row in shard["moves"][shard["game"] % 2**32]]
        starts = stack([game.init()] * len(moves))
        ends, played = replay_moves(game, starts, moves)
        assert ends.over.all() and played.tolist() == list(map(len, moves))
        np.testing.assert_array_equal(ends.outcome * (1 - 2 * shard["to_play"]), shard["outcome"])
        before = [row[:ply] for row, ply in zip(moves, shard["ply"], strict=True)]
        boards = replay_moves(game, starts, before)[0].board
        np.testing.assert_array_equal(boards, shard["state-board"])
        assert not shard["policy"][boards.reshape(-1, 16) != 0].any()


@pytest.mark.slow
def test_long_games_are_waited_for(trained_run, tmp_path):
    assert (
        sum(shard.games for shard in write(trained_run, tmp_path, 1)) == QUICK_RUN["selfplay.slots"]
    )


@pytest.mark.slow
def test_value_targets_run_from_the_search_value_to_the_outcome(data):
    shard = shards_of(data)[0]
    for td_lambda, key in ((0.0, "value"), (1.0, "outcome")):
        batch = next(azjax.read_data(data, len(shard[key]), td_lambda=td_lambda))
        np.testing.assert_allclose(batch.value, shard[key])


@pytest.mark.slow
def test_a_full_disk_or_other_settings_lose_nothing(data, trained_run, tmp_path, monkeypatch):
    def fill_up(file, **arrays):
        file.write(b"half a shard")
        raise OSError(errno.ENOSPC, "No space left on device")

    copy = shutil.copytree(data, tmp_path / "copy")
    before = contents_of(copy)
    with pytest.raises(UserError, match="different choice of search"):
        write(trained_run, copy, 10**6, **{"search.simulations": 5})
    monkeypatch.setattr(np, "savez_compressed", fill_up)
    with pytest.raises(UserError, match=r"shard-\d+\.npz: No space left"):
        write(trained_run, copy, 10**6)
    assert contents_of(copy) | {copy / "data.json": b""} == before | {copy / "data.json": b""}
    assert len(shards_of(copy)) == len(shards_of(data))


@pytest.mark.slow
def test_lost_shards_are_not_counted_and_new_games_replace_them(data, trained_run, tmp_path):
    copy = shutil.copytree(data, tmp_path / "copy")
    wanted = sum(len(shard["ply"]) for shard in shards_of(copy))
    (copy / "shard-000000.npz").unlink()
    with pytest.raises(UserError, match=r"shard-000000\.npz is missing"):
        azjax.train("tiny", tmp_path / "no", overrides=LEARNING, data=copy, iterations=0)
    (copy / "shard-000001.npz").write_bytes(b"damaged")

    result = azjax_command("selfplay", trained_run, "--positions", wanted, "--out", copy)
    held = sum(len(batch.value) for batch in azjax.read_data(copy))
    assert result.returncode == 0 and "Left out 2 missing or damaged shards" in result.stderr
    assert held >= wanted and f"holds {held:,} positions" in result.stdout
    assert (copy / "set-aside/1/shard-000001.npz").read_bytes() == b"damaged"
    assert (copy / "set-aside/1/data.json").read_bytes() == (data / "data.json").read_bytes()


@pytest.mark.slow
def test_learning_from_a_data_set_resumes_exactly_and_names_a_damaged_shard(data, tmp_path):
    azjax.train("tiny", tmp_path / "whole", overrides=LEARNING, data=data)
    first = shutil.copytree(data, tmp_path / "first")
    azjax.train("tiny", tmp_path / "broken", overrides=LEARNING, data=first, iterations=2)
    azjax.train(run=tmp_path / "broken", data=first.rename(tmp_path / "moved"))
    lines = metrics_of(tmp_path / "whole")
    assert lines == metrics_of(tmp_path / "broken")
    assert lines[-1]["held_out_policy_loss"] < lines[0]["held_out_policy_loss"]

    copy = shutil.copytree(data, tmp_path / "copy")
    flip_a_bit(copy)
    with pytest.raises(UserError, match=r"shard-\d+\.npz is missing or damaged"):
        azjax.train("tiny", tmp_path / "no", overrides=LEARNING | {"data.pool": 10**7}, data=copy)


@pytest.mark.slow
def test_a_run_does_not_go_on_with_other_games(data, trained_run, tmp_path):
    games = shutil.copytree(trained_run / "games", tmp_path / "games")
    shards = shutil.copytree(data, tmp_path / "shards")
    for source in games, shards:
        azjax.train("tiny", f"{source}-run", overrides=LEARNING, data=source, iterations=1)
    renamed = min(games.iterdir()).rename(games / "renamed.sgf")
    assert azjax.train(run=f"{games}-run", iterations=2).card["iterations"] == 2

    renamed.unlink()
    write(trained_run, shards, sum(len(shard["ply"]) for shard in shards_of(shards)) + 1)
    for run in tmp_path / "games-run", tmp_path / "shards-run":
        before = contents_of(run)
        for words in ("--run", run), ("--from", f"{run}@1", "--run", tmp_path / "fork"):
            result = azjax_command("train", *words, "--iterations", 3)
            assert result.returncode == 2 and "are not those that" in result.stderr
        assert contents_of(run) == before


@pytest.mark.slow
def test_learning_from_records(trained_run, tmp_path):
    azjax.train("tiny", tmp_path, overrides=LEARNING, data=trained_run / "games")
    lines = metrics_of(tmp_path)
    assert lines[-1]["policy_loss"] < lines[0]["policy_loss"]


@pytest.mark.slow
def test_held_out_accuracy_is_the_share_of_moves_that_the_network_guesses(trained_run, tmp_path):
    records = azjax.read_records(trained_run / "games")
    settings = LEARNING | {"data.held_out": 0.5, "learning.batch_size": 1, "data.steps": 200}
    settings |= {"data.opening_moves": 16}  # each game alone
    model = azjax.train(
        "tiny", tmp_path, overrides=settings, data=trained_run / "games", iterations=1
    )
    guessed = [
        model.predict(azjax.Position(record).up_to(ply))[1].argmax() == move
        for record in records
        if hash_of(record.moves) < 0.5
        for ply, move in enumerate(record.moves)
    ]
    assert metrics_of(tmp_path)[0]["held_out_accuracy"] == pytest.approx(np.mean(guessed))
    assert any(guessed)


def test_a_game_with_no_result_is_not_learnt_as_a_draw(tmp_path):
    def positions(text, value_weight):
        (tmp_path / "games.txt").write_text(text)
        changes = {"data.path": str(tmp_path), "learning.value_weight": value_weight}
        chunks = find_chunks(azjax.load_config("laptop", changes), None, lambda note: None)
        return sum(chunk.positions for chunk in chunks)

    unfinished, resigned, five = "h8 i9 *\n", "h8 i8 j8 1-0\n", "h8 a1 i8 a3 j8 a5 k8 a7 l8\n"
    assert positions(unfinished + resigned + five, 1.0) == 3 + 9
    assert positions(unfinished + resigned + five, 0.0) == 2 + 3 + 9
    with pytest.raises(azjax.UserError, match="none of the games has a result"):
        positions(unfinished, 1.0)
