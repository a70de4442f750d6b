"""From a sweep's matches to its table, its CSV and its figure."""

import csv
import json

import pytest

import azjax
from azjax.arena.ratings import Pairing, Score
from azjax.runs.sweeps.folder import SweepFolder
from azjax.runs.sweeps.pairing import Snapshot, pair_up
from azjax.runs.sweeps.plan import SweepConfig
from azjax.runs.sweeps.results import as_csv, write_results
from azjax.runs.sweeps.sweeping import summarise
from tests.helpers import azjax_command

ODD_NAME = "=deep, $wide$"
MEANS = {"plain": -100, ODD_NAME: 100}


@pytest.fixture
def swept(tmp_path):
    """Seeds lie 30 Elo apart, each mark adds 50, and the games are so many as to be exact."""
    runs = [
        [Snapshot(name, seed, mark, 30.0 * mark, 1000 * mark, "", None, "") for mark in (1, 2)]
        for seed in (0, 1, 2)
        for name in MEANS
    ]

    def score(a, b):
        first, second = (MEANS[s.variant] + 30 * s.seed + 50 * s.iteration for s in (a, b))
        return Score(10**9, 1 / (1 + 10 ** ((second - first) / 400)), 10**9)

    pairings = [Pairing(a, b, score(a, b)) for a, b in pair_up(runs, 4)]
    sweep = SweepConfig(variants={name: {} for name in MEANS})
    write_results(SweepFolder(tmp_path), summarise(sweep, runs, pairings, [], {}))
    return tmp_path


def test_a_report_prints_the_table_and_writes_it_as_csv(swept):
    result = azjax_command("report", swept, "--out", swept / "table.csv")
    assert "baseline\n" in result.stdout and "+200 (+132 to +268)" in result.stdout
    assert (swept / "table.csv").read_text() == (swept / "results.csv").read_text()
    plain, other = csv.DictReader((swept / "table.csv").read_text().splitlines())
    assert (plain["difference"], other["variant"]) == ("", f"'{ODD_NAME}")
    assert (other["elo_low"], other["difference_high"]) == ("25.5", "268.0")


def test_a_names_control_characters_are_spelt_out_in_the_csv():
    assert as_csv([{"variant": "a\x1b[31m\rb"}]) == "variant\na\\x1b[31m\\rb\n"


def test_curves_have_bands_against_time_or_positions(swept):
    for against, marks in {"time": [0.5, 1], "positions": [1000, 2000]}.items():
        axes, _ = azjax.Sweep(swept).plot(against).axes
        assert [list(line.get_xdata()) for line in axes.lines] == [marks] * 2
        assert [list(line.get_ydata()) for line in axes.lines] == [[-150, -100], [50, 100]]
        band = axes.collections[1].get_paths()[0].vertices[:, 1]
        assert (band.min(), band.max()) == (-24.5, 174.5)
    assert azjax_command("report", swept).returncode == 0
    assert (swept / "report.png").read_bytes().startswith(b"\x89PNG")
    assert "did you mean time" in azjax_command("report", swept, "--against", "tim").stderr


def test_a_sweep_without_sound_results_says_so(swept):
    (swept / "results.json").write_text(json.dumps({"format": "azjax-sweep", "version": 1}))
    assert "results.json is damaged" in azjax_command("report", swept).stderr
    (swept / "results.json").rename(swept / "sweep.json")
    assert "has no results yet" in azjax_command("report", swept).stderr
