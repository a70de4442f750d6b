"""A checkpoint: everything that a run needs to go on, and its model at that moment.

orbax stores the state, as arrays that are named by their paths in it and belong to no device.
"""

import contextlib
import glob
import logging
import os
import re
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import orbax.checkpoint as ocp

from azjax.config.files import validate
from azjax.config.settings import Config
from azjax.core import hosts
from azjax.core.types import PyTree
from azjax.storage import folders, migrate
from azjax.storage.model import misfits, named_leaves, require_shapes

# A large state is read back in parts of about this size, so that the check needs little memory.
READ_BACK_BYTES = 2**28
# A folder that has not changed for this long is no longer being written to.
STILL_SECONDS = 0.5
# orbax warns that it has nothing to merge even when it was asked for the layout that needs none.
logging.getLogger("absl").addFilter(lambda record: "Skipping merge of OCDBT" not in str(record.msg))


class Checkpoint(NamedTuple):
    """What is known about a checkpoint before its arrays are read."""

    path: Path
    config: Config
    seconds: float  # of training, up to here
    version: int = folders.FORMAT_VERSION

    @classmethod
    def open(cls, path: Path) -> "Checkpoint":
        """Raises `DamagedError` unless the checkpoint is whole."""
        version = folders.verify(path, "checkpoint")
        facts = folders.read_json(path / "checkpoint.json")
        config = validate(Config, migrate.settings(facts["config"]), f"{path}: ")
        return cls(path, config, facts["seconds"], version)

    def misfits(self, like: PyTree) -> list[str]:
        """The names of the arrays that would keep `load` from giving a state like this."""
        path = self.path.absolute() / "state"
        with migrate.orbax_folder(path) as source, _checkpointer(alone=True) as checkpointer:
            return misfits(_listed(checkpointer, source), self._as_named(like))

    def _as_named(self, like: PyTree) -> dict[str, Any]:
        return {migrate.array_name(k, self.version): v for k, v in named_leaves(like).items()}

    def load(self, like: PyTree) -> PyTree:
        """The state, with the structure, shapes and shardings of `like`. Every process calls this.

        A leaf that is a Python number in `like` comes back as one.
        """
        wanted = self._as_named(like)
        placing = {
            name: ocp.ArrayRestoreArgs(sharding=leaf.sharding)
            if hasattr(leaf, "sharding")
            else ocp.RestoreArgs(restore_type=np.ndarray)
            for name, leaf in wanted.items()
        }
        path = self.path.absolute() / "state"
        with migrate.orbax_folder(path) as source, _checkpointer() as checkpointer:
            require_shapes(_listed(checkpointer, source), wanted, path)
            stored = checkpointer.restore(source, restore_args=placing)
        leaves = [
            stored[name].item()
            if isinstance(leaf, int | float)
            else jax.numpy.asarray(stored[name])
            for name, leaf in wanted.items()
        ]
        return jax.tree.unflatten(jax.tree.structure(like), leaves)

    def save(self, state: PyTree, save_model: Callable[[Path], None]) -> None:
        """Every process writes its part of the state. The leader does the rest.

        Args:
            state: a tree of arrays and Python numbers.
            save_model: writes the run's model at a path. Only the leader calls it.
        """
        leads, leaders_token = hosts.is_leader(), int(hosts.gather(folders.new_token())[0])
        draft = folders.draft_of(self.path, leaders_token)
        with folders.sealing(self.path, "checkpoint", draft) if leads else contextlib.nullcontext():
            hosts.wait_for_all()
            write_arrays(draft / "state", state)
            if leads:
                facts = {"config": self.config.model_dump(mode="json"), "seconds": self.seconds}
                folders.write_json(draft / "checkpoint.json", facts)
                save_model(draft / "model")
        hosts.wait_for_all()


def write_arrays(path: Path, tree: PyTree) -> None:
    """Every process writes its part of each array. The leader checks that they read back."""
    path = path.absolute()
    arrays = {
        name: leaf if isinstance(leaf, jax.Array) else np.asarray(leaf)
        for name, leaf in named_leaves(tree).items()
    }
    # To finish its compact layout orbax globs the path, and finds nothing under a name like `a[1]`.
    with _checkpointer(compact=glob.escape(str(path)) == str(path)) as checkpointer:
        try:
            checkpointer.save(path, arrays)
        except Exception as error:
            _wait_until_still(path.parent)
            # orbax reports a full disk as a `ValueError`, in the words for too little memory.
            if code := re.search(r"os_error_code='(\d+)'", str(error)):
                raise OSError(int(code[1]), os.strerror(int(code[1])), str(path)) from None
            raise
    if hosts.is_leader():
        _read_back(path, arrays)


def read_arrays(path: Path, names: Iterable[str] | None = None) -> dict[str, np.ndarray]:
    """The arrays with these names, or all of them. One process reads them alone."""
    with _checkpointer(alone=True) as checkpointer:
        wanted = dict.fromkeys(names or _listed(checkpointer, path.absolute()), 0)
        as_numpy = dict.fromkeys(wanted, ocp.RestoreArgs(restore_type=np.ndarray))
        request = ocp.args.PyTreeRestore(wanted, as_numpy, partial_restore=True)
        return checkpointer.restore(path.absolute(), args=request)


def _checkpointer(*, alone: bool = False, compact: bool = True) -> ocp.Checkpointer:
    """`compact` chooses the layout to write. Either is read."""
    options, index = ocp.options.MultiprocessingOptions(), jax.process_index()
    if alone and jax.process_count() > 1:
        options = ocp.options.MultiprocessingOptions(index, {index}, f"alone{index}")
    handler = ocp.PyTreeCheckpointHandler(use_ocdbt=compact, multiprocessing_options=options)
    return ocp.Checkpointer(handler, multiprocessing_options=options)


def _listed(checkpointer: ocp.Checkpointer, path: Path) -> dict[str, Any]:
    """By name, orbax's description of each array, which has its `shape`."""
    listed = checkpointer.metadata(path).item_metadata
    if listed is None:
        raise folders.DamagedError(
            f"the arrays in {path} cannot be read; restore them from a copy."
        )
    return listed.tree


def _wait_until_still(folder: Path) -> None:
    """When one write fails, the others go on, in native threads that cannot be joined.

    They would fill the folder again if it were removed at once.
    """
    seen = None
    while (contents := list(os.walk(folder))) != seen:
        seen = contents
        time.sleep(STILL_SECONDS)


def _read_back(path: Path, arrays: dict[str, np.ndarray | jax.Array]) -> None:
    parts: dict[int, list[str]] = {}
    size = 0
    for name, array in arrays.items():
        size += array.nbytes
        parts.setdefault(size // READ_BACK_BYTES, []).append(name)
    for names in parts.values():
        try:
            stored = read_arrays(path, names)
        except Exception as error:  # orbax raises plain `Exception`, too.
            raise folders.misread(path) from error
        if not all(_is_copy_of(arrays[name], stored[name]) for name in names):
            raise folders.misread(path)


def _is_copy_of(array: np.ndarray | jax.Array, stored: np.ndarray) -> bool:
    """Of an array that is spread over several processes, this one's shards are compared."""
    if not isinstance(array, jax.Array):
        return np.array_equal(array, stored, equal_nan=True)
    return all(
        np.array_equal(shard.data, stored[shard.index], equal_nan=True)
        for shard in array.addressable_shards
    )
