"""Does the memory formula hold? Beside it is what XLA has planned for the compiled programs.

python experiments/scaling/memory.py [PRESET...]
"""

import sys

import jax

import azjax
from azjax.config.plugins import Plugins
from azjax.core.devices import Devices
from azjax.runs import memory
from azjax.runs.alphazero import AlphaZero


def main():
    for preset in sys.argv[1:] or ("tiny", "laptop", "gpu"):
        plan = AlphaZero(azjax.load_config(preset), Plugins(), Devices())
        needs, programs = (
            plan.memory(),
            dict(zip(("search", "learning"), plan.lowered(), strict=True)),
        )
        parameters = sum(leaf.size for leaf in jax.tree.leaves(plan.network.shapes))
        print(f"{preset}: {parameters:,} parameters; expected {memory.describe(needs)}")
        for name, program in programs.items():
            planned = program.compile().memory_analysis().temp_size_in_bytes
            print(f"  {name}: XLA plans {memory.format_bytes(planned)}", flush=True)


if __name__ == "__main__":
    main()
