"""Piskvork's `.psq`: a header, a one-based `x,y,ms` line a move, and a trailer."""

import re

from azjax.errors import UserError
from azjax.records.record import (
    Choices,
    Record,
    Result,
    action_at,
    game_config,
    rule_for,
    square_side,
)
from azjax.records.results import reason_in
from azjax.records.tree import GameTree

_HEADER = re.compile(r"piskvorky\s+(\d{1,4})\s*x\s*(\d{1,4})(?:.*,\s*([01]))?.*", re.IGNORECASE)
_MOVE = re.compile(r"(-?\d{1,9})[\s,]+(-?\d{1,9})(?:[\s,]+-?\d+)?,?")
_LIKE_A_MOVE = re.compile(r"[-+]?\d+(?:\s*,|\s+[-+]?\d)")
_STATUS = re.compile(r"-?\d+")
_TOURNAMENT = re.compile(r"([012]),(.*)")
_JUDGE_FILE = re.compile(r"\d+_\d+_\d+_([012])(?: ?\(\d+\))?")  # a browser numbers its copies
_RESULTS: dict[str, Result] = {"0": "draw", "1": "black", "2": "white"}
_OUR_TOURNAMENT, _NO_NAME = "azjax", "?"


def parse_psq(text: str, file_stem: str, choices: Choices) -> Record:
    lines = [line.strip() for line in re.split(r"[\r\n]+", text) if line.strip()]
    header = _HEADER.fullmatch(lines[0]) if lines else None
    if header:
        size, lines = square_side(int(header[1]), int(header[2])), lines[1:]
    elif not lines or not _MOVE.fullmatch(lines[0]):
        raise UserError("it starts with neither a Piskvorky header nor a move; is it a .psq file?")
    elif choices.size is None:
        raise UserError(
            "its header is missing, so the board size is unknown; give it.", argument="size"
        )
    else:
        size = choices.size

    points = [_MOVE.fullmatch(line) for line in lines]
    count = points.index(None) if None in points else len(points)
    trailer = lines[count:]
    tournament = _TOURNAMENT.fullmatch(trailer[-1]) if len(trailer) > 1 else None
    names = trailer[: len(trailer) - bool(tournament)]
    if any(map(_LIKE_A_MOVE.match, names)):
        raise UserError(f"move {count + 1}, {trailer[0][:30]!r}, is not x,y; mend that line.")
    moves = tuple(action_at(int(p[2]) - 1, int(p[1]) - 1, size) for p in points[:count] if p)

    names = names[:-1] if names and _STATUS.fullmatch(names[-1]) else names
    black, white = ("" if name == _NO_NAME else name for name in [*names, "", ""][:2])
    players = (white, black) if header and header[3] == "1" else (black, white)

    # The judge's last line names the winning engine, not its colour; its file name has the colour.
    claimed, event, reason = _JUDGE_FILE.fullmatch(file_stem), "", None
    if tournament and tournament[2].startswith(_OUR_TOURNAMENT):
        claimed = None if tournament[2].endswith("unfinished") else tournament
        reason = reason_in(tournament[2])
    elif tournament:
        event = tournament[2].strip()
    game = game_config(size=size, rule=rule_for(tournament[2] if tournament else "", choices))
    result = _RESULTS[claimed[1]] if claimed else None
    tree = GameTree.of_facts({"EV": event})
    return Record(game, moves, result, players, reason=reason, tree=tree)


def format_psq(record: Record) -> str:
    """The last line carries the rule, the result and its reason, which have no other place."""
    size, codes = record.game.size, {result: code for code, result in _RESULTS.items()}
    ending = f"{codes[record.result or 'draw']},{_OUR_TOURNAMENT} {record.game.rule}"
    ending += f" {record.reason}" if record.reason else ""
    lines = [
        f"Piskvorky {size}x{size}, 11:11, 0",
        *(f"{action % size + 1},{action // size + 1},0" for action in record.moves),
        *map(_name_line, record.players),
        "-1",
        ending if record.result else f"{ending} unfinished",
    ]
    return "\n".join(lines) + "\n"


def _name_line(name: str) -> str:
    """One line that no reader takes for a move."""
    line = "".join(c if c.isprintable() else " " for c in name).strip()
    return f'"{line}"' if _LIKE_A_MOVE.match(line) else line or _NO_NAME
