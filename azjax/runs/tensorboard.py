"""A run's metrics as TensorBoard scalars, when the `tensorboard` extra is installed."""

import contextlib
import importlib.util
from collections.abc import Callable, Iterator
from pathlib import Path

from azjax.storage.run import Metrics


@contextlib.contextmanager
def scalar_log(folder: Path, iterations_done: int) -> Iterator[Callable[[Metrics], None]]:
    """Yields the function that logs an iteration. Entries past the start are hidden."""
    if not importlib.util.find_spec("tensorboardX"):
        yield lambda metrics: None
        return
    from tensorboardX import SummaryWriter

    def log(metrics: Metrics) -> None:
        for name, value in metrics.items():
            if isinstance(value, int | float) and name != "iteration":
                writer.add_scalar(name, value, metrics["iteration"])

    # An absolute path, so that none is taken for a cloud bucket's.
    with SummaryWriter(
        str(folder.absolute()), purge_step=iterations_done + 1, flush_secs=10
    ) as writer:
        yield log
