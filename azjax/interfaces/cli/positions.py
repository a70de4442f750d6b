"""The argument MOVES|FILE: checked before JAX starts, and made a position afterwards."""

import os
from typing import TYPE_CHECKING, NamedTuple

from azjax.config.games import GO_GAMES
from azjax.config.settings import GameConfig
from azjax.errors import UserError
from azjax.games.points import parse_moves
from azjax.interfaces.cli.terminal import tell
from azjax.models.fitting import choose_game, fitted_to
from azjax.paths import expanded
from azjax.records.move_strings import looks_like_a_file, looks_like_moves
from azjax.records.reading import find_records, one_record
from azjax.records.record import Choices, Record, game_in_words
from azjax.storage.catalogue import named_or_shipped, trusted_spec

if TYPE_CHECKING:
    from azjax.analysis.position import Position


class GivenGame(NamedTuple):
    record: Record
    is_from_file: bool = False
    typed: str = ""  # moves that only the game's own notation can read

    def position(self, move: int | None = None) -> "Position":
        """After this many moves; by default, all."""
        end = self._end()
        return end if move is None else end.up_to(move)

    def _end(self) -> "Position":
        """An illegal move is a mistake where it was typed, and a forfeit in a file."""
        from azjax.analysis.position import Position
        from azjax.records.judging import judge

        if not self.is_from_file:
            return Position(self.record).play(self.typed)
        (verdict,) = judge([self.record])
        if verdict.remark:
            tell(f"Note: {verdict.remark}.")
        return Position(verdict.record)


def read_game_and_model(
    source: str,
    model: str | None,
    trust: bool,
    *,
    name: str | None,
    size: int | None,
    rule: str | None,
    number: int | None,
) -> tuple[GivenGame, str]:
    """The game, and the model for it. A file may state the rule, which picks a shipped model."""
    spec = trusted_spec(named_or_shipped(model), trust)
    usual = choose_game([spec], name=name, size=size, rule=rule)
    given = _read_game(source, usual, size=size, rule=rule, number=number)
    fitted_to(given.record.game, spec)
    return given, named_or_shipped(model, given.record.game.rule)


def _read_game(
    source: str, game: GameConfig, *, size: int | None, rule: str | None, number: int | None
) -> GivenGame:
    """Typed moves are of `game`, and so is whatever a file leaves unsaid."""
    is_file = os.path.lexists(expanded(source)) if source.strip() else False
    is_go_file = game.name in GO_GAMES and (is_file or looks_like_a_file(source))
    if game.name != "gomoku" and not is_go_file:
        return GivenGame(Record(game, ()), typed=source)
    if not is_file and (not source.strip() or looks_like_moves(source)):
        return GivenGame(Record(game, tuple(parse_moves(source, game.size))))
    choices = Choices(size, rule, game)
    record = one_record(source, find_records(source, choices), number, choices)
    if record.game.name != game.name:
        raise UserError(
            f"{source} is a game of {game_in_words(record.game)}, and this model plays {game.name}."
        )
    return GivenGame(record, is_from_file=True)
