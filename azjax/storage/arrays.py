"""Trees of arrays on disk, through orbax, as named arrays that belong to no device."""

import contextlib
import glob
import logging
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp

from azjax.errors import UserError
from azjax.storage.folders import DamagedError

# A large state is read back in parts of about this size, so that the check needs little memory.
READ_BACK_BYTES = 2**28
# A folder that has not changed for this long is no longer being written to.
STILL_SECONDS = 0.5
# orbax warns that it has nothing to merge even when it was asked for the layout that needs none.
logging.getLogger("absl").addFilter(lambda record: "Skipping merge of OCDBT" not in str(record.msg))


class ShapeError(UserError):
    """Stored arrays do not fit the settings in force."""


def named_leaves(tree: Any) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="-"): leaf for path, leaf in leaves}


def save_arrays(path: Path, tree: Any, together: bool = False) -> None:
    """Writes the arrays, and checks that they read back the same.

    `together`: every process makes this call, and writes its own part of each array.
    """
    path = path.absolute()
    arrays = {
        name: leaf if together and isinstance(leaf, jax.Array) else np.asarray(leaf)
        for name, leaf in named_leaves(tree).items()
    }
    # To finish its compact layout orbax globs the path, and finds nothing under a name like `a[1]`.
    compact = glob.escape(str(path)) == str(path)
    with _raising_system_errors(path), _checkpointer(together, compact) as checkpointer:
        try:
            checkpointer.save(path, arrays)
        except Exception:
            _wait_until_still(path.parent)
            raise
    if jax.process_index() == 0 or not together:
        # orbax puts the absolute path in this marker, and a model gets shared.
        (path / "commit_success.txt").write_bytes(b"")
        _read_back(path, arrays)


def load_arrays(path: Path, like: Any, together: bool = False) -> Any:
    """The stored tree, with the shapes and shardings of `like`. Python numbers stay such."""
    wanted = named_leaves(like)
    with _finished(path.absolute()) as source, _checkpointer(together) as checkpointer:
        listed = checkpointer.metadata(source).item_metadata
        if listed is None:
            raise DamagedError(f"the arrays in {path} cannot be read; restore them from a copy.")
        shapes = {name: tuple(listed[name].shape) for name in listed.keys()}  # noqa: SIM118
        for name in sorted(shapes.keys() | wanted.keys()):
            if name not in wanted or shapes.get(name) != np.shape(wanted[name]):
                raise ShapeError(f"the array {name} in {path} does not fit these settings.")
        placing = {
            name: ocp.ArrayRestoreArgs(sharding=leaf.sharding)
            if together and hasattr(leaf, "sharding")
            else ocp.RestoreArgs(restore_type=np.ndarray)
            for name, leaf in wanted.items()
        }
        stored = checkpointer.restore(source, restore_args=placing)
    leaves = [
        stored[name].item() if isinstance(leaf, int | float) else jax.numpy.asarray(stored[name])
        for name, leaf in wanted.items()
    ]
    return jax.tree.unflatten(jax.tree.structure(like), leaves)


def _checkpointer(together: bool, compact: bool = True) -> Any:
    """`compact` chooses the layout to write. Either is read."""
    options, index = ocp.options.MultiprocessingOptions(), jax.process_index()
    if not together and jax.process_count() > 1:
        options = ocp.options.MultiprocessingOptions(index, {index}, f"alone{index}")
    handler = ocp.PyTreeCheckpointHandler(use_ocdbt=compact, multiprocessing_options=options)
    return ocp.Checkpointer(handler, multiprocessing_options=options)


def _wait_until_still(folder: Path) -> None:
    """When one write fails, the others go on, in native threads that cannot be joined.

    They would fill the folder again if it were removed at once.
    """
    seen = None
    while (contents := list(os.walk(folder))) != seen:
        seen = contents
        time.sleep(STILL_SECONDS)


def _read_back(path: Path, arrays: dict[str, Any]) -> None:
    unreadable = DamagedError(
        f"the arrays written to {path} do not read back the same; save to another folder or disk."
    )
    for names in _in_parts(arrays):
        as_numpy = dict.fromkeys(names, ocp.RestoreArgs(restore_type=np.ndarray))
        request = ocp.args.PyTreeRestore(dict.fromkeys(names, 0), as_numpy, partial_restore=True)
        try:
            with _checkpointer(together=False) as checkpointer:
                stored = checkpointer.restore(path, args=request)
        except Exception as error:  # orbax raises plain `Exception`, too.
            raise unreadable from error
        if not all(_is_copy_of(arrays[name], stored[name]) for name in names):
            raise unreadable


def _in_parts(arrays: dict[str, Any]) -> list[list[str]]:
    parts: dict[int, list[str]] = {}
    size = 0
    for name, array in arrays.items():
        size += array.nbytes
        parts.setdefault(size // READ_BACK_BYTES, []).append(name)
    return list(parts.values())


def _is_copy_of(array: Any, stored: np.ndarray) -> bool:
    """Of an array that is spread over several processes, this one's shards are compared."""
    if not isinstance(array, jax.Array):
        return np.array_equal(array, stored, equal_nan=True)
    return all(
        np.array_equal(shard.data, stored[shard.index], equal_nan=True)
        for shard in array.addressable_shards
    )


@contextlib.contextmanager
def _raising_system_errors(path: Path) -> Iterator[None]:
    """orbax reports a full disk as a `ValueError`, in words that also mean too little memory."""
    try:
        yield
    except ValueError as error:
        if code := re.search(r"os_error_code='(\d+)'", str(error)):
            raise OSError(int(code[1]), os.strerror(int(code[1])), str(path)) from None
        raise


@contextlib.contextmanager
def _finished(path: Path) -> Iterator[Path]:
    """Under a name like `a[1]`, azjax 0.1.0 left its one process's arrays in a folder below."""
    parts = list(path.glob("ocdbt.process_*"))
    if len(parts) != 1 or (path / "manifest.ocdbt").exists():
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(path, folder, dirs_exist_ok=True, ignore=lambda *_: [parts[0].name])
        shutil.copytree(parts[0], folder, dirs_exist_ok=True)
        yield Path(folder)
