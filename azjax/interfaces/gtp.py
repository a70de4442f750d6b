"""The Go Text Protocol, version 2, by which Sabaki, GoGui and Go servers drive a model."""

import dataclasses
import inspect
import math
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from azjax.analysis.position import Position
from azjax.engines.engine import Budget, Task, Thought
from azjax.errors import UserError
from azjax.models.model import Model
from azjax.records.record import Record
from azjax.version import VERSION

MIN_MOVES_TO_GO = 15
PLAYERS = {"b": 0, "black": 0, "w": 1, "white": 1}
# It takes the command's words as its arguments, and raises `UserError` to answer with `?`.
Command = Callable[..., str | None]


def replies(lines: Iterable[str], commands: Mapping[str, Command]) -> Iterator[str]:
    r"""One for each command, until `quit`. This adds the commands that are about the protocol.

    >>> list(replies(["7 known_command undo  # why not?", "", "undo"], {}))
    ['=7 false\n\n', '? unknown command\n\n']
    """
    known: dict[str, Command] = {
        "protocol_version": lambda: "2",
        "known_command": lambda command: "true" if command in known else "false",
        "list_commands": lambda: "\n".join(known),
        "quit": lambda: None,
        **commands,
    }
    for line in lines:
        words = re.sub(r"[\x00-\x08\x0a-\x1f\x7f]", "", line).partition("#")[0].split()
        if not words:
            continue
        number = words.pop(0) if words[0].isdecimal() else ""
        try:
            sign, text = "=", _execute(words, known) or ""
        except UserError as error:
            sign, text = "?", str(error)
        yield f"{sign}{number} {text}\n\n"
        if words == ["quit"]:
            return


def _execute(words: Sequence[str], commands: Mapping[str, Command]) -> str | None:
    if not words or words[0] not in commands:
        raise UserError("unknown command")
    name, *arguments = words
    wanted = inspect.signature(commands[name]).parameters
    if len(arguments) != len(wanted):
        raise UserError(f"syntax error: write {' '.join([name, *map(str.upper, wanted)])}")
    return commands[name](*arguments)


class Clock(NamedTuple):
    """In seconds. `stones` must be played in the time `left`; in main time it is 0."""

    left: float
    stones: int = 0
    period: float = 0.0
    stones_a_period: int = 0

    def seconds(self, empty_points: int) -> float:
        """The time to think about a move.

        >>> Clock(left=10, stones=5).seconds(empty_points=60)
        1.75
        """
        if self.stones:
            share = self.left / self.stones
        else:
            share = self.left / max(empty_points / 2, MIN_MOVES_TO_GO)
            if self.stones_a_period:
                share += self.period / self.stones_a_period
        # The margin is for a busy machine, and for the reply to reach the controller.
        return max(0.0, 0.9 * share - 0.05)

    def after_move(self, seconds: float) -> "Clock":
        """For a controller that does not send `time_left` before each move."""
        left, stones = self.left - seconds, self.stones
        if not stones:
            if left > 0 or not self.stones_a_period:
                return self._replace(left=left)
            left, stones = left + self.period, self.stones_a_period
        if stones > 1:
            return self._replace(left=left, stones=stones - 1)
        return self._replace(left=self.period, stones=self.stones_a_period)


@dataclasses.dataclass(frozen=True)
class GtpPosition:
    """A position as a controller leads the game: either colour may move, even after the end."""

    position: Position
    boards: frozenset[bytes] = frozenset()  # all that its moves have made

    def with_mover(self, player: int) -> "GtpPosition":
        """The same board with that player to move, and the game not over.

        Where the rules would not have that, a new game starts from these stones. A pass would not
        do, since the player could answer it by ending the game.
        """
        if self.position.is_turn_of(player):
            return self
        board = self.position.board
        black, white = (tuple(np.flatnonzero(board == stone).tolist()) for stone in (1, -1))
        start = Record(self.position.record.game, (), setup=(black, white), first_player=player)
        return GtpPosition(Position(start), self.boards)

    def play(self, action: int) -> "GtpPosition":
        """An illegal move raises `UserError`."""
        before = self.position
        after = before.play_turn([action])
        board = after.board.tobytes()
        # The rules know only the boards since the last new start.
        if board in self.boards and action != before.game.pass_action:
            notation = before.notation
            raise UserError(
                f"{notation.format_move(action)} {notation.why_illegal(before.state, action)}."
            )
        return GtpPosition(after, self.boards | {board})

    def first_legal(self, actions: Iterable[int]) -> int:
        """Or else the pass."""
        for action in actions:
            try:
                self.play(action)
            except UserError:
                continue
            return action
        return self.position.game.pass_action


class GtpEngine:
    """The commands for playing a game, for `replies`.

    Args:
        budget: limits each move, beside any clock. With neither, the model's simulations do.
    """

    def __init__(self, model: Model, budget: Budget, seed: int) -> None:
        self._model, self._game, self._engine = model, model.game, model.engine()
        self._budget, self._rng = budget, np.random.default_rng(seed)
        self._komi = self._game.komi
        self._history: list[GtpPosition] = []  # after each move
        self._full_clock: Clock | None = None
        self._clocks: dict[int, Clock] = {}  # of the players who have used time

    def commands(self) -> dict[str, Command]:
        return {
            "name": lambda: "azjax",
            "version": lambda: VERSION,
            "boardsize": self._boardsize,
            "clear_board": self._clear_board,
            "komi": self._set_komi,
            "play": self._play,
            "genmove": self._genmove,
            "undo": self._undo,
            "time_settings": self._time_settings,
            "time_left": self._time_left,
            "final_score": self._final_score,
            "showboard": lambda: "\n" + repr(self._now.position).rstrip(),
        }

    @property
    def _now(self) -> GtpPosition:
        return self._history[-1] if self._history else GtpPosition(self._model.position())

    def _boardsize(self, size: str) -> None:
        side = self._game.size
        if _number(size) != side:
            raise UserError(f"unacceptable size: this model plays on {side}x{side} only")
        self._clear_board()

    def _clear_board(self) -> None:
        self._history, self._clocks = [], {}
        # A trial move compiles the rules and the search now, before any clock runs.
        trial = self._now.with_mover(PLAYERS["white"]).play(self._game.pass_action)
        self._think(trial.position, Budget(1))
        self._engine.close()

    def _set_komi(self, komi: str) -> None:
        self._komi = _number(komi)

    def _think(self, position: Position, budget: Budget) -> Thought:
        # Any komi beyond the board's points decides every game alike, and may not fit a float32.
        limit = self._game.num_actions
        state = self._game.with_komi(position.state, min(max(self._komi, -limit), limit))
        turn = position.turn()._replace(state=state)
        return self._engine.think(Task([turn], budget, rng=self._rng))[0]

    def _play(self, colour: str, vertex: str) -> None:
        player = _player(colour)
        try:
            actions = self._game.notation.parse_moves(vertex)
            if len(actions) != 1:
                raise UserError("write one vertex, such as D4.")
            self._history.append(self._now.with_mover(player).play(actions[0]))
        except UserError as error:
            raise UserError(f"illegal move: {error}") from None

    def _genmove(self, colour: str) -> str:
        began, player = time.monotonic(), _player(colour)
        now = self._now.with_mover(player)
        position, budget = now.position, self._budget
        if clock := self._clocks.get(player, self._full_clock):
            allowed = clock.seconds(empty_points=int((position.board == 0).sum()))
            allowed = max(0.0, allowed - (time.monotonic() - began))
            budget = budget._replace(seconds=min(allowed, budget.seconds or math.inf))
        thought = self._think(position, budget)
        others = (option.line[0] for option in thought.options)
        action = now.first_legal([thought.action, *others])
        self._history.append(now.play(action))
        if clock:
            self._clocks[player] = clock.after_move(time.monotonic() - began)
        vertex = position.notation.format_move(action)
        return vertex if action == self._game.pass_action else vertex.upper()

    def _undo(self) -> None:
        if not self._history:
            raise UserError("cannot undo")
        self._history.pop()

    def _time_settings(self, main_time: str, byo_yomi_time: str, byo_yomi_stones: str) -> None:
        main, period, stones = map(_amount, (main_time, byo_yomi_time, byo_yomi_stones))
        # A period for no stones is GTP's way to say that there is no limit.
        is_limited = bool(stones) if period else bool(main)
        clock = Clock(main, period=period, stones_a_period=int(stones) if period else 0)
        self._full_clock, self._clocks = clock if is_limited else None, {}

    def _time_left(self, colour: str, seconds: str, stones: str) -> None:
        player, to_play = _player(colour), int(_amount(stones))
        left = max(0.0, _number(seconds))  # A controller may count on below zero.
        if self._full_clock or left:  # In a game without a clock, a 0 means nothing.
            clock = self._full_clock or Clock(0)
            self._clocks[player] = clock._replace(left=left, stones=to_play)

    def _final_score(self) -> str:
        lead = self._now.position.score + self._game.komi - self._komi
        return f"{'B' if lead > 0 else 'W'}+{abs(lead):g}" if lead else "0"


def _player(colour: str) -> int:
    if colour.lower() not in PLAYERS:
        raise UserError(f"syntax error: {colour[:20]!r} is not black or white")
    return PLAYERS[colour.lower()]


def _number(word: str) -> float:
    try:
        number = float(word)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise UserError(f"syntax error: {word[:20]!r} is not a number")
    return number


def _amount(word: str) -> float:
    if _number(word) < 0:
        raise UserError(f"syntax error: {word[:20]} is below 0")
    return _number(word)
