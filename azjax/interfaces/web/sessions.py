"""The games that the server keeps for programs, each under an id that the client chooses."""

import asyncio
import collections
import contextlib
import dataclasses
import itertools
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from fastapi import HTTPException

from azjax.analysis.analysing import SHOWN, Analysis
from azjax.analysis.lines import position_at
from azjax.analysis.position import Position
from azjax.analysis.study import Seats, Study
from azjax.interfaces.web import schema
from azjax.records.record import COLOURS, Record
from azjax.records.results import result_in_words
from azjax.records.sgf import format_sgf
from azjax.records.tree import ROOT
from azjax.records.variations import main_line

MAX_SESSIONS, IDLE_SECONDS = 1000, 30 * 60
Line = tuple[int, ...]


def study_at(record: Record, moves: Line, seats: Seats) -> Study:
    """The record without its variations and comments, with the players after these moves."""
    study = Study.of(dataclasses.replace(record, tree=None), "played").at(ROOT).trying(moves)
    return dataclasses.replace(study, seats=seats, head=study.node)


@dataclasses.dataclass(frozen=True)
class SessionGame:
    """A `Study` that keeps one line of moves, and what searches have found about it.

    It never changes, so a refused request leaves it as it was.
    """

    study: Study
    players: schema.Players
    note: str | None = None
    win_rates: Mapping[Line, float] = dataclasses.field(default_factory=dict)
    mistakes: list[schema.Mistake] | None = None
    number: int = dataclasses.field(default_factory=itertools.count().__next__)  # for its trees

    @property
    def end(self) -> Position:
        """Of the main line."""
        return position_at(self.study.record, main_line(self.study.record)[-1])

    def showing(self, moves: Line) -> "SessionGame":
        """At the position after these moves from the start."""
        assert self.study.seats
        return dataclasses.replace(self, study=study_at(self.study.record, moves, self.study.seats))

    def changed(self, change: Callable[[Study], Study]) -> "SessionGame":
        """After `change`, which is a move or an undo.

        At the main line's end it changes that line, whatever result the record had. Anywhere else
        it is a try.
        """
        study, mistakes = self.study, self.mistakes
        if study.node == main_line(study.record)[-1]:
            reopened = dataclasses.replace(study.record, result=None)
            study, mistakes = dataclasses.replace(study, record=reopened), None
        game = dataclasses.replace(self, study=change(study), mistakes=mistakes)
        return game.showing(game.study.position.record.moves)

    def rated(self, *analyses: Analysis) -> "SessionGame":
        """With these win rates too. It keeps those of the lines on show, and no others."""
        new = {analysis.position.record.moves: analysis.win_rate for analysis in analyses}
        lines = self.study.position.record.moves, self.study.record.moves
        rates = {**self.win_rates, **new}.items()
        kept = {line: rate for line, rate in rates if any(line == on[: len(line)] for on in lines)}
        return dataclasses.replace(self, win_rates=kept)

    def answer(self, analysis: Analysis | None = None) -> schema.Board:
        """`analysis` gives the candidates."""
        position, seats = self.study.position, self.study.seats
        record, size = dataclasses.replace(self.study.record, tree=None), position.game.size
        if seats and self.players.game_mode != "analysis":
            record = dataclasses.replace(record, players=(seats[0].name, seats[1].name))
        known = [rate for rate in self._rates_along(position) if rate is not None]
        candidates = analysis.moves[:SHOWN] if analysis else []
        fields: dict[str, Any] = {
            "board_state": position.board.tolist(),
            "move_count": len(position.moves),
            "game_over": bool(position.result),
            "winner": position.result if position.result in COLOURS else None,
            "winning_line": np.argwhere(position.winning_line).tolist(),
            "win_rate": known[-1] if known else 0.5,
            "to_play": position.to_play,
            "moves": [divmod(action, size) for action in position.record.moves],
            "main_line": [divmod(action, size) for action in record.moves],
            "win_rates": self._rates_along(self.end),
            "mistakes": self.mistakes,
            "candidates": [schema.Candidate.of(move, size) for move in candidates],
            "game_mode": self.players.game_mode,
            "human_color": self.players.human_color,
            "size": size,
            "rule": position.game.rule,
            "players": record.players,
            "note": self.note,
            "sgf": format_sgf(record),
            "result": result_in_words(record) if record.result else None,
        }
        return schema.Board(**fields)

    def _rates_along(self, position: Position) -> list[float | None]:
        moves = position.record.moves
        rates = [self.win_rates.get(moves[:count]) for count in range(len(moves) + 1)]
        return [*rates[:-1], position.win_rate] if position.result else rates


@dataclasses.dataclass(eq=False)
class Session:
    game: SessionGame
    used: float  # when, by the store's clock
    idle: asyncio.Event = dataclasses.field(default_factory=asyncio.Event)

    def keep(self, game: SessionGame, analysis: Analysis | None = None) -> schema.Board:
        """Makes this the session's game, and gives the answer that shows it."""
        self.game = game
        return game.answer(analysis)


class SessionStore:
    """Sessions by id, which expire. It is used from the event loop alone."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._sessions: collections.OrderedDict[str, Session] = collections.OrderedDict()

    def open(self, name: str, game: SessionGame) -> None:
        """Starts a session, in place of any other of this name."""
        session = self._sessions[name] = Session(game, self._clock())
        session.idle.set()
        self._sessions.move_to_end(name)
        self._evict()

    def find(self, name: str) -> Session:
        """It then counts as used. An unknown name is refused with 404."""
        self._evict()
        if name not in self._sessions:
            raise HTTPException(404, "This game is unknown or has expired; start a new one.")
        self._sessions.move_to_end(name)
        self._sessions[name].used = self._clock()
        return self._sessions[name]

    @contextlib.contextmanager
    def lock(self, name: str) -> Iterator[Session]:
        """One request at a time. A second is refused, not queued, so a double click acts once."""
        session = self.find(name)
        if not session.idle.is_set():
            raise HTTPException(409, "The engine is still thinking in this game; wait for it.")
        session.idle.clear()
        try:
            yield session
        finally:
            session.idle.set()

    def lock_if_open(self, name: str) -> contextlib.AbstractContextManager[Session | None]:
        """For a request that will replace the session's game, if it has one."""
        self._evict()
        return self.lock(name) if name in self._sessions else contextlib.nullcontext()

    def _evict(self) -> None:
        while self._sessions:
            oldest = next(iter(self._sessions.values()))
            if len(self._sessions) <= MAX_SESSIONS and self._clock() - oldest.used < IDLE_SECONDS:
                return
            self._sessions.popitem(last=False)
