"""Which game an SGF tree is of. Some Gomoku programs write Go's number, GM[1], or none."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Literal

from azjax.games.fives import first_five
from azjax.records.record import named_rule
from azjax.records.tree import Node

# 5 is nine men's morris, but ZJRenju writes it.
_GOMOKU_NUMBERS = ("4", "5")
_GOMOKU_WORDS = re.compile("gomoku|renju|五子|連珠|连珠|오목|рэндзю", re.IGNORECASE)
_GO_RULES = re.compile(r"\b(?:japanese|chinese|korean|aga|nz|goe|ing|tromp)\b", re.IGNORECASE)
_GO_SIZES = ("9", "13", "19")
_GOMOKU_SIZES = ("15", "20")  # Go is hardly played on these
# A Gomoku record may run on a little past its five, or end on a point that is taken.
_MOVES_PAST_A_FIVE, _REPEATED_POINTS = 10, 2


def game_of(line: Sequence[Node], facts: Mapping[str, str]) -> Literal["gomoku", "go"] | None:
    """Going by the main line and the game's properties. None if they do not tell."""
    number, rule = facts.get("GM", "").strip(), facts.get("RU", "")
    described = " ".join(facts.get(name, "") for name in ("RU", "AP", "GN", "EV"))
    if number in _GOMOKU_NUMBERS or named_rule(rule) or _GOMOKU_WORDS.search(described):
        return "gomoku"

    letters = [move[1] for node in line if (move := node.move) and len(move[1]) == 2]
    points = [(ord(pair[0]), ord(pair[1])) for pair in letters]
    five, repeats = first_five(points), len(points) - len(set(points))
    margin = re.match(r"\s*[BW]\+(?!1\s*$)\d", facts.get("RE", ""), re.IGNORECASE)
    if five == len(points) and not repeats and not margin:
        return "gomoku"

    size = facts.get("SZ", "").strip()
    gomoku_size = size in _GOMOKU_SIZES
    # Go editors write their komi and rules into every file, whatever is played in it.
    go_terms = _GO_RULES.search(rule) or re.search(
        "[1-9]", facts.get("KM", "") + facts.get("HA", "")
    )
    plays_like_go = repeats >= _REPEATED_POINTS or (
        five and len(points) - five >= _MOVES_PAST_A_FIVE
    )
    opens_like_go = size in _GO_SIZES and len(points) > 1 and math.dist(*points[:2]) > 4
    hints_at_go = margin or plays_like_go or opens_like_go
    if not number and not go_terms and (gomoku_size or not hints_at_go):
        return "gomoku"
    if number in ("", "1") and (margin or plays_like_go or (go_terms and not gomoku_size)):
        return "go"
    return "gomoku" if gomoku_size and not go_terms else None
