"""The step that grows the engine's tree, compiled once for every budget and clock."""

import contextlib
import dataclasses
import functools
import threading
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import mctx
import numpy as np
from jax import Array

from azjax.core.compile_cache import StoredProgram
from azjax.core.compiling import Call, Tuning, compiled, compiling_meanwhile, default_device
from azjax.core.cores import allowed_cores
from azjax.core.devices import REPLICATED, Devices, shared_out
from azjax.core.types import Params, PyTree, State
from azjax.engines.batches import RootSummary
from azjax.engines.directing import guess_without_knowledge
from azjax.engines.puct_tree import (
    new_trees,
    report_roots,
    rerooted,
    summarise_roots,
    with_playable_roots,
)
from azjax.search.puct import Puct
from azjax.search.rounds import Quota, simulate_in_rounds
from azjax.search.tree import ROOT

# Every core walks a copy of the tree, so past this many the walking is most of the time.
MOST_CORES = 8
# A CPU core is nearly twice as fast a leaf on four as on one, and no faster on more.
LEAVES_ON_A_CORE, LEAVES_ON_AN_ACCELERATOR = 4, 64
# An accelerator launches over 100 small kernels for each simulation of a single position, in an
# estimated 0.4 ms. In that time a CPU core does about this much of a network's arithmetic.
CORE_FLOPS_A_SIMULATION = 20e6


class Parallelism(NamedTuple):
    """How the leaves of a single position's tree are evaluated in parallel."""

    devices: int
    leaves: int  # evaluated at once, by all the devices together
    one_thread: bool = False  # each CPU device keeps to one core
    platform: str | None = None  # by default, JAX's

    @classmethod
    def usual(
        cls, cores: int | None = None, flops: Callable[[], int] | None = None
    ) -> "Parallelism":
        """One accelerator; or a CPU device for each core allowed, as far as JAX has them.

        `flops` counts a forward pass of the network. With it, a small network gets the CPU even
        beside an accelerator, unless the user has chosen the device.
        """
        cores, platform = min(allowed_cores(cores), MOST_CORES), default_device().platform
        if platform != "cpu" and (
            not flops or _user_chose_the_device() or flops() > cores * CORE_FLOPS_A_SIMULATION
        ):
            return cls(1, LEAVES_ON_AN_ACCELERATOR, platform=platform)
        devices = min(cores, jax.local_device_count("cpu"))
        return cls(devices, devices * LEAVES_ON_A_CORE, devices > 1 or cores == 1, "cpu")

    def of_one_device(self) -> "Parallelism":
        """For positions that are searched side by side, each by a device's share of the leaves."""
        return self._replace(devices=1, leaves=self.leaves // self.devices)

    def mesh(self) -> Devices:
        """The devices, each of which holds a copy of the tree."""
        tuning: Tuning = "one thread" if self.one_thread else "usual"
        return Devices(jax.local_devices(backend=self.platform)[: self.devices], tuning)

    def in_force(self) -> contextlib.AbstractContextManager[Any]:
        """Within it, programs are built for this platform, and run there."""
        if self.platform in (None, default_device().platform):
            return contextlib.nullcontext()
        return jax.default_device(jax.local_devices(backend=self.platform)[0])


class Shape(NamedTuple):
    """What a search is compiled for."""

    games: int
    nodes: int
    parallelism: Parallelism | None  # of a single game


def _user_chose_the_device() -> bool:
    """By `jax.default_device`, or by a `JAX_PLATFORMS` that leaves the CPU out."""
    platforms = jax.config.values["jax_platforms"] or "cpu"
    return jax.config.values["jax_default_device"] is not None or "cpu" not in platforms


def grow(
    search: Puct,
    parallelism: Parallelism | None,
    weights: Params,
    seed: Array,
    tree: mctx.Tree,
    quota: Array,
) -> tuple[mctx.Tree, RootSummary]:
    """One slice of a search: the trees after more simulations, and what their roots now say.

    A new root is evaluated first, like a leaf. So only this program holds the network: a second
    would cost as much again to compile, to load and to keep in memory.

    Args:
        search: its own number of simulations is not used.
        parallelism: for one game, in rounds of several leaves; or None for a batch of games.
        weights: the search's.
        seed: the same for every slice of a search.
        tree: `[B]` trees, from `new_trees`, `rerooted` or the last slice.
        quota: `[2]`: the least and the most simulations to run. Only a round passes the least.
    """
    # The keys are those of a whole search with this seed, so a batch's slices add up to it.
    init_key, grow_key, _ = jax.random.split(jax.random.key(seed), 3)
    root_key, _ = jax.random.split(init_key)
    unevaluated = tree.node_visits[:, ROOT] == 0
    if parallelism is None:
        tree = search.grow(weights, grow_key, tree, quota[0] + unevaluated, root_key=root_key)
    else:
        evaluate = shared_out(functools.partial(search.opinion, weights), parallelism.devices)
        rounds = Quota(*(quota + unevaluated))
        tree = simulate_in_rounds(
            search, grow_key, tree, rounds, leaves=parallelism.leaves, evaluate=evaluate
        )
    tree = with_playable_roots(tree)
    return tree, summarise_roots(search, tree)


class PuctPrograms:
    """`grow`, and the functions of `puct_tree.py`, compiled for one search."""

    def __init__(self, search: Puct, parallelism: Parallelism | None) -> None:
        search = dataclasses.replace(search, keyed=parallelism is not None)
        step = functools.partial(grow, search, parallelism)
        self._grow: Any = compiled(step, donate_argnums=2)
        self._everywhere = None
        if parallelism:
            devices = parallelism.mesh()
            self._grow = devices.program(step, REPLICATED, REPLICATED, donate_argnums=2)
            self._everywhere = devices.shardings(REPLICATED)
        # (weights, states, capacity) -> trees
        self.init: Any = jax.jit(
            functools.partial(new_trees, search), static_argnums=2, out_shardings=self._everywhere
        )
        # (states, earlier trees) -> trees
        self.reroot: Any = jax.jit(rerooted, out_shardings=self._everywhere)
        # trees -> RootReport
        self.report: Any = compiled(functools.partial(report_roots, search))
        # (weights, states) -> policy, value. Only a directed search needs it.
        self.guess: Any = compiled(
            functools.partial(guess_without_knowledge, search), tuning="run once"
        )

    def place(self, weights: Params) -> Params:
        """The weights, where the programs want them."""
        return jax.device_put(weights, self._everywhere)

    def grow(
        self, weights: Params, seed: np.uint32, trees: mctx.Tree, least: int, most: int
    ) -> tuple[mctx.Tree, RootSummary]:
        """Runs from `least` to `most` more simulations. It consumes the trees that it is given."""
        trees, summary = self._grow(weights, seed, trees, np.array([least, most], np.int32))
        return jax.block_until_ready(trees), jax.device_get(summary)

    def compile_all(self, weights: Params, states: State, capacity: int) -> None:
        """The small programs get ready while the large one compiles, or loads."""
        calls = self.calls(weights, states, capacity)
        with compiling_meanwhile([calls["grow"].lower()]):
            calls["reroot"].lower().compile()
            calls["report"].lower().compile()

    def calls(self, weights: Params, states: State, capacity: int) -> dict[str, Call]:
        """Each program by name, with arguments for this one shape of search."""
        trees = self.init(weights, states, capacity)
        return {
            "grow": Call(self._grow, (weights, np.uint32(0), trees, np.zeros(2, np.int32))),
            "init": Call(self.init, (weights, states, capacity)),
            "reroot": Call(self.reroot, (states, trees)),
            "report": Call(self.report, (trees,)),
            "guess": Call(self.guess, (weights, states)),
        }


class StoredPrograms(PuctPrograms):
    """Programs that were compiled earlier, by the names of `calls`, each loaded at its first use.

    They take the weights as a list of arrays.
    """

    def __init__(self, steps: Mapping[str, StoredProgram], parallelism: Parallelism | None) -> None:
        self._devices = (parallelism or Parallelism(1, 1)).mesh()
        self._stored, self._loaded = dict(steps), dict[str, Callable[..., Any]]()
        self._lock = threading.Lock()
        self._everywhere = self._devices.shardings(REPLICATED) if parallelism else None
        self._grow = self._devices.paced(functools.partial(self._run, "grow"))
        self.init = lambda weights, states, capacity: self._run("init", weights, states)
        self.reroot = functools.partial(self._run, "reroot")
        self.report = functools.partial(self._run, "report")
        self.guess = functools.partial(self._run, "guess")

    def loaded(self, name: str) -> Callable[..., Any]:
        """That program, ready to run."""
        with self._lock:
            if name not in self._loaded:
                self._loaded[name] = self._stored.pop(name).load(list(self._devices.mesh.devices))
            return self._loaded[name]

    def compile_all(self, weights: Params, states: State, capacity: int) -> None:
        """They are compiled already."""

    def _run(self, name: str, *arguments: PyTree) -> PyTree:
        return self.loaded(name)(*arguments)


def programs_for(search: Puct, parallelism: Parallelism | None = None) -> PuctPrograms:
    """Searches that differ only in their number of simulations share their programs."""
    return _shared_programs(dataclasses.replace(search, simulations=0), parallelism)


_shared_programs = functools.lru_cache(maxsize=32)(PuctPrograms)
