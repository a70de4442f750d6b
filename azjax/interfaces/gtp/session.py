"""GTP's commands for playing a game."""

import math
import time

import numpy as np

from azjax.analysis.position import Position
from azjax.engines.engine import Budget, Task, Thought
from azjax.errors import UserError
from azjax.interfaces.gtp.clock import Clock
from azjax.interfaces.gtp.free_play import FreePlay
from azjax.interfaces.gtp.protocol import Command
from azjax.models.model import Model
from azjax.version import VERSION

PLAYERS = {"b": 0, "black": 0, "w": 1, "white": 1}


class Session:
    """`budget` limits each move, beside any clock. With neither, the model's simulations do."""

    def __init__(self, model: Model, budget: Budget, seed: int) -> None:
        self._model, self._game, self._engine = model, model.game, model.engine()
        self._budget, self._rng = budget, np.random.default_rng(seed)
        self._komi = self._game.komi
        self._history: list[FreePlay] = []  # after each move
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
    def _now(self) -> FreePlay:
        return self._history[-1] if self._history else FreePlay(self._model.position())

    def _boardsize(self, size: str) -> None:
        side = self._game.size
        if _number(size) != side:
            raise UserError(f"unacceptable size: this model plays on {side}x{side} only")
        self._clear_board()

    def _clear_board(self) -> None:
        self._history, self._clocks = [], {}
        # A trial move compiles the rules and the search now, before any clock runs.
        trial = self._now.facing(PLAYERS["white"]).play(self._game.pass_action)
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
            self._history.append(self._now.facing(player).play(actions[0]))
        except UserError as error:
            raise UserError(f"illegal move: {error}") from None

    def _genmove(self, colour: str) -> str:
        began, player = time.monotonic(), _player(colour)
        now = self._now.facing(player)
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
