"""How azjax's programs are compiled, and where compiled programs are kept."""

import functools
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import platformdirs

from azjax.compile_cache import drop_entries_when_unreadable


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def has_idle_nvidia_gpu() -> bool:
    """True if the driver is installed and JAX, without being told to, runs on the CPU."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    chosen = hidden or jax.config.values["jax_platforms"]
    return not chosen and on_cpu() and shutil.which("nvidia-smi") is not None


@functools.cache
def _compiler_options() -> dict[str, Any]:
    fastest = {
        # These kernels pool fastest, but run small convolutions at half Eigen's speed.
        "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_REDUCE",
        "xla_cpu_prefer_vector_width": 512,  # or half of each AVX-512 register lies idle
    }
    options = fastest if on_cpu() else {}
    try:
        jax.jit(lambda: 0, compiler_options=options).lower().compile()
    except jax.errors.JaxRuntimeError:  # The option is experimental: a later JAX may drop it.
        return {}
    return options


def compiled(function: Callable[..., Any], **jit_arguments: Any) -> Callable[..., Any]:
    """`jax.jit` with the fastest compiler options known. For outermost functions only."""
    return jax.jit(function, compiler_options=_compiler_options(), **jit_arguments)


def use_compilation_cache() -> None:
    """Keeps compiled programs in `JAX_COMPILATION_CACHE_DIR`, or else the user's cache folder."""
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", platformdirs.user_cache_dir("azjax"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)
    drop_entries_when_unreadable(Path(jax.config.values["jax_compilation_cache_dir"]))
