"""How azjax's programs are compiled, and where compiled programs are kept."""

import functools
import os
import shutil
from collections.abc import Callable
from typing import Any

import jax
import platformdirs


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def has_idle_nvidia_gpu() -> bool:
    """True if the driver is installed and JAX, without being told to, runs on the CPU."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    chosen = hidden or jax.config.values["jax_platforms"]
    return not chosen and on_cpu() and shutil.which("nvidia-smi") is not None


CPU_OPTIONS = {
    # These kernels pool fastest, but run small convolutions at half Eigen's speed.
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_REDUCE",
    "xla_cpu_prefer_vector_width": 512,  # or half of each AVX-512 register lies idle
}
# Where every core has a device of its own, splitting a kernel among threads only costs time.
ONE_THREAD_OPTIONS = CPU_OPTIONS | {
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_REDUCE,LIBRARY_FUSION_TYPE_DOT",
    "xla_cpu_multi_thread_eigen": False,
    "xla_cpu_enable_concurrency_optimized_scheduler": False,
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner,tree_reduction_rewriter",
}


@functools.cache
def _compiler_options(one_thread: bool) -> dict[str, Any]:
    if not on_cpu():
        return {}
    options = ONE_THREAD_OPTIONS if one_thread else CPU_OPTIONS
    try:
        jax.jit(lambda: 0, compiler_options=options).lower().compile()
    except jax.errors.JaxRuntimeError:  # The options are experimental: a later JAX may drop one.
        return {}
    return options


def compiled(
    function: Callable[..., Any], *, one_thread: bool = False, **jit_arguments: Any
) -> Callable[..., Any]:
    """`jax.jit` with the fastest compiler options known. For outermost functions only.

    With `one_thread`, a CPU does not split kernels among its cores.
    """
    return jax.jit(function, compiler_options=_compiler_options(one_thread), **jit_arguments)


def use_compilation_cache() -> None:
    """Keeps compiled programs in `JAX_COMPILATION_CACHE_DIR`, or else the user's cache folder."""
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", platformdirs.user_cache_dir("azjax"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)
