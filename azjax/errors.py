"""The error that every layer raises for bad input."""

import difflib
import importlib.util
from collections.abc import Callable, Iterable


class UserError(ValueError):
    """A mistake that the user can fix. Its text is one sentence: the cause, and the way out.

    `argument` names the input that the way out is about. Each front end spells that in its own way.

    >>> error = UserError("the board's size is unknown; give it.", argument="size")
    >>> print(error)
    the board's size is unknown; give it (size=).
    >>> print(error.at("game.psq").worded(lambda argument: f"--{argument}"))
    game.psq: the board's size is unknown; give it (--size).
    """

    def __init__(self, *args: object, argument: str | None = None) -> None:
        super().__init__(*args)
        self.argument = argument

    def __str__(self) -> str:
        return self.worded(lambda argument: f"{argument}=")

    @property
    def sentence(self) -> str:
        """The text, without any name for the argument."""
        return super().__str__()

    def worded(self, spell: Callable[[str], str | None]) -> str:
        """The sentence, with a front end's name for the argument, if it has one."""
        spelling = spell(self.argument) if self.argument else None
        return f"{self.sentence.removesuffix('.')} ({spelling})." if spelling else self.sentence

    def at(self, place: object) -> "UserError":
        """The same mistake, with the place where it was found."""
        return UserError(f"{place}: {self.sentence}", argument=self.argument)


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of a sentence about an unknown word: the nearest choice, or else all of them.

    >>> suggest("tinny", ["tiny", "gpu"])
    'did you mean tiny?'
    """
    choices = list(choices)
    nearest = difflib.get_close_matches(word, choices, n=1)
    return f"did you mean {nearest[0]}?" if nearest else f"choose from {', '.join(choices)}."


def require_extra(module: str, extra: str) -> None:
    """Refuses to go on unless the module is installed, and names the extra that brings it."""
    if not importlib.util.find_spec(module):
        raise UserError(f'this needs {module}; install it with: pip install "azjax[{extra}]".')
