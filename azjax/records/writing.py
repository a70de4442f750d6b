"""Writing records in the format that a file's name asks for, and saying what it cannot hold."""

import collections
import io
import os
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from azjax.config.games import game_entry
from azjax.errors import UserError
from azjax.paths import expanded
from azjax.records.move_strings import format_move_strings
from azjax.records.psq import format_psq
from azjax.records.record import Record
from azjax.records.results import parse_result
from azjax.records.sgf import FIELD_PROPERTIES, facts_of, format_sgf
from azjax.records.sgf_stones import SETUP
from azjax.records.tree import GameTree
from azjax.wording import counted

_SUFFIXES = (".sgf", ".psq", ".zip", ".txt")

_NAMES = {
    "comments": "C GC N",
    "marks": "LB CR SQ TR MA AR LN SL DD BM DO IT TE GB GW DM UC HO",
    "win rates": "SBKV",
    "the title": "GN",
    "the event": "EV RO PC",
    "the note on the opening": "ON",
    "the date": "DT",
    "ranks": "BR WR",
    "clocks": "TM OT BL WL OB OW",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_HELD = {*FIELD_PROPERTIES, "AP", "B", "W", "PL", *SETUP}
# Replaying the moves gives these results again.
_ON_THE_BOARD = ("five", "full board")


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
    if suffix != ".sgf" and any(record.has_renju_pass for record in like):
        raise UserError(f"{suffix} cannot hold a pass; write .sgf.")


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
    _write_new(path, _zipped(files) if suffix == ".zip" else b"".join(files))
    if left_out := _omissions(records, suffix):
        advice = "" if suffix == ".sgf" else "; .sgf can hold these"
        warnings.warn(f"{path.name} leaves out {', '.join(left_out)}{advice}.", stacklevel=2)


def _write_new(path: Path, data: bytes) -> None:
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


def _omissions(records: Sequence[Record], suffix: str) -> list[str]:
    """What a file with this ending leaves out, and from how many games."""
    counts = collections.Counter(
        what for record in records for what in dict.fromkeys(_left_out(record, suffix))
    )
    if len(records) == 1:
        return list(counts)
    return [f"{what} ({counted(count, 'game')})" for what, count in counts.items()]


def _left_out(record: Record, suffix: str) -> Iterator[str]:
    if suffix == ".sgf":
        yield from _replaced_in_sgf(record)
        return
    if suffix == ".txt":
        if any(name.strip() for name in record.players):
            yield "the players' names"
        if record.result and record.reason not in _ON_THE_BOARD:
            yield "the result"
        if not record.moves:
            yield "games with no moves"
    if record.game.max_moves:
        yield "the limit of moves"
    if tree := record.tree:
        nodes = [tree[node] for node in tree.walk()]
        if any(len(node.children) > 1 for node in nodes):
            yield "variations"
        for node in nodes:
            for name, values in node.properties:
                if name not in _HELD and any(value.strip() for value in values):
                    yield _KINDS.get(name, f"the property {name}")


def _replaced_in_sgf(record: Record) -> Iterator[str]:
    tree = record.tree or GameTree()
    stated, _ = parse_result(facts_of(tree).get("RE", ""))
    if stated and record.result and stated != record.result:
        yield "a recorded result that the moves contradict"
    values = (v for node in tree.nodes for _, values in node.properties for v in values)
    if any("\ufffd" in value for value in (*values, *record.players)):
        yield "characters that were not in their file's encoding"
