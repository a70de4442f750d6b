"""Teaches one data set to new networks under changed settings, and rates what they learnt.

    python experiments/plateau/fixed_data.py STUDY.toml DATA OUT

A study gives `games`, the `common` changes to the laptop preset, and `factors`, each a table of
further changes. The command resumes.
"""

import multiprocessing

from factorial import OPENINGS, design, read_study, report, settings_with

import azjax
from azjax.core.compiling import use_compilation_cache
from azjax.core.cores import allowed_cores

SIMULATIONS = 48
LOSSES = "policy_loss", "held_out_policy_loss", "value_loss", "held_out_value_loss"


def train(data, run, overrides):
    use_compilation_cache()
    azjax.train("laptop", run, overrides=overrides, data=data, cores=1)
    last = azjax.Run(run).metrics[-1]
    return {name: round(last[name], 4) for name in LOSSES}


def main():
    arguments, study = read_study(__doc__, "data", "out")
    use_compilation_cache()

    trials = design(study["factors"])
    folders = [arguments.out / str(number) for number in range(len(trials))]
    jobs = [
        (arguments.data, folder, settings_with(study, names) | {"seed": int(folder.name)})
        for folder, names in zip(folders, trials, strict=True)
    ]
    with multiprocessing.get_context("spawn").Pool(allowed_cores()) as pool:
        # The later trials are mostly the slower, so they go first.
        losses = pool.starmap(train, jobs[::-1], chunksize=1)[::-1]
    runs = [{"factors": names} | loss for names, loss in zip(trials, losses, strict=True)]
    print(*runs, sep="\n", flush=True)

    players = [f"{folder},sims={SIMULATIONS}" for folder in folders]
    tournament = azjax.match(*players, games=study["games"], openings=OPENINGS)
    report(arguments.study, study["factors"], runs, players, tournament)


if __name__ == "__main__":
    main()
