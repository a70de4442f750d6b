"""Trees of arrays on disk, through orbax, as named arrays that belong to no device."""

from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp

from azjax.errors import UserError


class ShapeError(UserError):
    """Stored arrays do not fit the settings in force."""


def _named(tree: Any) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="-"): leaf for path, leaf in leaves}


def save_arrays(path: Path, tree: Any) -> None:
    arrays = {name: np.asarray(leaf) for name, leaf in _named(tree).items()}
    with ocp.Checkpointer(ocp.PyTreeCheckpointHandler()) as checkpointer:
        checkpointer.save(path.absolute(), arrays)
    # orbax puts the absolute path in this marker, and a model gets shared.
    (path / "commit_success.txt").write_bytes(b"")


def load_arrays(path: Path, like: Any) -> Any:
    """The stored tree, which must have the shapes of `like`. Python numbers come back as such."""
    with ocp.Checkpointer(ocp.PyTreeCheckpointHandler()) as checkpointer:
        stored = checkpointer.restore(path.absolute())
    wanted = _named(like)
    for name in sorted(stored.keys() | wanted.keys()):
        if name not in stored or name not in wanted or stored[name].shape != np.shape(wanted[name]):
            raise ShapeError(f"the array {name} in {path} does not fit these settings.")
    leaves = [
        stored[name].item() if isinstance(leaf, int | float) else jax.device_put(stored[name])
        for name, leaf in wanted.items()
    ]
    return jax.tree.unflatten(jax.tree.structure(like), leaves)
