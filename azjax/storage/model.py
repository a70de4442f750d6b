"""A model folder: `model.json`, and a safetensors file of weights for each network."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from azjax.core.types import PyTree
from azjax.errors import UserError
from azjax.storage import folders
from azjax.storage.catalogue import MAIN, ModelSpec
from azjax.storage.exporting import (
    SAFETENSORS,
    ZIP,
    copy_model,
    format_of,
    read_arrays,
    write_arrays,
)


def save_model(path: str | Path, spec: ModelSpec, weights: Mapping[str, PyTree]) -> None:
    """Writes one new file, or a folder that is new or empty. `weights` are by network's name."""
    if format_of(path) in (ZIP, SAFETENSORS):
        with tempfile.TemporaryDirectory() as scratch:
            save_model(Path(scratch, "model"), spec, weights)
            copy_model(Path(scratch, "model"), path)
        return
    with folders.sealing(folders.new_or_empty(path), "model") as folder:
        folders.write_json(folder / "model.json", spec.model_dump(mode="json"))
        for name, tree in weights.items():
            write_arrays(folder / f"{name}{SAFETENSORS}", named_leaves(tree))


def load_weights(folder: Path, like: PyTree, name: str = MAIN) -> PyTree:
    """The weights of the model's network `name`, with the structure and shapes of `like`.

    No code that the model names is imported.
    """
    stored, wanted = read_arrays(folder, name), named_leaves(like)
    require_shapes(stored, wanted, folder)
    leaves = [jax.numpy.asarray(stored[path]) for path in wanted]
    return jax.tree.unflatten(jax.tree.structure(like), leaves)


def named_leaves(tree: PyTree) -> dict[str, Any]:
    """Each leaf under its path, which is its name wherever it is stored.

    >>> named_leaves({"head": [{"bias": 0.5}]})
    {'head-0-bias': 0.5}
    """
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="-"): leaf for path, leaf in leaves}


def require_shapes(stored: Mapping[str, Any], wanted: Mapping[str, Any], place: Path) -> None:
    """Refuses stored arrays unless they have exactly the wanted names and shapes."""
    if names := misfits(stored, wanted):
        raise UserError(f"the array {names[0]} in {place} does not fit these settings.")


def misfits(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> list[str]:
    """The names of the arrays that only one of the two has, or that differ in shape."""
    ours, theirs = (
        {(name, tuple(np.shape(array))) for name, array in arrays.items()}
        for arrays in (stored, wanted)
    )
    return sorted({name for name, _ in ours ^ theirs})
