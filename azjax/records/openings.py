"""Lists of openings, one a line: Gomocup's offsets from the centre, or moves such as `h8 i9`."""

import re
from pathlib import Path

from azjax.core.notation import Notation
from azjax.errors import UserError
from azjax.games.points import GridNotation

BOOKS = Path(__file__).with_name("data")
MAX_FILE_BYTES = 10_000_000


def read_openings(path: Path, notation: Notation) -> dict[int, list[int]]:
    """The actions of each opening, by its line number. Text after `#` is a comment."""
    if not path.is_file():
        raise UserError(f"there is no openings file {path}; give a file, or `none`.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path} is over the 10 MB limit for openings; split it.")
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8.") from None
    openings = {}
    for number, line in enumerate(lines, start=1):
        try:
            if moves := _parse_line(line.partition("#")[0], notation):
                openings[number] = moves
        except UserError as error:
            raise error.at(f"{path}, line {number}") from None
    if not openings:
        raise UserError(f"{path} has no openings; write one a line, as in `0,0, 1,-1`.")
    return openings


def _parse_line(line: str, notation: Notation) -> list[int]:
    if re.search("[a-zA-Z]", line) or not isinstance(notation, GridNotation):
        return notation.parse_moves(line)
    size = notation.game.size
    words = re.findall(r"[^\s,;]+", line)
    if len(words) % 2 or not all(re.fullmatch(r"[+-]?\d{1,9}", word) for word in words):
        raise UserError("this is not a list of dx,dy pairs; write it as in `0,0, 1,-1`.")
    actions = []
    for dx, dy in zip(words[::2], words[1::2], strict=True):
        column, row = size // 2 + int(dx), size // 2 + int(dy)
        if not (0 <= column < size and 0 <= row < size):
            raise UserError(
                f"{dx},{dy} is off a board of size {size}; check the size.", argument="size"
            )
        actions.append(row * size + column)
    return actions
