"""The game's screen in a real terminal, tmux, against an engine that needs no compiling."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
import uuid

import psutil
import pytest

import azjax

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")]

# It plays the first free point. While there is a file `hold`, it reports, and goes on thinking.
COMMAND = """
import os, time, azjax
from unittest import mock
from azjax.interfaces.cli.main import main

class FirstFree(azjax.Engine):
    def think(self, task):
        (turn,) = task.turns
        line = turn.legal.nonzero()[0][:3].tolist()
        thought = azjax.Thought(line[0], 0.5, options=[azjax.Option(line, 9, value=0.5)])
        while os.path.exists("hold") and not task.stop():
            task.report(turn, thought)
            time.sleep(0.05)
        return [thought]

model = mock.Mock(**{"for_game.return_value.engine.return_value": FirstFree()})
with mock.patch("azjax.models.model.load_model", return_value=model):
    main()
"""
COLOUR = r"\x1b\[[\d;]*\b[349][0-8]"


class Terminal:
    """80x24, with a shell."""

    def __init__(self, folder):
        self.folder, self._socket = folder, f"azjax-test-{uuid.uuid4().hex}"
        (folder / "play.py").write_text(COMMAND)
        self.tmux("new-session", "-d", "-x", 80, "-y", 24, "-c", folder, "sh")

    def tmux(self, *words):
        command = ["tmux", "-L", self._socket, "-f", os.devnull, *map(str, words)]
        return subprocess.check_output(command, text=True)

    def play(self, options, variables="NO_COLOR="):
        game = f"{variables} {shlex.quote(sys.executable)} play.py play --level hard {options}"
        self.press(f'a=$(stty -g); {game}; s=$?; [ $a = $(stty -g) ] && echo "left $s"', "Enter")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def click(self, point):
        x, y = 5 + 3 * (ord(point[0]) - ord("a")), 17 - int(point[1:])
        self.tmux("send-keys", "-l", f"\x1b[<0;{x};{y}M\x1b[<0;{x};{y}m")

    def showing(self, *patterns):
        deadline = time.monotonic() + 120
        while True:
            shown = self.tmux("capture-pane", "-p")
            if all(re.search(pattern, shown, re.MULTILINE) for pattern in patterns):
                return shown
            assert time.monotonic() < deadline, shown
            time.sleep(0.05)

    def is_given_back(self):
        modes = "#{alternate_on} #{mouse_any_flag} #{cursor_flag}"
        return self.tmux("display-message", "-p", modes).split() == ["0", "0", "1"]


@pytest.fixture
def terminal(tmp_path):
    terminal = Terminal(tmp_path)
    yield terminal
    terminal.tmux("kill-server")


def test_a_game_by_mouse_keys_and_words(terminal):
    terminal.play("")
    shown = terminal.showing("^Your move", r"^ 8 .*\(\.\).* 8", "^ 1 ", "Black: you", "Ctrl-P")
    assert shown.startswith("    a  b") and not terminal.is_given_back()
    assert re.search(COLOUR, terminal.tmux("capture-pane", "-p", "-e"))

    (terminal.folder / "hold").touch()
    terminal.click("c3")
    terminal.showing("Line: a15 b15 c15", "to win: 25%", "^Thinking", r"1\. c3")
    terminal.click("o1")  # It is not the person's turn.
    terminal.showing(r"^ 1 .*\(\.\) 1")
    (terminal.folder / "hold").unlink()
    terminal.showing(r"2\. \w15", "^Your move")

    terminal.press(*["Up"] * 2, *["Left"] * 11, "Enter")
    terminal.showing(r"3\. d3 +4\.", "^Your move")
    terminal.press("3x", "BSpace", "Left", "e", "Enter")
    terminal.showing(r"5\. e3 +6\.", "^Your move")
    terminal.press("C-p")
    terminal.showing("^Your move: e3")
    terminal.press("Enter")
    terminal.showing("e3 is already taken")

    (terminal.folder / "hold").touch()
    terminal.press("hint", "Enter")
    terminal.showing("Line: ", "^Thinking")
    terminal.press("C-c")
    terminal.showing("Try d15", r"^15 .*\*\.\*", "to win: 75%", "^Your move")
    (terminal.folder / "hold").unlink()

    terminal.tmux("resize-window", "-x", 30, "-y", 8)
    assert "15" not in terminal.showing(r"^ 3 .*\(X\)", "^Your move", "^Click")[:90]
    terminal.tmux("resize-window", "-x", 100, "-y", 30)
    terminal.showing("^15 ", "^ 1 ", r"5\. e3")

    terminal.press("f", "3", "Enter", "g3", "Enter")
    terminal.showing("(=X=){5}", "You win as Black", "Enter to leave")
    terminal.press("Enter")
    terminal.showing("^c3 a15 d3 b15 e3 c15 f3 d15 g3$", "You win as Black", "^left 0")
    assert terminal.is_given_back()


def test_swap2_and_fouls_without_colour_until_a_signal(terminal):
    terminal.play("--rule renju --opening swap2 --save game.sgf", "NO_COLOR=1")
    terminal.showing("three points", "^Your move")
    for point in ("f8", "o1", "o2"):
        terminal.click(point)
        if point == "o1":
            terminal.showing("^Your move: f8 o1", "^ 8 .*<.>")
            terminal.press("BSpace")
            terminal.click("o3")
    terminal.showing(r"1\. f8 +2\. o3", r"3\. o2", "You are Black", "^Your move")
    terminal.press("g8", "Enter", "h6", "Enter", "h7", "Enter")
    terminal.showing(r"^ 8 .* X  X  ! ", "! is a forbidden point", "^Your move")
    assert not re.search(COLOUR, terminal.tmux("capture-pane", "-p", "-e"))

    (game,) = psutil.Process(int(terminal.tmux("display-message", "-p", "#{pane_pid}"))).children()
    game.send_signal(signal.SIGTERM)
    terminal.showing("Saved the game", "^left 143")
    assert terminal.is_given_back()
    assert len(azjax.read_records(terminal.folder / "game.sgf")[0].moves) == 10
