"""A game on the whole of a terminal: one board that stays in place, and a panel beside it.

The game keeps the main thread, and so gets signals as every command does. prompt_toolkit runs on
another thread, and turns keys and clicks into the lines that a person could have typed.
"""

import _thread
import contextlib
import os
import queue
import signal
import textwrap
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from prompt_toolkit import ANSI, Application
from prompt_toolkit.application import run_in_terminal
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.data_structures import Point
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import StyleAndTextTuples, to_formatted_text
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import (
    BufferControl,
    Dimension,
    FormattedTextControl,
    HSplit,
    Layout,
    ScrollOffsets,
    VSplit,
    Window,
)
from prompt_toolkit.layout.processors import BeforeInput
from prompt_toolkit.mouse_events import MouseButton, MouseEvent, MouseEventType
from rich.console import Console
from rich.text import Text

from azjax.analysis.analysing import proof_in_words
from azjax.analysis.position import Position
from azjax.drawing.text import CELL, MARGIN, POINTS, Highlight, draw_board, printable
from azjax.engines.engine import Thought
from azjax.interfaces.cli.game_view import GameView
from azjax.interfaces.cli.human_game import HumanGame
from azjax.interfaces.cli.signals import POLLING_SECONDS, uninterrupted
from azjax.interfaces.cli.terminal import console
from azjax.records.record import game_in_words
from azjax.records.swap2 import ANSWERS

KEYS = "Click, or arrows and Enter, or type  |  Ctrl-P history  |  help  |  quit"
STEPS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
# Each has its own frame, since there may be no colour.
FIVE, HINT, PICKED = Highlight("=="), Highlight("**", "on green3"), Highlight("<>", "on orchid")
CURSOR = Highlight("()", "reverse")
BAR_WIDTH, MOVE_WIDTH = 20, 10
CLOSING_SECONDS = 5  # A terminal that takes no more output must not keep a game from being saved.


class _Shown(NamedTuple):
    """A game, with all that its drawing needs, so that the screen's thread runs no JAX."""

    game: HumanGame
    board: np.ndarray
    winning_line: np.ndarray
    forbidden: np.ndarray | None
    last_point: int
    actions: dict[int, int]  # by point

    @classmethod
    def of(cls, game: HumanGame) -> "_Shown":
        position, notation = game.position, game.position.notation
        # Of actions that share a point, a legal one comes last, and so is kept.
        actions = np.argsort(position.turn().legal).tolist()
        points = {notation.point(position.state, action): action for action in actions}
        last = None
        if game.stones:
            last = notation.point(position.plies[-2].state, position.record.moves[-1])
        return cls(
            game,
            position.board,
            position.winning_line,
            notation.forbidden(position.state),
            -1 if last is None else last,
            {int(point): action for point, action in points.items() if point is not None},
        )


class Screen(GameView):
    """`opponent` is the engine's name in the panel."""

    follows_thoughts = True

    def __init__(self, opponent: str) -> None:
        self._opponent = printable(opponent)
        self._lines: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._messages: list[str] = []
        self._prompt = self._doing = self._line = ""
        self._ratings: dict[tuple[int, ...], tuple[int, Thought]] = {}  # by the moves played
        self._hinted: Sequence[int] = ()
        self._picked: list[int] = []  # the first actions of a turn that has several
        self._typed = Buffer(multiline=False, accept_handler=self._accept)

    @contextlib.contextmanager
    def opened(self, game: HumanGame) -> Iterator[None]:
        """Afterwards the terminal is as it was, with the last board printed on it."""
        self._shown = _Shown.of(game)
        self._cursor = [side // 2 for side in self._shown.board.shape]
        self._app: Application[None] = Application(
            self._layout(),
            key_bindings=self._keys(),
            full_screen=True,
            mouse_support=True,
            terminal_size_polling_interval=POLLING_SECONDS,  # Only the main thread gets SIGWINCH.
        )
        started = threading.Event()
        thread = threading.Thread(target=self._run, args=[started], daemon=True)
        try:
            with uninterrupted():
                thread.start()
                started.wait()
            yield
        finally:
            with uninterrupted():
                if loop := self._app.loop:
                    with contextlib.suppress(RuntimeError):  # It has just ended by itself.
                        loop.call_soon_threadsafe(self._app.exit)
                thread.join(CLOSING_SECONDS)
                last = self._shown.game
                words = " ".join(last.position.moves), last.result_in_words
                console().print(last.position, *filter(None, words), sep="\n")

    def show(self, game: HumanGame) -> None:
        self._shown, self._hinted, self._picked = _Shown.of(game), (), []
        self._app.invalidate()

    def say(self, text: str) -> None:
        self._messages = [*self._messages, text]
        self._app.invalidate()

    def ask(self, prompt: str) -> str:
        self._prompt, line = prompt, None
        self._app.invalidate()
        while line is None:
            with contextlib.suppress(queue.Empty):
                line = self._lines.get(timeout=POLLING_SECONDS)
        self._prompt, self._messages = "", []
        return line

    @contextlib.contextmanager
    def busy(self, doing: str) -> Iterator[None]:
        self._doing = doing
        self._app.invalidate()
        try:
            yield
        finally:
            self._doing = self._line = ""

    def thinking(self, position: Position, thought: Thought) -> None:
        if thought.options:
            self._line = " ".join(map(position.notation.format_move, thought.options[0].line))
        self.rate(position, position.mover, thought)

    def rate(self, position: Position, mover: int, thought: Thought) -> None:
        self._ratings[position.record.moves] = mover, thought
        self._app.invalidate()

    def suggest(self, actions: Sequence[int]) -> None:
        self._hinted = actions

    # The rest runs on the screen's thread.

    def _run(self, started: threading.Event) -> None:
        try:
            with contextlib.suppress(EOFError, OSError):  # The terminal has been closed.
                self._app.run(pre_run=started.set, set_exception_handler=False)
        finally:
            started.set()
            self._lines.put("")

    def _layout(self) -> Layout:
        height = len(self._shown.board)
        board = Window(
            # A board that does not fit scrolls with the cursor.
            FormattedTextControl(self._board, get_cursor_position=self._cursor_on_screen),
            width=Dimension(max=self._board_width, preferred=self._board_width),
            height=Dimension(max=height + 2, preferred=height + 2),
            scroll_offsets=ScrollOffsets(top=1, bottom=1, left=MARGIN + 1, right=MARGIN + 1),
        )
        facts = Window(FormattedTextControl(self._facts), wrap_lines=True, dont_extend_height=True)
        panel = HSplit([facts, _showing_the_end(self._moves)], width=Dimension(preferred=0))
        prompt = BeforeInput(self._prompt_text, style="bold")
        typed = Window(BufferControl(self._typed, input_processors=[prompt]), height=1)
        rows = [
            VSplit([board, panel], height=board.height),
            _showing_the_end(self._wrapped_messages, least=1),
            typed,
            Window(FormattedTextControl(KEYS), height=1, style="reverse"),
        ]
        return Layout(HSplit(rows), focused_element=typed)

    def _keys(self) -> KeyBindings:
        """While the line is empty, the arrows and Enter belong to the board."""
        keys, is_empty = KeyBindings(), Condition(lambda: not self._typed.text)

        def step(event: KeyPressEvent) -> None:
            moved = np.add(self._cursor, STEPS[event.key_sequence[0].key])
            self._cursor = np.clip(moved, 0, np.subtract(self._shown.board.shape, 1)).tolist()

        for arrow in STEPS:
            keys.add(arrow, filter=is_empty)(step)

        @keys.add("enter", filter=is_empty)
        def enter(event: KeyPressEvent) -> None:
            if self._prompt and self._shown.game.result:
                self._lines.put("\n")
            else:
                self._pick()

        @keys.add("backspace", filter=is_empty)
        def unpick(event: KeyPressEvent) -> None:
            self._picked = self._picked[:-1]

        @keys.add("c-c")
        def interrupt(event: KeyPressEvent) -> None:
            if self._typed.text and self._prompt:
                self._typed.reset()
            else:
                _thread.interrupt_main()

        keys.add("c-d", filter=is_empty)(lambda event: self._lines.put(""))
        if hasattr(signal, "SIGTSTP"):
            keys.add("c-z")(lambda event: run_in_terminal(_suspend))
        return keys

    def _accept(self, typed: Buffer) -> bool:
        self._lines.put(f"{typed.text}\n")
        return False

    def _click(self, event: MouseEvent) -> object:
        row, column = event.position.y - 1, (event.position.x - MARGIN) // CELL
        height, width = self._shown.board.shape
        is_click = (event.event_type, event.button) == (MouseEventType.MOUSE_DOWN, MouseButton.LEFT)
        if not (is_click and 0 <= row < height and 0 <= column < width):
            return NotImplemented
        self._cursor = [row, column]
        self._pick()
        return None

    def _pick(self) -> None:
        """Plays the cursor's point, or adds it to the turn. Picking one twice ends the turn."""
        game, actions = self._shown.game, self._shown.actions
        # Or a double click would also play the next move.
        if not self._prompt or not self._lines.empty() or game.result or self._point not in actions:
            return
        action, notation = actions[self._point], game.position.notation
        wanted = max(ANSWERS[game.stones]) if game.in_swap2 else notation.turn_length
        is_repeated = self._picked[-1:] == [action]
        self._picked = self._picked if is_repeated else [*self._picked, action]
        if is_repeated or len(self._picked) >= wanted:
            self._lines.put(f"{notation.format_turn(self._picked)}\n")
            self._prompt, self._picked = "", []

    @property
    def _point(self) -> int:
        return self._cursor[0] * self._shown.board.shape[1] + self._cursor[1]

    @property
    def _board_width(self) -> int:
        """With the gap before the panel."""
        return 2 * MARGIN + CELL * self._shown.board.shape[1] + 2

    @property
    def _panel_width(self) -> int:
        return max(self._app.output.get_size().columns - self._board_width, MOVE_WIDTH)

    def _cursor_on_screen(self) -> Point:
        return Point(x=MARGIN + CELL * self._cursor[1] + 1, y=1 + self._cursor[0])

    def _board(self) -> StyleAndTextTuples:
        game, board, winning_line, forbidden, last_point, actions = self._shown
        marks = dict.fromkeys(np.flatnonzero(winning_line).tolist(), FIVE)
        if not game.result:
            marks[self._point] = CURSOR
        for chosen, mark in ((self._hinted, HINT), (self._picked, PICKED)):
            for point in (point for point, action in actions.items() if action in chosen):
                marks[point] = mark._replace(style=CURSOR.style) if point in marks else mark
        columns = game.position.notation.columns
        text = draw_board(board, last_point, winning_line, columns, forbidden, marks)
        return [(style, part, self._click) for style, part, *_ in _fragments(text)]

    def _facts(self) -> str:
        game, forbidden = self._shown.game, self._shown.forbidden
        rules = game.position.record.game
        lines = [game_in_words(rules) if rules.name == "gomoku" else printable(rules.name)]
        for colour, stone in (("black", 1), ("white", -1)):
            who = "?" if game.in_swap2 else "you" if colour == game.colour else self._opponent
            lines.append(f"{POINTS[stone][0]} {colour.title()}: {who}"[: self._panel_width])
        if forbidden is not None and forbidden.any():
            lines.append("! is a forbidden point")
        line = textwrap.wrap(f"Line: {self._line}", self._panel_width) if self._line else []
        return "\n".join([*lines, "", *self._chances(game), *line, ""])

    def _chances(self, game: HumanGame) -> list[str]:
        """The person's, as last rated on the way to this position."""
        moves = game.position.record.moves
        rated = (self._ratings.get(moves[:count]) for count in range(len(moves), -1, -1))
        mover, thought = next(filter(None, rated), (0, None))
        if game.result:
            return ["A draw" if game.result == "draw" else f"{game.result.title()} has won"]
        if thought is None or game.in_swap2:
            return ["Your chance to win: -"]
        value = (thought.value or 0.0) * (1 if mover == game.person else -1)
        length = min(BAR_WIDTH, self._panel_width - 2)
        bar = f"[{'#' * round(length * (1 + value) / 2):-<{length}}]"
        outlook = f"You have {proof_in_words(value, None)}" if thought.proven else bar
        return [f"Your chance to win: {(1 + value) / 2:.0%}", outlook]

    def _moves(self) -> str:
        """Numbered one by one, as reviews and messages number them."""
        numbered = [
            f"{n:3}. {move:<4}" for n, move in enumerate(self._shown.game.position.moves, 1)
        ]
        step = min(2, self._panel_width // MOVE_WIDTH)
        return "\n".join(" ".join(numbered[n : n + step]) for n in range(0, len(numbered), step))

    def _wrapped_messages(self) -> str:
        lines, width = "\n".join(self._messages).splitlines(), self._app.output.get_size().columns
        return "\n".join(textwrap.fill(line, max(width - 1, 1)) for line in lines)

    def _prompt_text(self) -> str:
        picked = "".join(
            f"{self._shown.game.position.notation.format_move(a)} " for a in self._picked
        )
        return f"{self._prompt}: {picked}" if self._prompt else f"{self._doing} "


def _suspend() -> None:
    os.kill(0, signal.SIGTSTP)
    # Another thread takes the signal. This one must not take the terminal back before the stop.
    time.sleep(0.3)


def _showing_the_end(text: Callable[[], str], least: int = 0) -> Window:
    """A window that takes the room left over, and shows as much of the text's end as fits."""
    control = FormattedTextControl(lambda: [("", text()), ("[SetCursorPosition]", "")])
    return Window(control, wrap_lines=True, height=Dimension(min=least, preferred=least))


def _fragments(text: Text) -> StyleAndTextTuples:
    """With its colours. prompt_toolkit leaves out those that the terminal or NO_COLOR rules out."""
    output = Console(force_terminal=True, color_system="256", no_color=False, legacy_windows=False)
    with output.capture() as captured:
        output.print(text, end="", soft_wrap=True)
    return to_formatted_text(ANSI(captured.get()))
