"""Writes pictures/terminal.svg: `azjax play` under tmux, while the engine thinks."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

from rich.console import Console
from rich.text import Text

GAME = (
    "--rule",
    "renju",
    "--from",
    "h8 i9 j8 i8 i7 h6 j6 k5 j7 j9",
    "--seconds",
    "60",
    "--seed",
    "0",
)
MOVE, THINKING_SECONDS = "h9", 5
COLUMNS, ROWS = 80, 24


def tmux(*words: object) -> str:
    command = ["tmux", "-L", f"azjax-picture-{os.getpid()}", "-f", os.devnull, *map(str, words)]
    return subprocess.check_output(command, text=True)


def wait_for(words: str) -> None:
    while words not in tmux("capture-pane", "-p"):
        time.sleep(0.2)


def main() -> None:
    os.environ.pop("NO_COLOR", None)
    command = sys.executable, "-m", "azjax", "play", *GAME
    tmux("new-session", "-d", "-x", COLUMNS, "-y", ROWS, *command)
    try:
        wait_for("Your move")
        tmux("send-keys", MOVE, "Enter")
        wait_for("Line:")
        time.sleep(THINKING_SECONDS)
        screen = tmux("capture-pane", "-p", "-e")
    finally:
        tmux("kill-server")
    with Path(os.devnull).open("w") as nowhere:
        console = Console(file=nowhere, record=True, width=COLUMNS)
        console.print(Text.from_ansi(screen.rstrip("\n")))
    # Without the fonts that rich would have each reader fetch.
    svg = re.sub(r"@font-face \{.*?\}", "", console.export_svg(title="azjax play"), flags=re.DOTALL)
    (Path(__file__).parent / "pictures" / "terminal.svg").write_text(svg, encoding="utf-8")


if __name__ == "__main__":
    main()
