"""How azjax's programs are compiled, and where compiled programs are kept."""

import concurrent.futures
import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

import jax
import platformdirs
from jax.custom_batching import sequential_vmap

from azjax.core.compile_cache import drop_entries_when_unreadable, trim_cache
from azjax.core.types import PyTree


def default_device() -> jax.Device:
    """Where a program runs unless its arguments lie elsewhere; `jax.default_device` changes it."""
    chosen = jax.config.values["jax_default_device"]
    if chosen is None or isinstance(chosen, str):
        return jax.local_devices(backend=chosen)[0]
    return chosen


def on_cpu() -> bool:
    """Whether programs run on a CPU, unless their arguments lie elsewhere."""
    return default_device().platform == "cpu"


Tuning = Literal["usual", "one thread", "run once"]
USUAL_OPTIONS = {
    # These kernels pool fastest, but run small convolutions at half Eigen's speed.
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_REDUCE",
    "xla_cpu_prefer_vector_width": 512,  # or half of each AVX-512 register lies idle
    "xla_llvm_disable_expensive_passes": True,  # they slow compiling, and gain nothing here
}
# Where every core has a device of its own, splitting a kernel among threads only costs time.
ONE_THREAD_OPTIONS = {
    "xla_cpu_multi_thread_eigen": False,
    "xla_cpu_enable_concurrency_optimized_scheduler": False,
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner,tree_reduction_rewriter",
}
CPU_OPTIONS: dict[Tuning, dict[str, Any]] = {
    "usual": USUAL_OPTIONS,
    "one thread": {
        **USUAL_OPTIONS,
        **ONE_THREAD_OPTIONS,
        "xla_cpu_experimental_ynn_fusion_type": (
            "LIBRARY_FUSION_TYPE_REDUCE,LIBRARY_FUSION_TYPE_DOT"
        ),
    },
    # These compile in a third of the time.
    "run once": {"xla_backend_optimization_level": 0, "xla_cpu_use_fusion_emitters": False},
}


@functools.cache
def _cpu_options(tuning: Tuning) -> dict[str, Any]:
    """They are experimental, so each JAX gets those that it has."""
    options = CPU_OPTIONS[tuning]
    if _are_known(options):
        return options
    return {name: value for name, value in options.items() if _are_known({name: value})}


def _are_known(options: dict[str, Any]) -> bool:
    try:
        jax.jit(lambda: 0, compiler_options=options).lower().compile()
    except jax.errors.JaxRuntimeError:
        return False
    return True


def compiled(
    function: Callable[..., Any], *, tuning: Tuning = "usual", **jit_arguments: Any
) -> Callable[..., Any]:
    """`jax.jit` with the fastest compiler options known. For outermost functions only.

    Args:
        function: as `jax.jit` takes it.
        tuning: picks a CPU's options. `one thread` suits a device for each core, and `run once`
            compiles fastest.
        jit_arguments: those of `jax.jit`, such as `static_argnums`.
    """
    options = _cpu_options(tuning) if on_cpu() else {}
    return jax.jit(function, compiler_options=options, **jit_arguments)


def row_by_row(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function that loops for as long as its data needs: on a CPU, its `vmap` takes one row
    at a time. Then no row waits for the longest, and XLA makes each small loop one kernel."""
    return sequential_vmap(function) if on_cpu() else function


class Call(NamedTuple):
    """A jitted function, and arguments or their shapes: enough to compile it before its use."""

    program: Any
    arguments: tuple[PyTree, ...]

    def lower(self) -> jax.stages.Lowered:
        """The program for these arguments, traced and ready to compile."""
        return self.program.lower(*self.arguments)


@contextlib.contextmanager
def compiling_meanwhile(lowered: Iterable[jax.stages.Lowered]) -> Iterator[None]:
    """Compiles programs on other threads during the block, and waits for them after it.

    The jitted functions that they came from then find them ready.
    """
    with concurrent.futures.ThreadPoolExecutor() as pool:
        compiling = [pool.submit(program.compile) for program in lowered]
        yield
    for future in compiling:
        future.result()


def cache_folder() -> str:
    """`JAX_COMPILATION_CACHE_DIR`, or else the user's cache folder."""
    chosen = jax.config.values["jax_compilation_cache_dir"]
    return platformdirs.user_cache_dir("azjax") if chosen is None else chosen


def use_compilation_cache() -> None:
    """Keeps compiled programs in the cache folder. A cluster of GPUs needs one to be chosen.

    Its processes share out the timing of kernels, and only the first writes to the cache. If that
    one alone found a program there, the others would wait for its share of the timings.
    """
    is_chosen = jax.config.values["jax_compilation_cache_dir"] is not None
    if not is_chosen and jax.distributed.is_initialized() and jax.default_backend() == "gpu":
        return
    jax.config.update("jax_compilation_cache_dir", cache_folder())
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)
    if not is_chosen:  # A folder that the user chose may hold other programs' entries.
        trim_cache(Path(cache_folder()))
    drop_entries_when_unreadable(Path(jax.config.values["jax_compilation_cache_dir"]))
