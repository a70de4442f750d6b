"""Move strings such as `h8i9g7`, one game a line, with rows counted from the bottom."""

import re

from azjax.config.settings import GameConfig
from azjax.errors import UserError
from azjax.games.points import format_move, parse_points
from azjax.records.record import OFF_BOARD, Choices, Record, action_at, game_config

_STARTS_AS_MOVES = re.compile(r"\s*+(?:[a-z] ?\d{1,2}[ \t,;]*+)++(?:[\r\n]|$)", re.IGNORECASE)
_ONE_MOVE = re.compile(r"[a-z] ?\d{1,2}[,;]?", re.IGNORECASE)


def looks_like_moves(text: str) -> bool:
    return bool(_STARTS_AS_MOVES.match(text))


def mostly_moves(data: bytes) -> bool:
    """Whether at least half of the lines are moves, going by their ASCII alone."""
    text = data.decode("ascii", errors="ignore").replace("\0", "")
    lines = [line for line in text.splitlines() if line.strip()]
    return 0 < len(lines) <= 2 * sum(map(looks_like_moves, lines))


def split_games(text: str) -> list[str]:
    """The lines that are not blank; but a column of single moves is one game."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return [" ".join(lines)] if all(map(_ONE_MOVE.fullmatch, lines)) else lines


def parse_move_string(line: str, choices: Choices) -> Record:
    usual = (choices.usual or GameConfig()).model_dump(exclude_none=True, exclude={"options"})
    size, rule = choices.size or usual["size"], choices.rule or usual["rule"]
    moves = tuple(action_at(row, column, size) for row, column in parse_points(line, size))
    if OFF_BOARD in moves and choices.size is None:
        raise UserError(
            f"move {moves.index(OFF_BOARD) + 1} is off a {size}x{size} board, and a move string "
            "does not state its size; give the size.",
            argument="size",
        )
    return Record(game_config(**usual | {"size": size, "rule": rule}), moves)


def format_move_string(record: Record) -> str:
    return "".join(format_move(action, record.game.size) for action in record.moves) + "\n"
