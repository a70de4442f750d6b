"""The CPU cores that a process may use, and a JAX device for each."""

import contextlib
import os
import warnings
from collections.abc import Iterator

import loky

from azjax.errors import UserError

# XLA makes one kernel of a loop whose turn touches few bytes. At its own limit of 1 KiB, a walk of
# the search's tree is hundreds of kernels. No option of a single program can raise it.
SMALL_LOOPS = f"--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold={2**20}"


def allowed_cores(limit: int | None = None) -> int:
    """Those that CPU affinity and a container's quota allow, and no more than `limit`."""
    if limit is not None and limit < 1:
        raise UserError(f"the cores must be 1 or more, not {limit}.", argument="cores")
    return min(loky.cpu_count(), limit or loky.cpu_count())


def use_cores(limit: int | None = None, *, warn: bool = True, small_loops: bool = False) -> None:
    """Starts JAX with a CPU device, and a thread, for each allowed core.

    Nothing changes if JAX has already started. A number of devices that the user chose is kept.
    `small_loops` starts it with `SMALL_LOOPS`, which can change a result's last bit. So it is not
    for a process that may train: a run must resume exactly where JAX had started without it.
    """
    import jax

    cores = allowed_cores(limit)
    chosen = jax.config.values["jax_num_cpu_devices"] > 0
    chosen |= "xla_force_host_platform_device_count" in os.environ.get("XLA_FLAGS", "")
    if not chosen and not jax.distributed.is_initialized():
        try:
            jax.config.update("jax_num_cpu_devices", cores)
        except RuntimeError:
            if warn and cores > 1 and jax.default_backend() == "cpu" and jax.device_count() == 1:
                warnings.warn(
                    "JAX has already started with one CPU device, so training is slower; set "
                    f"JAX_NUM_CPU_DEVICES={cores} before Python starts.",
                    stacklevel=3,
                )
            return
    threads, flags = os.environ.get("PJRT_NPROC", str(cores)), os.environ.get("XLA_FLAGS", "")
    # Flags that do not begin with a dash are the name of a file of them.
    if small_loops and flags.lstrip()[:1] in ("", "-"):
        flags = f"{SMALL_LOOPS} {flags}"
    # XLA reads these when it starts. Other programs should not inherit them.
    with _environment(PJRT_NPROC=threads, XLA_FLAGS=flags):
        jax.devices()


@contextlib.contextmanager
def _environment(**variables: str) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)
