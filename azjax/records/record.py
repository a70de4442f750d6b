"""A recorded game, whatever its file looked like."""

import dataclasses
import functools
import re
from typing import Literal, NamedTuple

from azjax.config.files import validate
from azjax.config.games import GO_GAMES, GO_KOMI
from azjax.config.settings import GameConfig
from azjax.errors import UserError
from azjax.games.gomoku.gomocup import RULES_BY_CODE
from azjax.records.tree import GameTree

Result = Literal["black", "white", "draw"]
Reason = Literal[
    "five", "points", "resignation", "time", "forfeit", "foul", "full board", "move limit"
]
COLOURS: tuple[Result, Result] = ("black", "white")
MAX_MOVES = 10_000
# The action of a point that is not on the board.
OFF_BOARD = 26 * 26
# The first that is named holds. Opening rules imply the rule that they are played with.
_RULE_NAMES = {
    "renju": "renju|soos[yoõ]rv|taraguchi|yamaguchi|rif|连珠|連珠|有禁手?|렌주|рэндзю",
    "freestyle": "free[- ]?style|fastgame|(?:five|5) or more|[无無]禁手?",
    "standard": "standard|swap|exact(?:ly)?[- ]?(?:five|5)",
}
# These leave the rule open. An editor of Go writes its own rules into every file.
GO_RULES = "japanese|chinese|korean|aga|nz|goe|ing|tromp"
_OTHER_WORDS = f"gomoku|五子棋|规则|rules?|opening|five in a row|{GO_RULES}"
_RULE = re.compile(rf"(?:{'|'.join(_RULE_NAMES.values())}|{_OTHER_WORDS}|[\W\d_])*+")


class Grid(NamedTuple):
    """How a game numbers its moves: a point is `row * size + column`, and then comes the pass."""

    size: int
    has_passes: bool = False


@dataclasses.dataclass(frozen=True)
class Record:
    """A recorded game. Two are equal if they are the same game, whatever else is said about it.

    Args:
        game: its rules.
        moves: actions, `row * size + column` with row 0 at the top. `size * size` passes, in Go
            and in renju.
        result: `black`, `white`, `draw`, or None.
        players: Black's name, and White's.
        setup: Black's stones and White's that were placed before the moves.
        first_player: who makes the first of the moves; 0 is Black.
        source: the file that it came from.
        number: its place in that file, from 1.
        reason: for the result, such as `five` or `resignation`.
        tree: its variations, comments and marks, which `azjax.records.variations` changes.
        komi: in Go; None if the file states none.
        margin: in Go, the winner's, in points.
    """

    game: GameConfig
    moves: tuple[int, ...]
    result: Result | None = None
    players: tuple[str, str] = ("", "")
    setup: tuple[tuple[int, ...], tuple[int, ...]] = ((), ())
    first_player: int = 0
    source: str = dataclasses.field(default="", compare=False)
    number: int = dataclasses.field(default=1, compare=False)
    _: dataclasses.KW_ONLY
    reason: Reason | None = dataclasses.field(default=None, compare=False)
    tree: GameTree | None = dataclasses.field(default=None, compare=False, repr=False)
    komi: float | None = dataclasses.field(default=GO_KOMI, repr=False)
    margin: float | None = dataclasses.field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if len(self.moves) > MAX_MOVES:
            raise UserError(f"the game is over the limit of {MAX_MOVES:,} moves.")
        if self.result is None and self.reason:  # as when a caller replaces the result alone
            object.__setattr__(self, "reason", None)
        if self.reason != "points":
            object.__setattr__(self, "margin", None)

    def bare(self) -> "Record":
        """The game alone, without its tree or its result's reason."""
        return dataclasses.replace(self, reason=None, tree=None)

    @property
    def has_setup(self) -> bool:
        return any(self.setup) or self.first_player != 0

    @property
    def is_go(self) -> bool:
        return self.game.name in GO_GAMES

    @property
    def grid(self) -> Grid:
        return Grid(self.game.size, has_passes=True) if self.has_renju_pass else grid_of(self.game)

    @property
    def has_renju_pass(self) -> bool:
        """Renju's rules allow a pass, though azjax's game has no such action."""
        return renju_pass(self.game) in self.moves


class Problem(NamedTuple):
    """A file, or one game in it, that could not be read."""

    where: str
    reason: str
    argument: str | None = None  # as in `UserError`

    @classmethod
    def of(cls, where: str, error: UserError) -> "Problem":
        return cls(where, error.sentence, error.argument)

    @property
    def error(self) -> UserError:
        return UserError(self.reason, argument=self.argument).at(self.where)


class Choices(NamedTuple):
    """What the user said about the records to be read.

    Args:
        size: for those that state none.
        rule: for all, whatever they state.
        usual: the model's game, for whatever else a record leaves unsaid.
        encoding: of the comments in a RenLib library, which states none.
    """

    size: int | None = None
    rule: str | None = None
    usual: GameConfig | None = None
    encoding: str | None = None

    @property
    def expects_go(self) -> bool:
        return self.usual is not None and self.usual.name in GO_GAMES


def grid_of(game: GameConfig) -> Grid:
    """Go's size is in its name, and not in `game.size`."""
    return Grid(GO_GAMES[game.name], has_passes=True) if game.name in GO_GAMES else Grid(game.size)


def renju_pass(game: GameConfig) -> int | None:
    """The action that stands for a pass in a record of renju; None under other rules."""
    return game.size**2 if game.name == "gomoku" and game.rule == "renju" else None


def game_in_words(game: GameConfig) -> str:
    """
    >>> game_in_words(GameConfig()), game_in_words(GameConfig(name="go_9x9"))
    ('15x15 freestyle', '9x9 Go')
    """
    size = grid_of(game).size
    return f"{size}x{size} {'Go' if game.name in GO_GAMES else game.rule}"


@functools.cache
def game_config(**settings: str | int) -> GameConfig:
    """Checked settings, shared between the records that have them."""
    return validate(GameConfig, settings)


def stated_size(text: str) -> int:
    """
    >>> stated_size("19"), stated_size("20 x 20")
    (19, 20)
    """
    sides = re.fullmatch(r"\s*(\d{1,4})(?:\s*[:xX*\xd7]\s*(\d{1,4}))?\s*", text)
    if not sides:
        raise UserError(f"{text[:20]!r} is not a board's size; write one such as 15.")
    if int(sides[1]) != int(sides[2] or sides[1]):
        raise UserError(f"the board is {sides[1]}x{sides[2]}; only square boards are supported.")
    return int(sides[1])


def rule_for(stated: str, choices: Choices) -> str:
    """The user's rule; else the record's, in words or as Gomocup's number; else the usual.

    >>> [rule_for(text, Choices()) for text in ("Soosyrv-8", "1", "Standard (Pro)", "")]
    ['renju', 'standard', 'standard', 'freestyle']
    """
    text = re.sub(r"(?s)^(freestyle|standard|renju) \(.*\)$", r"\1", stated.strip().lower())
    by_code = {str(code): rule for code, rule in RULES_BY_CODE.items()}
    if rule := choices.rule or by_code.get(text):
        return rule
    if not _RULE.fullmatch(text) or (re.search(r"\d", text) and not named_rule(text)):
        raise UserError(
            f"the rule {stated.strip()[:40]!r} is not supported; choose one to read it under.",
            argument="rule",
        )
    return named_rule(text) or (choices.usual or GameConfig()).rule


def named_rule(text: str) -> str | None:
    """The rule that is named among other words, as in a tournament's name."""
    for rule, names in _RULE_NAMES.items():
        if re.search(f"(?<![a-z])(?:{names})(?![a-z])", text.lower()):
            return rule
    return None


def action_at(row: int, column: int, size: int) -> int:
    """OFF_BOARD if the board has no such point."""
    return row * size + column if 0 <= row < size and 0 <= column < size else OFF_BOARD


def result_of(returns_for_black: float) -> Result:
    return "black" if returns_for_black > 0 else "white" if returns_for_black < 0 else "draw"
