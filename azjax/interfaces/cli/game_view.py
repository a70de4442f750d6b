"""How a game is shown to its player: here as lines of text, and in `screen.py` on a screen."""

import contextlib
import sys
from collections.abc import Iterator, Sequence

from azjax.analysis.position import Position
from azjax.engines.engine import Thought
from azjax.interfaces.cli.human_game import HumanGame
from azjax.interfaces.cli.terminal import console, read_input_as_utf8


class GameView:
    """A new board at each turn, and a line of input at a time. It suits pipes and plain terminals.

    Attributes:
        follows_thoughts: it shows what `thinking` and `rate` are told.
    """

    follows_thoughts = False

    @property
    def is_interactive(self) -> bool:
        """Whether the input comes from a person's terminal, and not from a pipe."""
        return sys.stdin.isatty()

    @contextlib.contextmanager
    def opened(self, game: HumanGame) -> Iterator[None]:
        """Around all other use."""
        read_input_as_utf8()
        yield

    def show(self, game: HumanGame) -> None:
        """Called whenever the game has changed."""
        if game.result or game.is_persons_turn:
            console().print(game.position)

    def say(self, text: str) -> None:
        console().print(text)

    def ask(self, prompt: str) -> str:
        """A line with its line break, or nothing at the end of input."""
        print(prompt, end=": ", flush=True)
        line = sys.stdin.readline()
        if not line or not self.is_interactive:
            print()
        return line

    def busy(self, doing: str) -> contextlib.AbstractContextManager[object]:
        """Around work that the person waits for."""
        return console().status(doing)

    def thinking(self, position: Position, thought: Thought) -> None:
        """What the engine makes of a position so far."""

    def rate(self, position: Position, mover: int, thought: Thought) -> None:
        """The chances in a position are those that a thought gives `mover`."""

    def suggest(self, actions: Sequence[int]) -> None:
        """The moves of a hint."""
