"""Trains on from one model with changed settings, for equal processor time, and rates the results.

    python experiments/plateau/forks.py STUDY.toml START OUT

A study gives `seconds`, `games`, the `common` changes to start.toml, and `factors`, each a table of
further changes. The command resumes.
"""

import json
import time

from factorial import HERE, OPENINGS, design, read_study, report, settings_with

import azjax
from azjax.core.compiling import use_compilation_cache
from azjax.core.cores import use_cores
from azjax.storage.folders import write_json

SIMULATIONS = 48


def train(start, run, overrides, seconds):
    """The clock starts with the first learning, so that it leaves out compilation."""
    done = run.with_suffix(".json")
    began = []

    def out_of_time(metrics, model):
        if metrics["policy_loss"] is not None and not began:
            began.append(time.process_time())
        return bool(began) and time.process_time() - began[0] > seconds

    if not done.exists():
        settings = {"overrides": overrides, "init": start, "callback": out_of_time}
        model = azjax.train(HERE / "start.toml", run, iterations=10**6, cores=1, **settings)
        write_json(done, {"positions": model.card["positions"]})
    return json.loads(done.read_text())


def main():
    arguments, study = read_study(__doc__, "start", "out")
    use_compilation_cache()
    use_cores(1)

    runs, players = [], [f"{arguments.start},sims={SIMULATIONS}"]
    for number, names in enumerate(design(study["factors"])):
        overrides = settings_with(study, names) | {"seed": number + 1}
        folder = arguments.out / str(number)
        trained = train(arguments.start, folder, overrides, study["seconds"])
        runs.append({"factors": names} | trained)
        players.append(f"{folder},sims={SIMULATIONS}")
        print(runs[-1], flush=True)

    tournament = azjax.match(*players, games=study["games"], openings=OPENINGS)
    report(arguments.study, study["factors"], runs, players[1:], tournament)


if __name__ == "__main__":
    main()
