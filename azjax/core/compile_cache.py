"""Compiled programs on disk: those that azjax stores itself, and the upkeep of JAX's cache."""

import contextlib
import glob
import itertools
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
from jax.experimental import serialize_executable

UNREADABLE = r"Error reading persistent compilation cache entry for '(.+?)'"
MOST_BYTES = 2**30


def trim_cache(cache: Path) -> None:
    """JAX's own limit would lock the folder for every read, and list it at every write."""
    remove_least_used(cache.glob("*-cache"), MOST_BYTES)


def remove_least_used(files: Iterable[Path], most_bytes: int, fewest_files: int = 0) -> None:
    """Other processes may be using the files, and must be ready to find one missing."""
    found = []
    for file in files:
        with contextlib.suppress(OSError):
            status = file.stat()
            found.append((max(status.st_atime, status.st_mtime), status.st_size, file))
    found.sort(reverse=True)
    totals = itertools.accumulate(size for _, size, _ in found)
    for (_, _, file), total in list(zip(found, totals, strict=True))[fewest_files:]:
        if total > most_bytes:
            with contextlib.suppress(OSError):
                file.unlink()


def drop_entries_when_unreadable(cache: Path) -> None:
    """JAX warns of an entry that a kill or a full disk cut short, and never writes it again.

    The warning names only the function, so all of that function's entries go. JAX then compiles it,
    and stores it afresh.
    """
    usual = warnings.showwarning

    def show(message: Warning | str, *details: Any, **more: Any) -> None:
        unreadable = re.match(UNREADABLE, str(message))
        if not unreadable:
            return usual(message, *details, **more)
        try:
            # There may be none, if another process has met the same entry.
            for entry in cache.glob(f"{glob.escape(unreadable[1])}-*-cache"):
                entry.unlink(missing_ok=True)
        except OSError:  # The cache is read-only, so the user has to hear of it.
            usual(message, *details, **more)

    warnings.showwarning = show


class StoredProgram(NamedTuple):
    """A compiled program as bytes, which runs again without its source, or any tracing."""

    code: bytes
    inputs: int  # how many arrays it takes. Their tree is left out, with the classes that it names.
    outputs: jax.tree_util.PyTreeDef  # the tree of its results

    @classmethod
    def of(cls, lowered: jax.stages.Lowered) -> "StoredProgram":
        """JAX's own cache must be off: a CPU program read from there loses its code if stored."""
        code, inputs, outputs = serialize_executable.serialize(lowered.compile())
        return cls(code, inputs.num_leaves, outputs)

    def load(self, devices: Sequence[jax.Device]) -> Callable[..., Any]:
        """A function of the same arrays, in any tree, on the devices that it was compiled for."""
        flat = jax.tree.structure(((0,) * self.inputs, {}))
        program = serialize_executable.deserialize_and_load(
            self.code, flat, self.outputs, execution_devices=devices
        )
        return lambda *arguments: program(*jax.tree.leaves(arguments))
