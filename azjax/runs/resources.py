"""What a run needs of its machine, which it says before it starts: memory, and time on a CPU."""

import concurrent.futures
import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

import jax

from azjax.config.settings import Config
from azjax.core.compiling import Call, on_cpu
from azjax.core.cores import allowed_cores
from azjax.core.devices import Devices
from azjax.core.types import PyTree
from azjax.errors import UserError
from azjax.learn.state import TrainState
from azjax.nets.flops import forward_flops
from azjax.nets.network import Network
from azjax.wording import counted

# The settings that each use of memory grows with.
SETTINGS = {
    "weights": "network.channels or network.blocks",
    "replay": "replay.capacity or selfplay.slots",
    "games": "selfplay.slots or search.simulations",
    "search": "selfplay.slots, search.simulations or search.width",
    "reanalysis": "selfplay.slots, search.simulations or search.width",
    "learning": "learning.batch_size, network.channels or network.blocks",
}
# Beside the latest state, the runner holds the first, the last saved, and the iteration's first.
# They all share one replay.
EARLIER_STATES = 3
# What a core reaches in the products of a large network, to within a factor of about two.
CORE_FLOPS = 100e9
SLOW_ITERATION_SECONDS = 600


class Plan:
    """The bytes of memory that some work needs on each device, by use.

    Args:
        arrays: the bytes that stay allocated, under keys of `SETTINGS`.
        earlier_states: further bytes that the runner may hold, but that a step does not need.
    """

    def __init__(self, devices: Devices, arrays: dict[str, int], earlier_states: int = 0) -> None:
        self.devices, self.arrays, self.earlier_states = devices, arrays, earlier_states
        self.programs: dict[str, int] = {}

    @classmethod
    def of_training(cls, devices: Devices, state: TrainState) -> "Plan":
        """From a state's shapes."""
        weights = size_of((state.learner, state.champion))
        games, replay = (size_of(part) // devices.count for part in (state.games, state.replay))
        arrays = {"weights": weights, "replay": replay, "games": games}
        return cls(devices, arrays, EARLIER_STATES * (weights + games))

    def __str__(self) -> str:
        uses = self.arrays | self.programs | {"earlier states": self.earlier_states}
        listed = ", ".join(f"{use} {format_bytes(size)}" for use, size in uses.items() if size)
        return f"{format_bytes(self.most)} on each ({listed})"

    @property
    def least(self) -> int:
        """For one step. The programs take turns, so only the largest counts."""
        return sum(self.arrays.values()) + max(self.programs.values(), default=0)

    @property
    def most(self) -> int:
        """With the earlier states that the runner holds."""
        return self.least + self.earlier_states

    def compile(self, calls: dict[str, Call]) -> None:
        """Adds what XLA plans for these programs. Their jitted functions then find them ready."""
        # Each compiles while the next is traced. All at once would take much more memory.
        with concurrent.futures.ThreadPoolExecutor(max_workers=1) as pool:
            compiling = {use: pool.submit(call.lower().compile) for use, call in calls.items()}
        self.programs |= {use: working_bytes(done.result()) for use, done in compiling.items()}
        self._require_room()

    @contextlib.contextmanager
    def explaining_shortage(self) -> Iterator[None]:
        """Refuses at once what cannot fit, since a system may kill a process without a word."""
        self._require_room()
        try:
            yield
        except (jax.errors.JaxRuntimeError, MemoryError, ValueError) as error:
            words = "RESOURCE_EXHAUSTED", "Out of memory"
            if isinstance(error, MemoryError) or any(word in str(error) for word in words):
                # Until a program has compiled, its size is unknown, and it is the likely cause.
                raise self._shortage(is_known=bool(self.programs)) from None
            raise

    def _require_room(self) -> None:
        if self.least > capacity(self.devices):
            raise self._shortage(is_known=True)

    def _shortage(self, is_known: bool) -> UserError:
        uses = self.arrays | self.programs
        settings = SETTINGS[max(uses, key=uses.__getitem__)]
        if not is_known:
            settings = "selfplay.slots or learning.batch_size"
        amount = "about" if self.programs else "over"
        return UserError(
            f"the devices have too little memory for {amount} {self}; lower {settings}."
        )


def size_of(tree: PyTree) -> int:
    """The bytes of a tree of arrays, or of their shapes."""
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def working_bytes(program: jax.stages.Compiled) -> int:
    """What a compiled program takes on each device, beyond its arguments; 0 if unknown."""
    planned = program.memory_analysis()
    if planned is None:  # JAX does not promise it for every backend.
        return 0
    return planned.temp_size_in_bytes + planned.output_size_in_bytes - planned.alias_size_in_bytes


def capacity(devices: Devices) -> float:
    """The bytes that each device can have."""
    own = devices.mesh.local_devices
    if stats := own[0].memory_stats():
        return stats.get("bytes_limit", math.inf)
    if not hasattr(os, "sysconf"):  # Windows
        return math.inf
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min(physical, container_limit()) / len(own)


def container_limit(root: Path = Path("/")) -> float:
    """The lowest limit on memory of this process's control groups and their parents, in bytes.

    That is how Docker, Kubernetes and SLURM set theirs. Versions 1 and 2 keep it in other files.
    """
    memberships, limits = root / "proc/self/cgroup", [math.inf]
    lines = memberships.read_text().splitlines() if memberships.exists() else []
    for _, controllers, group in (line.split(":", 2) for line in lines):
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        for folder in (Path(group), *Path(group).parents):
            file = root / "sys/fs/cgroup" / controllers / folder.relative_to("/") / name
            with contextlib.suppress(OSError, ValueError):  # It is missing, or says "max".
                limits.append(int(file.read_text()))
    return min(limits)


def format_bytes(size: float) -> str:
    """A size for a message.

    >>> format_bytes(1.25e9), format_bytes(3e5)
    ('1.2 GB', '0.3 MB')
    """
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 0.1):.1f} MB"


def cpu_caution(config: Config, network: Network, limit: int | None = None) -> str | None:
    """What to tell someone whose iterations would be very long on a CPU; otherwise None.

    Only the network is counted. `limit` is the most cores that each process may use.
    """
    if not on_cpu() or config.data.path:
        return None
    evaluations = config.selfplay.slots * (config.search.simulations + 1)
    cores = allowed_cores(limit) * jax.process_count()
    move = evaluations * forward_flops(network) / (cores * CORE_FLOPS)
    iteration = move * config.selfplay.moves
    if iteration < SLOW_ITERATION_SECONDS:
        return None
    return (
        f"On {counted(cores, 'CPU core')}, expect roughly {format_duration(move)} for each move of "
        f"self-play, {format_duration(iteration)} an iteration, and "
        f"{format_duration(iteration * config.iterations)} in all. Use an accelerator, or a "
        "smaller preset such as laptop."
    )


def format_duration(seconds: float) -> str:
    """A rough length of time for a message.

    >>> format_duration(50), format_duration(4000), format_duration(3e7)
    ('50 seconds', '67 minutes', '347 days')
    """
    for unit, length in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * length:
            return counted(round(seconds / length), unit)
    return counted(max(round(seconds), 1), "second")
