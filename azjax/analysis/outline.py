"""A record's tree as a reader sees it: one entry for each position, with its comments and marks."""

import dataclasses
import re

from azjax.analysis.lines import comment_of, judged, noted_result, played, position_at
from azjax.analysis.position import Position
from azjax.analysis.review import CHANCE, CHOICE
from azjax.errors import UserError
from azjax.records.record import OFF_BOARD, Record
from azjax.records.results import result_in_words
from azjax.records.sgf_stones import move_played, parse_point, sets_up
from azjax.records.tree import Node
from azjax.records.variations import main_line, whole_tree

_SHAPES = {"TR": "△", "SQ": "□", "CR": "○", "MA": "✕"}
_MOVE_MARKS = {"BM": ("?", "??"), "TE": ("!", "!!"), "DO": ("?!", "?!"), "IT": ("!?", "!?")}
_MISTAKE = re.compile(r"This loses (\d{1,3})%; ([a-z ]+: ([a-z]\d+)[^.]*)\.")


@dataclasses.dataclass
class Entry:
    """A position of the tree, with the SGF nodes that describe it."""

    node: int
    parent: int | None  # the node of the entry before
    position: Position | None  # None where play cannot reach; nothing below that is listed
    in_game: bool
    nodes: list[Node]  # its own node, and then those around it that hold no move
    problem: str | None = None  # why there is no position
    result: str | None = None  # in words, where a line ends

    @property
    def comment(self) -> str:
        return comment_of(self.nodes[0])

    @property
    def review(self) -> str:
        """The paragraph of the comment that a review wrote."""
        parts = self.comment.split("\n\n")
        return next((part for part in parts if part.startswith((CHANCE, CHOICE))), "")

    @property
    def mistake(self) -> tuple[float, str, str] | None:
        """The loss, the advice and the better move, if the review found a mistake."""
        found = _MISTAKE.search(self.review)
        return (int(found[1]) / 100, found[2], found[3]) if found else None

    @property
    def remarks(self) -> list[str]:
        """The comments of the nodes that hold no move."""
        return [text for node in self.nodes[1:] if (text := comment_of(node))]

    @property
    def verdict(self) -> str:
        """The record's opinion of the move, such as `?` or `!!`."""
        own = self.nodes[0]
        names = (name for name in _MOVE_MARKS if own.move and own.has([name]))
        return next((_MOVE_MARKS[name][own.text(name) == "2"] for name in names), "")

    @property
    def win_rate(self) -> float | None:
        """Black's: exact where the game is over, and otherwise what a review left in the record."""
        if self.position and self.position.result:
            return self.position.win_rate
        percent = self.nodes[0].text("SBKV")
        return min(float(percent) / 100, 1) if re.fullmatch(r"\d+(\.\d+)?", percent) else None

    def labels(self, size: int) -> dict[int, str]:
        """The record's marks on the board, by action."""
        marks = [tuple(v.partition(":")[::2]) for node in self.nodes for v in node.values("LB")]
        for name, shape in _SHAPES.items():
            marks += [(letters, shape) for node in self.nodes for letters in node.values(name)]
        points = ((parse_point(letters, size), text) for letters, text in marks)
        return {point: text for point, text in points if point is not None and point != OFF_BOARD}


def outline(record: Record) -> list[Entry]:
    """The start, and then each move in the order of the file, so a parent comes first."""
    tree, game = whole_tree(record), main_line(record)
    record, in_game = dataclasses.replace(record, tree=tree), set(game)
    *before, start = tree.path_to(game[0])
    first = Entry(start, None, position_at(record, start), True, [tree[start]])
    first.nodes += [tree[node] for node in before]
    entries, waiting = [first], [(child, first) for child in reversed(tree[start].children)]
    while waiting:
        node, entry = waiting.pop()
        if move_played(tree[node], record.grid) or sets_up(tree[node]):
            entry = _next_entry(entry, node, tree[node], node in in_game)
            entries.append(entry)
        else:
            entry.nodes.append(tree[node])
        if entry.position:
            waiting += [(child, entry) for child in reversed(tree[node].children)]
    for entry in entries:
        if entry.position and entry.position.result:
            entry.result = result_in_words(judged(entry.position))
        elif entry.node == game[-1] and record.result:
            entry.result = result_in_words(record)
        elif not entry.in_game:
            entry.result = noted_result(entry.comment.removesuffix(entry.review).rstrip())
    return entries


def _next_entry(before: Entry, number: int, node: Node, in_game: bool) -> Entry:
    entry = Entry(number, before.node, None, in_game, [node])
    assert before.position
    stone = move_played(node, before.position.record.grid._replace(has_passes=True))
    if stone is None or sets_up(node):
        entry.problem = "this variation sets up other stones, which is unsupported."
    elif stone[0] != before.position.mover and not before.position.result:
        entry.problem = "this move is out of turn; only the main line of renju may hold a pass."
    else:
        try:
            entry.position = played(before.position, [OFF_BOARD if stone[1] is None else stone[1]])
        except UserError as error:
            entry.problem = error.sentence
    return entry
