"""What differs from one accelerator to the next. JAX is imported only where it is needed."""

import contextlib
import os
import re
import shutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import jax
    from jax.typing import DTypeLike

# NVIDIA's compute capability from the A100 on. A T4 has 7.5, and a V100 7.0.
FIRST_WITH_BFLOAT16 = 8


def take_memory_as_needed() -> None:
    """For a process that only plays, so that it can run beside training.

    JAX would take 75% of a GPU when it starts. Once it has started, this changes nothing.
    """
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def fastest_precision(device: "jax.Device") -> str:
    """bfloat16 where the device computes in it. Elsewhere XLA would convert it back and forth.

    An older GPU has float16, but small gradients vanish in that.
    """
    if device.platform == "cpu":
        return "float32"
    nvidia = re.fullmatch(r"(\d+)\.\d+", str(getattr(device, "compute_capability", "")))
    return "float32" if nvidia and int(nvidia[1]) < FIRST_WITH_BFLOAT16 else "bfloat16"


def products_in(dtype: "DTypeLike") -> contextlib.AbstractContextManager[object]:
    """Within it, float32 means float32. Left alone, an NVIDIA GPU rounds the factors of a product
    or a convolution to TF32, and a TPU to bfloat16. Gradients keep the precision of their product.
    """
    import jax

    if dtype == "float32":
        return jax.default_matmul_precision("highest")
    return contextlib.nullcontext()


def idle_gpu_advice() -> str | None:
    """If NVIDIA's driver is installed and JAX, without being told to, runs on the CPU."""
    import jax

    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    chosen = hidden or jax.config.values["jax_platforms"]
    if chosen or jax.default_backend() != "cpu" or not shutil.which("nvidia-smi"):
        return None
    return (
        f'JAX cannot use this NVIDIA GPU; run: pip install "jax[cuda13]=={jax.__version__}", or '
        "cuda12 in place of cuda13 if the driver is older than 580 or the GPU older than a T4."
    )
