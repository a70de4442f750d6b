"""What a format cannot hold of some records, so that nothing is dropped without a word."""

import collections
from collections.abc import Iterator, Sequence

from azjax.records.record import Record
from azjax.records.results import parse_result
from azjax.records.sgf import FIELD_PROPERTIES, facts_of
from azjax.records.sgf_stones import SETUP
from azjax.records.tree import GameTree
from azjax.wording import counted

_NAMES = {
    "comments": "C GC N",
    "marks": "LB CR SQ TR MA AR LN SL DD BM DO IT TE GB GW DM UC HO",
    "win rates": "SBKV",
    "the title": "GN",
    "the event": "EV RO PC",
    "the note on the opening": "ON",
    "the date": "DT",
    "ranks": "BR WR",
    "clocks": "TM OT BL WL OB OW",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_HELD = {*FIELD_PROPERTIES, "AP", "B", "W", "PL", *SETUP}
# Replaying the moves gives these results again.
_ON_THE_BOARD = ("five", "full board")


def omissions(records: Sequence[Record], suffix: str) -> list[str]:
    """What a file with this ending leaves out, and from how many games."""
    counts = collections.Counter(
        what for record in records for what in dict.fromkeys(_left_out(record, suffix))
    )
    if len(records) == 1:
        return list(counts)
    return [f"{what} ({counted(count, 'game')})" for what, count in counts.items()]


def _left_out(record: Record, suffix: str) -> Iterator[str]:
    if suffix == ".sgf":
        yield from _replaced_in_sgf(record)
        return
    if suffix == ".txt":
        if any(name.strip() for name in record.players):
            yield "the players' names"
        if record.result and record.reason not in _ON_THE_BOARD:
            yield "the result"
        if not record.moves:
            yield "games with no moves"
    if record.game.max_moves:
        yield "the limit of moves"
    if tree := record.tree:
        nodes = [tree[node] for node in tree.walk()]
        if any(len(node.children) > 1 for node in nodes):
            yield "variations"
        for node in nodes:
            for name, values in node.properties:
                if name not in _HELD and any(value.strip() for value in values):
                    yield _KINDS.get(name, f"the property {name}")


def _replaced_in_sgf(record: Record) -> Iterator[str]:
    tree = record.tree or GameTree()
    stated, _ = parse_result(facts_of(tree).get("RE", ""))
    if stated and record.result and stated != record.result:
        yield "a recorded result that the moves contradict"
    values = (v for node in tree.nodes for _, values in node.properties for v in values)
    if any("\ufffd" in value for value in (*values, *record.players)):
        yield "characters that were not in their file's encoding"
