"""How long until the brain's first searched move, and in how much memory? Linux only.

python experiments/startup/measure.py
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time

IMPORTS = [
    sys.executable,
    "-c",
    "import jax, flax.nnx, mctx, optax, orbax.checkpoint, os; os._exit(0)",
]
FIRST_MOVE = b"START 15\nINFO max_node 1\nBEGIN\nEND\n"
# Long enough to fill the tree, and then to re-root it.
FULL_TREE = b"START 15\nINFO max_node 10000\nBEGIN\nTURN 0,0\nEND\n"


def run(command: list[str], commands: bytes = b"") -> tuple[float, float]:
    """Seconds, and peak resident megabytes."""
    began = time.perf_counter()
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    process.stdin.write(commands)
    process.stdin.close()
    usage = os.wait4(process.pid, 0)[2]
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:
        os.environ["JAX_COMPILATION_CACHE_DIR"] = cache
        print("cold cache: {:.1f} s, {:.0f} MB".format(*run(["pbrain-azjax"], FIRST_MOVE)))
        pairs = [(run(IMPORTS)[0], run(["pbrain-azjax"], FIRST_MOVE)[0]) for _ in range(5)]
        imports, warm = map(statistics.median, zip(*pairs, strict=True))
        print(f"imports: {imports:.1f} s; warm cache: {warm:.1f} s; ratio {warm / imports:.2f}")
        print(f"warm cache, full tree: {run(['pbrain-azjax'], FULL_TREE)[1]:.0f} MB")


if __name__ == "__main__":
    main()
