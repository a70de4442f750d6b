"""How people read and type a game. A game that has a notation can be played and analysed."""

import re
from collections.abc import Sequence
from string import ascii_lowercase
from typing import Any, Protocol, runtime_checkable

import numpy as np

from azjax.core.types import State
from azjax.errors import UserError


class Notation:
    """Subclasses give `format_move`, and change whatever else does not suit their game.

    The methods get one state of NumPy arrays, outside compiled code. A turn is one player's run of
    actions, which in most games is a single one.
    """

    columns = ascii_lowercase
    """The letters above the board's columns. A wider board needs more."""
    move_is = "a move"
    turn_is = "one move"
    turn_length = 1
    """The fewest actions that a person must type at once, unless their turn ends sooner."""

    def __init__(self, game: Any) -> None:
        self.game = game

    def format_move(self, action: int) -> str:
        """An action's name: one word, in lower case."""
        raise NotImplementedError

    def format_turn(self, actions: Sequence[int]) -> str:
        """The names of one player's run of actions."""
        return " ".join(map(self.format_move, actions))

    def parse_moves(self, text: str) -> list[int]:
        """The actions that a text names. By default, the names have spaces or commas between."""
        actions = {self.format_move(action): action for action in range(self.game.num_actions)}
        words = re.findall(r"[^\s,;]+", text.lower())
        for word in words:
            if word not in actions:
                raise UserError(
                    f"{word[:20]!r} is not {self.move_is}; write one such as {self.example}."
                )
        return [actions[word] for word in words]

    @property
    def example(self) -> str:
        """A turn, to show a person how to type one."""
        return self.format_move(self.game.num_actions // 2)

    def board(self, state: State) -> np.ndarray:
        """`[H, W]`: 1 for Black, -1 for White, 2 for a blocked point, and 0 for an empty one.

        By default the first two planes are taken for the mover's pieces and the opponent's.
        """
        planes = np.asarray(self.game.observe(state))
        movers_view = (planes[..., 0] - planes[..., 1]).astype(np.int8)
        return -movers_view if self.game.to_play(state) else movers_view

    def point(self, state: State, action: int) -> int | None:
        """Where an action in this state shows on the board, as `row * W + column`, if anywhere."""
        return None

    def winning_line(self, state: State) -> np.ndarray | None:
        """`[H, W]` bool: the points to light up in a game that has been won."""
        return None

    def forbidden(self, state: State) -> np.ndarray | None:
        """`[H, W]` bool: empty points to mark, since a rule bars the mover from them."""
        return None

    def score(self, state: State) -> float | None:
        """Black's lead in points as the board stands, in a game that is won on points."""
        return None

    def score_in_words(self, state: State) -> str | None:
        """A sentence on how that score is made up."""
        return None

    def why_illegal(self, state: State, action: int) -> str:
        """What is wrong with an illegal action, in words that follow its name."""
        return "is illegal"


@runtime_checkable
class HasNotation(Protocol):
    """The game can be played in the terminal, and analysed."""

    @property
    def notation(self) -> Notation | None: ...


def notation_of(game: Any) -> Notation | None:
    """The game's notation, if it has one."""
    return game.notation if isinstance(game, HasNotation) else None


def required_notation(game: Any) -> Notation:
    """The game's notation. One that has none is refused."""
    if notation := notation_of(game):
        return notation
    name = getattr(game, "name", type(game).__name__)
    raise UserError(
        f"{name} has no notation, so its moves cannot be typed or shown; try it in a match."
    )
