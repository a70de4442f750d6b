"""Piskvork's `.psq`: a header, a one-based `x,y,ms` line a move, and a trailer."""

import itertools
import re

from azjax.errors import UserError
from azjax.records.record import (
    COLOURS,
    Choices,
    Reason,
    Record,
    Result,
    action_at,
    game_config,
    named_rule,
    rule_for,
    stated_size,
)
from azjax.records.results import reason_in
from azjax.records.tree import GameTree

_HEADER = re.compile(r"piskvorky\s+(\d{1,4}\s*x\s*\d{1,4})(?:.*,\s*([01]))?.*", re.IGNORECASE)
_MOVE = re.compile(r"(-?\d{1,9})[\s,]+(-?\d{1,9})(?:[\s,]+-?\d+)?,?")
_LIKE_A_MOVE = re.compile(r"[-+]?\d+(?:\s*[,;]|(?:\W+\d+)+\W*$)")
_STATUS = re.compile(r"-?\d+")
_TOURNAMENT = re.compile(r"([012]),(.*)")
_JUDGE_FILE = re.compile(r"\d+_\d+_\d+_([012])(?: ?\(\d+\))?")  # a browser numbers its copies
_RESULTS: dict[str, Result] = {"0": "draw", "1": "black", "2": "white"}
_OUR_TOURNAMENT, _TIMEOUT, _NO_STATUS = "azjax", "15", "-1"
# Piskvork starts a brain for each name, unless the name begins so.
_HUMAN, _NO_NAMES = "homo-", ("homo-1", "homo-2", "?")


def parse_psq(text: str, file_stem: str, choices: Choices) -> Record:
    """`file_stem` is the file's name, which in a Gomocup tournament says who won."""
    every = enumerate(re.split(r"\r*\n|\r", text), start=1)
    numbered = [(number, line.strip()) for number, line in every if line.strip()]
    lines = [line for _, line in numbered]
    header = _HEADER.fullmatch(lines[0]) if lines else None
    if header:
        size, lines = stated_size(header[1]), lines[1:]
    elif not lines or not _MOVE.fullmatch(lines[0]):
        raise UserError("it starts with neither a Piskvorky header nor a move; is it a .psq file?")
    elif choices.size is None:
        raise UserError(
            "its header is missing, so the board size is unknown; give it.", argument="size"
        )
    else:
        size = choices.size

    points = list(itertools.takewhile(bool, map(_MOVE.fullmatch, lines)))
    moves = tuple(action_at(int(p[2]) - 1, int(p[1]) - 1, size) for p in points if p)
    names = lines[len(moves) :]
    tournament = _TOURNAMENT.fullmatch(names[-1]) if len(names) > 1 else None
    names = names[:-1] if tournament and not _MOVE.fullmatch(names[-1]) else names
    status = names.pop() if names and _STATUS.fullmatch(names[-1]) else None
    if len(names) not in (0, 2) or any(map(_LIKE_A_MOVE.match, names)):
        number, line = numbered[bool(header) + len(moves)]
        raise UserError(
            f"line {number}: {line[:30]!r} is not move {len(moves) + 1} as x,y, nor do two names "
            "and a status end the file there; mend it."
        )
    black, white = ("" if n in _NO_NAMES else n.removeprefix(_HUMAN) for n in names or ("", ""))
    players = (white, black) if header and header[2] == "1" else (black, white)

    # The judge's last line names the winning engine, not its colour; its file name has the colour.
    claimed, event = _JUDGE_FILE.fullmatch(file_stem), tournament[2].strip() if tournament else ""
    is_caro = re.search(r"(?i)(?<![a-z])caro(?![a-z])", event)
    rule = rule_for("caro" if is_caro else named_rule(event) or "", choices)
    reason: Reason | None = "time" if status == _TIMEOUT else None  # of the player to move
    if event.startswith(_OUR_TOURNAMENT):
        claimed = None if event.endswith("unfinished") else tournament
        reason, event = reason_in(event), ""
    result = _RESULTS[claimed[1]] if claimed else COLOURS[1 - len(moves) % 2] if reason else None
    game, tree = game_config(size=size, rule=rule), GameTree.of_facts({"EV": event})
    return Record(game, moves, result, players, reason=reason, tree=tree)


def format_psq(record: Record) -> str:
    """The last line carries the rule, the result and its reason, which have no other place."""
    size, codes = record.game.size, {result: code for code, result in _RESULTS.items()}
    ending = f"{codes[record.result or 'draw']},{_OUR_TOURNAMENT} {record.game.rule}"
    ending += f" {record.reason}" if record.reason else ""
    names = [_name_line(name, seat) for seat, name in enumerate(record.players)]
    levels = ":".join("0" if name.startswith(_HUMAN) else "11" for name in names)
    lines = [
        f"Piskvorky {size}x{size}, {levels}, 0",
        *(f"{action % size + 1},{action // size + 1},0" for action in record.moves),
        *names,
        _TIMEOUT if record.reason == "time" else _NO_STATUS,
        ending if record.result else f"{ending} unfinished",
    ]
    return "\n".join(lines) + "\n"


def _name_line(name: str, seat: int) -> str:
    """A brain's file is named as it is, and any other player as a human."""
    line = "".join(c if c.isprintable() else " " for c in name).strip()
    is_brain = line.lower().endswith((".exe", ".zip")) and not _LIKE_A_MOVE.match(line)
    return line if is_brain else _HUMAN + line if line else _NO_NAMES[seat]
