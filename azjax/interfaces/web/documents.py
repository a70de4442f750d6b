"""From what a client sends (a pasted or dropped record, or its game) to a `Study`, and back."""

import base64
import dataclasses
import functools

import numpy as np

from azjax.analysis.outline import Entry, outline
from azjax.analysis.position import Position
from azjax.analysis.review import CHOICE, LOSING_MOVE, LOST_AT
from azjax.analysis.study import Seat, Seats, Study, credited_players
from azjax.errors import UserError
from azjax.games.points import format_move
from azjax.interfaces.web import schema
from azjax.interfaces.web.schema import as_sentence
from azjax.interfaces.web.shared_model import SharedModel
from azjax.records.adjudication import adjudicate
from azjax.records.reading import one_record, records_in
from azjax.records.record import OFF_BOARD, Choices, Grid, Problem, Record
from azjax.records.sgf import facts_of, format_sgf
from azjax.records.sgf_stones import move_played
from azjax.records.swap2 import choice_of
from azjax.records.variations import whole_tree

UNNAMED = "the record"
GO_REFUSAL = "it is a game of Go, and this board is for Gomoku; if it is Gomoku, give its rule."
CHAPTERS: dict[schema.Chapter, str] = {"losing_move": LOSING_MOVE, "lost_at": LOST_AT}


def games_in(source: schema.Source, shared: SharedModel) -> list[Record | Problem]:
    """Each game of the source, or why it cannot be read."""
    if (source.text is None) == (source.base64 is None):
        raise UserError("give the record as text or as base64, and not both.")
    try:
        data = base64.b64decode(source.base64 or "", validate=True)
    except ValueError:
        raise UserError("base64 is not valid base64.") from None
    choices = Choices(source.size, source.as_rule, shared.rules(source.size, source.rule))
    return _read(source.text or data, choices, source.name or UNNAMED)


def chosen_game(source: schema.Source, shared: SharedModel) -> tuple[Record, str | None]:
    """The only game, or the one with the source's number; and a sentence, if it is irregular.

    It is judged as `azjax records` does.
    """
    games = games_in(source, shared)
    record = one_record(source.name or UNNAMED, games, source.number, Choices())
    ((record, _, remark),) = adjudicate([dataclasses.replace(record, game=shared.rules_of(record))])
    return record, remark and as_sentence(remark)


@functools.lru_cache(maxsize=1)  # A league is read once, for its list and the games chosen from it.
def _read(content: str | bytes, choices: Choices, name: str) -> list[Record | Problem]:
    return _gomoku_games_in(content, choices, name=name, limit=schema.MAX_FILE_BYTES)


def _gomoku_games_in(
    content: str | bytes, choices: Choices, *, name: str, limit: int | None = None
) -> list[Record | Problem]:
    return [
        Problem(game.source, GO_REFUSAL, "rule")
        if isinstance(game, Record) and game.is_go
        else game
        for game in records_in(content, choices, name=name, limit=limit)
    ]


def study_of(request: schema.At, shared: SharedModel) -> Study:
    """The request's game, showing the request's node."""
    game, record = request.game, _record_in(request.game.sgf)
    study = Study.of(dataclasses.replace(record, game=shared.rules_of(record)), game.origin)
    node = study.node if request.node is None else request.node
    for number in {node, game.head or 0}:
        whole_tree(study.record).path_to(number)  # It refuses a node that the game lacks.
    seats = seats_of(game.seats)
    return dataclasses.replace(
        study, node=node, seats=seats, head=game.head, swap2_at=game.swap2_at
    )


def seats_of(seats: list[schema.Seat] | None) -> Seats | None:
    return (Seat(**seats[0].model_dump()), Seat(**seats[1].model_dump())) if seats else None


def view_of(study: Study, shared: SharedModel) -> schema.View:
    """Its nodes are numbered as they will be when its SGF is read again."""
    sgf = format_sgf(study.record)
    record = _record_in(sgf)
    tree, seats = whole_tree(record), study.seats
    renumbered = dict(zip(whole_tree(study.record).walk(), tree.walk(), strict=True))
    entries, facts = outline(record), facts_of(tree)
    positions = {entry.node: entry.position for entry in entries if entry.position}
    return schema.View(
        game=schema.Game(
            sgf=sgf,
            origin=study.origin,
            seats=[schema.Seat(**seat._asdict()) for seat in seats] if seats else None,
            head=None if study.head is None else renumbered[study.head],
            swap2_at=study.swap2_at,
        ),
        node=renumbered[study.node],
        nodes=[_node(entry, positions, record.game.size) for entry in entries],
        due=study.due,
        choices=list(study.choices),
        can_undo=study.undo_position is not None,
        size=record.game.size,
        rule=record.game.rule,
        setup=(list(record.setup[0]), list(record.setup[1])),
        players=(record.players[0].strip(), record.players[1].strip()),
        opening=_swap2_in_words(record) or facts.get("ON", "").strip(),
        event=facts.get("EV", "").strip() or facts.get("GN", "").strip(),
        date=facts.get("DT", "").strip(),
        caution=shared.caution(study.record.game),
    )


def _swap2_in_words(record: Record) -> str | None:
    """Who did what. The record says it by the colours that they ended with."""
    if not (choice := choice_of(record)):
        return None
    names = record.players if choice.opener == "black" else record.players[::-1]
    opener, other = names[0].strip() or "the first player", names[1].strip() or "the second player"
    chooser = other if choice.stones == 3 else f"{other} added two, and {opener}"
    return f"Swap2: {opener} placed three stones; {chooser} took {choice.colour.title()}."


@functools.lru_cache(maxsize=32)
def _record_in(sgf: str) -> Record:
    if len(sgf) > schema.MAX_SGF_CHARACTERS:
        raise UserError(
            f"the game is over the board's limit of {schema.MAX_SGF_CHARACTERS:,} characters of "
            "SGF; shorten its comments."
        )
    games = _gomoku_games_in(sgf, Choices(), name="the game")
    record = one_record("the game", games, None, Choices())
    if len(whole_tree(record).nodes) > schema.MAX_NODES:
        raise UserError(
            f"the game is over the board's limit of {schema.MAX_NODES:,} moves, counting its "
            "variations; split it."
        )
    return record


def _node(entry: Entry, positions: dict[int, Position], size: int) -> schema.Node:
    _, action = move_played(entry.nodes[0], Grid(size, has_passes=bool(entry.position))) or (
        None,
        None,
    )
    node = schema.Node(
        id=entry.node,
        parent=entry.parent,
        move=None if action is None or action == OFF_BOARD else format_move(action, size),
        in_game=entry.in_game,
        problem=entry.problem and as_sentence(entry.problem),
        result=entry.result,
        comment=entry.comment,
        remarks=entry.remarks,
        labels=entry.labels(size),
        verdict=entry.verdict,
        win_rate=entry.win_rate,
        players=credited_players(entry.comment),
        review=entry.review,
        story=[chapter for chapter, words in CHAPTERS.items() if words in entry.review],
        suggested=entry.review == CHOICE,
    )
    if not (position := entry.position):
        return node
    is_empty = position.board.ravel() == 0
    node.to_play = "white" if position.mover else "black"
    if position.result:
        node.over, node.winning_line = True, np.flatnonzero(position.winning_line).tolist()
    else:
        node.fouls = np.flatnonzero(is_empty & ~position.turn().legal).tolist()
    if entry.parent is not None:
        node.lifted = np.flatnonzero(
            is_empty & (positions[entry.parent].board.ravel() != 0)
        ).tolist()
    if entry.mistake and node.move:
        loss, advice, best = entry.mistake
        player: schema.Colour = "black" if position.mover else "white"
        number = len(position.record.moves)
        node.mistake = schema.Mistake(
            number=number, player=player, move=node.move, loss=loss, best=best, advice=advice
        )
    return node
