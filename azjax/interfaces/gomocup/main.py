"""The brain's process: its arguments, and its standard streams."""

import argparse
import gc
import os
import sys

from azjax.interfaces.gomocup.background import BackgroundModel
from azjax.interfaces.gomocup.protocol import Brain
from azjax.storage.catalogue import DEFAULT_MODEL


def main() -> None:
    parser = argparse.ArgumentParser("pbrain-azjax", description="Play by the Gomocup protocol.")
    parser.add_argument(
        "--model",
        default=os.environ.get("AZJAX_MODEL") or DEFAULT_MODEL,
        help=f"a model or a run; by default AZJAX_MODEL, or else {DEFAULT_MODEL}",
    )
    parser.add_argument("--trust", action="store_true", help="import the code that it names")
    arguments = parser.parse_args()

    # Piskvork forfeits a brain for one stray line, and native libraries write past `sys.stderr`.
    replies = os.fdopen(os.dup(1), "w", encoding="ascii", errors="backslashreplace", newline="\n")
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)

    # Full collections over JAX's many objects slow the start, and hold up replies meanwhile.
    gc.set_threshold(20_000, 10, 1000)
    # A quick move gives way to the loading thread dozens of times, and waits this long each time.
    sys.setswitchinterval(0.0005)
    model = BackgroundModel(arguments.model, arguments.trust)
    brain = Brain(model, lambda line: print(line, file=replies, flush=True))
    try:
        with os.fdopen(0, encoding="utf-8-sig", errors="replace") as commands:
            brain.serve(commands)
    finally:
        # A normal exit would wait for a compilation in the other thread.
        os._exit(0)
