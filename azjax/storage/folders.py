"""Files and folders that are whole or absent, and say when they have been damaged."""

import contextlib
import hashlib
import itertools
import json
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import filelock

from azjax.errors import UserError
from azjax.paths import expanded
from azjax.storage import migrate
from azjax.version import WRITTEN_BY

MANIFEST = "manifest.json"
# It rises whenever an earlier azjax could not read what is written.
FORMAT_VERSION = 2
UNFINISHED, LOCK, PROBE, SET_ASIDE = ".unfinished", "azjax.lock", "hosts-", "set-aside"
# These are written with Unix line ends, which git on Windows converts.
TEXT_FILES = {MANIFEST, "model.json", "checkpoint.json"}
# What file managers leave in any folder that is looked at.
LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


class DamagedError(UserError):
    """Stored files are not as they were written."""


def misread(path: Path) -> DamagedError:
    """The error for arrays that were written without one, and then read back differently."""
    return DamagedError(
        f"the arrays written to {path} do not read back the same; save to another folder or disk."
    )


def local_path(path: str | Path) -> Path:
    """A path that the user typed, with `~` expanded. One that azjax cannot store at is refused."""
    if re.match(r"(gs|s3):/", Path(path).as_posix()):
        raise UserError(
            "azjax needs a file system, not a bucket's address; mount the bucket, as with "
            "`gcsfuse BUCKET /mnt/bucket`, and give a path inside the mount."
        )
    if "**" in str(path):
        raise UserError(f"orbax cannot store arrays under a name with **, as in {path}; rename it.")
    return expanded(path)


def new_or_empty(path: str | Path) -> Path:
    """A path at which a model may be written."""
    path = local_path(path).resolve()
    if path == Path.cwd():
        raise UserError("a model cannot replace the current folder; name a new one inside it.")
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise UserError(f"{path} already holds something; name a new or empty folder.")
    return path


def require_ours(path: Path, marker: str, kind: str, argument: str) -> None:
    """Refuses a path that holds anything, unless it has the marker file.

    Args:
        marker: the name of the file that every such folder of ours has.
        kind: what the message calls such a folder.
        argument: the one that named the path, for `UserError`.
    """
    if (path / marker).is_file() or not path.exists():
        return

    def is_harmless(name: str) -> bool:
        return name in LITTER | {LOCK} or name.startswith(PROBE) or drafted_name(name) == marker

    if not path.is_dir() or not all(is_harmless(entry.name) for entry in path.iterdir()):
        raise UserError(
            f"{path} holds something that is not an azjax {kind}; name a new or empty folder.",
            argument=argument,
        )


def require_unchanged(
    path: Path, stored: dict[str, Any], wanted: dict[str, Any], argument: str
) -> None:
    """Refuses to go on with a folder if any `wanted` value is not the `stored` one."""
    if changed := [key for key, value in wanted.items() if stored.get(key) != value]:
        old = stored.get(changed[0])
        which = (
            f"{changed[0]} {old}" if isinstance(old, int) else f"a different choice of {changed[0]}"
        )
        raise UserError(
            f"{path} was begun with {which}; ask for that again, or name a new folder.",
            argument=argument,
        )


@contextlib.contextmanager
def locked(path: Path, argument: str) -> Iterator[None]:
    """Makes and locks the folder. The system releases the lock however its process ends."""
    path.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(path / LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise UserError(
            f"{path} is in use by another process; stop that one, or name another folder.",
            argument=argument,
        ) from None
    with held:
        yield


def require_renaming(path: Path, argument: str) -> None:
    """Refuses a file system on which `sealing` would fail, before any work depends on it."""
    probe = path / f"{PROBE}{new_token()}"
    before = probe / "before"
    before.mkdir(parents=True)
    try:
        (before / "file").touch()  # A flat bucket refuses only a folder that holds something.
        try:
            before.rename(probe / "after")
        except OSError as error:
            raise UserError(
                f"saving renames folders, and the file system of {path} refuses to "
                f"({error.strerror}); use a disk, or a bucket with a hierarchical namespace.",
                argument=argument,
            ) from None
    finally:
        shutil.rmtree(probe, ignore_errors=True)


def new_token() -> int:
    """A random number that fits an int32, so that processes can share it."""
    return secrets.randbits(31)


def draft_of(path: Path, token: int) -> Path:
    """Where `path` is written first. A random token keeps that apart from anyone else's files."""
    return path.with_name(f"{path.name}.{token:08x}{UNFINISHED}")


def drafted_name(name: str) -> str | None:
    """The name that a draft was to get; or None, if this is no draft's name.

    >>> drafted_name("run.json.00c0ffee.unfinished"), drafted_name("run.json")
    ('run.json', None)
    """
    parts = re.fullmatch(rf"(.+)\.[0-9a-f]{{8}}{re.escape(UNFINISHED)}", name)
    return parts[1] if parts else migrate.drafted_name(name)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yields a file to fill. It replaces `path` in one step, so a crash leaves the old or new."""
    draft = draft_of(path, new_token())
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """As UTF-8, in one step."""
    with replacing(path) as file:
        file.write(text.encode())


def set_aside(folder: Path, paths: list[Path]) -> Path:
    """Moves these parts of a folder into a new `set-aside/N` in it, which is returned."""
    places = (folder / SET_ASIDE / str(number) for number in itertools.count(1))
    place = next(place for place in places if not os.path.lexists(place))
    place.mkdir(parents=True)
    for path in paths:
        kept = place / path.relative_to(folder)
        kept.parent.mkdir(exist_ok=True)
        shutil.move(path, kept)
    return place


def write_json(path: Path, data: Any, indent: int | None = 2) -> None:
    write_text(path, json.dumps(data, indent=indent) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    """The object in a file. Anything else raises `DamagedError`."""
    with contextlib.suppress(FileNotFoundError, ValueError):
        data = json.loads(path.read_bytes())
        if isinstance(data, dict):
            return data
    raise DamagedError(f"{path} is missing or damaged; restore it from a copy.")


class Journal(NamedTuple):
    """A file of one JSON object a line, which grows as the work goes on."""

    entries: list[dict[str, Any]]
    is_cut_short: bool  # it ends in part of a line: a kill left that, or it is still being written


def read_journal(path: Path) -> Journal:
    """A file that is not there is empty. A whole last line counts even without its line end."""
    lines = path.read_bytes().split(b"\n") if path.exists() else []
    entries = []
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            entry = json.loads(line)
        except ValueError:
            entry = None
        if isinstance(entry, dict):
            entries.append(entry)
        elif number == len(lines):
            return Journal(entries, is_cut_short=True)
        else:
            raise UserError(f"line {number} of {path} is broken; mend or delete that line.")
    return Journal(entries, is_cut_short=False)


def format_journal(entries: list[dict[str, Any]]) -> str:
    """The text of a journal, or of lines to append to one."""
    return "".join(json.dumps(entry) + "\n" for entry in entries)


def append_journal(path: Path, entries: list[dict[str, Any]]) -> None:
    with path.open("ab") as file:
        file.write(format_journal(entries).encode())


def format_stamp(kind: str) -> dict[str, Any]:
    """The keys that say what a JSON file describes, such as a `run`, and in which format."""
    return {"format": f"azjax-{kind}", "version": FORMAT_VERSION}


def work_stamp(kind: str) -> dict[str, Any]:
    """The format, and azjax's version. A manifest lacks that, so that its digest is stable."""
    return format_stamp(kind) | WRITTEN_BY


def read_stamped(path: Path, kind: str) -> dict[str, Any]:
    """A JSON file that must describe this kind of thing, in today's form whatever its version."""
    data = read_json(path)
    if data.get("format") != f"azjax-{kind}" or not isinstance(data.get("version"), int):
        raise DamagedError(f"{path} does not describe an azjax {kind}; check the folder's name.")
    if data["version"] > FORMAT_VERSION:
        raise UserError(
            f"{path.parent} is in format {data['version']}, from a newer azjax; upgrade azjax."
        )
    return migrate.stamped(data)


@contextlib.contextmanager
def drafting(path: Path, draft: Path | None = None) -> Iterator[Path]:
    """Yields a new folder to fill, which then takes the place of `path`; or, on an error, goes."""
    draft = draft or draft_of(path, new_token())
    draft.mkdir(parents=True)
    try:
        yield draft
        remove(path)
        draft.rename(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextlib.contextmanager
def sealing(path: Path, kind: str, draft: Path | None = None) -> Iterator[Path]:
    """As `drafting`, but the folder gets a manifest of digests before it gets its name."""
    with drafting(path, draft) as folder:
        yield folder
        files = sorted(file for file in folder.rglob("*") if file.is_file())
        digests = {file.relative_to(folder).as_posix(): digest(file) for file in files}
        write_json(folder / MANIFEST, format_stamp(kind) | {"sha256": digests})


def remove(path: Path) -> None:
    """Renames first, so that a crash cannot leave half a folder under its real name."""
    if path.exists():
        shutil.rmtree(path.rename(draft_of(path, new_token())))


def verify(path: Path, kind: str) -> int:
    """Returns a sealed folder's format version, or raises `DamagedError` if any file has changed.

    Neither orbax nor safetensors notices a flipped bit.
    """
    manifest = read_stamped(path / MANIFEST, kind)
    digests = manifest.get("sha256")
    if not digests or not isinstance(digests, dict):
        raise DamagedError(f"{path / MANIFEST} is damaged; restore it from a copy.")
    for name, sealed in digests.items():
        if not (path / name).is_file() or digest(path / name) != sealed:
            raise DamagedError(
                f"the {kind} {path} is damaged: {name} is missing or does not match its digest; "
                "restore it from a copy, or use an earlier one."
            )
    return manifest["version"]


def digest(path: Path) -> str:
    """A file's SHA-256, in hexadecimal."""
    if path.name in TEXT_FILES:
        return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
