"""A recorded game, whatever its file looked like."""

import dataclasses
import functools
from typing import Literal, NamedTuple

from azjax.config.files import validate
from azjax.config.settings import GameConfig
from azjax.errors import UserError

Result = Literal["black", "white", "draw"]
COLOURS: tuple[Result, Result] = ("black", "white")
MAX_MOVES = 10_000
# The action of a point that is not on the board.
OFF_BOARD = 26 * 26


@dataclasses.dataclass(frozen=True)
class Record:
    game: GameConfig
    moves: tuple[int, ...]
    result: Result | None = None
    players: tuple[str, str] = ("", "")  # Black's name, and White's
    setup: tuple[tuple[int, ...], tuple[int, ...]] = ((), ())  # stones placed before the moves
    first_player: int = 0
    source: str = dataclasses.field(default="", compare=False)  # its file
    number: int = dataclasses.field(default=1, compare=False)  # its place in that file

    def __post_init__(self) -> None:
        if len(self.moves) > MAX_MOVES:
            raise UserError(f"the game is over the limit of {MAX_MOVES:,} moves.")

    @property
    def has_setup(self) -> bool:
        return any(self.setup) or self.first_player != 0


class Problem(NamedTuple):
    """A file, or one game in it, that could not be read."""

    where: str
    reason: str

    def __str__(self) -> str:
        return f"{self.where}: {self.reason}"


class Choices(NamedTuple):
    """What the user said: a size for records that state none, and a rule for all."""

    size: int | None = None
    rule: str | None = None
    usual: GameConfig | None = None  # the game of a bare move string; by default freestyle 15x15


@functools.cache
def game_config(**settings: str | int) -> GameConfig:
    return validate(GameConfig, settings)


def square_side(width: int, height: int) -> int:
    if width != height:
        raise UserError(f"the board is {width}x{height}, and only square boards are supported.")
    return width


def rule_named(text: str) -> str:
    """The rule that a tournament's name, or SGF's RU, hints at."""
    text = text.lower()
    if "caro" in text:
        raise UserError("caro is not supported; give --rule to read the game under another rule.")
    if any(word in text for word in ("renju", "soosyrv", "taraguchi", "yamaguchi", "rif")):
        return "renju"
    return "standard" if "standard" in text or "swap2" in text else "freestyle"


def action_at(row: int, column: int, size: int) -> int:
    return row * size + column if 0 <= row < size and 0 <= column < size else OFF_BOARD


def result_of(returns_for_black: float) -> Result:
    return "black" if returns_for_black > 0 else "white" if returns_for_black < 0 else "draw"
