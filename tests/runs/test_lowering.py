"""Programs at their real size, and for absent devices. Nothing is compiled or allocated."""

import math
import re

import jax
import numpy as np
import pytest
from jax.sharding import AbstractMesh

import azjax
from azjax.config.files import preset_names
from azjax.core.compiling import Call
from azjax.core.devices import AXIS, Devices
from azjax.learn.alphazero import AlphaZero
from azjax.learn.setup import Setup

pytestmark = pytest.mark.slow
COLLECTIVE = re.compile(r"stablehlo\.(all_reduce|all_gather|all_to_all|collective_|reduce_scatter)")
TO_THE_HOST = re.compile(r"callback|stablehlo\.(send|recv|infeed|outfeed)")
CONSTANT = re.compile(r"stablehlo\.constant .* : tensor<([\dx]+)x")
# The largest in use are a game's tables, such as chess's moves.
MOST_NUMBERS = 10**6


def every_call(algorithm):
    calls = algorithm.calls()
    _, samples = jax.eval_shape(calls["search"].program, *calls["search"].arguments)
    remember = Call(algorithm.remember, (algorithm.shapes.replay, samples))
    return calls | {"first state": Call(algorithm.first_program, (None,)), "remember": remember}


def largest_constant(text):
    sizes = (math.prod(map(int, sides.split("x"))) for sides in CONSTANT.findall(text))
    return max(sizes, default=0)


def text_of(call):
    return call.lower().compiler_ir().operation.get_asm(large_elements_limit=16)


@pytest.mark.parametrize("numbers", [np.arange(60.0), np.zeros(60)], ids=["varied", "all alike"])
def test_a_large_constant_would_be_seen(numbers):
    call = Call(jax.jit(lambda x: x + numbers.reshape(3, 20)), (1.0,))
    assert largest_constant(text_of(call)) == 60


@pytest.mark.parametrize("preset", [name for name in preset_names() if name != "gpu"])
def test_no_preset_bakes_a_large_constant_into_a_program(preset):
    """The next test checks `gpu`."""
    algorithm = AlphaZero(Setup.build(azjax.load_config(preset), Devices()))
    calls = every_call(algorithm)
    if preset != "alphago-zero":  # The presets learn alike, and that is slow to trace.
        del calls["learning"]
    for name, call in calls.items():
        assert largest_constant(text_of(call)) < MOST_NUMBERS, name


def test_the_gpu_presets_programs_lower_for_eight_gpus_or_tpus():
    devices = Devices()
    devices.mesh, devices.count = AbstractMesh((8,), (AXIS,)), 8
    preset = azjax.load_config("gpu")
    changes = {  # Each device gets the whole of the preset's work.
        "selfplay.slots": 8 * preset.selfplay.slots,
        "replay.capacity": 8 * preset.replay.capacity,
        "learning.batch_size": 8 * preset.learning.batch_size,
        "network.precision": "bfloat16",
    }
    config = azjax.load_config("gpu", changes)
    for name, call in every_call(AlphaZero(Setup.build(config, devices))).items():
        exported = jax.export.export(call.program, platforms=("cuda", "tpu"))(*call.arguments)
        text = exported.mlir_module()
        assert exported.nr_devices == 8 and not TO_THE_HOST.search(text), name
        assert bool(COLLECTIVE.search(text)) == (name == "learning"), name
        assert largest_constant(text) < MOST_NUMBERS, name


def loops_within(operation):
    for region in operation.regions:
        for block in region:
            for inner in block:
                if inner.operation.name == "stablehlo.while":
                    yield inner
                yield from loops_within(inner)


def is_counted(loop):
    """Whether its condition works on single numbers alone, and so looks at no game."""
    condition = "".join(map(str, loop.regions[0].blocks[0]))
    return not re.search(r"tensor<\d+x", condition)


@pytest.mark.parametrize(("platform", "only_the_descent"), [("cuda", True), ("cpu", False)])
def test_a_gpu_waits_for_the_host_in_one_loop_of_self_play(platform, only_the_descent):
    call = AlphaZero(Setup.build(azjax.load_config("gpu"), Devices())).calls()["search"]
    module = call.program.trace(*call.arguments).lower(lowering_platforms=(platform,)).compiler_ir()
    of_unknown_length = [loop for loop in loops_within(module.operation) if not is_counted(loop)]
    assert (len(of_unknown_length) == 1) == only_the_descent
