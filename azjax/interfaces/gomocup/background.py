"""The brain's model, loaded and compiled in the background."""

import concurrent.futures
import functools
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from azjax.config.settings import GameConfig
from azjax.interfaces.gomocup.limits import EngineConfig, return_free_memory
from azjax.models.fitting import caution_for, fitted_to
from azjax.storage.catalogue import ModelSpec, named_or_shipped, trusted_spec

if TYPE_CHECKING:
    from azjax.interfaces.gomocup.searcher import Searcher

# A manager sends its settings one by one after START. Getting ready for the first few of them could
# mean compiling a game that is never played, in more memory than is allowed.
SETTLING_SECONDS = 0.5
POLLING_SECONDS = 0.02


class BackgroundModel:
    """Loads the engine for the manager's latest settings, on a thread of its own.

    Args:
        name: the model's. With None, each rule is played by its shipped model.
        trust: import the code that the model names.
    """

    def __init__(self, name: str | None, trust: bool = False) -> None:
        self.name = name
        self._spec_of = functools.cache(functools.partial(trusted_spec, trust=trust))
        self._worker = concurrent.futures.ThreadPoolExecutor(max_workers=1)
        self._wanted: EngineConfig | None = None
        self._is_needed = threading.Event()  # a move has been asked for, in the wanted config
        self._ready: concurrent.futures.Future[Searcher | None] = concurrent.futures.Future()

    def spec_for(self, game: GameConfig) -> ModelSpec:
        """That of the model which plays this game."""
        return self._spec_of(named_or_shipped(self.name, game.rule))

    def caution_for(self, game: GameConfig) -> str | None:
        """A warning if the model learnt other rules. Raises `UserError` if it cannot play these."""
        fitted_to(game, self.spec_for(game))
        return caution_for(game, self.spec_for(game))

    def start(self) -> None:
        """Begins the part of getting ready that every game needs."""
        self._worker.submit(_start_jax)

    def prepare(self, game: GameConfig, max_memory: int, threads: int) -> None:
        """Starts loading the engine for this game. Raises `UserError` if the model cannot play it.

        Args:
            max_memory: in bytes, or 0 for no limit.
            threads: the most cores, or 0 for all.
        """
        config = EngineConfig.fitting(fitted_to(game, self.spec_for(game)), max_memory, threads)
        if config != self._wanted:
            outdated, self._is_needed = self._is_needed, threading.Event()
            self._wanted, settled = config, time.monotonic() + SETTLING_SECONDS
            self._ready.cancel()
            self._ready = self._worker.submit(self._load, config, self._is_needed, settled)
            outdated.set()

    def searcher(self, seconds: float, stop: Callable[[], bool]) -> "Searcher | None":
        """Waits for the prepared engine. None if a move is due first, in `seconds` or by `stop`."""
        self._is_needed.set()
        # Imports and compilation can hold up this thread, so the wait ends well in time.
        deadline = time.monotonic() + 0.9 * seconds - 0.5
        while not self._ready.done():
            if time.monotonic() >= deadline or stop():
                return None
            concurrent.futures.wait([self._ready], POLLING_SECONDS)
        return self._ready.result()

    def clear_tree(self) -> None:
        """Drops the tree that is kept from move to move."""
        if (
            self._ready.done()
            and not self._ready.exception()
            and (searcher := self._ready.result())
        ):
            searcher.engine.close()

    def _load(
        self, config: EngineConfig, is_needed: threading.Event, settled: float
    ) -> "Searcher | None":
        from azjax.interfaces.gomocup.searcher import Searcher
        from azjax.interfaces.gomocup.warm_engine import warm_engine

        is_needed.wait(max(settled - time.monotonic(), 0))
        if is_needed is not self._is_needed:
            return None  # The manager has since asked for something else.
        return_free_memory()
        name = named_or_shipped(self.name, config.game.rule)
        return Searcher(*warm_engine(name, self._spec_of(name), config))


def _start_jax() -> None:
    from azjax.interfaces.gomocup.warm_engine import start_jax

    start_jax()
