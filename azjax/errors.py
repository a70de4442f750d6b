"""The error that every layer raises for bad input."""

import difflib
import importlib.util
from collections.abc import Iterable


class UserError(ValueError):
    """A mistake that the user can fix. Its text is one sentence: the cause, and the way out."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of a sentence about an unknown word: the nearest choice, or else all of them.

    >>> suggest("tinny", ["tiny", "gpu"])
    'did you mean tiny?'
    """
    choices = list(choices)
    nearest = difflib.get_close_matches(word, choices, n=1)
    return f"did you mean {nearest[0]}?" if nearest else f"choose from {', '.join(choices)}."


def require_extra(module: str, extra: str) -> None:
    if not importlib.util.find_spec(module):
        raise UserError(f'this needs {module}; install it with: pip install "azjax[{extra}]".')
