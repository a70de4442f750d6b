"""How the search of a single position is spread over the machine."""

from typing import NamedTuple

import jax

from azjax.core.compiling import Tuning, on_cpu
from azjax.core.cores import allowed_cores
from azjax.core.devices import Devices

# Every core walks a copy of the tree, so past this many the walking is most of the time.
MOST_CORES = 8
# A CPU core gains little from a batch, so it takes one leaf.
LEAVES_ON_AN_ACCELERATOR = 64


class Spread(NamedTuple):
    devices: int
    leaves: int  # evaluated at once, by all the devices together
    one_thread: bool = False  # each CPU device keeps to one core

    @classmethod
    def usual(cls, cores: int | None = None) -> "Spread":
        """One accelerator; or a CPU device for each core allowed, as far as JAX has them."""
        if not on_cpu():
            return cls(1, LEAVES_ON_AN_ACCELERATOR)
        cores = allowed_cores(cores)
        devices = min(cores, MOST_CORES, jax.local_device_count())
        return cls(devices, leaves=devices, one_thread=devices > 1 or cores == 1)

    def mesh(self) -> Devices:
        tuning: Tuning = "one position" if self.one_thread else "usual"
        return Devices(jax.local_devices()[: self.devices], tuning)
