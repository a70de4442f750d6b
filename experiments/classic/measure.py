"""Five iterations of `classic` as it stands, and matches against its untrained self and UCT.

    python experiments/classic/measure.py RUN

The same command resumes.
"""

import sys
from pathlib import Path

import azjax
from azjax.core.compiling import use_compilation_cache
from azjax.core.cores import use_cores
from azjax.storage.folders import write_json

ITERATIONS, GAMES = 5, 200
# At the preset's 400, the matches would take a core hours.
SIMULATIONS = 25
METRICS = "iteration", "seconds", "games", "steps", "policy_loss", "value_loss", "game_length"

use_compilation_cache()
use_cores(1)
run = Path(sys.argv[1])
azjax.train("classic", run, iterations=ITERATIONS)
result = {"iterations": [{key: line[key] for key in METRICS} for line in azjax.Run(run).metrics]}
opponents = {
    "untrained": f"{run}@0,sims={SIMULATIONS}",
    "uct 1000": "uct,sims=1000",
}
for name, opponent in opponents.items():
    folder = run.with_name(f"{run.name} against {name}")
    summary = azjax.match(f"{run},sims={SIMULATIONS}", opponent, games=GAMES, out=folder).summary()
    del summary["players"]  # They hold paths.
    result[name] = summary
    print(name, summary, flush=True)
write_json(Path(__file__).with_name("result.json"), result)
