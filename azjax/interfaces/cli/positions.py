"""The argument MOVES|FILE and its model, and printing what a search has found there."""

import os
from typing import TYPE_CHECKING, NamedTuple

from azjax.config.games import GO_GAMES
from azjax.config.settings import GameConfig
from azjax.errors import UserError
from azjax.games.points import parse_moves
from azjax.interfaces.cli.terminal import console, echo_stderr, print_json
from azjax.models.fitting import caution_for, choose_game, fitted_to
from azjax.paths import expanded
from azjax.records.move_strings import looks_like_a_file, looks_like_moves
from azjax.records.reading import find_records, one_record
from azjax.records.record import Choices, Record, game_in_words
from azjax.storage.catalogue import named_or_shipped, trusted_spec

if TYPE_CHECKING:
    from azjax.analysis.analysing import Analysis
    from azjax.analysis.defences import Defences
    from azjax.analysis.position import Position
    from azjax.analysis.review import Review
    from azjax.analysis.solving import Solution


class InputGame(NamedTuple):
    """What MOVES|FILE names: checked before JAX starts, and made a position afterwards."""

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
        from azjax.records.adjudication import adjudicate

        if not self.is_from_file:
            return Position(self.record).play(self.typed)
        (verdict,) = adjudicate([self.record])
        if verdict.remark:
            echo_stderr(f"Note: {verdict.remark}.")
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
) -> tuple[InputGame, str]:
    """The game, and the name of the model for it. A file's rule picks among the shipped models.

    Args:
        source: moves, or a file of records.
        model: the one that the user named, if any.
        name, size, rule: the user's choices for the game.
        number: which game of the file.
    """
    spec = trusted_spec(named_or_shipped(model), trust)
    usual = choose_game([spec], name=name, size=size, rule=rule)
    given = _read_game(source, usual, size=size, rule=rule, number=number)
    fitted_to(given.record.game, spec)
    return given, named_or_shipped(model, given.record.game.rule)


def _read_game(
    source: str, game: GameConfig, *, size: int | None, rule: str | None, number: int | None
) -> InputGame:
    """Typed moves are of `game`, and so is whatever a file leaves unsaid."""
    is_file = os.path.lexists(expanded(source)) if source.strip() else False
    is_go_file = game.name in GO_GAMES and (is_file or looks_like_a_file(source))
    if game.name != "gomoku" and not is_go_file:
        return InputGame(Record(game, ()), typed=source)
    if not is_file and (not source.strip() or looks_like_moves(source)):
        moves = parse_moves(source, game.size, passes=game.rule == "renju")
        return InputGame(Record(game, tuple(moves)))
    choices = Choices(size, rule, game)
    record = one_record(source, find_records(source, choices), number, choices)
    if record.game.name != game.name:
        raise UserError(
            f"{source} is a game of {game_in_words(record.game)}, and this model plays {game.name}."
        )
    return InputGame(record, is_from_file=True)


def rules_in_words(game: GameConfig) -> list[str]:
    """A line for Gomoku, whose rules come from a model, a file or an option; otherwise none.

    >>> rules_in_words(GameConfig(size=6, in_a_row=4, max_moves=20))
    ['Rules: 6x6 freestyle, 4 in a row, max_moves 20.']
    """
    if game.name != "gomoku":
        return []
    limits = {"max_stones": game.max_stones, "max_moves": game.max_moves}
    limited = "".join(f", {name} {limit}" for name, limit in limits.items() if limit)
    return [f"Rules: {game_in_words(game)}, {game.in_a_row} in a row{limited}."]


def note_other_rules(game: GameConfig, model: str, name: str | None, trust: bool) -> None:
    """Warns if `model`, called `name` in the note, was trained under other rules than `game`."""
    if caution := caution_for(game, trusted_spec(model, trust)):
        echo_stderr(f"Note: {name or 'the model'} {caution}.")


def print_result(
    position: "Position", result: "Analysis | Review | Solution | Defences", as_json: bool
) -> None:
    """With the rules under which it holds."""
    game = position.record.game
    if as_json:
        rules = game.model_dump(exclude={"name", "options"}) if game.name == "gomoku" else None
        print_json(result.to_dict() | {"rules": rules})
    else:
        console().print(position, *rules_in_words(game), result.summary(), sep="\n")
