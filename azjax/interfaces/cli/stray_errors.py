"""Exceptions raised inside libraries' callbacks, which Python would print and then forget."""

import logging
import signal
import sys
from typing import Any

from azjax.interfaces.cli.endings import resend

# The system's refusal of a write; and any error in a thread of orbax, which raises the first one.
FAILED_SAVE_WORDS = ("os_error_code", "_SignalingThread.run() raised")


def handle_stray_errors() -> None:
    """For the command's own process, since it replaces hooks that the whole process shares."""
    sys.unraisablehook = _handle
    # A save that fails raises its error, and logs it too.
    for name in ("absl", "asyncio"):
        logging.getLogger(name).addFilter(_is_not_about_a_failed_save)


def _handle(stray: Any) -> None:
    error = stray.exc_value
    if isinstance(error, KeyboardInterrupt):  # as when it lands in JAX's garbage-collection hook
        resend(signal.SIGINT)
    elif isinstance(error, SystemExit) and isinstance(error.code, int) and error.code > 128:
        resend(error.code - 128)
    elif str(error) != "Event loop is closed":  # A failed save says this once for each array.
        sys.__unraisablehook__(stray)


def _is_not_about_a_failed_save(record: logging.LogRecord) -> bool:
    error = record.exc_info[1] if record.exc_info else None
    said = f"{record.getMessage()}{error}"
    return not isinstance(error, OSError) and not any(words in said for words in FAILED_SAVE_WORDS)
