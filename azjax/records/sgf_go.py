"""Go in SGF: telling it from Gomoku, and reading its board, komi, handicap and margin.

Some Gomoku programs write Go's number, GM[1], or none, so the number alone does not tell.
"""

import dataclasses
import math
import re
from collections.abc import Mapping, Sequence
from typing import Literal

from azjax.config.games import GO_GAMES
from azjax.config.settings import GameConfig
from azjax.errors import UserError
from azjax.games.fives import Point, first_five
from azjax.games.go.host_board import host_board
from azjax.records.record import COLOURS, GO_RULES, Choices, Record, game_config, named_rule
from azjax.records.results import parse_margin, parse_result
from azjax.records.tree import Node

Kind = Literal["gomoku", "go"]

# 5 is nine men's morris, but ZJRenju writes it.
_GOMOKU_NUMBERS = ("4", "5")
_GOMOKU_WORDS = re.compile("gomoku|renju|五子|連珠|连珠|오목|рэндзю", re.IGNORECASE)
_GO_RULES = re.compile(rf"\b(?:{GO_RULES})\b", re.IGNORECASE)
_SMALL_GO_SIZES = ("9", "13")
_GO_SIZES = (*_SMALL_GO_SIZES, "19")
_GOMOKU_SIZES = ("15", "20")  # Go is hardly played on these
# A Gomoku record may run on a little past its five, or end on a point that is taken.
_MOVES_PAST_A_FIVE, _REPEATED_POINTS = 10, 2
_LONG_FOR_GOMOKU = 30
_CENTRE_OF_19 = 9, 9
_CORNER_LINES_OF_19 = 2, 3, 4, 14, 15, 16


def game_of(line: Sequence[Node], facts: Mapping[str, str], choices: Choices) -> Kind:
    """Going by what the user said, the game's properties and its main line, in that order."""
    number = facts.get("GM", "").strip()
    if choices.rule or number in _GOMOKU_NUMBERS or named_rule(facts.get("RU", "")):
        return "gomoku"
    if number == "1" and facts.get("AP", "").partition(":")[0] == "azjax":
        return "go"
    if _GOMOKU_WORDS.search(" ".join(facts.get(name, "") for name in ("RU", "AP", "GN", "EV"))):
        return "gomoku"
    may_be_go = number in ("", "1")
    fits_go = may_be_go and facts.get("SZ", "").strip() not in _GOMOKU_SIZES
    if fits_go and choices.expects_go:
        return "go"
    kind = _by_content(line, facts)
    if kind == "gomoku" or (kind == "go" and may_be_go):
        return kind
    marked = f"GM[{number[:9]}] marks it as {'Go' if may_be_go else 'another game'}"
    sign = marked if number else "it has the board, komi or opening of Go"
    as_go = "for Go, add its rules as in RU[Japanese], and " if fits_go else ""
    raise UserError(
        f"it is ambiguous: {sign}, but its moves could be Gomoku; {as_go}for Gomoku, give the "
        "rule.",
        argument="rule",
    )


def _by_content(line: Sequence[Node], facts: Mapping[str, str]) -> Kind | None:
    """None if it does not tell."""
    letters = [move[1] for node in line if (move := node.move) and len(move[1]) == 2]
    points = [(ord(pair[0]) - ord("a"), ord(pair[1]) - ord("a")) for pair in letters]
    size, result = facts.get("SZ", "").strip(), facts.get("RE", "")
    five, repeats = first_five(points), len(points) - len(set(points))
    has_margin = re.match(r"\s*[BW]\+(?!1\s*$)\d", result, re.IGNORECASE)
    plays_on = five and len(points) - five >= _MOVES_PAST_A_FIVE
    plays_like_go = has_margin or repeats >= _REPEATED_POINTS or plays_on
    ends_on_five = five == len(points) and not repeats and not has_margin
    # Go editors write their komi and rules into every file, whatever is played in it.
    has_go_terms = _GO_RULES.search(facts.get("RU", "")) or re.search(
        "[1-9]", facts.get("KM", "") + facts.get("HA", "")
    )
    is_marked = facts.get("GM", "").strip() or has_go_terms

    if size in _GOMOKU_SIZES:
        if ends_on_five or not is_marked:
            return "gomoku"
        return "go" if plays_like_go else None if has_go_terms else "gomoku"
    if plays_like_go:
        return "go"
    if not is_marked:
        return "gomoku" if ends_on_five else _when_unmarked(points, size)
    if _opens_like_go(points, size) or (has_go_terms and size in _SMALL_GO_SIZES):
        return "go"
    if ends_on_five and parse_result(result)[1] not in ("resignation", "time"):
        return "gomoku"
    opens_like_gomoku = size == "19" and points[:1] == [_CENTRE_OF_19]
    return "go" if has_go_terms or (size in _GO_SIZES and not opens_like_gomoku) else None


def _when_unmarked(points: Sequence[Point], size: str) -> Kind | None:
    """With no GM, komi or rules, and no five at its end."""
    in_corners = all(line in _CORNER_LINES_OF_19 for point in points[:2] for line in point)
    if _opens_like_go(points, size):
        return "go" if in_corners else None
    return None if size in _GO_SIZES and len(points) >= _LONG_FOR_GOMOKU else "gomoku"


def _opens_like_go(points: Sequence[Point], size: str) -> bool:
    """With two stones far apart, on one of Go's boards."""
    is_go_board = size in _GO_SIZES if size else any(max(point) >= 15 for point in points)
    return is_go_board and len(points) > 1 and math.dist(*points[:2]) > 4


def go_size(choices: Choices) -> int:
    """For a record that states none."""
    usual = GO_GAMES.get(choices.usual.name) if choices.usual else None
    return usual or 19


def go_game(size: int) -> GameConfig:
    """The settings of Go on a board of this size."""
    names = {side: name for name, side in GO_GAMES.items()}
    if size not in names:
        boards = " and ".join(f"{side}x{side}" for side in names)
        raise UserError(
            f"it is a game of Go on {size}x{size}, and only {boards} are supported; if it is "
            "Gomoku, give its rule.",
            argument="rule",
        )
    return game_config(name=names[size])


def with_go_facts(record: Record, facts: Mapping[str, str]) -> Record:
    """With the komi and the winner's margin. Set-up stones must have liberties."""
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
    board = host_board(record.grid.size)
    black, white = map(board.set_of, record.setup)
    if board.without_liberty(black, black, white) or board.without_liberty(white, white, black):
        raise UserError("some of its set-up stones have no liberty; remove them.")
