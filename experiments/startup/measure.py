"""How long until the brain's first searched move, and in how much memory? Linux only.

python experiments/startup/measure.py | tee experiments/startup/result.txt
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

IMPORTS = "import jax, flax.nnx, mctx, optax, orbax.checkpoint, os; os._exit(0)"
GOMOCUP = f"START 15\nINFO max_memory {350 * 2**20}\n"
FIRST_MOVE = [f"{GOMOCUP}INFO max_node 1\nBEGIN"]
# Long enough to fill the tree, and then to re-root it.
FULL_TREE = [f"{GOMOCUP}INFO max_node 20000\nBEGIN", "INFO max_node 100\nTURN 0,0"]


def time_imports():
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", IMPORTS], check=True)
    return time.perf_counter() - began


def play(turns):
    """Seconds; then in megabytes, the most private memory after a move, which Gomocup's judge
    limits, and the peak with the libraries' shared pages, which Piskvork limits."""
    began, private = time.perf_counter(), 0
    with subprocess.Popen(
        ["pbrain-azjax"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as brain:
        for turn in turns:
            print(turn, file=brain.stdin, flush=True)
            next(line for line in brain.stdout if line[0].isdigit())
            lines = Path(f"/proc/{brain.pid}/status").read_text().splitlines()
            sizes = {line.split(":")[0]: int(line.split()[1]) for line in lines if "kB" in line}
            private = max(private, sizes["RssAnon"])
        return time.perf_counter() - began, private / 1024, sizes["VmHWM"] / 1024


def main():
    memory = "{:.0f} MB private, {:.0f} MB resident at the peak".format
    with tempfile.TemporaryDirectory() as cache:
        os.environ["JAX_COMPILATION_CACHE_DIR"] = cache
        seconds, *sizes = play(FIRST_MOVE)
        print(f"cold cache: {seconds:.1f} s, {memory(*sizes)}")
        pairs = [(time_imports(), play(FIRST_MOVE)[0]) for _ in range(5)]
        imports, warm = map(statistics.median, zip(*pairs, strict=True))
        print(f"imports: {imports:.1f} s; warm cache: {warm:.1f} s; ratio {warm / imports:.2f}")
        print(f"warm cache, full tree: {memory(*play(FULL_TREE)[1:])}")


if __name__ == "__main__":
    main()
