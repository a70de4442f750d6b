"""Other programs as players: a child process for each game in progress, whatever it speaks."""

import contextlib
import os
import queue
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from azjax.engines.players import Forfeit, Player, Turn
from azjax.errors import UserError

GRACE_SECONDS = 1.0  # past the time limit, as Gomocup allows
MAX_LINE_BYTES = 65_536


class Misconduct(Exception):
    """An engine did something that loses the game. The text says what."""


class Dialect(NamedTuple):
    """What a process must know of its protocol."""

    reply: str  # a pattern for the start of one; banners and other stray lines are passed over
    goodbye: str
    settle_seconds: float = 0.0  # between a reply and the next command


class Process:
    """A running engine, as lines in and lines out."""

    def __init__(self, command: Sequence[str], dialect: Dialect) -> None:
        try:
            self._child = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        except OSError as error:
            raise UserError(
                f"the engine {command[0]} cannot be started ({error.strerror}); give the path of "
                "an executable."
            ) from None
        self._dialect = dialect
        self._replies: queue.Queue[str | None] = queue.Queue()
        self._heard_at = 0.0
        threading.Thread(target=self._listen, daemon=True).start()

    def ask(self, lines: Sequence[str], seconds: float) -> str:
        """Sends lines, and returns the first reply."""
        time.sleep(max(0.0, self._heard_at + self._dialect.settle_seconds - time.monotonic()))
        self._send(lines)
        try:
            reply = self._replies.get(timeout=seconds)
        except queue.Empty:
            raise Misconduct(f"ran out of time: no answer in {seconds:g} s") from None
        if reply is None:
            raise Misconduct("crashed or quit")
        self._heard_at = time.monotonic()
        return reply

    def end(self) -> None:
        """Says goodbye, waits briefly, and then kills whatever is left."""
        assert self._child.stdin
        try:
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                self._send([self._dialect.goodbye])
                self._child.stdin.close()
                self._child.wait(timeout=0.5)
        finally:
            # The whole group, since an engine may be a script that starts the real one.
            if sys.platform != "win32":
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._child.pid, signal.SIGKILL)
            self._child.kill()
            self._child.wait()

    def _send(self, lines: Sequence[str]) -> None:
        assert self._child.stdin
        with contextlib.suppress(OSError):  # The listener reports a dead engine.
            self._child.stdin.write("".join(f"{line}\n" for line in lines).encode())
            self._child.stdin.flush()

    def _listen(self) -> None:
        assert self._child.stdout
        with self._child.stdout as output:
            pending = b""
            while chunk := os.read(output.fileno(), MAX_LINE_BYTES):
                *lines, pending = re.split(rb"[\r\n]", pending[:MAX_LINE_BYTES] + chunk)
                for line in lines:
                    text = line.decode(errors="replace").strip()
                    if re.match(self._dialect.reply, text) and self._replies.qsize() < 100:
                        self._replies.put(text)
        self._replies.put(None)


class ProgramPlayer(Player):
    """Subclasses give `_move`. After misconduct the seat's next game gets a new process."""

    def __init__(self, command: Sequence[str], processes: int) -> None:
        self.command, self.max_seats = command, processes
        self._processes: dict[int, Process] = {}
        self._boards: dict[int, tuple[int, ...]] = {}  # the moves that each process knows

    def choose(
        self, rng: np.random.Generator, turns: Sequence[Turn], seats: int
    ) -> list[int | Forfeit]:
        return [self._choose_one(turn) for turn in turns]

    def close(self) -> None:
        with contextlib.ExitStack() as ending:
            for seat in self._processes:
                ending.callback(self._end, seat)

    def _move(self, turn: Turn) -> int | Forfeit:
        """A legal action, or a resignation. It raises `Misconduct` for anything else."""
        raise NotImplementedError

    def _choose_one(self, turn: Turn) -> int | Forfeit:
        try:
            choice = self._move(turn)
        except Misconduct as misconduct:
            self._end(turn.seat)
            return Forfeit(str(misconduct))
        if isinstance(choice, Forfeit):
            self._boards.pop(turn.seat, None)
        else:
            self._boards[turn.seat] = (*turn.moves, choice)
        return choice

    def _lacks_only_the_last_move(self, turn: Turn) -> bool:
        return self._boards.get(turn.seat) == turn.moves[:-1]

    def _end(self, seat: int) -> None:
        self._boards.pop(seat, None)
        self._processes.pop(seat).end()
