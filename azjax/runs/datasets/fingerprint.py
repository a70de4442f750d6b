"""A run remembers which games it learns from or starts from, and never goes on with others."""

import hashlib
from collections.abc import Iterable

from azjax.errors import UserError
from azjax.storage import folders
from azjax.storage.run import RunFolder

FILE = "learns-from.json"


def fingerprint_of(parts: Iterable[str]) -> str:
    """The order of the parts makes no difference."""
    return hashlib.sha256("\n".join(sorted(parts)).encode()).hexdigest()


def stored_fingerprint(run: RunFolder) -> str | None:
    path = run.path / FILE
    return folders.read_json(path).get("sha256") if path.exists() else None


def store_fingerprint(run: RunFolder, fingerprint: str) -> None:
    folders.write_json(run.path / FILE, {"sha256": fingerprint})


def require_same_data(run: RunFolder, fingerprint: str, data: str | None) -> None:
    """With other games, the held-out losses would not be comparable, or not held out at all."""
    if run.has_started and stored_fingerprint(run) not in (None, fingerprint):
        raise UserError(
            f"the games in {data} are not those that {run.path} has learnt from; put those back, "
            "or start a new run from its weights.",
            argument="init",
        )
