"""The swap2 opening: its steps, and how a record says who chose the colours.

The opener places three stones. The other player takes a colour, or adds two stones, and then the
opener takes one. White is to move after either. A player's answer at each step is the stones that
they place, as in the Gomocup protocol: none takes Black, and one takes White.
"""

import re
from pathlib import Path
from typing import Literal, NamedTuple

from azjax.config.settings import GameConfig
from azjax.errors import UserError
from azjax.records.record import Record
from azjax.records.tree import ROOT
from azjax.records.variations import with_property

Colour = Literal["black", "white"]
# By the stones on the board: how many an answer may have.
ANSWERS = {0: (3,), 3: (0, 1, 2), 5: (0, 1)}


class Choice(NamedTuple):
    """How the colours were settled.

    >>> Choice("white", stones=3).opener, Choice("white", stones=5).opener
    ('black', 'white')
    """

    colour: Colour  # the one that was taken
    stones: int  # on the board at the time: 3, or 5 if the opener chose

    @property
    def opener(self) -> Colour:
        """The colour that the player of the first three stones ended with."""
        if opener_decides(self.stones):
            return self.colour
        return "white" if self.colour == "black" else "black"


def opener_decides(stones: int) -> bool:
    """Whether the opener is to answer, with this many stones on the board."""
    return stones != 3


def choice_in(stones: int, answer: tuple[int, ...]) -> Choice | None:
    """What an answer settles, with this many stones on the board; None if swap2 goes on."""
    if len(answer) > 1:
        return None
    return Choice("white" if answer else "black", stones)


def asks_for_swap2(opening: str | None, openings: str | Path | None = None) -> bool:
    """`opening` names a rule, and `openings` a list of positions. They are easily mixed up."""
    if str(openings).lower() == "swap2" and not Path(str(openings)).is_file():
        raise UserError(
            "swap2 is an opening rule, not a file of openings; give it as the opening.",
            argument="opening",
        )
    if opening is None:
        return False
    if str(opening).lower() != "swap2":
        raise UserError(
            f"the only opening rule is swap2, not {opening}; in a match, a file of openings or "
            "`none` is given as the openings.",
            argument="openings",
        )
    if openings not in (None, "none"):
        raise UserError(
            "under swap2 the players make the openings; leave out the file.", argument="openings"
        )
    return True


def require_swap2(game: GameConfig) -> None:
    """No game may end, or lose a stone, before the colours are settled."""
    if game.name != "gomoku":
        raise UserError(f"swap2 is for Gomoku, not {game.name}; leave it out.", argument="opening")
    if game.in_a_row < 4 or game.max_stones or (game.max_moves or 6) < 6:
        raise UserError(
            "this game could end or lose stones within swap2's five; leave it out.",
            argument="opening",
        )


def with_choice(record: Record, choice: Choice) -> Record:
    """The record, with the choice in words as SGF's `ON`, which describes the opening."""
    words = (
        f"Swap2: {choice.opener.title()} opened, and {choice.colour.title()} chose the colours "
        f"after {choice.stones} stones"
    )
    return with_property(record, ROOT, "ON", words)


def choice_of(record: Record) -> Choice | None:
    """What `with_choice` wrote.

    >>> choice_of(with_choice(Record(GameConfig(), (0, 1, 2)), Choice("black", 3)))
    Choice(colour='black', stones=3)
    """
    words = record.tree[ROOT].text("ON") if record.tree else ""
    found = re.fullmatch(r"Swap2: .* (Black|White) chose the colours after ([35]) stones", words)
    return Choice("black" if found[1] == "Black" else "white", int(found[2])) if found else None
