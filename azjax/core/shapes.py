"""Checking the arrays that a user's own code gives."""

from typing import Any

from azjax.errors import UserError


def require_shape(part: str, what: str, found: Any, shape: tuple[int, ...], kind: str = "") -> None:
    """`kind` holds the NumPy kinds allowed: `b`, `iu` or `f`."""
    actual, dtype = getattr(found, "shape", None), getattr(found, "dtype", None)
    if actual != shape or (kind and dtype is not None and dtype.kind not in kind):
        wanted = {"b": "a bool array", "iu": "an integer array", "f": "a float array"}
        got = type(found).__name__ if actual is None else f"{dtype} of shape {list(actual)}"
        raise UserError(
            f"{part} must give {what} as {wanted.get(kind, 'an array')} of shape {list(shape)}, "
            f"not {got}; see docs/extending.md."
        )
