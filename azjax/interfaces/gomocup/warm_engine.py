"""The brain's engine, from weights and programs that are stored ready to run.

Importing Flax and tracing the search take more memory than a tournament leaves. With an
engine that was compiled ahead of time the brain does neither, whatever its network is.
"""

import contextlib
import functools
import hashlib
import importlib.metadata
import os
import pickle
import platform
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

import azjax
from azjax.core.accelerators import take_memory_as_needed
from azjax.core.batching import stack
from azjax.core.compile_cache import StoredProgram, remove_least_used
from azjax.core.compiling import cache_folder, use_compilation_cache
from azjax.core.cores import use_cores
from azjax.core.stepping import advancing_program
from azjax.core.types import State
from azjax.engines.engine import Budget, Engine, Task
from azjax.engines.puct_engine import PuctEngine
from azjax.engines.puct_step import MOST_CORES, Parallelism, StoredPrograms, programs_for
from azjax.engines.with_prover import WithProver
from azjax.games.gomoku.game import Gomoku
from azjax.interfaces.gomocup.limits import EngineConfig, return_free_memory
from azjax.search.evaluators import UniformEvaluator
from azjax.search.puct import Puct
from azjax.storage import folders
from azjax.storage.catalogue import ModelSpec, find_model

LIBRARIES = "jax", "jaxlib", "flax", "mctx", "numpy"
COMPILER_VARIABLES = "XLA_FLAGS", "JAX_DISABLE_MOST_OPTIMIZATIONS"
# Each model, game and version leaves files. One `--warm` stores up to eight, and needs them all.
MAX_CACHE_BYTES, MIN_CACHE_FILES = 256 * 2**20, 8


class CompiledEngine(NamedTuple):
    """All that the brain runs, for one model and one `EngineConfig`."""

    weights: list[np.ndarray]  # the leaves of the network's
    search: dict[str, StoredProgram]  # its steps, by name
    advance: StoredProgram  # plays a move
    arrange: StoredProgram  # makes the state of a board


class CompiledGomoku(Gomoku):
    """Gomoku whose rules come compiled, for one position at a time."""

    stored_advance: Callable[..., Any]
    stored_arrange: Callable[..., Any]

    def arranged(self, board: np.ndarray, player: np.int8) -> State:
        return self.stored_arrange(board, player)


def start_jax() -> None:
    """With a device for each core that a search could use."""
    take_memory_as_needed()
    use_cores(MOST_CORES, warn=False)


def warm_engine(name: str, spec: ModelSpec, config: EngineConfig) -> tuple[Gomoku, Engine]:
    """The game and the engine of the model `name`, whose spec is `spec`, from the cache.

    If the cache has none that can be read, it compiles one, and stores it if it can.
    """
    if names_own_code(spec):
        return _traced(name, config)
    path = cache_path(name, config)
    compiled = read_compiled(path)
    if compiled is None:
        compiled = compile_engine(name, config)
        with contextlib.suppress(OSError):
            write_compiled(compiled, path)
    return _loaded(compiled, spec, config)


def names_own_code(spec: ModelSpec) -> bool:
    """Such a model is never cached, since nothing could tell whether that code has changed."""
    return any(":" in code for code in spec.code.values())


def cache_path(name: str, config: EngineConfig) -> Path:
    """Named by a digest of everything that the compiled engine depends on."""
    facts = [
        config.game,
        config.nodes,
        Parallelism.usual(config.cores),
        jax.local_devices()[0].device_kind,
        platform.machine(),
        np.show_config(mode="dicts")["SIMD Extensions"],
        platform.python_version(),
        [importlib.metadata.version(library) for library in LIBRARIES],
        [os.environ.get(variable) for variable in COMPILER_VARIABLES],
    ]
    digest = hashlib.sha256(repr(facts).encode())
    sources = sorted(Path(azjax.__file__).parent.rglob("*.py"))
    for file in (find_model(name) / folders.MANIFEST, *sources):
        digest.update(file.read_bytes())
    return Path(cache_folder(), "brain", f"{digest.hexdigest()[:32]}.engine")


def compile_engine(name: str, config: EngineConfig) -> CompiledEngine:
    """Traces and compiles the model `name`. The caller has checked that it is trusted."""
    from azjax.models.model import load_model

    jax.config.update("jax_enable_compilation_cache", False)  # as `StoredProgram.of` needs
    # A program would hold each operation's place in the source, in memory that the tree can use.
    jax.config.update("jax_traceback_in_locations_limit", 0)
    model = load_model(name, trust=True).for_game(config.game)
    game, programs = model.game, programs_for(model.search(), Parallelism.usual(config.cores))
    state = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), jax.eval_shape(game.init))
    states = stack([state])
    return CompiledEngine(
        jax.device_get(jax.tree.leaves(model.weights)),
        programs.stored(programs.place(model.weights), states, config.nodes),
        StoredProgram.of(advancing_program(game).lower(states, np.zeros(1, np.int32))),
        StoredProgram.of(jax.jit(game.arrange).lower(state.board, state.player)),
    )


def write_compiled(compiled: CompiledEngine, path: Path) -> None:
    """A digest leads, since damaged machine code would crash the brain instead of raising."""
    data = pickle.dumps(compiled)
    path.parent.mkdir(parents=True, exist_ok=True)
    with folders.replacing(path) as file:
        file.write(hashlib.sha256(data).digest() + data)
    _evict(path.parent)


def _evict(folder: Path) -> None:
    """Other brains may be at work here. Each reads its file whole, and makes one that is missing.

    Drafts count too, since a brain that is ended while it writes leaves one.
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


def _traced(name: str, config: EngineConfig) -> tuple[Gomoku, Engine]:
    from azjax.models.model import load_model

    use_compilation_cache()
    model = load_model(name, trust=True).for_game(config.game)
    engine, empty = model.engine(cores=config.cores, tree_nodes=config.nodes), model.position()
    # The first use compiles, which must not be left for a move.
    model.game.with_stones(empty.board, 0, [])
    engine.think(Task([empty.turn()], Budget(1)))
    engine.close()
    return model.game, engine


def _loaded(
    compiled: CompiledEngine, spec: ModelSpec, config: EngineConfig
) -> tuple[Gomoku, Engine]:
    def loaded(program: StoredProgram, devices: int = 1) -> Callable[..., Any]:
        return_free_memory()
        return program.load(jax.local_devices()[:devices])

    parallelism = Parallelism.usual(config.cores)
    stored = dict(compiled.search)
    # A tournament blocks no points, so it need not hold this second copy of the network.
    guess = functools.cache(functools.partial(loaded, stored.pop("guess"), parallelism.devices))
    steps = {name: loaded(program, parallelism.devices) for name, program in stored.items()}
    steps["guess"] = lambda *arguments: guess()(*arguments)
    game = CompiledGomoku(config.game.size, config.game.rule)
    game.stored_advance, game.stored_arrange = loaded(compiled.advance), loaded(compiled.arrange)
    return_free_memory()
    # The network and the search's settings are in the compiled steps.
    placeholder = Puct(game, UniformEvaluator(game), spec.search.simulations)
    engine = PuctEngine(
        placeholder,
        compiled.weights,
        nodes=config.nodes,
        parallelism=parallelism,
        programs=StoredPrograms(steps, parallelism),
    )
    return game, WithProver(game, engine) if spec.search.solver else engine
