"""The CPU cores that a process may use, and a JAX device for each."""

import os
import warnings

import loky

from azjax.errors import UserError


def allowed_cores(limit: int | None = None) -> int:
    """Those that CPU affinity and a container's quota allow, and no more than `limit`."""
    if limit is not None and limit < 1:
        raise UserError(f"the cores must be 1 or more, not {limit}.", argument="cores")
    return min(loky.cpu_count(), limit or loky.cpu_count())


def use_cores(limit: int | None = None, *, warn: bool = True) -> None:
    """Starts JAX with a CPU device, and a thread, for each allowed core.

    Nothing changes if JAX has already started. A number of devices that the user chose is kept.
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
    # XLA sizes its thread pools by this when it starts. Other programs should not inherit it.
    if "PJRT_NPROC" not in os.environ:
        os.environ["PJRT_NPROC"] = str(cores)
        try:
            jax.devices()
        finally:
            del os.environ["PJRT_NPROC"]
