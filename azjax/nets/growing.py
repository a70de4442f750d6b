"""A trained network, made wider or deeper without changing what it computes.

It suits the networks whose entry in `config/parts.py` says so. The idea is from Chen et al.,
"Net2Net: Accelerating Learning via Knowledge Transfer" (2016).
"""

from typing import Any

import numpy as np
from flax import traverse_util

from azjax.nets.network import Weights

# These layers read the means of all channels, and then their maxima.
POOLED = "overview", "hidden"


def grown(small: Weights, fresh: Weights) -> Weights:
    """`fresh`, the random first weights of a larger network, with the trained `small` inside it.

    New channels and blocks keep their random weights, so that they can learn. Their outgoing
    weights into the old ones start at zero, so the function is unchanged.
    """
    old = traverse_util.flatten_dict(small.params)

    def input_groups(path: tuple[Any, ...]) -> int:
        """How many sets of channels a layer reads side by side, each of which gets wider."""
        if path[-2] == "hear":  # a set of messages for each kind of link
            return len(old[path]) // old[*path[:-2], "say", "kernel"].shape[-1]
        return 2 if path[-2] in POOLED else 1

    def fill(path: tuple[Any, ...], random: np.ndarray) -> np.ndarray:
        layer, kind = path[-2:]
        new = np.array(random)
        if path not in old:
            return np.zeros_like(new) if layer == "out" else new
        outputs = old[path].shape[-1]
        if kind == "bias":
            new[:outputs] = old[path]
            return new
        parts = input_groups(path)
        kept = np.reshape(old[path], (parts, -1, outputs))
        new[:, :outputs] = 0
        new.reshape(parts, -1, new.shape[1])[:, : kept.shape[1], :outputs] = kept
        return new

    return fresh._replace(params=dict(traverse_util.path_aware_map(fill, fresh.params)))
