"""Games as people type them: points, among numbers, titles, headers, comments and results.

This finds the parts of a text. `points.py` makes moves of them, and `records` makes records.
"""

import dataclasses
import itertools
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from azjax.errors import UserError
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
_RESULT = r"""
    (?:1\s?[-:]\s?0 | 0\s?[-:]\s?1 | (?:1/2|0[.,]5)\s?[-:]\s?(?:1/2|0[.,]5) | 1/2 | [bw]\+\w*
    | (?:(?:black|white)\s+)?(?:resign(?:s|ed)?) | drawn?
    | (?:black|white)\s+(?:wins?|won|loses|lost|forfeits)(?:\s+[a-z]{2,}|\s+a(?=\s))*)"""
_TOKEN = re.compile(
    rf"""(?:(?P<point>{_POINT} | (?<!\w)(?a:[a-z](?:\s+|-)[0-9]{{1,2}}))(?![0-9]|[^\W\d_]\b)[!?]*)
    | \(?(?P<result>{_RESULT})\)?(?:{_SEPARATOR}|!)*+(?=\{{|\#|$|\(?{_RESULT})
    | (?:\((?=[0-9]+\))|\#)?(?P<number>[0-9]{{1,4}})(?![0-9])(?:\)|(?!\w))
    | (?P<colour>(?:black|white)\b|[bw](?=:))
    | \{{(?P<comment>[^{{}}]*+)\}} | \#(?P<remark>.*)
    | {_SEPARATOR}++
    | (?P<typo>[^-\s,;._/|>]++)""",
    re.VERBOSE | re.IGNORECASE,
)
_HEADER = re.compile(r'\[\s*+(\w++)\s++"((?:\\.|[^"\\])*+)"\s*+\]')
_LABEL = re.compile(r"(\w[^:{#]{1,60}):(.*)")
_WORD = re.compile(r"[^\W_]+")
_NEARLY_MOVES = re.compile(rf"{_POINT}\w*|[^\W\d]{{1,2}}\d{{1,3}}\w?|\d\d?[a-z]", re.IGNORECASE)
_TOO_SHORT_FOR_A_TITLE = r"(?:\d{1,3}\W*)?(?:(?:[a-z]\w?|[A-Z]{1,2}|pass)\b\W*){0,2}"
_FACTS = {"black", "white", "result", "event", "date", "round", "site", "size", "rule", "rules"}


class Token(NamedTuple):
    kind: str  # point, number, colour, comment, result or typo
    text: str
    line: int | None  # None in a text of one line

    def mistake(self, sentence: str) -> UserError:
        return UserError(sentence if self.line is None else f"line {self.line}: {sentence}")


@dataclasses.dataclass
class Passage:
    """Lines of moves, with the words above them. A title, a header or a result divides two."""

    titles: list[str] = dataclasses.field(default_factory=list)
    headers: dict[str, str] = dataclasses.field(default_factory=dict)
    lines: list[list[Token]] = dataclasses.field(default_factory=list)
    unspaced: bool = True  # every line is letters and digits alone, as programs write games

    def tokens(self, *kinds: str) -> list[Token]:
        return [token for line in self.lines for token in line if token.kind in kinds]


class _Line(NamedTuple):
    """Most lines have one of the first three."""

    headers: dict[str, str]
    title: str
    tokens: list[Token]
    unspaced: bool = False


_NO_LINE = _Line({}, "", [])


def passages(text: str) -> Iterator[Passage]:
    """Those that have moves. Words after the last are passed over."""
    passage = Passage()
    lines = itertools.chain((_parts(line, number) for number, line in _lines(text)), [_NO_LINE])
    for line, below in itertools.pairwise(lines):
        headers, title, tokens = line.headers, line.title, line.tokens
        if passage.lines and _is_result_header(line) and not (below.headers or below.tokens):
            headers, tokens = {}, [Token("result", text, None) for text in headers.values()]
        has_points = any(token.kind == "point" for token in tokens)
        if passage.lines and (headers or title or (has_points and _is_closed(passage))):
            yield passage
            passage = Passage()
        passage.headers |= headers
        passage.titles += [title] if title else []
        if any(token.kind not in ("comment", "result") for token in tokens):
            passage.lines.append(tokens)
            passage.unspaced &= line.unspaced
        elif passage.lines:
            passage.lines[-1] += tokens
        else:
            for token in tokens:
                if token.kind == "result":
                    passage.headers["Result"] = token.text
                else:
                    passage.titles.append(token.text)
    if passage.lines:
        yield passage


def points_of(passage: Passage, example: str) -> list[Token]:
    """The points of one game, once its other words are found to agree with them."""
    points: list[Token] = []
    moves_a_number = {1, 2}
    numbered = False
    for token in passage.tokens("point", "number", "colour", "typo"):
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
    text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).translate(_LOOKALIKES)
    # A comment in braces goes on the line where it opens, and the lines after keep their numbers.
    text = re.sub(
        r"(?:\{[^{}]*+\}[^{\n]*+)++",
        lambda comment: " ".join(comment[0].split()) + "\n" * comment[0].count("\n"),
        text,
    )
    lines = [(n, line.strip()) for n, line in enumerate(text.splitlines(), start=1) if line.strip()]
    for number, line in lines:
        if len(line) > MAX_LINE_LENGTH:
            raise UserError(f"line {number} is over the limit of {MAX_LINE_LENGTH:,} characters.")
        yield number if len(lines) > 1 else None, line


def _parts(line: str, number: int | None) -> _Line:
    headers = {name: re.sub(r"\\(.)", r"\1", value) for name, value in _HEADER.findall(line)}
    line = _HEADER.sub("", line).strip()
    tokens = _tokens(line, number)
    kinds = {token.kind for token in tokens}
    if "typo" not in kinds and ("point" in kinds or kinds <= {"result", "comment"}):
        return _Line(headers, "", tokens, line.isalnum())
    if (label := _LABEL.fullmatch(line)) and not _is_meant_as_moves(label[1]):
        name, rest = label[1].strip(), label[2].strip()
        if name.lower() in _FACTS and not _NEARLY_MOVES.fullmatch(rest):
            return _Line(headers | {name: rest}, "", [])
        if _is_meant_as_moves(rest) and any(t.kind == "point" for t in _tokens(rest, number)):
            return _Line(headers, name, _tokens(rest, number))
    if _is_meant_as_moves(line):
        return _Line(headers, "", tokens, line.isalnum())
    return _Line(headers, line, [])


def _tokens(line: str, number: int | None) -> list[Token]:
    return [
        Token("comment" if kind == "remark" else kind, match[kind].strip(), number)
        for match in _TOKEN.finditer(line)
        if (kind := match.lastgroup)
    ]


def _is_meant_as_moves(line: str) -> bool:
    """Tells moves with a typo from a title, so that no move is passed over as words."""
    if re.fullmatch(_TOO_SHORT_FOR_A_TITLE, line):
        return bool(_WORD.search(line))
    starts_with_a_move = re.match(r"(?:\d+\W+)?[a-zA-Z]\d\d?\s", line)
    if starts_with_a_move or len(re.findall(rf"\b{_POINT}\b", line)) > 1:
        return True
    words = [word for word in _WORD.findall(line) if not word.isdigit()]
    return 2 * sum(bool(_NEARLY_MOVES.fullmatch(word)) for word in words) > len(words)


def _is_result_header(line: _Line) -> bool:
    return [name.lower() for name in line.headers] == ["result"] and not line.tokens


def _is_closed(passage: Passage) -> bool:
    return any(token.kind == "result" for token in passage.lines[-1])
