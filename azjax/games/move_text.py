"""Games as people type them: points, among numbers, titles, headers, comments and results.

A text is cut into tokens, line by line, and the lines are grouped into passages. A line is a
header, words, or else moves, so that a typo among moves is named and never passed over. `points.py`
makes actions of a passage, and `records` makes records. docs/records.md lists the forms.
"""

import dataclasses
import itertools
import re
import unicodedata
import urllib.parse
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from azjax.errors import UserError
from azjax.games.fives import Point, first_five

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
    | [{{\#](?P<comment>(?<=\#).* | [^{{}}]*+(?=\}}))\}}?
    | \s++ | {_SEPARATOR} | moves?:
    | (?P<typo>[^-\s,;._/|>]++)""",
    re.VERBOSE | re.IGNORECASE,
)
_TAG = re.compile(r'\[\s*+(\w++)\s++"((?:\\.|[^"\\])*+)"\s*+\]')
_LABEL = re.compile(r"(?i)((?:rule|size)(?=\W+\w+$)|\w[^:={#]{0,60}(?=[:=]))(?:\s*[:=]|\W+)(.*)")
_SYNONYMS = dict.fromkeys(("rules", "variant", "规则"), "rule")
_SYNONYMS |= dict.fromkeys(("board", "boardsize", "board size"), "size")
SETTINGS, _PLAYERS = ("size", "rule"), ("black", "white")
_FACTS = (*SETTINGS, *_PLAYERS, "result", "event", "date", "round", "site")
# No slip in typing a move gives one of these.
_WORD = re.compile(
    rf"(?!pass$|.*{_POINT}{_POINT}).*(?:[^\W\d_]{{3}}|[\u2e80-\ud7ff]{{2}})|vs?$", re.IGNORECASE
)
LINK = re.compile(r"(?i)<?((?:https?://|www\.)[^\s<>]++)>?")
# Elsewhere in a link, letters and digits may be a game's id, unless they open in the centre.
_MOVES_IN_A_LINK = re.compile(
    rf"(?i)(?:\#/?|[?&\#]moves?=|[/=](?=h8))((?:{_POINT}[-_,+ ]?)++)(?=[/?&\#]|$)"
)
_DATE = re.compile(r"\d{4}[-./]\d\d?[-./]\d|\d\d?[-./]\d\d?[-./]\d\d")


class Token(NamedTuple):
    """One part of a line, such as a point, a number or a comment."""

    kind: str  # a group of `_TOKEN`, or for a whole line `words`, `header` or PGN's `tag`
    text: str
    line: int  # from 1, or 0 in a text of one line
    name: str = ""  # of a header or a tag

    @property
    def point(self) -> Point:
        """Its column, from 0 at the left, and its row, from 1 at the bottom."""
        return ord(self.text[0].lower()) - ord("a"), abs(int(self.text[1:]))

    @property
    def is_pass(self) -> bool:
        return self.kind == "typo" and self.text.lower() == "pass"

    @property
    def is_number_one(self) -> bool:
        return self.kind == "number" and int(self.text) == 1

    def is_apart_from(self, above: "Token") -> bool:
        """Whether a blank line lies between them."""
        return self.line > above.line + 1

    def mistake(self, sentence: str, argument: str | None = None) -> UserError:
        place = f"line {self.line}: " if self.line else ""
        return UserError(place + sentence, argument=argument)


Line = list[Token]


@dataclasses.dataclass
class Passage:
    """Lines of moves, with the words above them. A title, a header or a result divides two."""

    titles: list[str]
    headers: dict[str, Token]
    lines: list[Line]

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


def points_in(*lines: Line) -> list[Point]:
    return [token.point for line in lines for token in line if token.kind == "point"]


def starts_again(parts: Iterable[list[Point]]) -> bool:
    """Whether these runs of moves are plainly not one game. One repeated point may be a typo."""
    games = [part for part in parts if part]
    points = [point for game in games for point in game]
    return (
        len({game[0] for game in games}) < len(games)
        or len(points) - len(set(points)) > 1
        or first_five(points) in set(itertools.accumulate(map(len, games[:-1])))
    )


def passages(text: str) -> Iterator[Passage]:
    """Those that have moves. A line that has no place stays among the moves, to be named there."""
    passage = None
    gap: list[Token] = []  # what has come since the last moves
    for line, below in itertools.pairwise(itertools.chain(_lines(text), [[]])):
        ends_paragraph = not below or below[0].is_apart_from(line[0])
        if passage and not gap and (ending := _as_ending(passage, line, ends_paragraph)):
            passage.lines[-1] += ending
        elif all(token.name or token.kind in ("words", "comment", "result") for token in line):
            gap += line
            if ends_paragraph and all(token.name in ("", *SETTINGS) for token in gap):
                # A size or a rule that stands apart is not one game's own tag.
                gap = [token._replace(kind="header") if token.name else token for token in gap]
        elif passage and not _starts_a_game(passage, gap, line):
            passage.lines[-1] += gap
            passage.lines.append(line)
            gap = []
        else:
            if passage:
                yield passage
            passage, gap = _passage_under(gap, line), []
    if passage:
        passage.lines[-1] += (_after_the_end(token, passage) for token in gap)
        yield passage


def _lines(text: str) -> Iterator[Line]:
    """Those that are not blank."""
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
        yield from filter(None, _parts(line.strip(), 0 if is_one_line else number))


def _parts(line: str, number: int) -> list[Line]:
    """The line's tags, its title and its moves, each as a line of its own."""

    def header(kind: str, name: str, value: str) -> Token:
        name = name.strip().lower()
        return Token(kind, value.strip(), number, _SYNONYMS.get(name, name))

    if link := LINK.fullmatch(line):
        if not (moves := _MOVES_IN_A_LINK.search(urllib.parse.unquote(link[1]))):
            return [[Token("words", line, number)]]
        whole_game = _tokens(f"{moves[1].replace('+', ' ')} *", number)
        return [[header("header", "site", link[1])], whole_game]
    if tags := [header("tag", k, re.sub(r"\\(.)", r"\1", v)) for k, v in _TAG.findall(line)]:
        return [tags, *_parts(_TAG.sub("", line).strip(), number)]
    if label := _LABEL.fullmatch(line):
        fact, rest = header("header", label[1], label[2]), _tokens(label[2], number)
        is_a_turn = fact.name in _PLAYERS and _starts_with_a_move(rest)
        if fact.name in _FACTS and not is_a_turn:
            return [[fact]]
        if _is_words(label[1], _tokens(label[1], number)) and len(points_in(rest)) > 1:
            return [[Token("words", label[1].strip(), number)], rest]
    tokens = [] if re.fullmatch(r"[-=~_*]{3,}", line) else _tokens(line, number)
    return [[Token("words", line, number)] if _is_words(line, tokens) else tokens]


def _tokens(line: str, number: int) -> Line:
    matches = _TOKEN.finditer(line)
    return [Token(m.lastgroup, m[m.lastgroup].strip(), number) for m in matches if m.lastgroup]


def _is_words(line: str, tokens: Line) -> bool:
    kinds = [token.kind for token in tokens]
    if _starts_with_a_move(tokens) or kinds.count("point") > 1:
        return False
    heads_a_table = kinds.count("colour") == 2 and "point" not in kinds
    has_a_word = any(token.kind == "typo" and _WORD.match(token.text) for token in tokens)
    return has_a_word or heads_a_table or bool(_DATE.match(line))


def _starts_with_a_move(tokens: Line) -> bool:
    return next((t.kind for t in tokens if t.kind not in ("number", "colour")), "") == "point"


def _as_ending(passage: Passage, line: Line, ends_paragraph: bool) -> Line:
    """The line as part of the moves above it, or nothing if it is no part of them."""
    first, above = line[0], passage.lines[-1]
    is_adjacent = not first.is_apart_from(above[-1])
    # `Result:` may head the next game instead, so two of these three signs must agree.
    signs = passage.lacks_a_result + is_adjacent + ends_paragraph
    if [token.name for token in line] == ["result"] and signs >= 2:
        return [first._replace(kind="result")]
    # Below `Black: h8`, `White: Hi` is a mistyped move, and no player's name.
    is_a_turn = is_adjacent and above[0].kind == "colour" and not passage.is_closed
    if is_a_turn and first.kind == "header" and first.name in _PLAYERS:
        return [first._replace(kind="typo")]
    return line if all(token.kind in ("comment", "result") for token in line) else []


def _starts_a_game(passage: Passage, gap: list[Token], line: Line) -> bool:
    """Words between moves are a title only if something shows that they are no comment."""
    if passage.is_closed or any(token.name for token in gap):
        return bool(gap or points_in(line))
    if not gap:
        return False
    if line[0].kind == "number":
        return line[0].is_number_one
    return (
        (bool(passage.titles) and gap[0].is_apart_from(passage.lines[-1][-1]))
        or any(re.match(r"(?i)(?:game|round)\W*\d", token.text) for token in gap)
        or bool(points_in(line) and starts_again([points_in(*passage.lines), points_in(line)]))
    )


def _passage_under(gap: list[Token], line: Line) -> Passage:
    """A point in a title may be the first move, unless the moves begin with 1 or at the centre."""
    passage = Passage([], {}, [line])
    for token in gap:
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
    says_who_won = re.search(rf"(?i)\b(?:{WON}|{LOST})\b|[胜负]", token.text)
    return token._replace(kind="result" if says_who_won and passage.lacks_a_result else "comment")


def _may_be_a_move(token: Token) -> bool:
    is_short = len(token.text) <= 3 and token.text.isascii()
    return token.kind == "words" and (is_short or bool(points_in(_tokens(token.text, 0))))
