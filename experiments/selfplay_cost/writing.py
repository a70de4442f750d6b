"""How large is a data set, and is memory flat while it is written? Linux only.

python experiments/selfplay_cost/writing.py [MODEL [POSITIONS]]
"""

import resource
import sys
import tempfile
from pathlib import Path

import azjax
from azjax.core.compiling import use_compilation_cache
from azjax.runs.datasets.generating import generate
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
        marks.append((share, peak))

    with tempfile.TemporaryDirectory() as out:
        request = make_data_request(name, Path(out), {}, False)
        shards = generate(request, model, positions, SHARD, Stop(0), progress)
        size = sum(path.stat().st_size for path in Path(out).glob("*.npz"))
    tenth = next(mark for mark in marks if mark[0] >= 0.1)
    result = {
        "bytes_a_position": round(size / sum(shard.positions for shard in shards)),
        "peak_megabytes": {"at_a_tenth": round(tenth[1]), "at_the_end": round(marks[-1][1])},
    }
    write_json(Path(__file__).with_name("results.json"), result)
    print(result)


if __name__ == "__main__":
    main()
