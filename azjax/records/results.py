"""A game's result and its reason, as records write them and as people read them."""

import re

from azjax.games.move_text import DRAWN, LOST, WON, plain
from azjax.records.record import COLOURS, Reason, Record, Result

_HOW = r"(?:,?\s(?:by|on|with|without|at|in|after)\s.*|\s?\(.*\))?"
_NEUTRAL = "[^黑黒白不未胜勝负負]*"
_BLACK, _WHITE = "(?:black|b|[黑黒])", "(?:white|w|白)"
_WINS = rf"(?:\s?\+.*|\s{WON}{_HOW}|{_NEUTRAL}[胜勝]{_NEUTRAL})?"
_LOSES = rf"(?:\s{LOST}{_HOW}|{_NEUTRAL}[负負]|[方棋]?(?:认输|投了|超时|禁手))"
_FORMS: dict[Result, str] = {
    "black": rf"1\s?[-:]\s?0|{_BLACK}{_WINS}|{_WHITE}{_LOSES}",
    "white": rf"0\s?[-:]\s?1|{_WHITE}{_WINS}|{_BLACK}{_LOSES}",
    "draw": rf"0|d|=|jigo|tie|和[棋局]?|平[局手]?|{DRAWN}{_HOW}",
}
_SCORE_AND_REMARK = re.compile(r"([\d/.,]+\s?[-:]\s?[\d/.]+),?\s\(?(.*?)\)?")
NO_RESULT = ("", "?", "*", "-", "void", "unknown", "unfinished", "no result")
_REASONS: dict[Reason, str] = {
    "foul": r"foul|forbidden|禁手",
    "resignation": r"\+\s?r\b|resign|g[ai]ves? up|中盘|认输|投了",
    "time": r"\+\s?t\b|time|超时",
    "forfeit": r"\+\s?f\b|forfeit|illegal|crash|disqualified",
    "five": r"five",
}
# A Chinese count in stones (子) is half the margin in points.
_MARGIN = re.compile(r"(?:\+|\bby)\s*(\d{1,3}+(?:[.,]\d++)?+)(?![\d/又子])")
_SGF_REASONS = {"resignation": "R", "time": "T", "forfeit": "F", "foul": "F"}
_WORDS = {
    "resignation": "by resignation",
    "time": "on time",
    "forfeit": "by forfeit",
    "foul": "by a foul",
    "full board": "on a full board",
    "move limit": "at the limit of moves",
}


def parse_result(text: str) -> tuple[Result | None, Reason | None]:
    """None for a wording that is not known. Black moves first, so a score gives its points first.

    >>> parse_result("B+R"), parse_result("0-1"), parse_result("White lost on time")
    (('black', 'resignation'), ('white', None), ('black', 'time'))
    """
    text = " ".join(plain(text[:200]).lower().split()).rstrip(".!")
    if scored := _SCORE_AND_REMARK.fullmatch(text):
        result, other = parse_result(scored[1])[0], parse_result(scored[2])[0]
        text = text if result and other in (None, result) else ""
    for result, forms in _FORMS.items():
        if text and re.fullmatch(forms, scored[1] if scored else text):
            return result, None if result == "draw" else reason_in(text)
    return None, None


def parse_margin(text: str) -> float | None:
    """The points by which a game of Go was won.

    >>> [parse_margin(text) for text in ("B+3.5", "White wins by 12 points", "W+R (140 moves)")]
    [3.5, 12.0, None]
    """
    margin = _MARGIN.search(text)
    return float(margin[1].replace(",", ".")) if margin else None


def reason_in(words: str) -> Reason | None:
    """The reason for a result that some words name, such as `time`."""
    return next((r for r, pattern in _REASONS.items() if re.search(pattern, words.lower())), None)


def format_result(record: Record) -> str:
    """As SGF's RE has it."""
    if record.result in COLOURS:
        winner = "B" if record.result == "black" else "W"
        how = f"{record.margin:g}" if record.margin else _SGF_REASONS.get(record.reason or "", "")
        return f"{winner}+{how}"
    return "0" if record.result else ""


def result_in_words(record: Record) -> str:
    """Such as "black won by resignation", for a record that has been replayed.

    In Gomoku, a win with no reason is one that the board does not show.
    """
    if record.result is None:
        return "no result"
    if record.is_go and record.result != "draw":
        by = f"by {record.margin:g}" if record.margin else _WORDS.get(record.reason or "", "")
        return f"{record.result} won {by}".rstrip()
    line = "a five" if record.game.in_a_row == 5 else f"{record.game.in_a_row} in a row"
    how = f"by {line}" if record.reason == "five" else _WORDS.get(record.reason or "")
    if record.result == "draw":
        return f"drawn {how}" if how else "drawn"
    return f"{record.result} won {how or f'without {line}'}"
