"""Whole runs with their starts, extras, samplers and callbacks replaced, and the four methods."""

import pathlib
import re
import shutil
import subprocess
import sys
import tomllib
import types
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import azjax
from azjax import UserError
from azjax.runs.openings import read_starts
from azjax.runs.request import make_request
from azjax.runs.runner import Stop, Watcher
from azjax.runs.trainer import Trainer
from azjax.storage.checkpoint import read_arrays
from azjax.storage.run import RunFolder
from tests.helpers import QUICK_RUN, azjax_command, contents_of, metrics_of, with_devices

ROOT = pathlib.Path(__file__).parents[2]
GAME = azjax.Gomoku(4, in_a_row=3)
SMALL = QUICK_RUN | {"rating.every": 0, "iterations": 4, "checkpoints.minutes": 5.0}
METHODS = {
    "selfplay.restarts": 0.5,
    "selfplay.restart_by": "surprise",
    "selfplay.short_simulations": 2,
    "replay.sampler": "error",
    "replay.reanalyse": 0.5,
}


def one_ply(game, evaluator, simulations):
    """It compiles quickly. With Black to move it gives no policy."""

    def search(params, key, states):
        logits, value, _ = evaluator(params, key, states)
        is_white = game.to_play(states) == 1
        policy = jax.nn.softmax(2 * logits.clip(min=-1e9)) * is_white[:, None]
        extras = {
            "policy_weight": 2.0 * is_white,
            "stones": states.board.reshape(len(value), -1),
            "surprise": jnp.abs(value),
            "is_white": is_white,
        }
        return azjax.SearchResult(jax.random.categorical(key, logits), policy, value, extras=extras)

    return search


def with_checks(prediction, batch, game):
    total, terms = azjax.alphazero_loss(prediction, batch, game)
    wrong = batch.stones != batch.states.board.reshape(len(batch.value), -1)
    wrong |= (batch.is_white != batch.states.player)[:, None]
    return total, terms | {"wrong_extras": wrong.mean(), "weight": batch.policy_weight.mean()}


OWN = {"search.algorithm": f"{__name__}:one_ply", "learning.loss": f"{__name__}:with_checks"}


def arrays_of(run):
    return read_arrays(RunFolder(run).checkpoints()[-1][1] / "state")


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    openings = tmp_path_factory.mktemp("openings") / "corners.txt"
    openings.write_text("a4 d4\na4 d4 a1  # and a comment\n")
    return SMALL | METHODS | OWN | {"selfplay.openings": str(openings)}


@pytest.fixture(scope="module")
def unbroken(settings, tmp_path_factory):
    run = tmp_path_factory.mktemp("methods") / "run"
    azjax.train("tiny", run, overrides=settings)
    return run


@pytest.mark.slow
def test_a_run_with_every_method(unbroken):
    last, arrays = metrics_of(unbroken)[-1], arrays_of(unbroken)
    assert last["policy_loss"] > 0 and last["wrong_extras"] == 0 and last["weight"] > 0
    assert last["steps"] - metrics_of(unbroken)[-2]["steps"] == 6
    history = arrays["replay-targets-history"][:, :24].reshape(-1, 16)
    assert (history[:, :2] == [0, 3]).all(), "every game comes from the file"
    plies = arrays["replay-ply"][:, :24]
    np.testing.assert_array_equal(plies, arrays["replay-states-moves"][:, :24])
    assert ((np.diff(plies) < 0) & (plies[:, 1:] > 3)).any(), "some games are restarts"
    assert len(set(arrays["replay-targets-priority"].ravel())) > 20
    # A long search has 4 times its own weight, and a second search has that weight alone.
    assert set(arrays["replay-targets-policy_weight"].ravel()) == {0, 2, 8}
    assert azjax.load(unbroken).card["config"]["selfplay"]["openings"] == "corners.txt"


class Interrupter(Watcher):
    """Stops the run within the phase, in its third iteration."""

    def __init__(self, trainer, phase):
        self.trainer, self.phase = trainer, phase

    def progress(self, phase, share):
        if phase == self.phase and share and len(self.trainer.run.metrics()) == 2:
            self.trainer.stop.asked = True


@pytest.mark.slow
def test_it_resumes_exactly_from_within_reanalysis_and_learning(unbroken, settings, tmp_path):
    trainer = Trainer(make_request("tiny", tmp_path, settings), Stop(4), Watcher())
    for phase, step in ("reanalysis", 8), ("learning", 11), (None, 0):
        trainer.stop, trainer.watcher = Stop(4), Interrupter(trainer, phase)
        trainer.train()
        assert arrays_of(tmp_path)["counters-step"] == step
    assert metrics_of(tmp_path) == metrics_of(unbroken)
    np.testing.assert_equal(arrays_of(tmp_path), arrays_of(unbroken))


@pytest.mark.slow
def test_a_run_keeps_its_openings_and_a_fork_its_methods(unbroken, settings, tmp_path):
    file, before = pathlib.Path(settings["selfplay.openings"]), contents_of(unbroken)
    moved = {"selfplay.openings": str(shutil.move(file, tmp_path / "moved.txt"))}
    try:
        with pytest.raises(UserError, match=r"nothing at .*corners\.txt; set selfplay\.openings"):
            make_request(run=unbroken, trust=True)
        (tmp_path / "other.txt").write_text("a4 d4\n")
        other = {"selfplay.openings": str(tmp_path / "other.txt")}
        with pytest.raises(UserError, match=r"other\.txt are not those"):
            azjax.train(run=unbroken, overrides=other, trust=True)
        assert make_request(run=unbroken, overrides=moved, trust=True).iterations == 4
    finally:
        shutil.move(tmp_path / "moved.txt", file)
    with pytest.raises(UserError, match=r"cannot change replay\.sampler"):
        make_request(None, tmp_path / "f", {"replay.sampler": "uniform"}, fork=unbroken, trust=True)
    assert contents_of(unbroken) == before


def with_one_stone(game, evaluator, simulations):
    def search(params, key, states):
        result = one_ply(game, evaluator, simulations)(params, key, states)
        return result._replace(extras=result.extras | {"stones": result.extras["stones"][:, :1]})

    return search


@pytest.mark.slow
def test_a_fork_with_other_extras_is_refused_before_its_folder_is_made(unbroken, tmp_path):
    with pytest.raises(UserError, match=r"a search's extras \(here replay-targets-stones\)"):
        azjax.train(run=tmp_path / "fork", fork=unbroken, search=with_one_stone, trust=True)
    assert not any(tmp_path.iterdir())


@pytest.mark.slow
def test_a_data_set_keeps_the_starts_the_caps_and_the_extras(unbroken, tmp_path):
    command = "selfplay", unbroken, "--positions", 200, "--slots", 8, "--trust", "--out", "data"
    result = azjax_command(*command, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    (batch,) = azjax.read_data(tmp_path / "data")
    assert (batch.states.board[:, 0, [0, 3]] == [1, -1]).all()
    np.testing.assert_array_equal(batch.stones, batch.states.board.reshape(-1, 16))
    assert set(batch.policy_weight) == {0, 8} and np.isfinite(batch.policy).all()
    assert not batch.policy_weight[batch.states.player == 0].any()

    student = SMALL | {"learning.loss": OWN["learning.loss"], "data.steps": 2, "data.held_out": 0.0}
    azjax.train("tiny", tmp_path / "run", overrides=student, data=tmp_path / "data", iterations=1)
    (line,) = metrics_of(tmp_path / "run")
    assert line["wrong_extras"] == 0 and line["weight"] > 0


@pytest.mark.slow
def test_it_goes_on_with_two_devices(unbroken, tmp_path):
    run = shutil.copytree(unbroken, tmp_path / "run")
    code = f"import azjax; azjax.train(run={str(run)!r}, iterations=5, trust=True)"
    result = subprocess.run(
        [sys.executable, "-c", code], env=with_devices(2), cwd=ROOT, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    last = metrics_of(run)[-1]
    assert last["devices"] == 2 and last["policy_loss"] > 0 and last["wrong_extras"] == 0
    before, after = (arrays_of(r)["replay-targets-priority"] for r in (unbroken, run))
    assert (before != after).any(axis=1).all(), "both devices write back"


def sampler(**methods):
    return {"sampler": type("Mine", (azjax.Sampler,), methods)}


def giving(extras):
    def search(params, key, states):
        legal = jax.vmap(GAME.legal_actions)(states)
        value = jnp.zeros(len(legal))
        policy = legal / legal.sum(axis=1, keepdims=True)
        return azjax.SearchResult(legal.argmax(axis=1), policy, value, extras=extras(value))

    return {"search": lambda game, evaluator, simulations: search}


def setting(key, value):
    return {"overrides": SMALL | {key: value}}


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ({"starts": lambda game: None}, r"starts lambda must be a function of \(game, key"),
        ({"starts": lambda g, k, o: o[0]}, r"its moves as an integer array of shape \[32, 16\]"),
        ({"starts": lambda g, k, o: o[:, :2] * 0}, r"legal moves .* but gave \[0, 0\]"),
        ({"starts": lambda g, k, o, replay: replay["history"]}, "history, and the replay stores"),
        ({"starts": lambda g, k, o: np.asarray(o)}, "starts lambda must work under jax.jit"),
        (
            {"starts": lambda g, k, o: o} | setting("selfplay.starts_options.x", 1),
            "starts lambda must suit its options .*'x'",
        ),
        (sampler(draw=lambda s, k, r, n: (r.draw(k, n, jnp.ones(n)), None)), "for each place"),
        (giving(lambda zeros: {}) | {"sampler": "surprise"}, "need each position's surprise"),
        ({"sampler": len}, "must be a subclass of azjax.Sampler"),
        (sampler(draw=lambda self, key: None), r"Mine must have draw take \(key, replay, count\)"),
        (sampler(draw=lambda s, k, r, n: r.draw(k, n)), r"must draw \(index, weight or None\)"),
        (sampler(draw=lambda s, k, r, n: (jnp.arange(n), None)), "only places where replay.valid"),
        (sampler(write_back=lambda s, p, b, g: {"p": b.value}), "names p, and the replay stores"),
        (sampler(write_back=lambda s, p, b, g: {"policy": b.value}), r"policy as .* \[2, 16\]"),
        (
            sampler(reanalyse=lambda s, k, r, n, search: {}) | setting("replay.reanalyse", 1.0),
            r"must reanalyse to \(index, targets\)",
        ),
        (giving(lambda zeros: [zeros]), r"must give its extras as \{name: array\}"),
        (giving(lambda zeros: {"value": zeros}), "an extra value, which a batch has already"),
        (giving(lambda zeros: {"q": zeros[0]}), r"the extra q as an array of shape \[8\]"),
        (giving(lambda zeros: {"value_weight": zeros - 1}), "finite weights of 0 or more"),
        (
            {"sampler": "error"} | setting("replay.sampler_options.exponent", 2),
            "from 0 to 1, not 2",
        ),
        (
            {"sampler": "error"} | setting("replay.sampler_options.alpha", 1),
            "must suit its options",
        ),
        (setting("selfplay.short_simulations", 4), "must be below search.simulations"),
        (setting("selfplay.openings", "nowhere.txt"), "there is nothing at nowhere.txt"),
        (setting("callbacks", ["nowhere:log"]), "cannot import the callback nowhere:log"),
        (setting("callbacks", ["math:sqrt"]), r"must be a function of \(metrics, model\)"),
        (setting("callbacks", ["collections:Counter"]), r"must be built from \(run, config\)"),
    ],
)
def test_a_broken_contract_is_refused_before_anything_is_written(part, message, tmp_path):
    with pytest.raises(UserError, match=message):
        azjax.train("tiny", tmp_path / "run", **{"overrides": SMALL} | part)
    assert not (tmp_path / "run").exists()


def on_five_points(path, text):
    path.write_text(text)
    return SMALL | {"game.size": 5, "selfplay.openings": str(path)}


@pytest.mark.parametrize("name", ["games.sgf", "games.txt"])
def test_an_opening_is_played_whole_and_a_finished_game_up_to_any_move(name, tmp_path):
    opening, won = "(;GM[4]SZ[5];B[ee];W[de])", "(;GM[4]SZ[5];B[aa];W[ab];B[ba];W[bb];B[ca])"
    resigned = "(;GM[4]SZ[5]RE[W+R];B[da])"
    typed = "d5 0-1\ne1 d1 *\na5 a4 b5 b4 c5\n"
    settings = on_five_points(tmp_path / name, typed if "txt" in name else opening + won + resigned)
    starts = read_starts(azjax.load_config("tiny", settings), azjax.Gomoku(5, in_a_row=3))
    rows = np.asarray(jax.jit(starts, static_argnums=0)(None, jax.random.key(0), np.zeros(300)))
    expected = {(24, 23), (3,), *((0, 5, 1, 6)[:length] for length in range(5))}
    assert {tuple(row[row >= 0]) for row in rows} == expected


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "a1 b1\n\na1 b2 a1\n", r"a\.txt, line 3: a1 .*; correct move 3"),
        ("a.txt", "a1 a2 b1 b2 c1\n", "line 1: this opening ends the game"),
        ("a.txt", "0,0, 7,7\n", "line 1: 7,7 is off a board of size 5"),
        ("a.txt", "# nothing\n", "has no openings"),
        ("a.sgf", "(;GM[4]SZ[15];B[hh])", "game 1 is 15x15 freestyle"),
        ("a.sgf", "(;GM[4]SZ[5]AB[aa];W[bb])", "game 1 has set-up stones"),
        ("a.sgf", "(;GM[4]SZ[5])", "holds no moves"),
        ("a.zip", "PK\3\4", r"a\.zip: it cannot be read"),
    ],
)
def test_a_wrong_file_of_starts_is_refused(name, text, message, tmp_path):
    with pytest.raises(UserError, match=message):
        azjax.train("tiny", tmp_path / "run", overrides=on_five_points(tmp_path / name, text))
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_the_manuals_tracker_is_added_to_a_run_and_needs_trust(run_copy, tmp_path, monkeypatch):
    page = (ROOT / "docs" / "extending.md").read_text("utf-8")
    source = re.search(r"```py\n(# tracking\.py\n.*?)```", page, re.DOTALL)[1]
    (tmp_path / "tracking.py").write_text(source + "def stop(metrics, model): return True")
    tracked = mock.Mock(spec=["log", "finish"])
    init = mock.Mock(return_value=tracked)
    monkeypatch.setitem(sys.modules, "wandb", types.SimpleNamespace(init=init))
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    callbacks = {"callbacks": ["tracking:Tracker", "tracking:stop"]}
    azjax.train("tiny", run_copy, overrides=QUICK_RUN | callbacks, iterations=9)

    assert init.call_args.kwargs["config"]["game"]["size"] == 4
    logged, finished = tracked.mock_calls
    assert logged.kwargs == {"step": 7} and finished == mock.call.finish()
    assert logged.args[0]["policy_loss"] == metrics_of(run_copy)[-1]["policy_loss"]
    with pytest.raises(UserError, match="names the code tracking:Tracker and tracking:stop"):
        make_request(run=run_copy)


def test_every_variant_of_the_study_is_a_valid_run(tmp_path, recwarn):
    sweep = tomllib.loads((ROOT / "experiments" / "methods" / "sweep.toml").read_text())
    points = [sweep["settings"] | variant for variant in sweep["variants"].values()]
    requests = [make_request(sweep["config"], tmp_path, point) for point in points]
    assert len({request.config for request in requests}) == len(points) == 5 and not recwarn
