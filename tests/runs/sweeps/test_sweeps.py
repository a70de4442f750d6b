"""Sweep files, clocks, pairings and jobs. tests/runs/test_plugins.py runs a whole sweep."""

import collections
import itertools
import os
import pathlib
import signal
import time
import warnings

import jax
import pytest
import scipy

from azjax.errors import UserError
from azjax.learn.steps import Step
from azjax.runs.datasets.fingerprint import store_fingerprint
from azjax.runs.runner import Stop
from azjax.runs.sweeps import clock, costs
from azjax.runs.sweeps.folder import SweepFolder
from azjax.runs.sweeps.jobs import Ended, SweepWatcher, run_jobs, share_cores
from azjax.runs.sweeps.pairing import pair_up
from azjax.runs.sweeps.plan import plan_trials, read_sweep
from azjax.runs.sweeps.sweeping import Sweeper
from azjax.runs.sweeps.training import COMPILED
from tests.helpers import azjax_command

ROOT = pathlib.Path(__file__).parents[3]
COMPILING = 999
TWO = 'config = "tiny"\nseeds = [0, 1]\n'
EQUAL = TWO + 'iterations = 30\nequal_cost = "cpu"\n[variants]\na = {}\nb = {network.blocks = 9}\n'


def trials_of(text, folder):
    (folder / "sweep.toml").write_text(text)
    return plan_trials(read_sweep(folder / "sweep.toml"), SweepFolder(folder / "out"), None)


@pytest.mark.parametrize("path", sorted(ROOT.glob("experiments/*/sweep.toml")), ids=str)
def test_the_experiments_sweeps_are_sound(path, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    trials = plan_trials(read_sweep(path), SweepFolder(tmp_path), None)
    assert len({trial.request.config for trial in trials}) == len(trials) > 1


@pytest.mark.parametrize(
    "tables",
    [
        '[settings]\n"network.blocks" = 5\n[grid]\n"learning.rate" = [0.1, 0.2]',
        "[settings]\nnetwork.blocks = 5\n[grid]\nlearning.rate = [0.1, 0.2]",
        "[settings.network]\nblocks = 5\n[grid.learning]\nrate = [0.1, 0.2]",
    ],
)
def test_a_key_changes_one_setting_however_it_is_spelt(tables, tmp_path):
    trials = trials_of(TWO + tables, tmp_path)
    assert [str(trial) for trial in trials[1:3]] == [
        "learning.rate=0.2, seed 0",
        "learning.rate=0.1, seed 1",
    ]
    config = trials[1].request.config
    assert (config.network.blocks, config.learning.rate) == (5, 0.2)
    assert (config.network.inputs, config.learning.average) == (("plain",), 0.9)  # the preset's


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('config = "tiny"', "2 to 1,000 runs, not 1"),
        (TWO + "[grid]\n" + "".join(f"k{i} = [1, 2]\n" for i in range(40)), "2 to 1,000 runs"),
        ('config = ""\nseeds = [0, 1]', "config is empty"),
        (TWO + "seed = 3", "did you mean seeds?"),
        (TWO + "games = 3", "games should be a multiple of 2"),
        (TWO + "cpu_minutes = 1\nwall_minutes = 1", "keep one"),
        (TWO + 'player = "simz=3"', "player: there is no setting simz"),
        (TWO + "[grid]\nlearning.rate = 0.1", "learning.rate should be a list"),
        (TWO + "[grid]\nlearning.rate = [0.1, 0.1]", "both called learning.rate=0.1"),
        (
            TWO + "[variants]\na = {}\nb = {learning.rat = 1}",
            "variant b: tiny: there is no setting",
        ),
        (
            TWO + "[grid]\nlearning.rate = [0.1, 0.2]\n[variants]\na = {learning.rate = 0.3}",
            "a and the grid both set learning.rate",
        ),
        (TWO + "iterations = 9\n[variants]\na = {iterations = 3}", "a sets iterations, and so"),
        (TWO + "[variants]\na = {seed = 4}", "a sets seed"),
        (TWO + '[variants]\na = {}\nb = {game.name = "connect_four"}', "variant b: this model"),
        (TWO + 'equal_cost = "cpu"', "needs the baseline's length"),
        (TWO + "[costs]\ntiny = 2", "add equal_cost"),
        (EQUAL + "[costs]\na = 2", "relative to a"),
        (EQUAL + "[costs]\nbb = 2", "did you mean b?"),
        (EQUAL + "[costs]\nb = 0", "costs.b should be"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(text, message, tmp_path):
    (tmp_path / "sweep.toml").write_text(text)
    result = azjax_command("sweep", "sweep.toml", "--out", "out", cwd=tmp_path)
    assert result.returncode == 2 and message in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_cost_divides_a_variants_length_and_schedule_until_its_settings_change(tmp_path):
    schedule = "[settings]\nlearning.schedule.horizon = 60"

    def lengths(text):
        trials = trials_of(text + schedule, tmp_path)
        return [
            t.cost and (t.request.iterations, t.request.config.learning.schedule.horizon)
            for t in trials
        ]

    assert lengths(EQUAL) == [(30, 60), None] * 2
    with (folder := SweepFolder(tmp_path / "out")).opened({}):
        folder.add_cost(trials_of(EQUAL + schedule, tmp_path)[1].cost_terms, 1.5)
    assert lengths(EQUAL) == [(30, 60), (20, 40)] * 2
    assert lengths(EQUAL + "[costs]\nb = 0.5\n") == [(30, 60), (60, 120)] * 2
    assert lengths(EQUAL.replace("= 9", "= 8")) == [(30, 60), None] * 2


def test_a_cost_is_measured_in_turns_so_a_slowing_machine_hardly_changes_it(tmp_path, monkeypatch):
    seconds, slowness, listeners = {"cpu": 0.0}, itertools.count(1, 0.1), []

    class Scripted:
        """It learns from its third iteration, and then compiles. Blocks cost time."""

        def __init__(self, request, *_):
            self.algorithm, self.work = self, 3 if request.config.network.blocks == 9 else 1

        def init(self):
            return 0

        def iteration(self, done):
            seconds["cpu"] += next(slowness) * self.work if done > 2 else COMPILING
            listeners[0](COMPILED if done == 2 else "other", 0.0)
            yield Step(done, "self-play", 0.0)
            return done + 1

        def summarise(self, done):
            return done, {"iteration": done, "steps": max(done - 2, 0)}

    monkeypatch.setattr(costs, "Trainer", Scripted)
    monkeypatch.setattr(costs, "now", seconds.copy)
    monkeypatch.setattr(jax.monitoring, "register_event_duration_secs_listener", listeners.append)
    sent = []
    costs.measure_cost(trials_of(EQUAL, tmp_path)[:2], sent.append)
    assert sent == [3.23]  # 3 * (1.1 + 1.3 + 1.5 + 1.7) / (1.0 + 1.2 + 1.4 + 1.6)


def test_a_run_ends_with_the_iteration_that_ends_nearest_to_its_time(tmp_path):
    trial, _ = trials_of(TWO + "cpu_minutes = 1\nsnapshots = 2", tmp_path)
    assert [trial.marks_reached([0, 14, 28, 42, 56][:n]) for n in (2, 3, 4, 5)] == [0, 1, 1, 2]
    assert [trial.marks_reached([0, 16, 32, 48, 64][:n]) for n in (2, 3, 4, 5)] == [0, 1, 1, 2]


def test_runs_that_learnt_from_different_games_are_not_compared(tmp_path, monkeypatch):
    def train(sweeper):
        for trial in sweeper.trials:
            trial.request.run.path.mkdir(parents=True)
            store_fingerprint(trial.request.run, f"the games at seed {trial.seed}")

    monkeypatch.setattr(Sweeper, "_train", train)
    trials, folder = trials_of(TWO, tmp_path), SweepFolder(tmp_path / "out")
    with pytest.raises(UserError, match="changed between the runs tiny, seed 0 and tiny, seed 1"):
        Sweeper(trials, folder, stop=Stop(0), watcher=SweepWatcher()).run()


def test_a_timed_run_ends_sooner_only_at_iterations_that_the_sweep_file_gives(tmp_path):
    variants = "[variants]\nlong = {}\nshort = {iterations = 5}"
    long, short, *_ = trials_of(TWO + "cpu_minutes = 1\nsnapshots = 1\n" + variants, tmp_path)
    assert [short.marks_reached([0.0] * (1 + done)) for done in (4, 5)] == [0, 1]
    assert long.marks_reached([0.0] * 100) == 0  # The preset has 40.


def test_the_clock_leaves_out_compiling_and_rating_and_follows_a_run_back(tmp_path, monkeypatch):
    now = {"cpu": 0.0, "wall": 0.0}
    monkeypatch.setattr(clock, "now", now.copy)

    def session(done, *iterations):
        running = clock.TrainingClock(tmp_path / "clock.json", done)
        for steps in iterations:
            for phase, seconds in steps:
                running.begin_step(phase)
                now["cpu"] += seconds
                if seconds == COMPILING:
                    running.discount_step()
            running.end_iteration()
        running.save()
        return [times["cpu"] for times in clock.read_clock(tmp_path / "clock.json").finished]

    first = [("self-play", COMPILING), ("self-play", 1), ("learning", COMPILING), ("learning", 2)]
    later = [("self-play", 1), ("learning", 2), ("rating", 100), ("rating", 100)]
    assert session(0, first, later, later) == [3, 6, 9]
    assert session(3, first) == [3, 6, 9, 12]
    assert session(1, first) == [3, 6]


def test_jax_still_says_when_it_compiles():
    heard = []

    def listen(event, *_, **__):
        heard.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    program = jax.jit(lambda x: x + 1)
    for expected in (1, 1):
        program(1.0)
        assert heard.count(COMPILED) == expected
    jax.monitoring.unregister_event_duration_listener(listen)


@pytest.mark.parametrize("runs", [2, 7, 8, 30, 300])
def test_all_snapshots_are_linked_by_matches_that_grow_linearly(runs):
    pairs = pair_up([range(4 * run, 4 * run + 4) for run in range(runs)], opponents=6)
    assert len(pairs) <= 9 * runs
    links = scipy.sparse.coo_array(
        ([1] * len(pairs), tuple(zip(*pairs, strict=True))), (4 * runs,) * 2
    )
    assert scipy.sparse.csgraph.connected_components(links)[0] == 1
    finals = collections.Counter(p for pair in pairs for p in pair if pair[0] % 4 == 3)
    assert set(finals.values()) == {min(6, runs - 1)}


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="no affinity here")
def test_jobs_get_equal_shares_of_the_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: set(range(10, 17)))
    monkeypatch.setattr("loky.cpu_count", lambda: 7)
    assert share_cores(3, None) == [(2, (10, 11)), (2, (12, 13)), (2, (14, 15))]
    assert share_cores(1, 4) == [(4, ())]
    assert [share.pinned_to for share in share_cores(8, None)[-2:]] == [(16,), (10,)]


def scripted_job(script, send):
    if script == "dies":
        os._exit(9)
    signal.signal(signal.SIGTERM, lambda *_: (send("saved"), os._exit(0)))
    warnings.warn("a note", stacklevel=1)
    send("waiting")
    # The signal comes from another thread, so it wakes no sleep. Its handler runs between two.
    for _ in range(2000):
        time.sleep(0.05)
    raise UserError("it was never stopped.")


@pytest.mark.slow
def test_a_dead_job_stops_no_other_and_a_stop_reaches_those_under_way(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    stop, seen = Stop(0), []
    job = "tests.runs.sweeps.test_sweeps:scripted_job"
    for index, message in run_jobs(job, ["dies", "waits", "never"], share_cores(1, 1), stop):
        seen.append((index, message.failure.reason if isinstance(message, Ended) else str(message)))
        stop.asked |= message == "waiting"
    assert seen[:-1] == [
        (0, "its process ended with status 9."),
        (1, "a note"),
        (1, "waiting"),
        (1, "saved"),
    ]
