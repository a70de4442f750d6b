"""What the manager allows the brain, in time, memory and cores, and how it keeps within that."""

import ctypes
import dataclasses
import gc
import math
import mmap
import platform
from pathlib import Path
from typing import NamedTuple

from azjax.config.settings import GameConfig
from azjax.core.cores import allowed_cores
from azjax.games.gomoku.gomocup import NO_LIMIT
from azjax.storage.catalogue import ModelSpec

DEFAULT_TURN_SECONDS = 5.0
MOVES_TO_GO = 15
# Yixin-Board's way to set no limit on the nodes is to send a very large one.
ENDLESS_NODES = 10**8

GOMOCUP_BYTES = 350 * 2**20
# The resident memory of a warm brain before it has a tree; and the copies of a tree that it holds
# while it plays a proof out.
BASE_BYTES = 270 * 2**20
TREE_COPIES = 3.5
RENJU_BYTES = 30 * 2**20  # for the code that finds fouls
# A core after the first is used only if it can have this much, mostly for its copies of the tree.
FURTHER_CORE_BYTES = 60 * 2**20
MIN_NODES, MAX_NODES = 2**10, 2**15

M_MMAP_THRESHOLD = -3
LARGE_BYTES = 2**17

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


@dataclasses.dataclass
class Limits:
    """The manager's `INFO` values, under their names in the protocol. Times are milliseconds."""

    timeout_turn: int | None = None
    timeout_match: int = 0
    time_left: int | None = None
    max_node: int = 0
    max_memory: int | None = None
    rule: int = 0
    thread_num: int = 0
    hash_size: int = 0  # KiB
    show_detail: int = 0
    nbestsym: int = 0

    @property
    def nodes(self) -> int | None:
        """The simulations for a move; None for no limit."""
        return self.max_node if 0 < self.max_node < ENDLESS_NODES else None

    @property
    def memory(self) -> int:
        """Bytes, or 0 for any number. Yixin-Board gives only the size of the search's tables."""
        if self.max_memory is not None:
            return self.max_memory
        return BASE_BYTES + 1024 * self.hash_size if self.hash_size > 0 else GOMOCUP_BYTES

    def spend(self, seconds: float) -> None:
        """Runs the game's clock, for a manager that does not send `time_left` each move."""
        if self._left < NO_LIMIT:
            self.time_left = self._left - math.ceil(1000 * seconds)

    @property
    def _left(self) -> int:
        return (self.timeout_match or NO_LIMIT) if self.time_left is None else self.time_left

    def seconds(self) -> float:
        """The most time to think about a move.

        >>> round(Limits(timeout_turn=1000).seconds(), 3)
        0.935
        """
        # The margins are for a busy machine, and for the reply to reach the manager. The game's is
        # the wider, since on its clock those delays add up.
        return max(0.0, min(0.95 * self._turn - 0.015, 0.9 * self._share_of_the_game - 0.03))

    @property
    def saves_time(self) -> bool:
        """Whether the game's clock sets the limit, so that later moves get what this one leaves."""
        return not self.nodes and self._share_of_the_game < self._turn

    @property
    def _turn(self) -> float:
        if self.timeout_turn is not None:
            return self.timeout_turn / 1000
        return math.inf if self.max_node > 0 else DEFAULT_TURN_SECONDS

    @property
    def _share_of_the_game(self) -> float:
        left = self._left / 1000 if self._left < NO_LIMIT else math.inf
        # A node limit is cut short only when the game's clock is really running out.
        return left / (3 if self.nodes else MOVES_TO_GO)


class EngineConfig(NamedTuple):
    """What an engine is compiled for: a game, and the tree and cores that fit in memory."""

    game: GameConfig
    nodes: int  # the tree's capacity
    cores: int

    @classmethod
    def fitting(cls, spec: ModelSpec, max_memory: int, threads: int) -> "EngineConfig":
        """For a model that has been fitted to its game. A limit of 0 is no limit."""
        cores = allowed_cores(threads if threads > 0 else None)
        if max_memory:
            cores = min(cores, 1 + max(max_memory - BASE_BYTES, 0) // FURTHER_CORE_BYTES)
        return cls(spec.game, tree_capacity(spec, max_memory, cores), cores)


def tree_capacity(spec: ModelSpec, max_memory: int, cores: int = 1) -> int:
    """The nodes that fit in `max_memory` bytes: a power of two, so that few sizes are compiled."""
    points = spec.game.size**2
    node_bytes = 28 * min(spec.search.width or points, points) + 2 * points + 32
    node_bytes *= cores  # Each has a copy of the tree.
    if not max_memory:
        return MAX_NODES
    base = BASE_BYTES + (RENJU_BYTES if spec.game.rule == "renju" else 0)
    fitting = (max_memory - base) // (TREE_COPIES * node_bytes)
    return 2 ** math.floor(math.log2(min(max(fitting, MIN_NODES), MAX_NODES)))


def return_large_blocks() -> None:
    """Makes glibc give each large block back to the system when it is freed.

    Otherwise it raises this threshold as trees are freed, and then keeps their pages.
    """
    if _GLIBC:
        _GLIBC.mallopt(M_MMAP_THRESHOLD, LARGE_BYTES)


def return_free_memory() -> None:
    """Gives freed memory back to the system. Loading a program takes twice what it then holds."""
    gc.collect()
    if _GLIBC:
        _GLIBC.malloc_trim(0)


def return_library_code() -> None:
    """Unmaps the libraries' pages of code, which come back from their files if they are run again.

    Most of those that importing JAX brought in never are.
    """
    if not _GLIBC:
        return
    for mapping in Path("/proc/self/maps").read_text(errors="replace").splitlines():
        addresses, permissions, *_ = mapping.split()
        if permissions == "r-xp" and mapping.endswith(".so"):
            start, end = (int(address, 16) for address in addresses.split("-"))
            _GLIBC.madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)
