"""What SGF says of a game of Go beyond its moves: the board, the komi, the handicap, the margin."""

import dataclasses
import re
from collections.abc import Mapping

import numpy as np
import scipy

from azjax.config.games import GO_GAMES
from azjax.config.settings import GameConfig
from azjax.errors import UserError, require_extra
from azjax.records.record import COLOURS, Choices, Record, game_config
from azjax.records.results import parse_margin


def go_size(choices: Choices) -> int:
    """For a record that states none."""
    usual = GO_GAMES.get(choices.usual.name) if choices.usual else None
    return usual or 19


def go_game(size: int) -> GameConfig:
    names = {side: name for name, side in GO_GAMES.items()}
    if size not in names:
        boards = " and ".join(f"{side}x{side}" for side in names)
        raise UserError(
            f"it is a game of Go on {size}x{size}, and only {boards} are supported; if it is "
            "Gomoku, give its rule.",
            argument="rule",
        )
    require_extra("pgx", "games")
    return game_config(name=names[size])


def with_go_facts(record: Record, facts: Mapping[str, str]) -> Record:
    _require_liberties(record)
    record = dataclasses.replace(record, komi=parse_komi(facts.get("KM", "")))
    margin = parse_margin(facts.get("RE", ""))
    if margin and record.result in COLOURS:
        return dataclasses.replace(record, reason="points", margin=margin)
    return record


def go_rules(record: Record, facts: Mapping[str, str]) -> dict[str, str]:
    """RU, KM and HA, in the file's own words unless the record now says otherwise."""
    komi = facts.get("KM", "")
    if parse_komi(komi) != record.komi:
        komi = "" if record.komi is None else f"{record.komi:g}"
    black, white = record.setup
    is_handicap = len(black) > 1 and not white and record.first_player == 1
    handicap = str(len(black)) if is_handicap and "AB" not in facts else facts.get("HA", "")
    return {"RU": facts.get("RU", ""), "KM": komi, "HA": handicap}


def parse_komi(text: str) -> float | None:
    """None unless it is a number of points. Some servers write hundredths, of points or stones.

    >>> [parse_komi(text) for text in ("6.5", "5,5", "5.", "-3", "", "375")]
    [6.5, 5.5, 5.0, -3.0, None, None]
    """
    komi = re.fullmatch(r"\s*([+-]?\d{1,2}(?:[.,]\d*)?)\s*", text)
    return float(komi[1].replace(",", ".")) if komi else None


def _require_liberties(record: Record) -> None:
    board = np.zeros((record.grid.size, record.grid.size), int)
    board.flat[list(record.setup[0])], board.flat[list(record.setup[1])] = 1, -1
    for stone in np.unique(board[board != 0]):
        breathing = scipy.ndimage.binary_propagation(board == 0, mask=board != -stone)
        if not breathing[board == stone].all():
            raise UserError("some of its set-up stones have no liberty; remove them.")
