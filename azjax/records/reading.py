"""Finding records in files, folders, zips and pasted text, whose content tells their format."""

import dataclasses
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any, Literal

from azjax.errors import UserError
from azjax.games.move_text import LINK
from azjax.paths import expanded
from azjax.records import move_strings, psq, renlib, rif, sgf, sgf_syntax, yixin
from azjax.records.record import Choices, Problem, Record
from azjax.wording import counted

MAX_FILE_BYTES = 32 * 2**20
MAX_RIF_BYTES = 256 * 2**20
MAX_LIBRARY_BYTES = 16 * 2**20
MAX_UNPACKED_BYTES = 512 * 2**20
MAX_ZIP_DEPTH = 3
UNREADABLE = OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError

Found = Iterator[Record | Problem]

Format = Literal["zip", "rif", "psq", "sgf", "moves", "lib", "sav", "pos"]
FORMATS_BY_SUFFIX: dict[str, Format] = {
    ".zip": "zip",
    ".rif": "rif",
    ".psq": "psq",
    ".sgf": "sgf",
    ".mgt": "sgf",  # SGF, under the name of an early Go editor
    ".txt": "moves",
    ".pgn": "moves",
    ".lib": "lib",
    ".sav": "sav",
    ".pos": "pos",
}
HEAD_BYTES = 100_000

_SIGNATURES: dict[Format, bytes] = {
    "zip": rb"PK(?:\x03\x04|\x05\x06)",
    "lib": rb"\xffRenLib",
    "sav": rb"(?:\d{1,3}[ \t]*+[\r\n]\s*+){3}(?:\d++[ \t]++\d|\Z)",
    "psq": rb"(?i)piskvorky\s",
    "rif": rb"(?is)(?=<).*?<database\b",
    "sgf": rb"(?s).*?\(\s*+(?:;[\s;]*+\(?[\s;]*+[A-Za-z]++\s*+|FF|GM|SZ)\[",
}
_HEADERLESS_PSQ = rb"(?:\d++ ?, ?\d++(?: ?, ?\d++)?[ \t]*+(?:[\r\n]\s*+|\Z)){2}"
_REFUSALS = {
    rb"%PDF|\{\\rtf|\xd0\xcf\x11\xe0": "it is a document; copy the moves out of it, as plain text.",
    rb"\x1f\x8b|7z\xbc\xaf|Rar!|\xfd7zXZ": "it is an archive, but not a zip; unpack it first.",
    rb"(?s).{0,8}\0": "it is a picture, other binary data or UTF-16; give a record as UTF-8 text.",
}


def find_records(source: str | Path, choices: Choices) -> Found:
    """The games in a file, a folder or a zip, or in typed moves that name no file."""
    path = expanded(source)
    if os.path.isdir(path):  # noqa: PTH112 (`Path.is_dir` raises on a long move string)
        _require_no_data_set(path)
        for file in sorted(path.rglob("*")):
            if _may_hold_records(file.name) and file.is_file():
                yield from _guarded(str(file), _Reader(choices).file(file, named=False))
    elif os.path.isfile(path):  # noqa: PTH113
        yield from _guarded(str(path), _Reader(choices).file(path, named=True))
    elif move_strings.looks_like_moves(str(source)):
        yield from _guarded("moves", _Reader(choices).text("moves", str(source), "moves"))
    elif LINK.fullmatch(str(source)):
        raise UserError(
            "this link does not show moves such as h8i9, and links are never fetched; save the "
            "game as a file, or copy its moves."
        )
    else:
        raise UserError(
            f"there is no file or folder {source}, nor is it moves such as h8i9; check its name."
        )


def records_in(
    content: str | bytes, choices: Choices, *, name: str = "the record", limit: int | None = None
) -> list[Record | Problem]:
    """The games in pasted text or a dropped file, whose content alone decides its format.

    A game that cannot be read is a `Problem`. If none can be, this raises `UserError`.

    Args:
        content: text, or the bytes of a file or a zip.
        choices: a size and a rule; `Choices()` leaves both to the records.
        name: for messages, and for the winner that a Gomocup file has in its name.
        limit: lowers the limits on its bytes, packed and unpacked.

    >>> [record.moves for record in records_in("1. h8 2. i9", Choices())]
    [(112, 98)]
    """
    reader = _Reader(choices, limit)
    data = content.encode(errors="replace") if isinstance(content, str) else content
    text = content if isinstance(content, str) else None
    found = list(_guarded(name, reader.stream(name, io.BytesIO(data), len(data), text=text)))
    if not found:
        raise UserError("it holds no games; a zip needs .sgf, .psq, .rif or .txt files.").at(name)
    problems = [item for item in found if isinstance(item, Problem)]
    if len(problems) == len(found):
        raise problems[0].error
    return found


def one_record(
    source: str, found: Iterable[Record | Problem], number: int | None, choices: Choices
) -> Record:
    """The only game of a source, or the one with this number."""
    games = list(found)
    if (number is None and len(games) != 1) or (number or 1) > len(games):
        raise UserError(
            f"{source} holds {counted(len(games), 'game')}; choose one by its number.",
            argument="number",
        )
    record = games[(number or 1) - 1]
    if isinstance(record, Problem):
        raise record.error
    if choices.size not in (None, record.grid.size):
        raise UserError(
            f"{source} is a game on size {record.grid.size}; ask for no other size.",
            argument="size",
        )
    return record


def _require_no_data_set(folder: Path) -> None:
    if (folder / "data.json").is_file() and any(folder.glob("shard-*.npz")):
        raise UserError(
            f"{folder} is a self-play data set, which holds training positions and not game "
            "records; open it with azjax.read_data."
        )


def _may_hold_records(name: str) -> bool:
    # macOS keeps a file's attributes beside it, as `._name`.
    return bool(_format_by_name(name)) and not PurePosixPath(name).name.startswith("._")


def _format_by_name(name: str) -> Format | None:
    return FORMATS_BY_SUFFIX.get(PurePosixPath(name).suffix.lower())


def _guarded(where: str, found: Found) -> Found:
    """One file's fault does not stop the others from being read."""
    try:
        yield from found
    except UserError as error:
        yield Problem.of(where, error)
    except UNREADABLE as error:
        yield Problem(where, f"it cannot be read ({error}); replace it with a sound copy.")


@dataclasses.dataclass
class _Reader:
    """Reads one file. The zips inside a zip count towards the same limit."""

    choices: Choices
    limit: int | None = None
    unpacked: int = 0

    def file(self, path: Path, named: bool) -> Found:
        with path.open("rb") as file:
            size, expected = path.stat().st_size, _format_by_name(path.name)
            yield from self.stream(str(path), file, size, expected=expected, named=named)

    def stream(
        self,
        name: str,
        file: IO[bytes],
        size: int,
        *,
        expected: Format | None = None,
        named: bool = True,
        depth: int = 0,
        text: str | None = None,
    ) -> Found:
        """The content decides the format, and the name's ending only where that cannot.

        A `named` file was asked for, so it is not passed over in silence. `text` is the content,
        if it came as text: it is not decoded again, whatever encoding it declares.
        """
        head = file.read(HEAD_BYTES)
        found = _format_of(head, headerless_psq=named)
        if not found and not named and expected in ("lib", "sav", "pos"):
            return  # Other programs use these endings too.
        kind = found or expected or "moves"
        if kind == "moves" and not named and not _mostly_moves(head):
            return
        is_binary = kind in ("lib", "pos") and bool(head)
        if not is_binary and (kind != "zip" or not head.startswith(b"PK")):
            _require_text(head)
        self._require_within(size, _limit_for(kind, depth), "it unpacks to" if depth else "it is")
        if kind == "zip":
            yield from self._zip(
                name, io.BytesIO(head + file.read(size)) if depth else file, depth + 1
            )
        elif is_binary:
            parse = renlib.parse_library if kind == "lib" else yixin.parse_pos
            self._require_gomoku()
            yield dataclasses.replace(parse(head + file.read(size), self.choices), source=name)
        else:
            yield from self.text(name, head + file.read(size) if text is None else text, kind)

    def text(self, name: str, content: str | bytes, kind: Format) -> Found:
        if kind == "rif":
            yield from self._each_game(name, rif.rif_games(content), rif.parse_rif_game)
            return
        if isinstance(content, bytes):
            is_sgf = kind == "sgf"
            content = sgf_syntax.decode(content) if is_sgf else content.decode(errors="replace")
        text = content.removeprefix("\ufeff")
        if kind == "sgf":
            yield from self._each_game(name, sgf_syntax.parse_trees(text), sgf.parse_sgf)
        elif kind == "psq":
            record = psq.parse_psq(text, Path(name).stem, self.choices)
            yield dataclasses.replace(record, source=name)
        elif kind == "sav":
            self._require_gomoku()
            yield dataclasses.replace(yixin.parse_sav(text, self.choices), source=name)
        else:
            self._require_gomoku()
            games = move_strings.split_games(text)
            yield from self._each_game(name, games, move_strings.parse_typed_game)

    def _zip(self, where: str, file: IO[bytes], depth: int) -> Found:
        if depth > MAX_ZIP_DEPTH:
            raise UserError(f"zips are nested over the limit of {MAX_ZIP_DEPTH}; unpack it first.")
        with zipfile.ZipFile(file) as archive:
            entries = [e for e in archive.infolist() if _may_hold_records(e.filename)]
            self.unpacked += sum(entry.file_size for entry in entries)
            self._require_within(self.unpacked, MAX_UNPACKED_BYTES, "it unpacks to")
            for entry in entries:
                name = f"{where}/{entry.filename}"
                yield from _guarded(name, self._entry(name, archive, entry, depth))

    def _entry(
        self, name: str, archive: zipfile.ZipFile, entry: zipfile.ZipInfo, depth: int
    ) -> Found:
        with archive.open(entry) as file:
            expected = _format_by_name(name)
            yield from self.stream(
                name, file, entry.file_size, expected=expected, named=False, depth=depth
            )

    def _each_game(
        self, name: str, games: Iterable[Any], parse: Callable[[Any, Choices], Record]
    ) -> Found:
        number = 0
        for number, game in enumerate(games, start=1):
            try:
                if isinstance(game, UserError):
                    raise game
                yield dataclasses.replace(parse(game, self.choices), source=name, number=number)
            except UserError as error:
                yield Problem.of(f"{name}, game {number}", error)
        if number == 0:
            raise UserError(
                "it holds no game; give moves such as h8 i9, SGF in its round brackets, a .psq or "
                ".rif record, or a zip of them."
            )

    def _require_gomoku(self) -> None:
        if self.choices.expects_go:
            raise UserError("records of Go are read from SGF alone; save the game as .sgf.")

    def _require_within(self, size: int, limit: int, subject: str) -> None:
        limit = min(limit, self.limit or limit)
        if size > limit:
            raise UserError(f"{subject} more than the limit of {limit / 2**20:.3g} MB; split it.")


def _mostly_moves(head: bytes) -> bool:
    """Going by its ASCII alone, so that moves saved as UTF-16 get their message."""
    return move_strings.mostly_moves(head.decode("ascii", "ignore").replace("\0", ""))


def _limit_for(kind: Format, depth: int) -> int:
    if kind == "zip" and depth == 0:
        return MAX_UNPACKED_BYTES
    return {"rif": MAX_RIF_BYTES, "lib": MAX_LIBRARY_BYTES}.get(kind, MAX_FILE_BYTES)


def _format_of(head: bytes, *, headerless_psq: bool) -> Format | None:
    """The format whose signature a file's first bytes have. Typed moves have none."""
    for name, signature in _SIGNATURES.items():
        if re.match(signature, _stripped(head)):
            return name
    if yixin.is_pos(head):
        return "pos"
    return "psq" if headerless_psq and re.match(_HEADERLESS_PSQ, _stripped(head)) else None


def _require_text(head: bytes) -> None:
    """Says what a file is, if it is plainly no record."""
    if not _stripped(head) and len(head) < HEAD_BYTES:
        raise UserError("it is empty; give a game's moves, or its record.")
    for signature, sentence in _REFUSALS.items():
        if re.match(signature, _stripped(head)):
            raise UserError(sentence)


def _stripped(head: bytes) -> bytes:
    return head.removeprefix(b"\xef\xbb\xbf").lstrip()
