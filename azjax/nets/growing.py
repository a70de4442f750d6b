"""A trained `lines` or `sparse` network, made wider or deeper without changing what it computes.

The idea is from Chen et al., "Net2Net: Accelerating Learning via Knowledge Transfer" (2016).
"""

from typing import Any

import numpy as np
from flax import traverse_util

from azjax.nets.network import Weights
from azjax.nets.sparse_inputs import LINKS

# These layers read the means of all channels, and then their maxima.
POOLED = "overview", "hidden"


def grown(small: Weights, fresh: Weights) -> Weights:
    """`fresh`, with `small` inside it.

    New channels and blocks start at random, so that they can learn. Nothing old listens to them
    until training says so.
    """
    old = traverse_util.flatten_dict(small.params)
    groups = dict.fromkeys(POOLED, 2)
    if "stems" in small.params:  # A sparse network hears through each kind of link in turn.
        groups["hear"] = len(LINKS)

    def fill(path: tuple[Any, ...], random: Any) -> np.ndarray:
        layer, kind = path[-2:]
        new = np.array(random)
        if path not in old:
            return np.zeros_like(new) if layer == "out" else new
        outputs = old[path].shape[-1]
        if kind == "bias":
            new[:outputs] = old[path]
            return new
        parts = groups.get(layer, 1)
        kept = np.reshape(old[path], (parts, -1, outputs))
        new[:, :outputs] = 0
        new.reshape(parts, -1, new.shape[1])[:, : kept.shape[1], :outputs] = kept
        return new

    return fresh._replace(params=dict(traverse_util.path_aware_map(fill, fresh.params)))
