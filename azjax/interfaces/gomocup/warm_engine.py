"""The brain's game and engine, loaded from stored programs in as little memory as can be."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from azjax.core.accelerators import take_memory_as_needed
from azjax.core.compile_cache import StoredProgram
from azjax.core.compiling import use_compilation_cache
from azjax.core.cores import use_cores
from azjax.core.types import State
from azjax.engines.engine import Budget, Engine, Task
from azjax.engines.puct_step import MOST_CORES, Parallelism, Shape, StoredPrograms
from azjax.games.gomoku.game import Gomoku
from azjax.interfaces.gomocup.limits import EngineConfig, return_free_memory, return_library_code
from azjax.models.stored_engine import can_be_stored, compiled_engine, engine_of
from azjax.storage.catalogue import ModelSpec


class CompiledGomoku(Gomoku):
    """Gomoku whose rules come compiled, for one position at a time."""

    stored_advance: Callable[..., Any]
    stored_arrange: Callable[..., Any]

    def arranged(self, board: np.ndarray, player: np.int8) -> State:
        return self.stored_arrange(board, player)


def start_jax() -> None:
    """With a device for each core that a search could use."""
    take_memory_as_needed()
    use_cores(MOST_CORES, warn=False, small_loops=True)


def shape_of(config: EngineConfig) -> Shape:
    """That of every search under these limits."""
    return Shape(1, config.nodes, Parallelism.usual(config.cores))


def warm_engine(name: str, spec: ModelSpec, config: EngineConfig) -> tuple[Gomoku, Engine]:
    """The game and the engine of the model `name`, whose spec is `spec`, ready for a move."""

    def loaded(program: StoredProgram) -> Callable[..., Any]:
        return_free_memory()
        return program.load(jax.local_devices()[:1])

    if not can_be_stored(spec):
        return _traced(name, config)
    parallelism = Parallelism.usual(config.cores)
    weights, search, _, advance, arrange = compiled_engine(name, config.game, shape_of(config))
    programs = StoredPrograms(search, parallelism)
    del search
    return_library_code()
    # Loading takes twice what a program then holds, so the largest comes first. A tournament blocks
    # no points, so it need not hold the second copy of the network in `guess`.
    for step in ("grow", "init", "reroot", "report"):
        return_free_memory()
        programs.loaded(step)
    game = CompiledGomoku(config.game.size, config.game.rule)
    game.stored_advance, game.stored_arrange = loaded(advance), loaded(arrange)
    return_free_memory()
    return game, engine_of(game, spec, lambda _: (programs, weights), parallelism, config.nodes)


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
