"""The brain's model, loaded and compiled in the background."""

import concurrent.futures
import functools
import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from azjax.config.settings import GameConfig
from azjax.games.gomoku.quick_move import quick_move
from azjax.games.points import format_move
from azjax.storage.catalogue import ModelSpec, trusted_spec

if TYPE_CHECKING:
    from azjax.engines.thinker import Thought

# The private memory, which is what managers limit, of the process before it has a tree; and a
# tree's share while it is being re-rooted.
BASE_BYTES = 270 * 2**20
TREE_COPIES = 3
FEWEST_NODES, MOST_NODES = 2**10, 2**15


class Position(NamedTuple):
    board: np.ndarray  # [N, N] int8: 1 Black, -1 White
    player: int
    moves: list[int]


Think = Callable[[Position, int | None, float], tuple["Thought", int]]


class Mind:
    def __init__(self, model: str, trust: bool = False) -> None:
        self.model, self.trust = model, trust
        self._worker = concurrent.futures.ThreadPoolExecutor(max_workers=1)
        self._wanted: tuple[GameConfig, int] | None = None
        self._ready: concurrent.futures.Future[Think | None] = concurrent.futures.Future()

    @functools.cached_property
    def spec(self) -> ModelSpec:
        return trusted_spec(self.model, self.trust)

    def prepare(self, game: GameConfig, max_memory: int) -> None:
        """Starts getting ready for this game. Raises `UserError` if the model cannot play it."""
        wanted = game, tree_capacity(self.spec.for_game(game), max_memory)
        if wanted != self._wanted:
            self._wanted = wanted
            self._ready = self._worker.submit(self._warm_up, *wanted)

    def move(self, position: Position, nodes: int | None, seconds: float) -> tuple[int, str]:
        """An action in the prepared game, and a line about it for the user."""
        assert self._wanted
        game, deadline = self._wanted[0], time.monotonic() + seconds
        fallback = quick_move(position.board, position.player, game.rule)
        try:
            # Imports and compilation can hold up this thread, so the wait ends well in time.
            think = self._ready.result(None if math.isinf(seconds) else max(0, 0.9 * seconds - 0.5))
        except TimeoutError:
            return fallback, "still warming up, so this move is from threats alone"
        assert think
        thought, simulations = think(position, nodes, deadline)
        if position.board.flat[thought.action]:  # Black, with only fouls left
            return fallback, "no legal move is left"
        line = " ".join(format_move(action, game.size) for action in thought.line)
        win = (1 + thought.value) / 2
        return thought.action, f"win {win:.0%} simulations {simulations} line {line}"

    def _warm_up(self, config: GameConfig, capacity: int) -> Think | None:
        from azjax.core.compiling import compiled, use_compilation_cache
        from azjax.models.model import load_model

        use_compilation_cache()
        model = load_model(self.model, self.trust).for_game(config)
        if (config, capacity) != self._wanted:  # The manager has since asked for something else.
            return None
        thinker, arrange = model.thinker(capacity), compiled(model.game.arrange)

        def think(position: Position, nodes: int | None, deadline: float) -> tuple["Thought", int]:
            state = arrange(position.board, np.int8(position.player))
            recent = np.array([*position.moves[::-1], *np.asarray(state.recent)], np.int16)
            state = state._replace(recent=recent[: len(state.recent)])
            return thinker.think(state, nodes, deadline - time.monotonic()), thinker.simulations

        # Not a position that a game can reach, so that none starts with a used tree.
        think(Position(np.zeros((config.size, config.size), np.int8), 1, []), 1, math.inf)
        return think


def tree_capacity(spec: ModelSpec, max_memory: int) -> int:
    """The nodes that fit in `max_memory` bytes: a power of two, so that few sizes are compiled."""
    points = spec.game.size**2
    node_bytes = 28 * min(spec.search.width or points, points) + 2 * points + 32
    fitting = (max_memory - BASE_BYTES) // (TREE_COPIES * node_bytes) if max_memory else MOST_NODES
    return 1 << (min(max(fitting, FEWEST_NODES), MOST_NODES).bit_length() - 1)
