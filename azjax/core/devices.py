"""Every device of the job, as one mesh. Games and batches are sharded; weights are replicated."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.flatten_util import ravel_pytree
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from azjax.config.parts import network_entry
from azjax.config.settings import Config
from azjax.core.batching import take
from azjax.core.compiling import Tuning, compiled, on_cpu
from azjax.core.cores import allowed_cores
from azjax.core.launching import Paced
from azjax.core.types import PRNGKey, PyTree
from azjax.errors import UserError

AXIS = "slots"
SHARDED, REPLICATED = PartitionSpec(AXIS), PartitionSpec()
# With less of a batch than this, a core spends longer exchanging gradients than finding them.
SMALLEST_BATCH_SHARE = 4


class Devices:
    """A mesh with one axis, and the programs that run on it. `tuning` picks a CPU's options."""

    def __init__(self, devices: list[jax.Device] | None = None, tuning: Tuning = "usual") -> None:
        """By default, all that JAX has."""
        self.tuning = tuning
        self.mesh = Mesh(np.array(devices or jax.devices()), (AXIS,))
        self.count = self.mesh.size
        self._share_threads = self.count > 1 and self.mesh.devices[0].platform == "cpu"

    def __str__(self) -> str:
        processes = len({device.process_index for device in self.mesh.devices})
        kind = self.mesh.devices[0].device_kind
        return f"{self.count} x {kind}" + f" in {processes} processes" * (processes > 1)

    def share(self, setting: str, total: int) -> int:
        """One device's part of a total."""
        if total % self.count:
            below = total - total % self.count
            nearest = " or ".join(str(n) for n in (below, below + self.count) if n)
            raise UserError(
                f"{setting} = {total} does not divide among {self.count} devices; use {nearest}."
            )
        return total // self.count

    def program(
        self, function: Callable[..., Any], inputs: PyTree, outputs: PyTree, **jit: Any
    ) -> Any:
        """Compiles a function of one device's part of each array.

        `inputs` and `outputs` say which are SHARDED and which REPLICATED. `jit` goes to `jax.jit`.
        """
        # Plain `jit` would put collectives inside the search's loop.
        mapped = jax.shard_map(
            function, mesh=self.mesh, in_specs=inputs, out_specs=outputs, check_vma=False
        )
        shardings = self.shardings(outputs)
        return self.paced(compiled(mapped, tuning=self.tuning, out_shardings=shardings, **jit))

    def paced(self, program: Any) -> Any:
        """A program for these devices, made safe to call without waiting for its results."""
        return Paced(program) if self._share_threads else program

    def shardings(self, layout: PyTree) -> PyTree:
        """A sharding on this mesh for each SHARDED or REPLICATED in a tree."""
        return jax.tree.map(lambda spec: NamedSharding(self.mesh, spec), layout)

    def laid_out(self, shapes: PyTree, spec: PartitionSpec) -> PyTree:
        """Shapes of arrays, as a program that is given those arrays sees them."""
        sharding = self.shardings(spec)
        return jax.tree.map(
            lambda a: jax.ShapeDtypeStruct(a.shape, a.dtype, sharding=sharding), shapes
        )

    def put(self, tree: PyTree, spec: PartitionSpec) -> PyTree:
        """Places NumPy arrays, of which every process holds the same whole."""
        sharding = self.shardings(spec)
        return jax.tree.map(
            lambda a: jax.make_array_from_callback(a.shape, sharding, a.__getitem__), tree
        )


def choose_devices(
    config: Config, limit: int | None = None, *, learns: bool = True, has_slots: bool = True
) -> Devices:
    """Every accelerator, or every device of a cluster. On one CPU, as many as the work suits."""
    if not on_cpu() or jax.process_count() > 1:
        return Devices()
    cores = allowed_cores(limit)
    count = most_devices(
        min(jax.device_count(), limit or jax.device_count()),
        slots=config.selfplay.slots if has_slots and not config.data.path else None,
        batch_size=config.learning.batch_size if learns else None,
    )
    # Spare cores can share a network's kernels, unless those are small.
    one_thread = 2 * count > cores or network_entry(config.network.architecture).has_small_kernels
    return Devices(jax.devices()[:count], "one thread" if one_thread else "usual")


def most_devices(cores: int, slots: int | None, batch_size: int | None) -> int:
    """How many of the cores can have equal shares of the slots and of each batch.

    >>> [most_devices(cores, slots=48, batch_size=48) for cores in (2, 5, 8, 10, 64)]
    [2, 4, 8, 8, 12]
    """
    most = min(cores, batch_size // SMALLEST_BATCH_SHARE) if batch_size else cores
    totals = [total for total in (slots, batch_size) if total]
    fitting = [n for n in range(1, most + 1) if all(total % n == 0 for total in totals)]
    return max(fitting, default=1)


def describe_cores(devices: Devices, limit: int | None) -> str:
    """For the start of a run on one CPU: the cores that get work of their own, and why not all."""
    if not on_cpu() or jax.process_count() > 1:
        return ""
    cores = allowed_cores(limit)
    words = f" Cores with work of their own: {min(devices.count, cores)} of {cores}"
    if devices.count >= cores:
        return f"{words}."
    if jax.device_count() < cores:
        return f"{words}, since JAX was started with too few devices."
    step = SMALLEST_BATCH_SHARE * cores
    return f"{words}; for all, set selfplay.slots and learning.batch_size to multiples of {step}."


def own_key(key: PRNGKey) -> jax.Array:
    """Inside a `program`: a different key on each device."""
    return jax.random.fold_in(key, jax.lax.axis_index(AXIS))


def shared_out(function: Callable[[PRNGKey, PyTree], PyTree], devices: int) -> Callable[..., Any]:
    """For a `program` whose devices all hold one batch: each maps its share, and all get the whole.

    `function` takes a key and a batch, and gives a batch of numbers that float32 holds exactly.
    """

    def on_own_share(key: PRNGKey, batch: PyTree) -> PyTree:
        shares = jax.tree.map(lambda a: a.reshape(devices, -1, *a.shape[1:]), batch)
        # As one array, since the devices wait for each other once for each that they exchange.
        flat, unflatten = ravel_pytree(
            function(own_key(key), take(shares, jax.lax.axis_index(AXIS)))
        )
        results = jax.vmap(unflatten)(jax.lax.all_gather(flat, AXIS))
        return jax.tree.map(lambda a: a.reshape(-1, *a.shape[2:]), results)

    return function if devices == 1 else on_own_share
