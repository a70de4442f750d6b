"""Reading what a user pastes or drops."""

import base64
import dataclasses
import functools

from azjax.errors import UserError
from azjax.interfaces.web import schema
from azjax.interfaces.web.shared_model import SharedModel
from azjax.records.judging import Verdict, judge
from azjax.records.reading import one_record, records_in
from azjax.records.record import Choices, Problem, Record

UNNAMED = "the record"
GO_REFUSAL = "it is a game of Go, and this board is for Gomoku; if it is Gomoku, give its rule."


def games_in(source: schema.Source, shared: SharedModel) -> list[Record | Problem]:
    if (source.text is None) == (source.base64 is None):
        raise UserError("give the record as text or as base64, and not both.")
    try:
        data = base64.b64decode(source.base64 or "", validate=True)
    except ValueError:
        raise UserError("base64 is not valid base64.") from None
    choices = Choices(source.size, source.as_rule, shared.rules(source.size, source.rule))
    return _read(source.text or data, choices, source.name or UNNAMED)


def chosen_game(source: schema.Source, shared: SharedModel) -> Verdict:
    """The only game, or the one with the source's number, judged as `azjax records` does."""
    games = games_in(source, shared)
    record = one_record(source.name or UNNAMED, games, source.number, Choices())
    return judge([dataclasses.replace(record, game=shared.rules_of(record))])[0]


@functools.lru_cache(maxsize=1)  # A league is read once, for its list and the games chosen from it.
def _read(content: str | bytes, choices: Choices, name: str) -> list[Record | Problem]:
    return gomoku_games_in(content, choices, name=name, limit=schema.MAX_FILE_BYTES)


def gomoku_games_in(
    content: str | bytes, choices: Choices, *, name: str, limit: int | None = None
) -> list[Record | Problem]:
    return [
        Problem(game.source, GO_REFUSAL, "rule")
        if isinstance(game, Record) and game.is_go
        else game
        for game in records_in(content, choices, name=name, limit=limit)
    ]
