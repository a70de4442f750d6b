"""Every device of the job, as one mesh. Games and batches are split over it; weights are copied."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from azjax.compiling import compiled
from azjax.errors import UserError

AXIS = "slots"
SPLIT, COPIED = PartitionSpec(AXIS), PartitionSpec()


class Devices:
    def __init__(self, devices: list[Any] | None = None) -> None:
        self.mesh = Mesh(np.array(devices or jax.devices()), (AXIS,))
        self.count = self.mesh.size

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

    def program(self, function: Callable[..., Any], inputs: Any, outputs: Any, **jit: Any) -> Any:
        """Compiles a function of one device's part of each array."""
        # Plain `jit` would put collectives inside the search's loop.
        mapped = jax.shard_map(
            function, mesh=self.mesh, in_specs=inputs, out_specs=outputs, check_vma=False
        )
        return compiled(mapped, out_shardings=self.shardings(outputs), **jit)

    def shardings(self, layout: Any) -> Any:
        return jax.tree.map(lambda spec: NamedSharding(self.mesh, spec), layout)

    def put(self, tree: Any, spec: PartitionSpec) -> Any:
        """Places NumPy arrays, of which every process holds the same whole."""
        sharding = self.shardings(spec)
        return jax.tree.map(
            lambda a: jax.make_array_from_callback(a.shape, sharding, a.__getitem__), tree
        )


def own_key(key: jax.Array) -> jax.Array:
    """Inside a `program`: a different key on each device."""
    return jax.random.fold_in(key, jax.lax.axis_index(AXIS))
