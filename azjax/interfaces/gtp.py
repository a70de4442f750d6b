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
from azjax.engines.gtp import ALL_ALIVE
from azjax.errors import UserError
from azjax.games.go import conduct
from azjax.games.go.handicap import MOST_FIXED_STONES, fixed_handicap
from azjax.games.go.status import Status, estimate_status
from azjax.models.model import Model
from azjax.records.record import Record
from azjax.version import VERSION

MIN_MOVES_TO_GO = 15
STATUS_SHARE = 0.25  # of a move's time, at most, goes on judging the board
# With a value above this the search sees a win that the rollouts miss, so it does not resign.
HOPEFUL_VALUE = 0.5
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
    takes_a_list = any(word.kind is word.VAR_POSITIONAL for word in wanted.values())
    if len(arguments) != len(wanted) and not takes_a_list:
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


class Timer(NamedTuple):
    """Shares one move's `seconds`, if they are limited, between the rollouts and the search."""

    began: float
    seconds: float | None

    def status_of(self, board: np.ndarray) -> Status:
        share = math.inf if self.seconds is None else STATUS_SHARE * self.seconds
        return estimate_status(board, stop=lambda: time.monotonic() - self.began >= share)

    def rest_of(self, budget: Budget) -> Budget:
        if self.seconds is None:
            return budget
        return budget._replace(seconds=max(0.0, self.seconds - (time.monotonic() - self.began)))


@dataclasses.dataclass(frozen=True)
class GtpPosition:
    """A position as a controller leads the game: either colour may move, even after the end."""

    position: Position
    boards: frozenset[bytes] = frozenset()  # all that its moves have made
    last_move: tuple[int, int] | None = None  # the player and the action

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
        return dataclasses.replace(self, position=Position(start))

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
        return GtpPosition(after, self.boards | {board}, (before.mover, action))

    @property
    def opponents_action(self) -> int | None:
        """The last move, unless the mover made it."""
        if self.last_move is None or self.last_move[0] == self.position.mover:
            return None
        return self.last_move[1]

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
        all_alive: the controller counts every stone as alive, as the rules of training do.
        resigns: whether it gives up a lost game. With `all_alive` it never does.
    """

    def __init__(
        self, model: Model, budget: Budget, seed: int, all_alive: bool = False, resigns: bool = True
    ) -> None:
        self._model, self._game, self._engine = model, model.game, model.engine()
        self._budget, self._rng = budget, np.random.default_rng(seed)
        self._all_alive, self._resigns = all_alive, resigns
        self._handicap: GtpPosition | None = None  # the start, which `undo` leaves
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
            "kgs-genmove_cleanup": self._genmove_cleanup,
            "fixed_handicap": self._fixed_handicap,
            "place_free_handicap": self._place_free_handicap,
            "set_free_handicap": self._set_free_handicap,
            "undo": self._undo,
            "time_settings": self._time_settings,
            "time_left": self._time_left,
            "final_score": self._final_score,
            "final_status_list": self._final_status_list,
            ALL_ALIVE: self._count_all_alive,
            "showboard": lambda: "\n" + repr(self._now.position).rstrip(),
        }

    @property
    def _now(self) -> GtpPosition:
        if self._history:
            return self._history[-1]
        return self._handicap or GtpPosition(self._model.position())

    def _boardsize(self, size: str) -> None:
        side = self._game.size
        if _number(size) != side:
            raise UserError(f"unacceptable size: this model plays on {side}x{side} only")
        self._clear_board()

    def _clear_board(self) -> None:
        self._history, self._clocks, self._handicap = [], {}, None
        # Trial moves compile the rules and the search, free and directed, before any clock runs.
        trial = self._now.with_mover(PLAYERS["white"]).play(self._game.pass_action)
        self._think(trial.position, Budget(1))
        self._think(trial.position, Budget(1), only=[0, 1])
        self._engine.close()

    def _set_komi(self, komi: str) -> None:
        self._komi = _number(komi)

    def _count_all_alive(self) -> None:
        self._all_alive = True

    def _fixed_handicap(self, stones: str) -> str:
        return self._place_handicap(fixed_handicap(self._game.size, _whole(stones)))

    def _place_free_handicap(self, stones: str) -> str:
        most = self._game.pass_action - 1
        if not 2 <= _whole(stones) <= most:
            raise UserError(f"invalid number of stones: choose from 2 to {most}")
        # The protocol lets an engine place fewer stones than it is asked for.
        placed = min(_whole(stones), MOST_FIXED_STONES)
        return self._place_handicap(fixed_handicap(self._game.size, placed))

    def _set_free_handicap(self, *vertices: str) -> None:
        try:
            actions = [self._action(vertex) for vertex in vertices]
        except UserError as error:
            raise UserError(f"bad vertex list: {error}") from None
        points = set(actions) - {self._game.pass_action}
        if len(points) < len(actions) or not 2 <= len(points) < self._game.pass_action:
            raise UserError("bad vertex list: name 2 or more points, once each, and leave one free")
        self._place_handicap(actions)

    def _place_handicap(self, actions: Sequence[int]) -> str:
        if self._now.position.board.any():
            raise UserError("board not empty")
        game, white = self._now.position.record.game, PLAYERS["white"]
        start = Record(game, (), setup=(tuple(actions), ()), first_player=white)
        self._history, self._handicap = [], GtpPosition(Position(start))
        return " ".join(map(self._vertex, actions))

    def _action(self, vertex: str) -> int:
        actions = self._game.notation.parse_moves(vertex)
        if len(actions) != 1:
            raise UserError("write one vertex, such as D4.")
        return actions[0]

    def _vertex(self, action: int) -> str:
        vertex = self._game.notation.format_move(action)
        return vertex if action == self._game.pass_action else vertex.upper()

    def _play(self, colour: str, vertex: str) -> None:
        player = _player(colour)
        try:
            self._history.append(self._now.with_mover(player).play(self._action(vertex)))
        except UserError as error:
            raise UserError(f"illegal move: {error}") from None

    def _genmove(self, colour: str) -> str:
        return self._move(colour, self._choose_all_alive if self._all_alive else self._choose)

    def _genmove_cleanup(self, colour: str) -> str:
        return self._move(colour, self._choose_cleanup)

    def _move(self, colour: str, choose: Callable[[GtpPosition, Timer], int | None]) -> str:
        """`choose` gives a legal action, or None to resign."""
        began, player = time.monotonic(), _player(colour)
        now, seconds = self._now.with_mover(player), self._budget.seconds
        if clock := self._clocks.get(player, self._full_clock):
            allowed = clock.seconds(empty_points=int((now.position.board == 0).sum()))
            seconds = min(allowed, seconds or math.inf)
        action = choose(now, Timer(began, seconds))
        if action is None:
            return "resign"
        self._history.append(now.play(action))
        if clock:
            self._clocks[player] = clock.after_move(time.monotonic() - began)
        return self._vertex(action)

    def _choose(self, now: GtpPosition, timer: Timer) -> int | None:
        board, player, passing = now.position.board, now.position.mover, self._game.pass_action
        last = now.opponents_action
        if _is_opening(board):
            return self._best_of(range(passing), now, timer)[0]
        status = timer.status_of(board)
        moves = conduct.worthwhile_moves(status, player, self._komi, last)
        if moves == [passing] == [last]:
            return passing  # A game that has been played out is counted, even if it is lost.
        action, value = self._best_of(moves, now, timer)
        gives_up = self._resigns and conduct.is_hopeless(status, player, self._komi)
        return None if gives_up and value < HOPEFUL_VALUE else action

    def _choose_cleanup(self, now: GtpPosition, timer: Timer) -> int:
        status, player = timer.status_of(now.position.board), now.position.mover
        moves = conduct.worthwhile_moves(status, player, self._komi, now.opponents_action)
        if self._game.pass_action in moves:
            moves = conduct.cleanup_moves(status, player) or moves
        return self._best_of(moves, now, timer)[0]

    def _choose_all_alive(self, now: GtpPosition, timer: Timer) -> int:
        """The search's own move, unless it is a pass that leaves dead stones to be counted."""
        position, passing = now.position, self._game.pass_action
        ranked = _ranked(self._think(position, timer.rest_of(self._budget)))
        action = now.first_legal(ranked)
        wins = (1 - 2 * position.mover) * self._lead_as_it_stands() > 0
        if action != passing or (wins and now.opponents_action == passing):
            return action
        captures = conduct.cleanup_moves(timer.status_of(position.board), position.mover)
        return now.first_legal([*(move for move in ranked if move in captures), *captures])

    def _best_of(self, moves: Sequence[int], now: GtpPosition, timer: Timer) -> tuple[int, float]:
        """The search's choice among the legal ones, or else the pass; and the mover's value."""
        legal, passing = now.position.turn().legal, self._game.pass_action
        moves = [move for move in moves if legal[move]] or [passing]
        if moves == [passing]:
            return passing, 0.0
        # A directed search keeps no tree. It pays after a pass, when a free one may spend all its
        # visits on ending the game.
        only = moves if now.opponents_action == passing else None
        thought = self._think(now.position, timer.rest_of(self._budget), only)
        preferred = (move for move in _ranked(thought) if move in moves)
        return now.first_legal([*preferred, *moves]), thought.value or 0.0

    def _think(
        self, position: Position, budget: Budget, only: Sequence[int] | None = None
    ) -> Thought:
        # Any komi beyond the board's points decides every game alike, and may not fit a float32.
        limit = self._game.num_actions
        state = self._game.with_komi(position.state, min(max(self._komi, -limit), limit))
        turn = position.turn()._replace(state=state)
        if only is not None:
            turn = turn._replace(legal=np.isin(np.arange(len(turn.legal)), only))
        return self._engine.think(Task([turn], budget, rng=self._rng))[0]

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

    def _lead_as_it_stands(self) -> float:
        return self._now.position.score + self._game.komi - self._komi

    def _counts_all_alive(self) -> bool:
        """Also in the opening, where rollouts would call any outnumbered stone dead."""
        return self._all_alive or _is_opening(self._now.position.board)

    def _final_score(self) -> str:
        if self._counts_all_alive():
            lead = self._lead_as_it_stands()
        else:
            lead = estimate_status(self._now.position.board).lead - self._komi
        return f"{'B' if lead > 0 else 'W'}+{abs(lead):g}" if lead else "0"

    def _final_status_list(self, status: str) -> str:
        if status.lower() not in ("alive", "dead", "seki"):
            raise UserError(f"syntax error: {status[:20]!r} is not alive, dead or seki")
        verdict = estimate_status(self._now.position.board)
        if self._counts_all_alive():
            verdict = dataclasses.replace(verdict, dead=0)
        chains = verdict.chains(getattr(verdict, status.lower()))
        return "\n".join(" ".join(map(self._vertex, chain)) for chain in chains)


def _is_opening(board: np.ndarray) -> bool:
    return conduct.is_opening(int(np.count_nonzero(board)), board.size)


def _ranked(thought: Thought) -> list[int]:
    return [thought.action, *(option.line[0] for option in thought.options)]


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


def _whole(word: str) -> int:
    if not _number(word).is_integer():
        raise UserError(f"syntax error: {word[:20]} is not a whole number")
    return int(_number(word))


def _amount(word: str) -> float:
    if _number(word) < 0:
        raise UserError(f"syntax error: {word[:20]} is below 0")
    return _number(word)
