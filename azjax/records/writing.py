"""Writing records, in the format that the file's name asks for."""

import io
import os
import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path

from azjax.config.games import game_entry
from azjax.errors import UserError
from azjax.paths import expanded
from azjax.records.move_strings import format_move_strings
from azjax.records.omissions import omissions
from azjax.records.psq import format_psq
from azjax.records.record import Record
from azjax.records.sgf import format_sgf

_SUFFIXES = (".sgf", ".psq", ".zip", ".txt")


def check_destination(path: Path, like: Sequence[Record] = (), count: int = 1) -> None:
    """Refuses, before any game is played, a file that could not take `count` games like these."""
    path, suffix = expanded(path), path.suffix.lower()
    if suffix not in _SUFFIXES:
        raise UserError(f"{path} names no format; end it in .sgf, .psq, .txt, or .zip (of .psq).")
    if os.path.lexists(path):
        raise UserError(f"{path} already exists, and would be lost; name a new file.")
    if not path.absolute().parent.is_dir():
        raise UserError(f"there is no folder {path.parent} for {path.name}; create it first.")
    if not all(game_entry(record.game.name).has_records for record in like):
        raise UserError("only Gomoku and Go have records; play these games without saving them.")
    if suffix != ".sgf" and any(record.is_go for record in like):
        raise UserError(f"{suffix} can hold only Gomoku; write Go as .sgf.")
    if suffix == ".psq" and count != 1:
        raise UserError(f"a .psq file holds one game, not {count}; write .sgf, or a .zip of .psq.")
    if suffix != ".sgf" and any(r.game.in_a_row != 5 or r.game.max_stones for r in like):
        raise UserError(f"{suffix} can hold only plain five in a row; write .sgf.")
    if suffix != ".sgf" and any(record.has_setup for record in like):
        raise UserError(f"{suffix} cannot hold set-up stones; write .sgf.")


def write_records(records: Sequence[Record], path: str | Path) -> None:
    """Writes a new `.sgf`, `.psq`, `.txt` of move strings, or `.zip` of `.psq` files.

    A warning says what the format could not hold.
    """
    path = expanded(path)
    suffix = path.suffix.lower()
    check_destination(path, records, len(records))
    if suffix == ".txt":
        texts = [format_move_strings(records)]
    else:
        texts = list(map(format_sgf if suffix == ".sgf" else format_psq, records))
    files = [text.encode(errors="replace") for text in texts]
    write_new(path, _zipped(files) if suffix == ".zip" else b"".join(files))
    if left_out := omissions(records, suffix):
        advice = "" if suffix == ".sgf" else "; .sgf can hold these"
        warnings.warn(f"{path.name} leaves out {', '.join(left_out)}{advice}.", stacklevel=2)


def write_new(path: Path, data: bytes) -> None:
    """Never replaces a file, and leaves no part of one if the writing fails."""
    file = path.open("xb")
    try:
        with file:
            file.write(data)
    except OSError as error:
        path.unlink()
        raise OSError(error.errno, error.strerror, str(path)) from None


def _zipped(files: list[bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, data in enumerate(files, start=1):
            archive.writestr(f"{number:06d}.psq", data)
    return buffer.getvalue()
