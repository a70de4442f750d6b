"""Does the memory formula hold? Beside it is what XLA has planned for the compiled programs.

python experiments/scaling/memory.py [PRESET...]
"""

import sys

import jax

import azjax
from azjax.core.devices import Devices
from azjax.learn.alphazero import AlphaZero
from azjax.learn.setup import Setup
from azjax.runs import memory


def main():
    for preset in sys.argv[1:] or ("tiny", "laptop", "gpu"):
        alphazero = AlphaZero(Setup.build(azjax.load_config(preset), Devices()))
        needs = memory.training_needs(alphazero)
        programs = dict(zip(("search", "learning"), alphazero.lowered(), strict=True))
        parameters = sum(leaf.size for leaf in jax.tree.leaves(alphazero.setup.network.shapes))
        print(f"{preset}: {parameters:,} parameters; expected {memory.describe(needs)}")
        for name, program in programs.items():
            planned = program.compile().memory_analysis().temp_size_in_bytes
            print(f"  {name}: XLA plans {memory.format_bytes(planned)}", flush=True)


if __name__ == "__main__":
    main()
