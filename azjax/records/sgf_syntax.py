"""SGF's text to trees and back, for any game. It forgives what other programs get wrong."""

import codecs
import functools
import re
from collections.abc import Iterator

from azjax.errors import UserError
from azjax.records.tree import ROOT, GameTree, Node, Property

MAX_DEPTH = 10_000

# Files that declare these often use characters of their supersets.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932"}
_DECLARED = re.compile(rb"(?is)(?!\xef\xbb\xbf).{0,10000}?(?<![a-z])CA\[\s*([\w-]{1,20})\s*\]")
_LATIN_1 = {0xDC00 + byte: byte for byte in range(128, 256)}  # from Python's escaped bytes

_SGF_FOLLOWS = r"\s*+(?:[\[;()]|[A-Z]\w*+\s*+\[|[a-z]++\[|\Z)"
_TEXT = rf"""(?:[^\[\]\\]++
    | \\.
    # Brackets that their writer did not escape: a pair, or one that closes before another opens.
    | \[(?:[^\[\]\\]*+\](?!{_SGF_FOLLOWS}))?
    | \](?![\s()]*+;\s*+[BW])(?=[^\[\]]*+\])
)*+"""
_FLAGS = re.VERBOSE | re.DOTALL
_TEXT_VALUE = re.compile(rf"\[({_TEXT})\]", _FLAGS)
_PLAIN_VALUE = re.compile(r"\[([^\]]*+)\]")
_TOKEN = re.compile(
    rf"""(?P<node>;) | (?P<root>\((?=\s*+;\s*+(?i:FF|GM|SZ|CA|AP)\[)) | (?P<open>\() | (?P<close>\))
    | (?P<plain>(?i:[BW]|A[BWE]|SZ|GM|FF)\s*+(?:\[[^\]]*+\]\s*+)++)
    | (?P<text>[A-Za-z][A-Za-z0-9]*+\s*+(?:\[{_TEXT}\]\s*+)++)
    | (?P<damage>[A-Za-z0-9]*+\s*+\[[^;()]*+ | \w{{1,20}}+\s*+\] | [BW]\s?[a-z]{{2}}(?=\s*+[;()]))
    | [A-Za-z][A-Za-z0-9]*+ | [0-9]++ | \s++ | .""",
    _FLAGS,
)
# Round brackets in the words before a game open nothing.
_GAME_START = re.compile(r"\(\s*+(?:;|[A-Za-z]++\[)")
# About the whole game, so they stay in the root when a move that was written there leaves it.
_ROOT_PROPERTY = re.compile(
    "AP|CA|FF|GM|ST|SZ|AN|BR|BT|CP|DT|EV|GC|GN|HA|KM|ON|OT|PB|PC|PW|RE|RO|RU|SO|TM|US|WR|WT"
)
_UNCLOSED_VALUE = re.compile(r"[A-Za-z][A-Za-z0-9]*+\s*+\[")
_MOVE = re.compile(r";\s*+[BW]\[")
_RUNS_OVER_A_MOVE = re.compile(r"[\x80-\xff\ufffd]\\\][\s(]*+;\s*+[BW]\[[a-z]{2}\]")


def decode(data: bytes) -> str:
    """In the encoding that CA names. The default is Latin-1, but many programs write UTF-8."""
    declared = _DECLARED.match(data)
    if not declared:
        return decode_undeclared(data)
    name = declared[1].decode()
    try:
        return data.decode(_SUPERSETS.get(codecs.lookup(name).name, name), "replace")
    except (LookupError, UnicodeError):
        raise UserError(f"CA[{name}] is no known encoding; name one, as in CA[UTF-8].") from None


def decode_undeclared(data: bytes) -> str:
    """Latin-1, but for characters that are valid UTF-8."""
    return data.decode("utf-8-sig", "surrogateescape").translate(_LATIN_1)


def parse_trees(text: str) -> Iterator[GameTree | UserError]:
    """Each game's tree, or what is wrong with the game."""
    start = _GAME_START.search(text)
    while start:
        builder = _Builder()
        end = builder.read(text, start.end())
        start = _GAME_START.search(text, end)
        if _MOVE.search(text, end, start.start() if start else len(text)):
            builder.fail("the game is closed, but more moves follow")
        if builder.fault or any(builder.properties):
            yield builder.fault or builder.tree()


def format_tree(tree: GameTree) -> str:
    parts: list[str] = []
    waiting: list[int | str] = [")\n", ROOT, "("]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            parts.append(item)
            continue
        properties, _, children = tree[item]
        parts.append(";" + "".join(f"{name}[{']['.join(values)}]" for name, values in properties))
        if len(children) == 1:
            waiting.append(children[0])
        else:
            for child in reversed(children):
                waiting += [")", child, "\n("]
    return "".join(parts)


class _Builder:
    """One game's nodes, as its tokens arrive."""

    def __init__(self) -> None:
        self.properties: list[dict[str, list[Property]]] = []
        self.parents: list[int | None] = []
        self.children: list[list[int]] = []
        self.current: int | None = None
        self.in_node = False
        self.semicolons = 0
        self.forks: list[int | None] = []
        self.main_line_end: int | None = None
        self.main_line_moves = 0
        self.fault: UserError | None = None

    def read(self, text: str, start: int) -> int:
        """From just inside the game's opening bracket. Gives the place where the game ends."""
        for token in _TOKEN.finditer(text, start):
            kind = token.lastgroup
            if kind == "node":
                self.semicolons += 1
                self._start_node()
            elif kind == "text" and _RUNS_OVER_A_MOVE.search(token[0]):
                self.fail("a text runs into the next move, as when CA does not name its encoding")
            elif kind in ("plain", "text"):
                self._add(_property(token[0].rstrip(), kind == "text"))
            elif kind == "open":
                self._open_variation()
            elif kind == "close" and self.forks:
                self.current, self.in_node = self.forks.pop(), False
            elif kind == "close":
                return token.end()
            elif kind == "root":
                self.fail("the next game starts before this one is closed")
                return token.start()
            elif kind == "damage":
                self._keep_damage(token[0])
                if _UNCLOSED_VALUE.match(token[0]):
                    break
        self.fail("the file ends before the game is closed")
        return len(text)

    def fail(self, what: str) -> None:
        sentence = f"after move {self.main_line_moves}, {what}; mend the SGF there."
        self.fault = self.fault or UserError(sentence)

    def tree(self) -> GameTree:
        rows = zip(self.properties, self.parents, self.children, strict=True)
        nodes = (Node(tuple(map(_merged, own.values())), up, tuple(down)) for own, up, down in rows)
        return GameTree(tuple(nodes))

    def _open_variation(self) -> None:
        if self.current is None:
            self._start_node()
        self.forks.append(self.current)
        self.in_node = False
        if len(self.forks) >= MAX_DEPTH:
            raise UserError(f"its variations are nested over the limit of {MAX_DEPTH:,}.")

    def _start_node(self) -> None:
        node = len(self.parents)
        if self.current is not None:
            self.children[self.current].append(node)
        if self.current == self.main_line_end:
            self.main_line_end = node
        self.properties.append({})
        self.parents.append(self.current)
        self.children.append([])
        self.current, self.in_node = node, True

    def _add(self, new: Property) -> None:
        name, _ = new
        if not self.in_node:
            self._start_node()
        if name in ("B", "W"):
            # Some programs leave out the semicolons, and a move belongs in a node of its own.
            if self.current == ROOT or "B" in self.properties[-1] or "W" in self.properties[-1]:
                self._start_node()
            self.main_line_moves += self.current == self.main_line_end
        is_roots = self.semicolons <= 1 and _ROOT_PROPERTY.fullmatch(name)
        own = self.properties[ROOT if is_roots else -1]
        own.setdefault(name, []).append(new)

    def _keep_damage(self, text: str) -> None:
        """It may have been a move, so the main line cannot do without it. A variation can."""
        if self.current == self.main_line_end:
            self.fail(f"{text[:20]!r} is not a property")
        else:
            self._add(("C", (_well_formed(text.replace("\\", "")),)))


def _merged(repeats: list[Property]) -> Property:
    """SGF allows a node each property once."""
    if len(repeats) == 1:
        return repeats[0]
    name, values = repeats[0][0], tuple(value for _, values in repeats for value in values)
    return name, ("\n".join(values),) if name == "C" else values


# Moves and clock readings recur, so a large file's nodes share them.
@functools.lru_cache(maxsize=4096)
def _property(token: str, is_text: bool) -> Property:
    written = token[: token.index("[")].strip()
    # Old SGF pads names with small letters, as in `SiZe`.
    name = written.upper() if written.islower() else re.sub("[a-z]", "", written)
    values = (_TEXT_VALUE if is_text else _PLAIN_VALUE).findall(token)
    if name in ("B", "W"):
        values = [value.strip().lower() for value in values]
    return name, tuple(map(_well_formed, values))


def _well_formed(value: str) -> str:
    """With every closing bracket escaped."""
    return re.sub(r"(\\.)|([]\\])", lambda m: m[1] or "\\" + m[2], value, flags=re.DOTALL)
