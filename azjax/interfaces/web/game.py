"""One game on the web board. It never changes, so a refused request leaves it as it was."""

import dataclasses
import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from azjax.analysis.findings import SHOWN, Analysis
from azjax.analysis.position import Position
from azjax.analysis.review import Review
from azjax.engines.levels import LEVELS, Level
from azjax.errors import UserError
from azjax.games.points import parse_points
from azjax.interfaces.web import schema
from azjax.records.record import COLOURS
from azjax.records.sgf import format_sgf

Line = tuple[int, ...]


@dataclasses.dataclass(frozen=True)
class WebGame:
    position: Position
    main: Position  # the game being studied; outside analysis, the same as `position`
    mode: schema.Mode = "analysis"
    person: schema.Colour = "black"
    levels: tuple[Level, Level] = (LEVELS["full"], LEVELS["full"])  # Black's, and White's
    names: tuple[str, str] = ("", "")
    win_rates: Mapping[Line, float] = dataclasses.field(default_factory=dict)
    mistakes: list[schema.Mistake] | None = None
    note: str | None = None
    number: int = dataclasses.field(default_factory=itertools.count().__next__)  # for its seats

    @property
    def engine_is_due(self) -> bool:
        position = self.position
        return (
            self.mode == "human_vs_ai" and not position.result and position.to_play != self.person
        )

    def after(self, action: int) -> "WebGame":
        """In analysis, a move off the main line is a try, and one at its end extends it."""
        position = self.position.play([action])
        if self.mode == "analysis" and self.position.record.moves != self.main.record.moves:
            return dataclasses.replace(self, position=position)
        return dataclasses.replace(self, position=position, main=position, mistakes=None)

    def undone(self) -> "WebGame":
        """Back one move; against the engine, back to the person's last turn."""
        if self.mode == "human_vs_ai":
            position = self.position.before_last_turn_of(COLOURS.index(self.person))
        else:
            position = self.position.before_last_turn_of(1 - self.position.mover)
        if position is None:
            raise UserError("there is no move to undo.")
        if self.position.record.moves != self.main.record.moves:
            return dataclasses.replace(self, position=position)
        return dataclasses.replace(self, position=position, main=position, mistakes=None)

    def rated(self, *analyses: Analysis) -> "WebGame":
        """Keeps the win rates of the lines on show, and no others."""
        new = {analysis.position.record.moves: analysis.win_rate for analysis in analyses}
        lines = self.position.record.moves, self.main.record.moves
        rates = {**self.win_rates, **new}.items()
        kept = {line: rate for line, rate in rates if any(line == on[: len(line)] for on in lines)}
        return dataclasses.replace(self, win_rates=kept)

    def reviewed(self, review: Review) -> "WebGame":
        mistakes = [schema.Mistake(**m._asdict(), advice=m.advice) for m in review.mistakes]
        return dataclasses.replace(self.rated(*review.analyses), mistakes=mistakes)

    @property
    def sgf(self) -> str:
        return format_sgf(dataclasses.replace(self.main.record, players=self.names))

    def answer(self, analysis: Analysis | None = None) -> schema.Board:
        position, size = self.position, self.position.game.size
        known = [rate for rate in self._rates_along(position) if rate is not None]
        candidates = []
        for move in analysis.moves[:SHOWN] if analysis else ():
            ((x, y),) = parse_points(move.move, size)
            candidates.append(schema.Candidate(x=x, y=y, **move._asdict()))
        fields: dict[str, Any] = {
            "board_state": position.board.tolist(),
            "move_count": len(position.moves),
            "game_over": bool(position.result),
            "winner": position.result if position.result in COLOURS else None,
            "winning_line": np.argwhere(position.winning_line).tolist(),
            "win_rate": known[-1] if known else 0.5,
            "to_play": position.to_play,
            "moves": [divmod(action, size) for action in position.record.moves],
            "main_line": [divmod(action, size) for action in self.main.record.moves],
            "win_rates": self._rates_along(self.main),
            "mistakes": self.mistakes,
            "candidates": candidates,
            "game_mode": self.mode,
            "human_color": self.person,
            "size": size,
            "rule": position.game.rule,
            "players": self.names,
            "note": self.note,
            "sgf": self.sgf,
        }
        return schema.Board(**fields)

    def _rates_along(self, position: Position) -> list[float | None]:
        moves = position.record.moves
        rates = [self.win_rates.get(moves[:count]) for count in range(len(moves) + 1)]
        return [*rates[:-1], position.win_rate] if position.result else rates
