"""SGF: many games a file, the main line of each, and set-up stones."""

import codecs
import itertools
import re
from collections.abc import Iterator, Sequence
from string import ascii_lowercase

from azjax.errors import UserError
from azjax.games.gomoku.gomocup import RULES_BY_CODE
from azjax.records.record import (
    OFF_BOARD,
    Choices,
    Record,
    Result,
    action_at,
    game_config,
    rule_for,
    square_side,
)

MAX_DEPTH = 10_000
# Private properties, written only for games that plain SGF cannot describe.
_VARIANTS = {"XL": "in_a_row", "XM": "max_moves", "XS": "max_stones"}
_RESULTS: dict[Result, str] = {"black": "B+", "white": "W+", "draw": "0"}

# In GBK, Big5 and Shift JIS, a character's second byte can look like `\` or `]`. After a byte that
# did not decode, `\` escapes nothing, and `]` ends the value only if SGF follows it.
_UNDECODED = "[\udc80-\udcff]"
_TEXT = rf"(?:{_UNDECODED}(?:\\|\](?![\s;()\[]|[A-Za-z]+\[|\Z))?|\\.|[^\]\\])*+"
_VALUE = re.compile(rf"\[({_TEXT})\]", re.DOTALL)
_NODE = re.compile(r"\s*+(?:;|[A-Za-z]++\[)")
_TOKEN = re.compile(
    rf"""(?P<root>\((?=\s*;\s*(?i:FF|GM|SZ|CA|AP)\[)) | (?P<open>\() | (?P<close>\))
    | (?P<name>[A-Za-z]++)\s*+(?P<values>(?:\[{_TEXT}\]\s*+)++)
    | [\s;]++ | (?P<stray>[A-Za-z]++\s*+\[.*|[A-Za-z]++|[^\s;()A-Za-z]++)""",
    re.VERBOSE | re.DOTALL,
)

Properties = list[tuple[str, list[str]]]


def declared_encoding(data: bytes) -> str:
    """The encoding that CA names, if it is one that SGF could be written in; else UTF-8."""
    declared = re.search(rb"(?i)(?<![a-z])CA\[([\w-]{1,20})\]", data[:10_000])
    name = declared[1].decode() if declared and not data.startswith(codecs.BOM_UTF8) else ""
    name = {"gb2312": "gb18030", "gbk": "gb18030"}.get(name.lower(), name)
    try:
        return name if rb"(;[\]+)".decode(name) == r"(;[\]+)" else "utf-8-sig"
    except (LookupError, ValueError):
        return "utf-8-sig"


def main_lines(text: str) -> Iterator[Properties | UserError]:
    """Each game's properties along its main line, in order, or what is wrong with the game."""
    depth, on_main_line, fault = 0, False, None
    properties: Properties = []

    def broken(what: str) -> UserError:
        moves = sum(name in ("B", "W") for name, _ in properties)
        return UserError(f"after move {moves}, {what}; mend the SGF there.")

    for token in _TOKEN.finditer(text):
        if token["root"] and depth:
            yield broken("the next game starts before this one is closed")
            depth = 0
        # Brackets in the words before a game open nothing.
        if token["root"] or (token["open"] and (depth or _NODE.match(text, token.end()))):
            if depth == 0:
                properties, on_main_line, fault = [], True, None
            depth += 1
            if depth > MAX_DEPTH:
                raise UserError(f"its variations are nested over the limit of {MAX_DEPTH:,}.")
        elif token["close"] and depth:
            depth, on_main_line = depth - 1, False
            if depth == 0 and (fault or properties):
                yield fault or properties
        elif token["name"] and on_main_line:
            # Old SGF pads names with small letters, as in `SiZe`.
            name = re.sub("[a-z]", "", token["name"]) or token["name"].upper()
            properties.append((name, [_unescape(v) for v in _VALUE.findall(token["values"])]))
        elif token["stray"] and on_main_line and token["stray"].strip(","):
            fault = fault or broken(f"{token['stray'][:20]!r} is not a property")
    if depth:
        yield fault or broken("the file ends before the game is closed")


def parse_sgf(properties: Properties, choices: Choices) -> Record:
    facts = {name: values[0] for name, values in reversed(properties)}
    sides = re.fullmatch(
        r"\s*(\d{1,4})(?::(\d{1,4}))?\s*", facts.get("SZ", str(choices.size or 15))
    )
    if not sides:
        raise UserError(f"SZ[{facts['SZ'][:20]}] is not a board size; write it as in SZ[15].")
    size = square_side(int(sides[1]), int(sides[2] or sides[1]))
    variant = {
        key: int(facts[name])
        for name, key in _VARIANTS.items()
        if re.fullmatch(r"\d{1,9}", facts.get(name, ""))
    }
    game = game_config(size=size, rule=_rule(facts.get("RU", ""), choices), **variant)

    stones: dict[int, str] = {}
    played: list[tuple[str, int]] = []
    for name, values in properties:
        if name in ("AB", "AW", "AE") and any(values):
            if played:
                raise UserError(
                    f"stones are set up after move {len(played)}, which is unsupported."
                )
            stones |= {point: name for value in values for point in _setup_points(value, size)}
        elif name in ("B", "W"):
            value, number = values[0].strip().lower(), len(played) + 1
            if value == "" or (value == "tt" and size <= 19):  # a pass
                continue
            if not re.fullmatch("[a-z]{2}", value):
                raise UserError(f"move {number}, {value[:20]!r}, is not a point such as hh.")
            if played and played[-1][0] == name:
                raise UserError(f"move {number} is out of turn, and passes are not supported.")
            played.append((name, _point(value, size)))
    if "SZ" not in facts and not choices.size and OFF_BOARD in (point for _, point in played):
        raise UserError(
            "it has no SZ, and a move is off a 15x15 board; give the size.", argument="size"
        )

    black, white = (tuple(sorted(p for p in stones if stones[p] == n)) for n in ("AB", "AW"))
    by_count = "W" if len(black) > len(white) else "B"
    first = played[0][0] if played else facts.get("PL", by_count).strip().upper()
    return Record(
        game,
        tuple(point for _, point in played),
        _result(facts.get("RE", "")),
        (facts.get("PB", ""), facts.get("PW", "")),
        (black, white),
        int(first in ("W", "2")),
    )


def format_sgf(record: Record, comments: Sequence[str] = ()) -> str:
    """`comments` go with the moves, in order."""
    size = record.game.size

    def point(action: int) -> str:
        return f"[{ascii_lowercase[action % size]}{ascii_lowercase[action // size]}]"

    variant = record.game.model_dump(exclude_defaults=True)
    text = f"(;FF[4]GM[4]CA[UTF-8]AP[azjax]SZ[{size}]RU[{record.game.rule.title()}]"
    text += "".join(f"{name}[{variant[key]}]" for name, key in _VARIANTS.items() if key in variant)
    for name, player in zip(("PB", "PW"), record.players, strict=True):
        text += _text_property(name, player)
    text += f"RE[{_RESULTS[record.result]}]" if record.result else ""
    for name, stones in zip(("AB", "AW"), record.setup, strict=True):
        text += name + "".join(map(point, stones)) if stones else ""
    text += f"PL[{'BW'[record.first_player]}]" if record.has_setup else ""
    for index, (action, comment) in enumerate(itertools.zip_longest(record.moves, comments)):
        text += f";{'BW'[(record.first_player + index) % 2]}{point(action)}"
        text += _text_property("C", comment)
    return text + ")\n"


def _text_property(name: str, value: str | None) -> str:
    return "{}[{}]".format(name, re.sub(r"([]\\])", r"\\\1", value)) if value else ""


def _unescape(value: str) -> str:
    value = re.sub(_UNDECODED + r"[\\\]]?", "\ufffd", value)
    return re.sub(
        r"\\(?:\r\n|\n\r|\r|\n|(.))", lambda match: match[1] or "", value, flags=re.DOTALL
    )


def _point(letters: str, size: int) -> int:
    return action_at(ascii_lowercase.index(letters[1]), ascii_lowercase.index(letters[0]), size)


def _setup_points(value: str, size: int) -> list[int]:
    """One point, or the rectangle `aa:cc`."""
    corners = re.fullmatch("([a-z]{2})(?::([a-z]{2}))?", value.strip().lower())
    ends = [_point(corner, size) for corner in corners.groups(corners[1])] if corners else []
    if not ends or OFF_BOARD in ends:
        raise UserError(f"the set-up stone {value[:20]!r} is not a point of the board.")
    (top, bottom), (left, right) = map(sorted, zip(*(divmod(e, size) for e in ends), strict=True))
    return [r * size + c for r in range(top, bottom + 1) for c in range(left, right + 1)]


def _rule(value: str, choices: Choices) -> str:
    if choices.rule or not re.fullmatch(r"\d{1,9}", value.strip()):
        return rule_for(value, choices)
    if int(value) not in RULES_BY_CODE:
        raise UserError(
            f"rule {value} is not supported; choose one to read it under.", argument="rule"
        )
    return RULES_BY_CODE[int(value)]


def _result(value: str) -> Result | None:
    value = value.strip().upper().replace("DRAW", "0")
    return next((result for result, mark in _RESULTS.items() if value.startswith(mark)), None)
