"""Several CPU devices, of which one is slow. JAX fixes their number, so each has a new process."""

import concurrent.futures
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import azjax
from azjax.core.devices import AXIS, REPLICATED, Devices
from azjax.core.launching import MOST_THREADS
from azjax.learn.alphazero import AlphaZero
from azjax.learn.setup import Setup
from azjax.learn.steps import finish
from tests.helpers import QUICK_RUN, with_devices

pytestmark = pytest.mark.slow
# Well past the room in XLA's queue for a device.
CALLS = 100


def delay():
    """Zero, for which the first device takes some milliseconds."""
    turns = jnp.where(jax.lax.axis_index(AXIS) == 0, 100, 0)
    waves = jax.lax.fori_loop(0, turns, lambda _, x: jnp.sin(x), jnp.ones(4000))
    return jnp.float32(waves.sum() < 0)


def check_exchanges():
    devices = Devices()

    def add_one(total):
        return jax.lax.pmean(total + 1 + delay(), AXIS)

    counters = [
        devices.program(add_one, REPLICATED, REPLICATED, donate_argnums=given) for given in ((), 0)
    ]
    on_one_device = jax.jit(lambda x: jnp.sin(x @ x))

    def count_up(count):
        total = devices.put(np.float32(0), REPLICATED)
        for _ in range(CALLS):
            total = count(total)
        return float(total)

    with concurrent.futures.ThreadPoolExecutor(2 + MOST_THREADS) as threads:
        totals = [threads.submit(count_up, counter) for counter in counters]
        for _ in range(10 * CALLS):
            threads.submit(lambda: jax.device_get(on_one_device(np.ones((60, 60), np.float32))))
    assert [total.result() for total in totals] == [CALLS, CALLS]


def slowed_optimiser(rate):
    wait = optax.stateless(lambda updates, _: optax.tree.scale(1 + delay(), updates))
    return optax.chain(wait, optax.adam(rate))


def check_training():
    """With no runner, so nothing waits between the steps."""
    settings = {"learning.optimiser": f"{__name__}:slowed_optimiser", "learning.reuse": CALLS / 2}
    config = azjax.load_config("tiny", QUICK_RUN | settings | {"selfplay.moves": 8})
    algorithm = AlphaZero(Setup.build(config, Devices()))
    state = algorithm.init()
    for _ in range(2):
        state, metrics = algorithm.summarise(finish(algorithm.iteration(state)))
    assert metrics["steps"] >= CALLS


@pytest.mark.parametrize(
    ("check", "devices"),
    [*(("check_exchanges", count) for count in (2, 4, 8, 16)), ("check_training", 4)],
)
def test_a_slow_device_causes_no_deadlock(check, devices):
    code = f"from tests.core.test_launching import {check}; {check}()"
    environment = with_devices(devices) | {"PJRT_NPROC": str(devices)}
    result = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True, timeout=300
    )
    assert result.returncode == 0, result.stderr
