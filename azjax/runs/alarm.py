"""How a process of a cluster tells the others that it has failed.

To the others, a failure would otherwise look like a lost host. The two differ in what to do next:
the same commands will fail in the same way, but may well get past a lost host.
"""

import contextlib
import json
import time
from typing import Any, NamedTuple

import jax
from jax._src import distributed  # The coordinator's store has no public name.

KEY = "azjax-alarm"
LISTEN_SECONDS = 0.25
ANSWER_SECONDS = 10


class Failure(NamedTuple):
    process: int
    status: int  # that it exits with
    cause: str


def sound_alarm(status: int, cause: str) -> None:
    """Nothing happens if the coordinator is lost."""
    # `jax.process_index` would start the devices, and that may be what has failed.
    failure = Failure(distributed.global_state.process_id, status, cause)
    with contextlib.suppress(jax.errors.JaxRuntimeError):
        _coordinator().key_value_set(f"{KEY}/{failure.process}", json.dumps(failure))


def wait_for_alarm() -> Failure | None:
    """The failure, once every process has heard of it; None if any of them is lost."""
    coordinator = _coordinator()
    try:
        while not (alarms := coordinator.key_value_dir_get(KEY)):
            time.sleep(LISTEN_SECONDS)
        coordinator.wait_at_barrier(KEY, 1000 * ANSWER_SECONDS)
    except jax.errors.JaxRuntimeError:
        return None
    return Failure(*json.loads(alarms[0][1]))


def _coordinator() -> Any:
    return distributed.global_state.client
