"""Games as people type them: points, among numbers, titles, headers, comments and results.

This finds the parts of a text. `points.py` makes moves of them, and `records` makes records.
"""

import dataclasses
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from azjax.errors import UserError
from azjax.games.fives import first_five
from azjax.wording import counted

MAX_LINE_LENGTH = 200_000

_INVISIBLE = re.compile("[\x1a\xad\u200b-\u200f\u2060\ufeff]")
_LOOKALIKES = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
    | dict.fromkeys("\u2018\u2019\u201c\u201d\u201e", '"')
    | {"\u2044": "/", "\u3001": ",", "\u3002": ".", "\u2192": ">", "\u2022": "*"}
)
_POINT = r"(?a:[a-z][0-9]{1,2})"
_SEPARATOR = r"""[-\s,;:._/|>*"'`\[\]]"""
# What may follow a colour's name in a result, and a draw.
WON = r"(?:has\s)?(?:wins?|won)(?:\sthe\sgame)?"
LOST = (
    r"(?:(?:has|is|was|ran)\s)?(?:los(?:es|t)(?:\sthe\sgame)?|(?:resign|forfeit|foul|crash)(?:s|ed)?"
    r"|g(?:ave|ives)\sup|timed?\s?out|out\sof\stime|disqualified)"
)
DRAWN = r"(?:(?:1/2|0[.,]5)\s?[-:]\s?(?:1/2|0[.,]5)|1/2|0[.,]5|drawn?)"
_RESULT = rf"""
    (?:1\s?[-:]\s?0 | 0\s?[-:]\s?1 | (?!0[.,]5$){DRAWN} | [bw]\+\w* | resign(?:s|ed)? | (?<!\S)\*
    | (?:black|white)\s+(?:{WON}|{LOST})
      (?:\s(?:by|on|with)\s(?:a\s)?(?:five|time|resignation|forfeit|foul))?)"""
_TOKEN = re.compile(
    rf"""(?:(?P<point>{_POINT} | (?<!\w)(?a:[a-z](?:\s+|-)[0-9]{{1,2}}))(?![0-9]|[^\W\d_]\b)[!?]*)
    | \(?(?P<result>{_RESULT})\)?(?:{_SEPARATOR}|!)*+(?=\{{|\#|$|\(?{_RESULT})
    | (?:\((?=[0-9]+\))|\#|move\s*+\#?)?(?P<number>[0-9]{{1,4}})(?![0-9])(?:\)|(?!\w))
    | (?P<colour>(?:black|white)\b|[bw](?=:))
    | (?<!\S)(?P<skip>--)(?!\S)
    | \{{(?P<comment>[^{{}}]*+)\}} | \#(?P<remark>.*)
    | \s++ | {_SEPARATOR} | moves?:
    | (?P<typo>[^-\s,;._/|>]++)""",
    re.VERBOSE | re.IGNORECASE,
)
_TAG = re.compile(r'\[\s*+(\w++)\s++"((?:\\.|[^"\\])*+)"\s*+\]')
_LABEL = re.compile(r"(?i)((?:rule|size)(?=\W+\w+$)|\w[^:={#]{0,60}(?=[:=]))(?:\s*[:=]|\W+)(.*)")
_SYNONYMS = dict.fromkeys(("rules", "variant", "规则"), "rule")
_SYNONYMS |= dict.fromkeys(("board", "boardsize", "board size"), "size")
_FACTS = {"black", "white", "result", "event", "date", "round", "site", "size", "rule"}
SETTINGS = ("size", "rule")
# No slip in typing a move gives one of these.
_WORD = re.compile(
    rf"(?!pass$|.*{_POINT}{_POINT}).*(?:[^\W\d_]{{3}}|[\u2e80-\ud7ff]{{2}})|vs?$", re.IGNORECASE
)
_DATE = re.compile(r"\d{4}[-./]\d\d?[-./]\d|\d\d?[-./]\d\d?[-./]\d\d")


class Token(NamedTuple):
    kind: str  # a group of `_TOKEN`, or for a whole line `words`, `header` or PGN's `tag`
    text: str
    line: int | None  # None in a text of one line
    name: str = ""  # of a header or a tag

    def mistake(self, sentence: str, argument: str | None = None) -> UserError:
        place = "" if self.line is None else f"line {self.line}: "
        return UserError(place + sentence, argument=argument)


@dataclasses.dataclass
class Passage:
    """Lines of moves, with the words above them. A title, a header or a result divides two."""

    titles: list[str] = dataclasses.field(default_factory=list)
    headers: dict[str, Token] = dataclasses.field(default_factory=dict)
    lines: list[list[Token]] = dataclasses.field(default_factory=list)

    def tokens(self, *kinds: str) -> list[Token]:
        return [token for line in self.lines for token in line if token.kind in kinds]

    def header(self, name: str) -> str:
        return self.headers[name].text if name in self.headers else ""

    @property
    def is_closed(self) -> bool:
        return any(token.kind == "result" for token in self.lines[-1])

    @property
    def lacks_a_result(self) -> bool:
        return "result" not in self.headers and not self.is_closed


def plain(text: str) -> str:
    """With the ASCII for each digit, letter and mark that a word processor has its own form of."""
    return _INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).translate(_LOOKALIKES)


def passages(text: str) -> Iterator[Passage]:
    """Those that have moves. A line that has no place stays among them, for `points_of` to name."""
    passage = Passage()
    waiting: list[Token] = []  # what has come since the last moves
    parts = (part for number, line in _lines(text) for part in _parts(line, number))
    pairs = itertools.pairwise(itertools.chain([[]], parts, [[]]))
    for (above, line), (_, below) in itertools.pairwise(pairs):
        kinds, is_below_moves = {token.kind for token in line}, passage.lines and not waiting
        if not line and above and above[0].kind == "tag" and _are_settings(waiting):
            # Tags that stand apart are not one game's.
            waiting = [t._replace(kind="header") if t.name else t for t in waiting]
        elif is_below_moves and _is_closing_header(passage, above, line, below):
            passage.lines[-1].append(line[0]._replace(kind="result"))
        elif is_below_moves and line and above and _is_mistyped_turn(passage, line[0]):
            passage.lines.append([line[0]._replace(kind="typo")])
        elif is_below_moves and kinds <= {"comment", "result"}:
            passage.lines[-1] += line
        elif kinds <= {"comment", "result", "words", "header", "tag"}:
            waiting += line
        elif passage.lines and not _starts_a_game(passage, waiting, line):
            passage.lines[-1] += waiting
            passage.lines.append(line)
            waiting = []
        else:
            yield from [passage] if passage.lines else []
            passage, waiting = _passage_under(waiting, line), []
    if passage.lines:
        passage.lines[-1] += (_after_the_end(token, passage) for token in waiting)
        yield passage


def starts_again(parts: Sequence[Sequence[Token]]) -> bool:
    """Whether these are plainly not one game. A single repeated point may be a typo."""
    games = [points for part in parts if (points := points_in(part))]
    points = [point for game in games for point in game]
    return (
        len({game[0] for game in games}) < len(games)
        or len(points) - len(set(points)) > 1
        or first_five(points) in set(itertools.accumulate(map(len, games[:-1])))
    )


def points_in(tokens: Iterable[Token]) -> list[tuple[int, int]]:
    return [column_and_row(token) for token in tokens if token.kind == "point"]


def points_of(passage: Passage, example: str) -> list[Token]:
    """The points of one game, once its other words are found to agree with them."""
    points: list[Token] = []
    moves_a_number = {1, 2}
    numbered = False
    for token in passage.tokens("point", "number", "colour", "skip", "typo", "words"):
        place = f", after move {len(points)}," if points else ""
        if token.kind == "point":
            points.append(token)
        elif token.kind == "colour":
            if token.text[0].lower() != "bw"[len(points) % 2]:
                raise token.mistake(f"{token.text!r}{place} is out of turn; is a move missing?")
        elif token.kind == "number" and (numbered or not points):
            numbered = True
            moves_a_number = {n for n in moves_a_number if len(points) // n + 1 == int(token.text)}
            if not moves_a_number:
                raise token.mistake(
                    f"the number {token.text} comes after {counted(len(points), 'move')}; "
                    "is a move missing, or there twice?"
                )
        elif token.kind == "words":
            raise token.mistake(
                f"{token.text[:40]!r}{place} could be part of the game; put # before a comment, "
                "a header above its moves, and a title such as Game 2 above the next game."
            )
        elif token.text.lower() == "pass":
            raise token.mistake(f"move {len(points) + 1} is a pass, and passes are not supported.")
        else:
            raise not_a_move(token, len(points), example)
    return points


def not_a_move(token: Token, moves_before: int, example: str) -> UserError:
    place = f", after move {moves_before}," if moves_before else ""
    return token.mistake(
        f"{token.text[:20]!r}{place} is not a move; write a column letter and a row number, as in "
        f"{example}."
    )


def column_and_row(point: Token) -> tuple[int, int]:
    """Columns count from 0 at the left, and rows from 1 at the bottom."""
    return ord(point.text[0].lower()) - ord("a"), abs(int(point.text[1:]))


def _lines(text: str) -> Iterator[tuple[int | None, str]]:
    # A comment in braces goes on the line where it opens, and the lines after keep their numbers.
    text = re.sub(
        r"(?:\{[^{}]*+\}[^{\n]*+)++",
        lambda comment: " ".join(comment[0].split()) + "\n" * comment[0].count("\n"),
        plain(text),
    )
    is_one_line = len(text.strip().splitlines()) == 1
    for number, line in enumerate(text.splitlines(), start=1):
        if len(line) > MAX_LINE_LENGTH:
            raise UserError(f"line {number} is over the limit of {MAX_LINE_LENGTH:,} characters.")
        yield None if is_one_line else number, line.strip()


def _parts(line: str, number: int | None) -> list[list[Token]]:
    """The line's tags, its title and its moves, each as a line. An empty line is one with none."""

    def header(kind: str, name: str, value: str) -> Token:
        name = name.strip().lower()
        return Token(kind, value.strip(), number, _SYNONYMS.get(name, name))

    if tags := [header("tag", k, re.sub(r"\\(.)", r"\1", v)) for k, v in _TAG.findall(line)]:
        return [tags, *filter(None, _parts(_TAG.sub("", line).strip(), number))]
    tokens = [] if re.fullmatch(r"[-=~_*]{3,}", line) else _tokens(line, number)
    if label := _LABEL.fullmatch(line):
        fact, rest = header("header", label[1], label[2]), _tokens(label[2], number)
        is_a_turn = fact.name in ("black", "white") and rest and _starts_with_a_move(rest)
        if fact.name in _FACTS and not is_a_turn:
            return [[fact]]
        if _is_words(label[1], _tokens(label[1], number)) and len(points_in(rest)) > 1:
            return [[Token("words", label[1].strip(), number)], rest]
    return [[Token("words", line, number)] if _is_words(line, tokens) else tokens]


def _tokens(line: str, number: int | None) -> list[Token]:
    return [
        Token("comment" if kind == "remark" else kind, match[kind].strip(), number)
        for match in _TOKEN.finditer(line)
        if (kind := match.lastgroup)
    ]


def _is_words(line: str, tokens: list[Token]) -> bool:
    """Any other line is moves, so that a typo is named and not passed over."""
    kinds = [token.kind for token in tokens]
    if _starts_with_a_move(tokens) or kinds.count("point") > 1:
        return False
    heads_a_table = kinds.count("colour") == 2 and "point" not in kinds
    has_a_word = any(token.kind == "typo" and _WORD.match(token.text) for token in tokens)
    return has_a_word or heads_a_table or bool(_DATE.match(line))


def _starts_with_a_move(tokens: list[Token]) -> bool:
    return next((t.kind for t in tokens if t.kind not in ("number", "colour")), "") == "point"


def _are_settings(tokens: list[Token]) -> bool:
    return all(token.name in ("", *SETTINGS) for token in tokens)


def _is_closing_header(
    passage: Passage, above: list[Token], line: list[Token], below: list[Token]
) -> bool:
    """Whether the line is the `Result:` of the moves above it, and not of those below."""
    return [t.name for t in line] == ["result"] and passage.lacks_a_result + bool(above) + (
        not below
    ) >= 2


def _is_mistyped_turn(passage: Passage, token: Token) -> bool:
    """`White: Hi` is no player's name below `Black: h8`."""
    is_player = token.kind == "header" and token.name in ("black", "white")
    return is_player and passage.lines[-1][0].kind == "colour" and not passage.is_closed


def _starts_a_game(passage: Passage, waiting: list[Token], line: list[Token]) -> bool:
    """Words between moves are a title only if something shows that they are no comment."""
    if passage.is_closed or any(token.name for token in waiting):
        return bool(waiting or points_in(line))
    if not waiting:
        return False
    if line[0].kind == "number":
        return int(line[0].text) == 1
    stands_apart = (waiting[0].line or 0) > (passage.lines[-1][-1].line or 0) + 1
    return (
        bool(passage.titles and stands_apart)
        or any(re.match(r"(?i)(?:game|round)\W*\d", token.text) for token in waiting)
        or bool(points_in(line) and starts_again([passage.tokens("point"), line]))
    )


def _passage_under(above: list[Token], line: list[Token]) -> Passage:
    """A point in a title may be the first move, unless the moves begin with 1 or at the centre."""
    passage = Passage(lines=[line])
    for token in above:
        if token.name or token.kind == "result":
            passage.headers[token.name or "result"] = token
        elif _may_be_a_move(token) and line[0].text.lower() not in ("1", "h8"):
            passage.lines.insert(0, [token])
        else:
            passage.titles.append(token.text)
    return passage


def _after_the_end(token: Token, passage: Passage) -> Token:
    """What follows the last moves is a comment or a result, unless it could change the game."""
    if token.name:
        is_missed = token.name in SETTINGS and token.name not in passage.headers
        text = f"{token.name.title()}: {token.text}"
        return Token("words" if is_missed else "comment", text, token.line)
    if token.kind != "words" or _may_be_a_move(token) or re.match(r"\d{1,3}[.):]?\s", token.text):
        return token
    is_result = passage.lacks_a_result and re.search(
        rf"(?i)\b(?:{WON}|{LOST})\b|[胜负]", token.text
    )
    return token._replace(kind="result" if is_result else "comment")


def _may_be_a_move(token: Token) -> bool:
    is_short = len(token.text) <= 3 and token.text.isascii()
    return token.kind == "words" and (is_short or bool(points_in(_tokens(token.text, None))))
