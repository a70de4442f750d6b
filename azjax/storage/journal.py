"""Files of one JSON object a line, which grow as the work goes on."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from azjax.errors import UserError


class Journal(NamedTuple):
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
    return "".join(json.dumps(entry) + "\n" for entry in entries)
