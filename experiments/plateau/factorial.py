"""Up to seven changes, tested in eight trials; or up to three, in four.

Each change is on in half of the trials, and every other change is on in half of those. So each
effect is a difference between two means, where changing one thing at a time would give a difference
between two single trials.
"""

import argparse
import tomllib
from pathlib import Path

import numpy as np
from scipy.linalg import hadamard

from azjax.storage.folders import write_json

HERE = Path(__file__).parent
OPENINGS = HERE / "tuning_openings.txt"


def read_study(description, *other_paths):
    """A script's arguments, which are a study and these paths, and the study's contents."""
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    for name in "study", *other_paths:
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    return arguments, tomllib.loads(arguments.study.read_text())


def design(factors):
    """The factors that are on in each trial. The first trial has none."""
    trials = 4 if len(factors) < 4 else 8
    signs = hadamard(trials)[:, 1 : len(factors) + 1]
    return [[name for name, sign in zip(factors, row, strict=True) if sign < 0] for row in signs]


def settings_with(study, names):
    """A study's common settings, changed by the factors of these names."""
    settings = dict(study["common"])
    for name in names:
        settings |= study["factors"][name]
    return settings


def effects(factors, runs):
    elo = np.array([run["elo"] for run in runs])
    for name in factors:
        on = np.array([name in run["factors"] for run in runs])
        yield name, round(float(elo[on].mean() - elo[~on].mean()), 1)


def report(study, factors, runs, players, tournament):
    """Stores and prints the rating of each run's player, and the effect of each factor."""
    by_player = {rating.pop("player"): rating for rating in tournament.summary()["ratings"]}
    runs = [run | by_player[player] for run, player in zip(runs, players, strict=True)]
    result = {"runs": runs, "effects": dict(effects(factors, runs))}
    write_json(HERE / "results" / f"{study.stem}.json", result)
    print(*runs, result["effects"], sep="\n")
