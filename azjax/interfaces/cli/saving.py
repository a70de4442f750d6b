"""Writing what a command has made, so that nothing is lost or replaced without a word."""

import contextlib
import tempfile
from collections.abc import Callable
from pathlib import Path

from azjax.errors import UserError
from azjax.interfaces.cli.signals import uninterrupted
from azjax.interfaces.cli.terminal import echo_stderr
from azjax.paths import expanded
from azjax.storage.folders import replacing

# Two pictures, or two tables, that one command has written begin with the same bytes.
SAME_START = 16


def work_then_save(work: Callable[[], None], save: Callable[[], None]) -> None:
    """`save` runs to its end, however `work` ends."""
    with contextlib.ExitStack() as stack:
        try:
            try:
                work()
            finally:
                # A closed terminal ends the work, and its signal can come at just this moment.
                stack.enter_context(uninterrupted())
        finally:
            save()


def save_or_rescue(write: Callable[[Path], None], path: Path) -> None:
    """`path` was checked before the work began. If it fails now, the file is written elsewhere."""
    try:
        write(path)
    except (OSError, UserError) as error:
        reason = error.strerror if isinstance(error, OSError) else str(error).partition(";")[0]
        rescued = Path(tempfile.mkdtemp(prefix="azjax-"), path.name)
        write(rescued)
        raise UserError(f"cannot write {path} ({reason}); it is in {rescued} instead.") from None


def require_replaceable(path: Path, like: bytes) -> None:
    """Refuses a file that holds something else than an earlier version of `like`."""
    with contextlib.suppress(FileNotFoundError), expanded(path).open("rb") as file:
        if not like.startswith(file.read(SAME_START)):
            raise UserError(
                f"{path} holds something that this command did not write, which would be lost; "
                "name a new file."
            )


def save_over(data: bytes, path: Path) -> None:
    """For pictures and tables, which can be made again."""
    require_replaceable(path, data)
    existed = expanded(path).exists()
    with replacing(expanded(path).resolve()) as file:
        file.write(data)
    if existed:
        echo_stderr(f"Note: replaced {path}.")
