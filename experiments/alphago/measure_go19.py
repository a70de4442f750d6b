"""How often does stage 1 predict a professional's move on 19x19?

python experiments/alphago/measure_go19.py DIR [RECORDS]
"""

import sys
from pathlib import Path

from jobs import Job, Ledger

import azjax
from azjax.records.reading import find_records
from azjax.records.record import Choices
from azjax.storage.folders import write_json

DEBIANS_GAMES = "/usr/share/goban"  # goban-original-games


def main():
    folder, records = Path(sys.argv[1]), sys.argv[2] if sys.argv[2:] else DEBIANS_GAMES
    ledger, run = Ledger(folder / "jobs"), folder / "alphago"
    command = ["alphago", records, "--size", 19, "--run", run, "--last-stage", 1]
    command += ["--set", "policy.data.opening_moves=1000"]  # Single games are held out.
    if ledger.run([Job("policy", lambda: command)]):
        sys.exit(1)
    games, policy = list(find_records(run / "records", Choices())), azjax.Run(run / "policy")
    results = {
        "games": len(games),
        "moves": sum(len(game.moves) for game in games),
        "CPU minutes": round(ledger.minutes("policy"), 1),
        "held out": policy.config.data.model_dump(include={"held_out", "held_out_positions"}),
        "accuracy by samples learnt from": {
            row["positions"]: round(row["held_out_accuracy"], 4) for row in policy.metrics
        },
    }
    write_json(Path(__file__).with_name("results_go19.json"), results, indent=1)


if __name__ == "__main__":
    main()
