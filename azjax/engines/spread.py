"""How the search of a single position is spread over the machine."""

import contextlib
from collections.abc import Callable
from typing import Any, NamedTuple

import jax

from azjax.core.compiling import Tuning, default_device
from azjax.core.cores import allowed_cores
from azjax.core.devices import Devices

# Every core walks a copy of the tree, so past this many the walking is most of the time.
MOST_CORES = 8
# A CPU core gains little from a batch, so it takes one leaf.
LEAVES_ON_AN_ACCELERATOR = 64
# An accelerator launches over 100 small kernels for each simulation of a single position, in an
# estimated 0.4 ms. In that time a CPU core does about this much of a network's arithmetic.
CORE_FLOPS_A_SIMULATION = 20e6


class Spread(NamedTuple):
    devices: int
    leaves: int  # evaluated at once, by all the devices together
    one_thread: bool = False  # each CPU device keeps to one core
    platform: str | None = None  # by default, JAX's

    @classmethod
    def usual(cls, cores: int | None = None, flops: Callable[[], int] | None = None) -> "Spread":
        """One accelerator; or a CPU device for each core allowed, as far as JAX has them.

        `flops` counts a forward pass of the network. With it, a small network gets the CPU even
        beside an accelerator, unless the user has chosen the device.
        """
        cores, platform = min(allowed_cores(cores), MOST_CORES), default_device().platform
        if platform != "cpu" and (
            not flops or _user_chose_the_device() or flops() > cores * CORE_FLOPS_A_SIMULATION
        ):
            return cls(1, LEAVES_ON_AN_ACCELERATOR, platform=platform)
        devices = min(cores, jax.local_device_count("cpu"))
        return cls(devices, devices, one_thread=devices > 1 or cores == 1, platform="cpu")

    def mesh(self) -> Devices:
        tuning: Tuning = "one position" if self.one_thread else "usual"
        return Devices(jax.local_devices(backend=self.platform)[: self.devices], tuning)

    def in_force(self) -> contextlib.AbstractContextManager[Any]:
        """Within it, programs are built for this platform, and run there."""
        if self.platform in (None, default_device().platform):
            return contextlib.nullcontext()
        return jax.default_device(jax.local_devices(backend=self.platform)[0])


def _user_chose_the_device() -> bool:
    """By `jax.default_device`, or by a `JAX_PLATFORMS` that leaves the CPU out."""
    platforms = jax.config.values["jax_platforms"] or "cpu"
    return jax.config.values["jax_default_device"] is not None or "cpu" not in platforms
