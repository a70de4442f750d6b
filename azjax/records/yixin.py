"""Yixin-Board's saved games: `.sav`, which is numbers as text, and `.pos`, a byte a move."""

from azjax.errors import UserError
from azjax.records.move_strings import require_no_repeats
from azjax.records.record import (
    OFF_BOARD,
    Choices,
    Record,
    action_at,
    game_config,
    rule_for,
    stated_size,
)

POS_SIZE = 15


def parse_sav(text: str, choices: Choices) -> Record:
    """The height, the width, the count of moves, and their rows and columns from the top left."""
    words = text.split()
    for word in words:
        if not word.isdecimal() or len(word) > 4:
            raise UserError(f"{word[:20]!r} is not one of the small numbers of a .sav; mend it.")
    if len(words) < 3:
        raise UserError("it lacks the height, width and count of moves that begin a .sav; mend it.")
    size, (count, *places) = stated_size("x".join(words[:2])), map(int, words[2:])
    if len(places) != 2 * count:
        raise _miscounted(count, len(places) / 2)
    return _record(list(zip(places[::2], places[1::2], strict=True)), size, choices)


def parse_pos(data: bytes, choices: Choices) -> Record:
    """The count of moves, and each as `15 * column + row`. RenLib exchanges the two."""
    count, *points = data or b"\0"
    if len(points) != count:
        raise _miscounted(count, len(points))
    return _record([(point % POS_SIZE, point // POS_SIZE) for point in points], POS_SIZE, choices)


def is_pos(data: bytes) -> bool:
    """It has no signature, but its length is right, no point repeats, and it is not text."""
    is_text = data.isascii() and "".join(data.decode().split()).isprintable()
    return not is_text and data[0] == len(data) - 1 == len(set(data[1:]))


def _record(points: list[tuple[int, int]], size: int, choices: Choices) -> Record:
    game = game_config(size=size, rule=rule_for("", choices))
    moves = tuple(action_at(row, column, size) for row, column in points)
    if OFF_BOARD in moves:
        raise UserError(
            f"move {moves.index(OFF_BOARD) + 1} is off the {size}x{size} board; mend it."
        )
    require_no_repeats(moves, size)
    return Record(game, moves)


def _miscounted(stated: int, found: float) -> UserError:
    return UserError(
        f"it gives its count of moves as {stated}, but holds {found:g}; get a sound copy."
    )
