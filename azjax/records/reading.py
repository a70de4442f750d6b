"""Finding records in files, folders and zips."""

import dataclasses
import io
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

from azjax.errors import UserError
from azjax.records import move_strings, psq, sgf
from azjax.records.record import Choices, Problem, Record

MAX_FILE_BYTES = 32 * 2**20
MAX_UNPACKED_BYTES = 512 * 2**20
MAX_ZIP_DEPTH = 3
SUFFIXES = (".psq", ".sgf", ".txt", ".zip")

Found = Iterator[Record | Problem]


def find_records(source: str | Path, choices: Choices) -> Found:
    """The games in a file, a folder or a zip, or in a move string that names no file."""
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (`Path`'s raises on an unknown user)
    if os.path.isdir(path):  # noqa: PTH112 (`Path.is_dir` raises on a long move string)
        for file in sorted(path.rglob("*")):
            if _may_hold_records(file.name) and file.is_file():
                yield from _guarded(str(file), _read_file(file, choices, named=False))
    elif os.path.isfile(path):  # noqa: PTH113
        yield from _guarded(str(path), _read_file(path, choices, named=True))
    elif move_strings.looks_like_moves(str(source)):
        yield from _read_text("moves", str(source).encode(), choices, named=True)
    else:
        raise UserError(
            f"there is no file or folder {source}, nor is it moves such as h8i9; check its name."
        )


def records_in(name: str, data: bytes, choices: Choices, suffix: str) -> Found:
    """The games in the contents of a file with this suffix."""
    return _guarded(name, _read_text(name, data, choices, named=True, suffix=suffix))


def one_record(source: str, found: Found, number: int | None, choices: Choices) -> Record:
    """The only game of a source, or the one with this number."""
    games = list(found)
    if (number is None and len(games) != 1) or (number or 1) > len(games):
        raise UserError(
            f"{source} holds {len(games)} games; choose one by its number.", argument="number"
        )
    record = games[(number or 1) - 1]
    if isinstance(record, Problem):
        raise record.error
    if choices.size not in (None, record.game.size):
        raise UserError(
            f"{source} is a game on size {record.game.size}; ask for no other size.",
            argument="size",
        )
    return record


def _may_hold_records(name: str) -> bool:
    path = PurePosixPath(name)
    # macOS keeps a file's attributes beside it, as `._name`.
    return path.suffix.lower() in SUFFIXES and not path.name.startswith("._")


def _guarded(where: str, found: Found) -> Found:
    """One file's fault does not stop the others from being read."""
    try:
        yield from found
    except UserError as error:
        yield Problem.of(where, error)
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        yield Problem(where, f"it cannot be read ({error}); replace it with a sound copy.")


def _read_file(path: Path, choices: Choices, named: bool) -> Found:
    if path.suffix.lower() == ".zip":
        _require_within(path.stat().st_size, MAX_UNPACKED_BYTES, "it is")
        yield from _Unzipper(choices).read(str(path), path, depth=1)
    else:
        _require_within(path.stat().st_size, MAX_FILE_BYTES, "it is")
        yield from _read_text(str(path), path.read_bytes(), choices, named)


@dataclasses.dataclass
class _Unzipper:
    """Reads one zip. Those inside it count towards the same limit."""

    choices: Choices
    unpacked: int = 0

    def read(self, where: str, file: Path | IO[bytes], depth: int) -> Found:
        if depth > MAX_ZIP_DEPTH:
            raise UserError(f"zips are nested over the limit of {MAX_ZIP_DEPTH}; unpack it first.")
        with zipfile.ZipFile(file) as archive:
            entries = [e for e in archive.infolist() if _may_hold_records(e.filename)]
            self.unpacked += sum(entry.file_size for entry in entries)
            _require_within(self.unpacked, MAX_UNPACKED_BYTES, "it unpacks to")
            for entry in entries:
                name = f"{where}/{entry.filename}"
                yield from _guarded(name, self._read_entry(name, archive, entry, depth))

    def _read_entry(
        self, name: str, archive: zipfile.ZipFile, entry: zipfile.ZipInfo, depth: int
    ) -> Found:
        _require_within(entry.file_size, MAX_FILE_BYTES, "it unpacks to")
        with archive.open(entry) as packed:
            data = packed.read(MAX_FILE_BYTES)
        if name.lower().endswith(".zip"):
            yield from self.read(name, io.BytesIO(data), depth + 1)
        else:
            yield from _read_text(name, data, self.choices, named=False)


def _require_within(size: int, limit: int, subject: str) -> None:
    if size > limit:
        raise UserError(f"{subject} more than the limit of {limit // 2**20} MB; split it.")


def _read_text(
    name: str, data: bytes, choices: Choices, named: bool, suffix: str | None = None
) -> Found:
    """`named` files were asked for by name, so they are not passed over in silence."""
    suffix = suffix or PurePosixPath(name).suffix.lower()
    is_record = suffix in (".psq", ".sgf")
    if not is_record and not move_strings.mostly_moves(data[:100_000]):
        if named:
            raise UserError("it holds no move strings, and is not marked as SGF, .psq or a zip.")
        return
    if b"\0" in data[:8]:
        raise UserError("it is binary or UTF-16; save it as UTF-8 text.")
    if suffix == ".sgf":
        text = data.decode(sgf.declared_encoding(data), errors="surrogateescape")
        yield from _each_game(name, sgf.main_lines(text), sgf.parse_sgf, choices)
        return
    text = data.decode("utf-8-sig", errors="replace")
    if suffix == ".psq":
        yield dataclasses.replace(psq.parse_psq(text, Path(name).stem, choices), source=name)
    else:
        games = move_strings.split_games(text)
        yield from _each_game(name, games, move_strings.parse_move_string, choices)


def _each_game(
    name: str, games: Iterable[Any], parse: Callable[[Any, Choices], Record], choices: Choices
) -> Found:
    number = 0
    for number, game in enumerate(games, start=1):
        try:
            if isinstance(game, UserError):
                raise game
            yield dataclasses.replace(parse(game, choices), source=name, number=number)
        except UserError as error:
            yield Problem.of(f"{name}, game {number}", error)
    if number == 0:
        raise UserError("it holds no game; an SGF game is in round brackets.")
