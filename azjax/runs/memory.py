"""The memory that a run needs on each device, and what to say when it is not there."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax

from azjax.errors import UserError
from azjax.learn.algorithm import Algorithm
from azjax.learn.alphazero import AlphaZero
from azjax.nets.network import Network
from azjax.search.tree import TreeSearch

# The weights, their average, the champion, two optimiser moments; and the same being computed.
WEIGHT_COPIES = 10
# How many of its largest activations a forward pass holds at once.
LIVE_ACTIVATIONS = 6


class Need(NamedTuple):
    size: int  # bytes on each device
    settings: str  # those that it grows with


def size_of(tree: Any) -> int:
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def activation_bytes(network: Network) -> tuple[int, int]:
    """For one position: the most that a forward pass holds, and what a backward pass keeps."""
    batch = 1009  # a prime, so that only arrays with a batch axis have a multiple of it

    def kept(weights: Any, inputs: Any) -> Any:
        return jax.vjp(lambda w: network.apply_training(w, inputs)[0][:2], weights)[1]

    leaves = jax.tree.leaves(jax.eval_shape(kept, network.shapes, network.input_shapes(batch)))
    sizes = [size_of(leaf) // batch for leaf in leaves if leaf.size % batch == 0]
    return LIVE_ACTIVATIONS * max(sizes), sum(sizes)


def search_need(search: TreeSearch, slots: int, forward_bytes: int) -> Need:
    settings = "selfplay.slots, search.simulations or search.width"
    return Need(slots * (search.tree_bytes() + forward_bytes), settings)


def training_needs(algorithm: Algorithm) -> dict[str, Need]:
    network, network_settings = algorithm.setup.network, "network.channels or network.blocks"
    forward_bytes, backward_bytes = activation_bytes(network)
    needs = {
        "weights": Need(WEIGHT_COPIES * size_of(network.shapes), network_settings),
        "learning": Need(
            algorithm.batch_share * backward_bytes, f"learning.batch_size, {network_settings}"
        ),
    }
    if isinstance(algorithm, AlphaZero):
        stored = size_of((algorithm.shapes.replay, algorithm.shapes.games))
        needs["search"] = search_need(algorithm.player.search, algorithm.slot_share, forward_bytes)
        needs["replay"] = Need(
            stored // algorithm.devices.count, "replay.capacity or selfplay.slots"
        )
    return needs


def expected(needs: dict[str, Need]) -> int:
    """Search and learning take turns, so only the larger of the two counts."""
    turns = [needs[name].size for name in ("search", "learning") if name in needs]
    return sum(need.size for need in needs.values()) - sum(turns) + max(turns)


def describe(needs: dict[str, Need]) -> str:
    uses = ", ".join(f"{name} {format_bytes(need.size)}" for name, need in needs.items())
    return f"{format_bytes(expected(needs))} on each ({uses})"


def format_bytes(size: float) -> str:
    """
    >>> format_bytes(1.25e9), format_bytes(3e5)
    ('1.2 GB', '0.3 MB')
    """
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 0.1):.1f} MB"


@contextlib.contextmanager
def explaining_shortage(needs: dict[str, Need]) -> Iterator[None]:
    """Refuses at once what cannot fit, since a system may kill a process without a word."""
    largest = max(needs.values())
    shortage = UserError(
        f"the devices have too little memory for about {describe(needs)}; lower {largest.settings}."
    )
    if expected(needs) > 1.5 * _capacity():
        raise shortage
    try:
        yield
    except (jax.errors.JaxRuntimeError, MemoryError, ValueError) as error:
        words = "RESOURCE_EXHAUSTED", "Out of memory"
        if isinstance(error, MemoryError) or any(word in str(error) for word in words):
            raise shortage from None
        raise


def _capacity() -> float:
    if stats := jax.local_devices()[0].memory_stats():
        return stats.get("bytes_limit", float("inf"))
    if not hasattr(os, "sysconf"):  # Windows
        return float("inf")
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / jax.local_device_count()
