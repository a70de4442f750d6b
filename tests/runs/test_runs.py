"""Stopping, resuming, forking and refusing."""

import importlib.metadata
import json
import shutil
import signal
import subprocess
import sys

import jax
import numpy as np
import pytest

import azjax
from azjax import UserError
from azjax.config import files
from azjax.runs.request import make_request
from azjax.runs.runner import Stop, Watcher
from azjax.runs.trainer import Trainer
from azjax.storage.run import RunFolder, least_missed
from tests.helpers import (
    AZJAX,
    QUICK_RUN,
    as_options,
    azjax_command,
    azjax_process,
    contents_of,
    flip_a_bit,
    metrics_of,
    wait_until,
)

pytestmark = pytest.mark.slow
CLASSIC_IN_SMALL = {
    **{key: value for key, value in QUICK_RUN.items() if not key.startswith("rating")},
    "iterations": 3,
    "game.max_stones": 3,
    "game.max_moves": 12,
    "learning.epochs": 1.0,
}


def train(run, changes=(), **arguments):
    return azjax.train("tiny", run, overrides=QUICK_RUN | dict(changes), **arguments)


def assert_same_weights(left, right):
    jax.tree.map(np.testing.assert_array_equal, azjax.load(left).weights, azjax.load(right).weights)


def assert_same_run(left, right):
    assert metrics_of(left) == metrics_of(right)
    assert_same_weights(left, right)


class Interrupter(Watcher):
    """Presses Ctrl-C at the second pause of a phase, in or after some iteration."""

    def __init__(self, phase, after):
        self.phase, self.after, self.done, self.seen = phase, after, 0, 0

    def begin(self, done):
        self.done = done

    def iteration(self, metrics):
        self.done = metrics["iteration"]

    def progress(self, phase, share):
        self.seen += phase == self.phase and self.done >= self.after
        if self.seen == 2:
            self.seen += 1
            signal.raise_signal(signal.SIGINT)

    def train(self, preset, run, overrides):
        request = make_request(preset, run, overrides)
        Trainer(request, Stop(request.iterations), self).train()


def test_what_a_run_holds(trained_run):
    lines = RunFolder(trained_run).metrics()
    assert [line["positions"] for line in lines] == [48 * n for n in range(1, 7)]
    assert lines[0]["policy_loss"] is None and lines[-1]["policy_loss"] > 0
    assert [line["iteration"] for line in lines if "elo" in line] == [3, 6]
    assert {"games", "seconds", "devices", "value_loss"} <= lines[0].keys()
    assert RunFolder(trained_run).config() == azjax.load_config("tiny", QUICK_RUN)
    versions = json.loads((trained_run / "run.json").read_text()), azjax.load(trained_run).card
    assert [v["azjax_version"] for v in versions] == [importlib.metadata.version("azjax")] * 2
    sample = azjax.read_records(trained_run / "games")
    assert len(sample) == 16 and all(record.game.in_a_row == 3 for record in sample)
    assert all(azjax.load(trained_run).game.position(list(r.moves)).over for r in sample)


def test_a_run_stopped_in_every_phase_equals_an_unbroken_one(trained_run, tmp_path):
    for phase, after in (("self-play", 1), ("learning", 1), ("rating", 2)):
        Interrupter(phase, after).train("tiny", tmp_path, QUICK_RUN)
        assert len(metrics_of(tmp_path)) == after
    train(tmp_path, minutes=1e-9)
    train(tmp_path, iterations=4)
    train(tmp_path)
    assert_same_run(tmp_path, trained_run)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_run_and_then_reaches_the_caller(number, tmp_path, request):
    usual = signal.signal(number, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(number, usual))
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, callback=lambda metrics, model: signal.raise_signal(number))
    assert azjax.load(tmp_path).card["iterations"] == 1


def test_resume_is_exact_with_tree_reuse_and_batch_norm(tmp_path):
    azjax.train("classic", tmp_path / "whole", overrides=CLASSIC_IN_SMALL)
    Interrupter("self-play", 1).train("classic", tmp_path / "broken", CLASSIC_IN_SMALL)
    assert len(metrics_of(tmp_path / "broken")) == 1
    azjax.train(run=tmp_path / "broken")
    assert_same_run(tmp_path / "whole", tmp_path / "broken")
    assert metrics_of(tmp_path / "whole")[-1]["steps"] > 0


def test_resume_after_sigterm_and_sigkill(trained_run, tmp_path):
    command = [*AZJAX, "train", "tiny", "--run", str(tmp_path), *as_options(QUICK_RUN)]
    for lines, ending in ((1, "terminate"), (3, "kill")):
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            wait_until(lambda lines=lines: len(RunFolder(tmp_path).metrics()) >= lines, process)
            getattr(process, ending)()
            output = process.communicate()[0]
        assert len(metrics_of(tmp_path)) < 6
        assert ("Saved after" in output) == (ending == "terminate" and sys.platform != "win32")
    with (tmp_path / "metrics.jsonl").open("a") as metrics:
        metrics.write('{"iteration": ')
    finished = azjax_command(*command[3:])
    assert finished.returncode == 0 and "\x1b" not in finished.stdout
    assert finished.stdout.splitlines()[-1].startswith("Play it: azjax play")
    assert_same_run(tmp_path, trained_run)


def test_rating_leaves_the_training_numbers_unchanged(trained_run, tmp_path):
    train(tmp_path, {"rating.every": 0})
    assert_same_weights(tmp_path, trained_run)


def test_a_run_compiles_each_program_once(tmp_path, caplog):
    with jax.log_compiles():
        # No other test has this `c_puct`, so none has compiled the rating's search.
        train(tmp_path, {"rating.every": 2, "seed": 5, "play.c_puct": 1.37})
    compiled = [
        record.message.split()[1] for record in caplog.records if "Compiling" in record.message
    ]
    for program in ("_play_one_move", "add", "_learn", "new_trees", "grow"):
        assert compiled.count(f"jit({program})") == 1, program


def test_a_damaged_checkpoint_falls_back_to_the_one_before(run_copy, trained_run):
    flip_a_bit(RunFolder(run_copy).checkpoints()[-1][1] / "state")
    with pytest.warns(UserWarning, match="000006 is damaged; falling back|set-aside") as notes:
        train(run_copy)
    assert len(notes) == 2
    assert_same_run(run_copy, trained_run)

    for _, path in RunFolder(run_copy).checkpoints():
        flip_a_bit(path / "state")
    before = contents_of(run_copy)
    with pytest.raises(UserError, match="every checkpoint"):
        train(run_copy)
    assert contents_of(run_copy) == before


def test_a_damaged_snapshot_does_not_stop_training(run_copy):
    flip_a_bit(run_copy / "snapshots" / "000006")
    with pytest.warns(UserWarning, match="passes over it"):
        train(run_copy, iterations=9)
    assert [match["opponent"] for match in metrics_of(run_copy)[-1]["matches"]] == [0, 3]


def test_a_run_slimmed_to_its_snapshots_is_not_started_again(run_copy):
    shutil.rmtree(run_copy / "checkpoints")
    (run_copy / "metrics.jsonl").unlink()
    before = contents_of(run_copy)
    with pytest.raises(UserError, match="init="):
        azjax.train(run=run_copy)
    assert contents_of(run_copy) == before


def test_a_non_finite_loss_leaves_the_last_good_checkpoint(tmp_path):
    with pytest.raises(UserError, match="no longer finite"):
        train(tmp_path, {"learning.rate": 1e30})
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(azjax.load(tmp_path).weights))
    assert "NaN" not in (tmp_path / "metrics.jsonl").read_text()


def test_a_fork_goes_on_as_its_source_did_unless_changed(trained_run, tmp_path):
    azjax.train(run=tmp_path / "same", fork=f"{trained_run}@4")
    assert_same_run(tmp_path / "same", trained_run)
    azjax.train(run=tmp_path / "other", fork=f"{trained_run}@4", overrides={"seed": 1})
    assert metrics_of(tmp_path / "other")[:4] == metrics_of(trained_run)[:4]
    assert metrics_of(tmp_path / "other")[4:] != metrics_of(trained_run)[4:]
    with pytest.raises(UserError, match=r"network\.channels: 8 there, 9 here"):
        azjax.train(run=tmp_path / "no", fork=trained_run, overrides={"network.channels": 9})
    with pytest.raises(UserError, match="no checkpoint at iteration 50"):
        azjax.train(run=tmp_path / "no", fork=f"{trained_run}@50")
    assert not (tmp_path / "no").exists()


def test_init_starts_from_a_models_weights(trained_run, tmp_path):
    train(tmp_path, init=trained_run, iterations=0)
    assert_same_weights(tmp_path, trained_run)
    train(tmp_path, init=trained_run, iterations=0)
    with pytest.raises(UserError, match="did not start from"):
        train(tmp_path, init=f"{trained_run}@3")


def test_init_grows_a_smaller_network_and_keeps_its_card(model, tmp_path):
    shipped = model.network.config
    larger = {"network.blocks": shipped.blocks + 1, "network.channels": shipped.channels + 8}
    azjax.train("laptop", tmp_path / "grown", overrides=larger, init="gomoku15", iterations=0)
    grown = azjax.load(tmp_path / "grown")
    assert grown.network.config.blocks > shipped.blocks and grown.card["parent"] == model.card
    for got, wanted in zip(grown.predict("h8 i9")[1:], model.predict("h8 i9")[1:], strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-4)
    azjax.train(run=tmp_path / "fork", fork=tmp_path / "grown", iterations=0)
    assert azjax.load(tmp_path / "fork").card["parent"] == model.card
    with pytest.raises(UserError, match=r"another network .*blocks"):
        azjax.train("laptop", tmp_path / "no", overrides={"network.blocks": 1}, init="gomoku15")


def test_a_finished_run_can_be_made_longer(run_copy, trained_run):
    azjax.train(run=run_copy, iterations=7)
    assert metrics_of(run_copy)[:6] == metrics_of(trained_run)
    assert len(metrics_of(run_copy)) == 7


def test_refusals_touch_nothing(run_copy, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "config.toml").write_text("precious")
    before = contents_of(tmp_path)
    with pytest.raises(UserError, match="not an azjax run"):
        train(tmp_path / "mine")
    with pytest.raises(UserError, match=r"seed: 0 there, 1 here, learning\.rate: 0\.006 there"):
        train(run_copy, {"seed": 1, "learning.rate": 0.1})
    with RunFolder(run_copy).locked():
        assert "in use by another process" in azjax_process("train", "--run", run_copy).stderr
    assert contents_of(tmp_path) == before


def test_an_edited_config_is_caught(run_copy):
    config = run_copy / "config.toml"
    config.write_text(config.read_text().replace("rate = 0.006", "rate = 0.5"))
    with pytest.raises(UserError, match=r"learning\.rate"):
        azjax.train(run=run_copy)


@pytest.fixture
def improved_tiny(tmp_path, monkeypatch):
    presets = shutil.copytree(files.PRESETS, tmp_path / "presets")
    tiny = presets / "tiny.toml"
    tiny.write_text(tiny.read_text().replace("rate = 6e-3", "rate = 1e-3"))
    monkeypatch.setattr(files, "PRESETS", presets)


def test_the_same_command_resumes_after_its_preset_has_improved(run_copy, improved_tiny, tmp_path):
    train(run_copy, {"iterations": 7})
    assert len(metrics_of(run_copy)) == 7 and azjax.Run(run_copy).config.learning.rate == 6e-3
    assert make_request("tiny", tmp_path / "new", QUICK_RUN).config.learning.rate == 1e-3

    lines = [f"{key} = {value}" for key, value in QUICK_RUN.items()]
    (tmp_path / "my.toml").write_text("\n".join(['extends = "tiny"', *lines]))
    assert make_request(tmp_path / "my.toml", run_copy).config == azjax.load_config(
        "tiny", QUICK_RUN | {"learning.rate": 6e-3}
    )
    fewer = {key: value for key, value in QUICK_RUN.items() if key != "play.simulations"}
    for other in (fewer, QUICK_RUN | {"seed": 1}):
        with pytest.raises(UserError, match="resume it by naming its folder"):
            make_request("tiny", run_copy, other)


def test_the_same_command_does_not_trust_code_that_only_the_run_names(run_copy):
    config = run_copy / "config.toml"
    config.write_text(config.read_text().replace('"adamw"', '"optax:lion"'))
    with pytest.raises(UserError, match="names the code optax:lion"):
        train(run_copy)


def test_a_newer_format_is_refused(run_copy):
    (run_copy / "run.json").write_text(json.dumps({"format": "azjax-run", "version": 99}))
    with pytest.raises(UserError, match="upgrade azjax"):
        azjax.train(run=run_copy)
    with pytest.raises(UserError, match="upgrade azjax"):
        azjax.train(run=run_copy.with_name("fork"), fork=run_copy)


def test_thinning_keeps_the_newest_two_and_a_spread_of_older_ones(run_copy):
    kept = []
    for iteration in range(1000):
        kept.append(iteration)
        if len(kept) > 5:
            del kept[least_missed(kept)]
    assert kept[-2:] == [998, 999] and kept[0] < 900
    RunFolder(run_copy).thin(3)
    assert [iteration for iteration, _ in RunFolder(run_copy).checkpoints()][1:] == [5, 6]
