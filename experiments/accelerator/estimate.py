"""What would an H100 do? XLA compiles the programs for one, and their kernels are counted.

python experiments/accelerator/estimate.py [--out FILE]

README.md says what to install. Nothing is run, so every rate here is an estimate.
"""

import argparse
import collections
import dataclasses
import functools
import itertools
import json
import math
import time
from pathlib import Path

import jax
import numpy as np
from h100 import BYTES_A_SECOND, h100
from kernels import Program

import azjax
from azjax.core.compiling import Call
from azjax.core.devices import REPLICATED, SHARDED, Devices
from azjax.engines import puct_step
from azjax.engines.puct_step import LEAVES_ON_AN_ACCELERATOR, Parallelism
from azjax.learn.alphazero import AlphaZero
from azjax.learn.setup import Setup
from azjax.runs import resources
from azjax.search.building import build_search

TREE_NODES = 2**14  # as in `azjax play`
# Supposed, not measured: the least time from one kernel to the next.
LAUNCH_SECONDS = 2e-6


def build(preset, changes=()):
    config = azjax.load_config(preset, {"network.precision": "bfloat16", **dict(changes)})
    return AlphaZero(Setup.build(config, Devices([h100()])))


def forward_pass(alphazero):
    """From states to logits and values, in every slot."""
    network, state = alphazero.setup.network, alphazero.shapes

    def forward(weights, states):
        return network.apply(weights, network.inputs(states))

    program = alphazero.devices.program(forward, (REPLICATED, SHARDED), SHARDED)
    return Call(program, (state.champion, state.games.states))


def remembering(alphazero):
    search = alphazero.calls()["search"]
    samples = alphazero.devices.laid_out(
        jax.eval_shape(search.program, *search.arguments)[1], SHARDED
    )
    return Call(alphazero.remember, (alphazero.shapes.replay, samples))


def one_position(alphazero):
    """The program of `PuctEngine`, which would itself choose the devices that are here."""
    devices, game, weights = alphazero.devices, alphazero.setup.game, alphazero.shapes.champion
    search = build_search(alphazero.setup.network, alphazero.config.play)
    search = dataclasses.replace(search, keyed=True)
    states = jax.eval_shape(jax.vmap(lambda _: game.init()), np.zeros(1))
    tree = jax.eval_shape(functools.partial(search.blank, capacity=TREE_NODES), weights, states)
    grow = functools.partial(puct_step.grow, search, Parallelism(1, LEAVES_ON_AN_ACCELERATOR))
    program = devices.program(grow, REPLICATED, REPLICATED, donate_argnums=2)
    return Call(
        program, (weights, np.uint32(0), devices.laid_out(tree, REPLICATED), np.int32([0, 0]))
    )


def totals(kernels):
    copies = [kernel.written for kernel in kernels if kernel.is_copy]
    return {
        "kernels": len(kernels),
        "bytes_read": sum(kernel.read for kernel in kernels),
        "bytes_written": sum(kernel.written for kernel in kernels),
        "bytes_copied": sum(copies),
    }


def measure(call, *, positions=None, loops=False):
    """With `loops`, the figures of one turn of the longest loop too.

    There, an inner loop counts for all its turns if XLA knows them, and otherwise for one.
    `positions` are those that such a turn, or else the program, evaluates.
    """
    began = time.process_time()
    compiled = call.lower().compile()
    seconds = round(time.process_time() - began)
    program = Program(compiled.as_text())
    kernels = list(program.kernels())
    figures = totals(kernels) | {"working_memory": resources.working_bytes(compiled)}
    figures["cpu_seconds_to_compile"] = seconds
    if loops:
        outermost = itertools.groupby(kernels, lambda kernel: kernel.loops[:1])
        turn = max((list(part) for loop, part in outermost if "while" in str(loop)), key=len)
        kernels = [k for k in turn for _ in range(math.prod(map(program.turns, k.loops[1:])))]
        figures["one_turn"] = totals(kernels) | inner_parts(program, turn)
    if positions:
        times = (max((k.read + k.written) / BYTES_A_SECOND, LAUNCH_SECONDS) for k in kernels)
        figures["estimated_positions_a_second"] = round(positions / sum(times))
    return figures


def inner_parts(program, turn):
    largest = max((k for k in turn if k.is_copy), key=lambda k: k.written, default=None)
    inner = collections.Counter(kernel.loops for kernel in turn if len(kernel.loops) > 1)
    return {
        "largest_copy": largest and largest.instruction.shape,
        "inner_loops": [
            {
                "depth": len(place) - 1,
                "kernels": count,
                "turns": program.turns(place[-1]),
                "waits_for_the_host": program.waits_for_the_host(place[-1]),
            }
            for place, count in inner.items()
        ],
    }


def measurements():
    gpu = build("gpu")
    slots, calls = gpu.config.selfplay.slots, gpu.calls()
    yield "forward pass", measure(forward_pass(gpu), positions=slots)
    smaller = build("gpu", {"network.blocks": 6, "network.channels": 64})
    yield "forward pass, 6 blocks of 64", measure(forward_pass(smaller), positions=slots)
    yield "search", measure(calls["search"], positions=slots, loops=True)
    yield "remember", measure(remembering(gpu))
    yield "learning", measure(calls["learning"], positions=gpu.batch_share, loops=True)
    yield "one position", measure(one_position(gpu), loops=True)
    yield "search, classic", measure(build("classic").calls()["search"], loops=True)

    plan = resources.Plan.of_training(gpu.devices, gpu.shapes)
    yield "arrays", plan.arrays | {"earlier states": plan.earlier_states}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results/estimate.json")
    out = parser.parse_args().out
    result = {"note": "Compiled for an H100, and never run.", "jax": jax.__version__}
    for name, figures in measurements():
        print(name, figures, flush=True)
        result[name] = figures
    out.write_text(json.dumps(result, indent=2) + "\n")


if __name__ == "__main__":
    main()
