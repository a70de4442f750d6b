"""A model's engine, from weights and programs that are stored ready to run.

Importing Flax and tracing the search take most of a warm start, and more memory than a tournament
leaves. An engine that was compiled ahead of time does neither, whatever its network is.
"""

import concurrent.futures
import contextlib
import functools
import hashlib
import importlib.metadata
import os
import pickle
import platform
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.experimental.compilation_cache import compilation_cache

import azjax
from azjax.config.settings import GameConfig
from azjax.core.batching import stack
from azjax.core.compile_cache import StoredProgram, remove_least_used
from azjax.core.compiling import Call, cache_folder, compiled, on_cpu
from azjax.core.stepping import advancing_program
from azjax.core.types import Params, State
from azjax.engines.engine import Engine
from azjax.engines.puct_engine import PuctEngine
from azjax.engines.puct_step import Parallelism, PuctPrograms, Shape, StoredPrograms
from azjax.engines.with_priors import WithPriors
from azjax.engines.with_prover import WithProver
from azjax.games.gomoku.game import Gomoku
from azjax.models.fitting import fitted_to
from azjax.search.evaluators import UniformEvaluator
from azjax.search.puct import Puct
from azjax.storage import folders
from azjax.storage.catalogue import MAIN, ModelSpec, find_model, trusted_spec

LIBRARIES = "jax", "jaxlib", "flax", "mctx", "numpy"
COMPILER_VARIABLES = "XLA_FLAGS", "JAX_DISABLE_MOST_OPTIMIZATIONS"
TRACING_SETTINGS = "jax_enable_x64", "jax_default_matmul_precision", "jax_default_prng_impl"
# Each model, game and version leaves files. One `--warm` stores up to eight, and needs them all.
MAX_CACHE_BYTES, MIN_CACHE_FILES = 256 * 2**20, 8


class CompiledEngine(NamedTuple):
    """All that an engine runs, for one model, one game of Gomoku and one `Shape` of search."""

    weights: list[np.ndarray]  # the leaves of the network's
    search: dict[str, StoredProgram]  # its steps, by name
    policy: StoredProgram  # the bare network's, of one position
    advance: StoredProgram  # plays a move
    arrange: StoredProgram  # makes the state of a board


def can_be_stored(spec: ModelSpec) -> bool:
    """Not if the model names code of its own, since nothing could tell whether that has changed."""
    return spec.game.name == "gomoku" and not any(":" in code for code in spec.code.values())


def analysing_engine(name: str, game: GameConfig, trust: bool) -> Engine:
    """What `Model.engine` gives for the model `name` in this game; from the cache, where it can.

    Its tasks take no `report`, since the stored priors come with the first search.
    """
    spec = fitted_to(game, trusted_spec(name, trust))
    if not (can_be_stored(spec) and on_cpu() and spec.networks.keys() == {MAIN}):
        from azjax.models.model import load_model

        return load_model(name, trust).for_game(game).engine()
    in_use: list[CompiledEngine] = []

    def programs(shape: Shape) -> tuple[PuctPrograms, Params]:
        in_use.append(compiled_engine(name, game, shape))
        return StoredPrograms(in_use[-1].search, shape.parallelism), in_use[-1].weights

    @functools.cache
    def policy_program() -> Callable[..., Any]:
        return in_use[0].policy.load(jax.local_devices()[:1])

    def policy(state: State) -> np.ndarray:
        return np.asarray(policy_program()(in_use[0].weights, stack([state]))[0])[0]

    engine = engine_of(Gomoku.from_config(game), spec, programs, Parallelism.usual())
    return WithPriors(engine, policy)


def engine_of(
    game: Gomoku,
    spec: ModelSpec,
    programs: Callable[[Shape], tuple[PuctPrograms, Params]],
    parallelism: Parallelism,
    nodes: int | None = None,
) -> Engine:
    """The engine around stored `programs`, which hold the network and the search's settings."""
    placeholder = Puct(game, UniformEvaluator(game), spec.search.simulations, spec.search.width)
    engine = PuctEngine(placeholder, nodes=nodes, parallelism=parallelism, programs=programs)
    return WithProver(game, engine) if spec.search.solver else engine


def compiled_engine(name: str, game: GameConfig, shape: Shape) -> CompiledEngine:
    """From the cache. If none can be read there, it compiles one, and stores it if it can."""
    folder = find_model(name)  # only once, since a run that is training gets new models
    path = cache_path(folder, game, shape)
    engine = read_compiled(path)
    if engine is None:
        engine = compile_engine(folder, game, shape)
        with contextlib.suppress(OSError):
            write_compiled(engine, path)
    return engine


def cache_path(folder: Path, game: GameConfig, shape: Shape) -> Path:
    """Named by a digest of everything that the compiled engine depends on."""
    facts = [
        folders.digest(folder / folders.MANIFEST),
        game,
        shape,
        jax.local_devices()[0].device_kind,
        platform.machine(),
        np.show_config(mode="dicts")["SIMD Extensions"],
        platform.python_version(),
        _code_digest(),
        [jax.config.values[setting] for setting in TRACING_SETTINGS],
        [os.environ.get(variable) for variable in COMPILER_VARIABLES],
    ]
    digest = hashlib.sha256(repr(facts).encode())
    return Path(cache_folder(), "brain", f"{digest.hexdigest()[:32]}.engine")


@functools.cache
def _code_digest() -> str:
    """Read once, so that a brain which outlives an update does not store old code as the new."""
    digest = hashlib.sha256(repr(list(map(importlib.metadata.version, LIBRARIES))).encode())
    for file in sorted(Path(azjax.__file__).parent.rglob("*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()


def compile_engine(folder: Path, game: GameConfig, shape: Shape) -> CompiledEngine:
    """Traces and compiles the model in `folder`. The caller has checked that it is trusted."""
    from azjax.models.model import bare_program, load_model

    model = load_model(folder, trust=True).for_game(game)
    rules, programs = model.game, PuctPrograms(model.search(), shape.parallelism)
    state = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), jax.eval_shape(rules.init))
    one, batch = stack([state]), stack([state] * shape.games)
    with _for_storing(), concurrent.futures.ThreadPoolExecutor(max_workers=2) as pool:
        steps = programs.calls(programs.place(model.weights), batch, shape.nodes)
        search = {step: pool.submit(StoredProgram.of, call.lower()) for step, call in steps.items()}
        others = [
            Call(bare_program(model.network, "run once"), (model.weights, one)),
            # A new one, since one that has been in use may have come from JAX's cache.
            Call(advancing_program.__wrapped__(rules), (one, np.zeros(1, np.int32))),
            Call(compiled(rules.arrange, tuning="run once"), (state.board, state.player)),
        ]
        return CompiledEngine(
            jax.device_get(jax.tree.leaves(model.weights)),
            {step: program.result() for step, program in search.items()},
            *pool.map(StoredProgram.of, map(Call.lower, others)),
        )


@contextlib.contextmanager
def _for_storing() -> Iterator[None]:
    """Without JAX's cache, as `StoredProgram.of` needs; and without each operation's place in the
    source, which a program would hold in memory that the tree can use."""
    settings = {"jax_enable_compilation_cache": False, "jax_traceback_in_locations_limit": 0}
    earlier = {setting: jax.config.values[setting] for setting in settings}

    def put_in_force(values: dict[str, Any]) -> None:
        for setting, value in values.items():
            jax.config.update(setting, value)
        compilation_cache.reset_cache()

    put_in_force(settings)
    try:
        yield
    finally:
        put_in_force(earlier)


def write_compiled(engine: CompiledEngine, path: Path) -> None:
    """A digest leads, since damaged machine code would crash the process instead of raising."""
    data = pickle.dumps(engine)
    path.parent.mkdir(parents=True, exist_ok=True)
    with folders.replacing(path) as file:
        file.write(hashlib.sha256(data).digest() + data)
    _evict(path.parent)


def _evict(folder: Path) -> None:
    """Others may be at work here. Each reads its file whole, and makes one that is missing.

    Drafts count too, since a process that is ended while it writes leaves one.
    """
    files = [
        path
        for path in folder.iterdir()
        if re.fullmatch(r"[0-9a-f]{32}\.\w+", folders.drafted_name(path.name) or path.name)
    ]
    remove_least_used(files, MAX_CACHE_BYTES, MIN_CACHE_FILES)


def read_compiled(path: Path) -> CompiledEngine | None:
    """None if it is missing or damaged. The file's time becomes that of this use."""
    with contextlib.suppress(OSError):
        os.utime(path)
    with contextlib.suppress(OSError), path.open("rb") as file:
        digest, data = file.read(hashlib.sha256().digest_size), file.read()
        if hashlib.sha256(data).digest() == digest:
            return pickle.loads(data)
    return None
