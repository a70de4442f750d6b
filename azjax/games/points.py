"""Points as people write them: `h8` is a column letter, and a row counted from the bottom."""

from string import ascii_lowercase

from azjax.core.notation import Notation
from azjax.core.types import State
from azjax.errors import UserError
from azjax.games.move_text import Passage, Token, passages
from azjax.wording import counted

GO_COLUMNS = ascii_lowercase.replace("i", "")


def format_point(row: int, column: int, size: int, columns: str = ascii_lowercase) -> str:
    """Row 0 is at the top."""
    return f"{columns[column]}{size - row}"


def format_move(action: int, size: int, columns: str = ascii_lowercase) -> str:
    """
    >>> format_move(6 * 15 + 8, 15)
    'i9'
    """
    row, column = divmod(int(action), size)
    return "pass" if action == size * size else format_point(row, column, size, columns)


def parse_moves(text: str, size: int, *, passes: bool = False) -> list[int]:
    """The actions of one game's moves, however they are typed. docs/records.md has the forms.

    >>> parse_moves("H8, i 9a15", 15)
    [112, 98, 0]
    >>> parse_moves("Final\\n1. h8-i9 2. a15 1-0", 15)
    [112, 98, 0]
    """
    games = list(passages(text))
    if len(games) > 1:
        raise games[1].lines[0][0].mistake("a second game starts here; give one game.")
    if not games and any(character.isalnum() for character in text):
        raise misplaced(Token("typo", text.split()[0], 0), 0, size)
    return actions_of(games[0], size, passes=passes) if games else []


def parse_points(text: str, size: int) -> list[tuple[int, int]]:
    """The row and column of each of those moves."""
    return [divmod(action, size) for action in parse_moves(text, size)]


def actions_of(
    game: Passage, size: int, *, size_is_guessed: bool = False, passes: bool = False
) -> list[int]:
    """With `size_is_guessed`, the message for a point off the board suggests another size.

    With `passes`, the word `pass` is the action `size * size`.
    """
    actions: list[int] = []
    points = _checked_points(game, size, passes)
    for token in points:
        if token.is_pass:
            actions.append(size * size)
            continue
        column, row = token.point
        if column >= size or not 1 <= row <= size:
            name = f"move {len(actions) + 1}, {token.text}," if len(points) > 1 else token.text
            raise token.mistake(
                f"{name} is off the board; columns run from a to {ascii_lowercase[size - 1]} and "
                f"rows from 1 to {size}{', unless you give another size' * size_is_guessed}.",
                argument="size" if size_is_guessed else None,
            )
        actions.append((size - row) * size + column)
    return actions


def _checked_points(game: Passage, size: int, passes: bool) -> list[Token]:
    """The points of one game, once its numbers and colours are found to agree with them."""
    points: list[Token] = []
    moves_a_number, is_numbered = {1, 2}, False
    for token in game.tokens("point", "number", "colour", "skip", "typo", "words"):
        if token.kind == "point" or (passes and token.is_pass):
            points.append(token)
        elif token.kind == "number" and (is_numbered or not points):
            is_numbered = True
            moves_a_number = {n for n in moves_a_number if len(points) // n + 1 == int(token.text)}
            if not moves_a_number:
                raise token.mistake(
                    f"the number {token.text} comes after {counted(len(points), 'move')}; "
                    "is a move missing, or there twice?"
                )
        elif token.kind != "colour" or token.text[0].lower() != "bw"[len(points) % 2]:
            raise misplaced(token, len(points), size)
    return points


def misplaced(token: Token, played: int, size: int) -> UserError:
    """The mistake of a token that stands, after so many moves, where a move should."""
    place = f", after move {played}," if played else ""
    if token.kind == "colour":
        return token.mistake(f"{token.text!r}{place} is out of turn; is a move missing?")
    if token.kind == "words":
        return token.mistake(
            f"{token.text[:40]!r}{place} could be part of the game; put # before a comment, "
            "a header above its moves, and a title such as Game 2 above the next game."
        )
    if token.is_pass:
        which = f"move {played + 1}" if played else "that"
        return token.mistake(
            f"{which} is a pass, which only a record of renju may hold; name a point instead."
        )
    return token.mistake(
        f"{token.text[:20]!r}{place} is not a move; write a column letter and a row number, as in "
        f"{_centre(size)}."
    )


def _centre(size: int) -> str:
    return format_point(size // 2, size // 2, size)


class GridNotation(Notation):
    """The notation of a game on a square board whose actions are its points."""

    def format_move(self, action: int) -> str:
        return format_move(action, self.game.size)

    def parse_moves(self, text: str) -> list[int]:
        return parse_moves(text, self.game.size)

    @property
    def example(self) -> str:
        return _centre(self.game.size)

    def point(self, state: State, action: int) -> int | None:
        return None if action == self.game.size**2 else action
