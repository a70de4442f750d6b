"""Rates one model under changed settings of its search.

    python experiments/plateau/play_settings.py STUDY.toml MODEL

A study gives `games`, the `common` options of the player, and `factors`, each a table of further
options.
"""

import argparse
import tomllib
from pathlib import Path

from factorial import OPENINGS, design, report, settings_with

import azjax
from azjax.core.compiling import use_compilation_cache


def player(model, study, names):
    options = settings_with(study, names)
    return ",".join([model, *(f"{key}={value}" for key, value in options.items())])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", type=Path)
    parser.add_argument("model")
    arguments = parser.parse_args()
    study = tomllib.loads(arguments.study.read_text())
    use_compilation_cache()

    runs = [{"factors": names} for names in design(study["factors"])]
    players = [player(arguments.model, study, run["factors"]) for run in runs]
    tournament = azjax.match(*players, games=study["games"], openings=OPENINGS)
    report(arguments.study, study["factors"], runs, players, tournament)


if __name__ == "__main__":
    main()
