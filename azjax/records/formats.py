"""Telling what a file is from how it starts."""

import re
from typing import Literal

from azjax.errors import UserError

Format = Literal["zip", "rif", "psq", "sgf", "moves"]
FORMATS_BY_SUFFIX: dict[str, Format] = {
    ".zip": "zip",
    ".rif": "rif",
    ".psq": "psq",
    ".sgf": "sgf",
    ".mgt": "sgf",  # SGF, under the name of an early Go editor
    ".txt": "moves",
    ".pgn": "moves",
}
HEAD_BYTES = 100_000

_SIGNATURES: dict[Format, bytes] = {
    "zip": rb"PK(?:\x03\x04|\x05\x06)",
    "psq": rb"(?i)piskvorky\s",
    "rif": rb"(?is)(?=<).*?<database\b",
    "sgf": rb"(?s).*?\(\s*+(?:;[\s;]*+\(?[\s;]*+[A-Za-z]++\s*+|FF|GM|SZ)\[",
}
_HEADERLESS_PSQ = rb"(?:\d++ ?, ?\d++(?: ?, ?\d++)?[ \t]*+(?:[\r\n]\s*+|\Z)){2}"
_REFUSALS = {
    rb"%PDF|\{\\rtf|\xd0\xcf\x11\xe0": "it is a document; copy the moves out of it, as plain text.",
    rb"\x1f\x8b|7z\xbc\xaf|Rar!|\xfd7zXZ": "it is an archive, but not a zip; unpack it first.",
    rb"\xffRenLib": "it is a RenLib library, which is not supported; save it as SGF.",
    rb"(?s).{0,8}\0": "it is a picture, other binary data or UTF-16; give a record as UTF-8 text.",
}


def format_of(head: bytes, *, headerless_psq: bool) -> Format | None:
    """The format whose signature a file's first bytes have. Typed moves have none."""
    head = _start(head)
    for name, signature in _SIGNATURES.items():
        if re.match(signature, head):
            return name
    return "psq" if headerless_psq and re.match(_HEADERLESS_PSQ, head) else None


def require_text(head: bytes) -> None:
    """Says what a file is, if it is plainly no record."""
    if not _start(head) and len(head) < HEAD_BYTES:
        raise UserError("it is empty; give a game's moves, or its record.")
    for signature, sentence in _REFUSALS.items():
        if re.match(signature, _start(head)):
            raise UserError(sentence)


def _start(head: bytes) -> bytes:
    return head.removeprefix(b"\xef\xbb\xbf").lstrip()
