"""The callbacks that a run's settings name."""

import contextlib
import inspect
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from azjax.config.plugins import import_plugin, require_call
from azjax.config.settings import Config
from azjax.models.model import Model
from azjax.storage.run import Metrics

Callback = Callable[[Metrics, Model], bool | None]


def find_callbacks(names: Sequence[str]) -> list[Any]:
    """The functions and classes with these names, checked but not yet called."""
    found = [import_plugin("callback", name) for name in names]
    for name, callback in zip(names, found, strict=True):
        part, wanted = f"the callback {name}", "be a function of (metrics, model)"
        if inspect.isclass(callback):
            require_call(part, callback, "be built from (run, config)", "run", "config")
            method = inspect.getattr_static(callback, "__call__", None)
            method = method if inspect.isfunction(method) else None
            require_call(part, method, "have __call__ take (metrics, model)", "self", {}, "model")
        else:
            require_call(part, callback, wanted, {}, "model")
    return found


@contextlib.contextmanager
def opened(callbacks: Sequence[Any], run: Path, config: Config) -> Iterator[list[Callback]]:
    """Builds each class. However the block ends, those that have a method `close` are closed."""
    with contextlib.ExitStack() as stack:
        ready: list[Any] = []
        for callback in callbacks:
            is_class: bool = inspect.isclass(callback)
            ready.append(callback(run, config) if is_class else callback)
            if is_class and hasattr(ready[-1], "close"):
                stack.callback(ready[-1].close)
        yield ready
