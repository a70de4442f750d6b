"""What does writing a data set cost, beside self-play alone, and is memory flat? Linux only.

python experiments/selfplay_cost/writing.py [MODEL [POSITIONS]]
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import jax
import numpy as np

import azjax
from azjax.core.compiling import use_compilation_cache
from azjax.runs.datasets.generating import generate
from azjax.runs.datasets.generator import Generator, fit_to_devices
from azjax.runs.datasets.request import make_data_request
from azjax.runs.runner import Stop
from azjax.storage.folders import write_json

SHARD = 500


def main():
    use_compilation_cache()
    name, positions = [*sys.argv[1:2], "gomoku15"][0], int([*sys.argv[2:3], 10_000][0])
    model, marks = azjax.load(name), []

    def progress(share):
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        marks.append((share, time.process_time(), peak))

    with tempfile.TemporaryDirectory() as out:
        request = make_data_request(name, Path(out), {}, False)
        shards = generate(request, model, positions, SHARD, Stop(0), progress)
        size = sum(path.stat().st_size for path in Path(out).glob("*.npz"))
    tenth = next(mark for mark in marks if mark[0] >= 0.1)
    writing = (marks[-1][1] - marks[0][1]) / (len(marks) - 1)

    # The same moves again, with nothing kept.
    generator = Generator(model, *fit_to_devices(request, model, positions))
    seed = np.array([0, 1], np.uint32)
    games, times = generator.start(seed), []
    for move in range(len(marks)):
        games, _ = jax.block_until_ready(generator.move(seed, move, games))
        times.append(time.process_time())
    bare = (times[-1] - times[0]) / (len(times) - 1)
    result = {
        "bytes_a_position": round(size / sum(shard.positions for shard in shards)),
        "peak_megabytes": {"at_a_tenth": round(tenth[2]), "at_the_end": round(marks[-1][2])},
        "cpu_seconds_a_move": {"bare": round(bare, 4), "writing": round(writing, 4)},
        "share_of_rate_kept": round(bare / writing, 3),
    }
    write_json(Path(__file__).with_name("results.json"), result)
    print(result)


if __name__ == "__main__":
    main()
