"""RenLib's `.lib`: a tree of moves on 15x15, depth first, in two bytes a move.

The first byte is the point, as `16 * row + column + 1`, or 0 for a pass. The second has the flags
below. Further flags, a comment and a label follow it in that order, each padded to an even length.
"""

import collections
import functools
import re
from collections.abc import Iterator

from azjax.errors import UserError
from azjax.records.record import Choices, Record
from azjax.records.sgf import parse_sgf
from azjax.records.sgf_stones import format_point, move_property
from azjax.records.sgf_syntax import decode_undeclared
from azjax.records.tree import ROOT, GameTree, Node, Properties

SIGNATURE = b"\xffRenLib\xff"
SIZE, HEADER_BYTES, NEWEST_VERSION = 15, 20, (3, 4)
PASS = SIZE * SIZE
HAS_SIBLING, IS_LEAF, OLD_COMMENT, MARKED, COMMENT = 0x80, 0x40, 0x20, 0x10, 0x08
NO_MOVE, MORE_FLAGS, LABEL = 0x02, 0x01, 0x100

_ACTIONS = {16 * (p // SIZE) + p % SIZE + 1: p for p in range(PASS)} | {0: PASS}
_TEXT = re.compile(rb"([^\0]*+)\0")
# Old comments are in Swedish ASCII, and the last character has its high bit set.
_OLD_TEXT = re.compile(rb"([\0-\x7f]*+[\x80-\xff])")
_SEVEN_BITS = bytes(range(128)) * 2
_SWEDISH = str.maketrans("}{|][\\", "åäöÅÄÖ", "\0")


def parse_library(data: bytes, choices: Choices) -> Record:
    """The first line is the game, and the others are its variations. The rule is renju's."""
    parents, depths = [ROOT], [0]
    properties: list[Properties] = [(("GM", ("4",)), ("SZ", (str(SIZE),)), ("RU", ("Renju",)))]
    labels = collections.defaultdict(list)
    parent, forks, is_whole = ROOT, [], False
    for number, (action, flags, comment, label) in enumerate(_entries(data, choices.encoding)):
        if is_whole:
            raise _damaged(f"more data follows the end of its tree, after {number:,} moves")
        if label and action != PASS:
            labels[parent].append(f"{format_point(action, SIZE)}:{label}")
        if flags & HAS_SIBLING:
            forks.append(parent)
        if number == 0 and action == PASS:  # the empty board
            properties[ROOT] = _described(properties[ROOT], flags, comment)
            continue
        if comment or not (flags & NO_MOVE and flags & IS_LEAF):  # else it only holds a label
            move = _move(depths[parent] % 2, action)
            properties.append(_described(move, flags, comment))
            parents.append(parent)
            depths.append(depths[parent] + 1)
            parent = len(parents) - 1
        if flags & IS_LEAF:
            parent, is_whole = (forks.pop(), False) if forks else (ROOT, True)
    if len(parents) == 1:
        raise UserError("the library holds no moves; choose another.")
    if not is_whole:
        raise _damaged(f"it is cut short after {len(parents) - 1:,} moves")
    for node, texts in labels.items():
        properties[node] = Node(properties[node]).with_values("LB", *texts).properties
    return parse_sgf(_tree(properties, parents), choices)


def _entries(data: bytes, encoding: str | None) -> Iterator[tuple[int, int, str, str]]:
    """Each one's action, flags, comment and label."""
    if not data.startswith(SIGNATURE):
        raise UserError("it does not begin as a RenLib library does; save it again in RenLib.")
    if len(data) < HEADER_BYTES or len(data) % 2:
        raise _damaged(f"it is cut short at byte {len(data):,}")
    if (data[8], data[9]) > NEWEST_VERSION:
        raise UserError(f"RenLib's format {data[8]}.{data[9]} is not supported; save it as SGF.")
    at = HEADER_BYTES

    def text(pattern: re.Pattern[bytes]) -> bytes:
        nonlocal at
        if not (found := pattern.match(data, at)):
            raise _damaged(f"the text at byte {at:,} has no end")
        at = found.end() + found.end() % 2
        return found[1]

    while at < len(data):
        action, flags, comment, label = _ACTIONS.get(data[at]), data[at + 1], "", ""
        if action is None:
            raise _damaged(f"byte {at:,} is no point of the board")
        at += 2
        if flags & MORE_FLAGS:
            flags |= int.from_bytes(data[at : at + 2]) << 8
            at += 2
        if flags & OLD_COMMENT:
            comment = text(_OLD_TEXT).translate(_SEVEN_BITS).decode().translate(_SWEDISH)
        elif flags & COMMENT:
            comment = _decoded(text(_TEXT), encoding)
        if flags & LABEL:
            label = _decoded(text(_TEXT), encoding)
        yield action, flags, comment, label


def _decoded(text: bytes, encoding: str | None) -> str:
    try:
        return text.decode(encoding, "replace") if encoding else decode_undeclared(text)
    except (LookupError, UnicodeError):
        raise UserError(
            f"{encoding} is no known encoding; name one such as gbk or cp1251.", argument="encoding"
        ) from None


@functools.cache  # so that millions of nodes share them
def _move(player: int, action: int) -> Properties:
    return (move_property(player, action, SIZE),)


def _described(properties: Properties, flags: int, comment: str) -> Properties:
    if flags & MARKED:
        properties += (("HO", ("1",)),)
    if comment:  # A backspace divides its title from its body.
        text = comment.replace("\r\n", "\n").replace("\b", "\n").strip()
        return Node(properties).with_values("C", text).properties
    return properties


def _tree(properties: list[Properties], parents: list[int]) -> GameTree:
    children: list[tuple[int, ...]] = [()] * len(parents)
    for node in range(1, len(parents)):
        children[parents[node]] += (node,)
        if len(children[parents[node]]) > PASS + 1:
            raise _damaged("a position has more moves than the board has points")
    return GameTree(tuple(map(Node, properties, [None, *parents[1:]], children)))


def _damaged(cause: str) -> UserError:
    return UserError(f"the library is damaged: {cause}; replace it with a sound copy.")
