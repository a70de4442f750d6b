"""Rates one model under changed settings of its search.

    python experiments/plateau/play_settings.py STUDY.toml MODEL

A study gives `games`, the `common` options of the player, and `factors`, each a table of further
options.
"""

from factorial import OPENINGS, design, read_study, report, settings_with

import azjax
from azjax.core.compiling import use_compilation_cache


def player(model, study, names):
    options = settings_with(study, names)
    return ",".join([str(model), *(f"{key}={value}" for key, value in options.items())])


def main():
    arguments, study = read_study(__doc__, "model")
    use_compilation_cache()

    runs = [{"factors": names} for names in design(study["factors"])]
    players = [player(arguments.model, study, run["factors"]) for run in runs]
    tournament = azjax.match(*players, games=study["games"], openings=OPENINGS)
    report(arguments.study, study["factors"], runs, players, tournament)


if __name__ == "__main__":
    main()
