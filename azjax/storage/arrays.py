"""Trees of arrays on disk, through orbax, as named arrays that belong to no device."""

from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp

from azjax.errors import UserError


class ShapeError(UserError):
    """Stored arrays do not fit the settings in force."""


def named_leaves(tree: Any) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="-"): leaf for path, leaf in leaves}


def save_arrays(path: Path, tree: Any, together: bool = False) -> None:
    """`together`: every process makes this call, and writes its own part of each array."""
    arrays = {
        name: leaf if together and isinstance(leaf, jax.Array) else np.asarray(leaf)
        for name, leaf in named_leaves(tree).items()
    }
    with _checkpointer(together) as checkpointer:
        checkpointer.save(path.absolute(), arrays)
    if jax.process_index() == 0 or not together:
        # orbax puts the absolute path in this marker, and a model gets shared.
        (path / "commit_success.txt").write_bytes(b"")


def load_arrays(path: Path, like: Any, together: bool = False) -> Any:
    """The stored tree, with the shapes and shardings of `like`. Python numbers stay such."""
    wanted = named_leaves(like)
    with _checkpointer(together) as checkpointer:
        listed = checkpointer.metadata(path.absolute()).item_metadata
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
        stored = checkpointer.restore(path.absolute(), restore_args=placing)
    leaves = [
        stored[name].item() if isinstance(leaf, int | float) else jax.numpy.asarray(stored[name])
        for name, leaf in wanted.items()
    ]
    return jax.tree.unflatten(jax.tree.structure(like), leaves)


def _checkpointer(together: bool) -> Any:
    options, index = ocp.options.MultiprocessingOptions(), jax.process_index()
    if not together and jax.process_count() > 1:
        options = ocp.options.MultiprocessingOptions(index, {index}, f"alone{index}")
    handler = ocp.PyTreeCheckpointHandler(multiprocessing_options=options)
    return ocp.Checkpointer(handler, multiprocessing_options=options)
