"""A rough price for self-play on a CPU, for settings that were meant for an accelerator."""

import jax

from azjax.config.settings import Config
from azjax.core.compiling import on_cpu
from azjax.core.cores import allowed_cores
from azjax.nets.flops import forward_flops
from azjax.nets.network import Network
from azjax.wording import counted

# About what a core reaches in the products of a large network.
CORE_FLOPS = 50e9
SLOW_ITERATION_SECONDS = 600


def cpu_caution(config: Config, network: Network, limit: int | None = None) -> str | None:
    """What to tell someone whose iterations would be very long. Only the network is counted."""
    if not on_cpu() or config.data.path:
        return None
    evaluations = config.selfplay.slots * (config.search.simulations + 1)
    cores = allowed_cores(limit) * jax.process_count()
    move = evaluations * forward_flops(network) / (cores * CORE_FLOPS)
    iteration = move * config.selfplay.moves
    if iteration < SLOW_ITERATION_SECONDS:
        return None
    return (
        f"On {counted(cores, 'CPU core')}, expect roughly {format_duration(move)} for each move of "
        f"self-play, {format_duration(iteration)} an iteration, and "
        f"{format_duration(iteration * config.iterations)} in all. Use an accelerator, or a "
        "smaller preset such as laptop."
    )


def format_duration(seconds: float) -> str:
    """
    >>> format_duration(50), format_duration(4000), format_duration(3e7)
    ('50 seconds', '67 minutes', '347 days')
    """
    for unit, length in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * length:
            return counted(round(seconds / length), unit)
    return counted(max(round(seconds), 1), "second")
