"""The lines of a record's tree: the positions that they reach, how they end, and notes on them."""

import dataclasses
import functools
import re
from collections.abc import Iterable

from azjax.analysis.position import Position
from azjax.records.record import Record
from azjax.records.replaying import reason_for_end
from azjax.records.results import parse_result, result_in_words
from azjax.records.tree import GameTree, Node
from azjax.records.variations import END_OF_GAME, main_line, moves_to, whole_tree, with_property

# SGF has one result, the main line's. Another line's is a paragraph of its last comment.
_RESULT = "Result: "
CACHED_POSITIONS = 8192


def position_at(record: Record, node: int) -> Position:
    """The position at a node. Its own record has the moves alone."""
    start = Record(record.game, (), setup=record.setup, first_player=record.first_player)
    return played(_start(start), moves_to(record, node))


def played(position: Position, moves: Iterable[int]) -> Position:
    """`position.play`, remembered, so that a tree is replayed only where it has grown."""
    return functools.reduce(_after, moves, position)


def judged(position: Position) -> Record:
    """A position's record, with the reason for its result if the game is over."""
    if not position.result:
        return position.record
    reason = reason_for_end(position.state, bool(position.winning_line.any()))
    return dataclasses.replace(position.record, reason=reason)


def with_game(record: Record, moves: tuple[int, ...], tree: GameTree | None = None) -> Record:
    """With these moves as the game itself, and the result that their line has.

    The old game stays as a variation, and keeps a result that its board does not show. `tree` is
    the record's own in another order, which tells apart two lines that have the same moves.
    """
    old_end = main_line(record)[-1]
    is_declared = record.result and not position_at(record, old_end).result
    old, record = record, tidied(dataclasses.replace(record, moves=moves, tree=tree or record.tree))
    if is_declared:
        record = with_result_noted(record, old_end, old)
    end = main_line(record)[-1]
    ending = judged(position_at(record, end))
    result, reason = ending.result, ending.reason
    notes = paragraphs(record, end)
    if not result and notes and notes[-1].startswith(_RESULT):
        result, reason = parse_result(notes[-1].removeprefix(_RESULT))
        reason = None if reason == "five" else reason  # The words were "without a five".
        record = with_paragraphs(record, end, notes[:-1]) if result else record
    return dataclasses.replace(record, result=result, reason=reason)


def with_result_noted(record: Record, node: int, ending: Record) -> Record:
    """With the result of `ending` in a node's comment."""
    note = f"{_RESULT}{result_in_words(ending)}."
    return with_paragraphs(record, node, [*paragraphs(record, node), note])


def noted_result(comment: str) -> str | None:
    """The result that `with_result_noted` left in a comment, in words."""
    last = comment.rpartition("\n\n")[2]
    words = last.removeprefix(_RESULT).removesuffix(".")
    return words if last.startswith(_RESULT) and parse_result(words)[0] else None


def comment_of(node: Node) -> str:
    """With its line ends as `\\n`, whichever the file has."""
    return re.sub(r"\r\n?", "\n", node.text("C"))


def paragraphs(record: Record, node: int) -> list[str]:
    """Those of a node's comment."""
    return [part for part in comment_of(whole_tree(record)[node]).split("\n\n") if part]


def with_paragraphs(record: Record, node: int, parts: list[str]) -> Record:
    """With these as a node's comment; with none, without a comment."""
    return with_property(record, node, "C", *(["\n\n".join(parts)] if parts else []))


def tidied(record: Record) -> Record:
    """Without the marks of places where the game once ended, and no longer does."""
    tree = whole_tree(record)
    for node in set(tree.walk()) - set(tree.line_from()):
        if tree[node].properties == END_OF_GAME and not tree[node].children:
            tree = tree.pruned(node)
    return dataclasses.replace(record, tree=tree)


@functools.lru_cache(maxsize=64)
def _start(record: Record) -> Position:
    return Position(record)


@functools.lru_cache(maxsize=CACHED_POSITIONS)
def _after(position: Position, action: int) -> Position:
    return position.play([action])
