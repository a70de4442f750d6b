"""The /study routes that start, open and change a game. Each docstring is an OpenAPI description.

The client keeps the game and sends it along, so the server keeps none.
"""

import datetime
import functools

from fastapi import APIRouter

from azjax.analysis.analysing import Analysis, Candidate
from azjax.analysis.lines import played, position_at
from azjax.analysis.position import Position
from azjax.analysis.review import Review, positions_to_search
from azjax.analysis.study import Study
from azjax.errors import UserError
from azjax.interfaces.web import schema
from azjax.interfaces.web.documents import (
    UNNAMED,
    chosen_game,
    games_in,
    seats_of,
    study_of,
    view_of,
)
from azjax.interfaces.web.schema import as_sentence
from azjax.interfaces.web.shared_model import SharedModel
from azjax.records.record import COLOURS, Problem, Record
from azjax.records.results import format_result, result_in_words
from azjax.records.sgf import format_sgf
from azjax.records.tree import ROOT, GameTree
from azjax.wording import counted


def editing_routes(shared: SharedModel) -> APIRouter:
    router = APIRouter()
    post = functools.partial(router.post, response_model_exclude_defaults=True)
    study = functools.partial(study_of, shared=shared)
    view = functools.partial(view_of, shared=shared)

    @post("/new")
    def new(request: schema.New) -> schema.View:
        """An empty board."""
        tree = GameTree.of_facts({"DT": datetime.date.today().isoformat()})
        board = Study.of(Record(shared.rules(request.size, request.rule), (), tree=tree), "entered")
        if not (seats := seats_of(request.seats)):
            return view(board)
        return view(board.opening_with_swap2(seats) if request.swap2 else board.playing_on(seats))

    @post("/open")
    def open_record(request: schema.Source) -> schema.Opened:
        """Reads pasted text, a file or a zip."""
        games = games_in(request, shared)
        if len(games) > 1 and request.number is None:
            return schema.Opened(games=[_listed(game, request.name or UNNAMED) for game in games])
        record, remark = chosen_game(request, shared)
        return schema.Opened(view=view(Study.of(record)), remark=remark)

    @post("/try")
    def try_moves(request: schema.Try) -> schema.View:
        """Moves after the node, as a variation."""
        return view(study(request).trying(request.moves, is_aside=request.aside))

    @post("/promote")
    def promote(request: schema.At) -> schema.View:
        """Puts the node's line first at its nearest fork."""
        return view(study(request).promoted())

    @post("/delete")
    def delete(request: schema.At) -> schema.View:
        """Deletes the node, and all that follows it."""
        return view(study(request).deleted())

    @post("/comment")
    def comment(request: schema.Comment) -> schema.View:
        """Replaces the node's comment."""
        return view(study(request).commented(request.text))

    @post("/play_on")
    def play_on(request: schema.PlayOn) -> schema.View:
        """The players take up the node's position."""
        return view(study(request).playing_on(seats_of(request.seats)))

    @post("/play")
    def play(request: schema.Play) -> schema.View:
        """The players' next move, whether a person's or one that /study/reply gave."""
        current = study(request).choosing(request.choice) if request.choice else study(request)
        return view(functools.reduce(Study.playing, request.moves, current))

    @post("/undo")
    def undo(request: schema.At) -> schema.View:
        """The players go back to a person's last turn. The moves stay, as a variation."""
        return view(study(request).taken_back())

    @post("/resign")
    def resign(request: schema.At) -> schema.View:
        """The person gives up."""
        return view(study(request).resigned())

    @post("/review")
    def review(request: schema.Review) -> schema.Reviewed:
        """The mistakes that these evaluations show. It searches nothing."""
        current = study(schema.At(game=request.game))
        if tuple(request.moves) == current.record.moves:
            game = Position(current.record.bare())  # Its result says who lost.
        else:
            game = played(position_at(current.record, ROOT), request.moves)
        positions = positions_to_search(game)
        if len(request.evaluations) != len(positions):
            raise UserError(f"this line needs {counted(len(positions), 'evaluation')}.")
        analyses = [
            Analysis(position, seen.value, seen.proven, _candidates(seen), plies=seen.plies)
            for position, seen in zip(positions, request.evaluations, strict=True)
        ]
        found = Review(game, analyses)
        losing_move, lost_at = (
            None if move is None or request.partial else move.number
            for move in (found.losing_move, found.lost_at)
        )
        return schema.Reviewed(
            mistakes=[schema.Mistake.of(move) for move in found.moves if move.is_mistake],
            losing_move=losing_move,
            lost_at=lost_at,
            sgf=format_sgf(current.annotated(found, request.partial)),
        )

    return router


def _candidates(evaluation: schema.Evaluation) -> list[Candidate]:
    return [Candidate(**move.model_dump(exclude={"x", "y"})) for move in evaluation.candidates]


def _listed(game: Record | Problem, name: str) -> schema.Listed:
    """A source is a file's name within its zip."""
    if isinstance(game, Problem):
        source = game.where.removeprefix(name).lstrip("/, ")
        return schema.Listed(source=source, problem=as_sentence(game.reason))
    # The moves are not replayed yet, so a win with no reason may still be by a five.
    is_bare = game.result in COLOURS and not game.reason
    return schema.Listed(
        source=game.source.removeprefix(name).lstrip("/"),
        players=game.players,
        moves=len(game.moves),
        result=format_result(game),
        outcome=f"{game.result} won" if is_bare else result_in_words(game),
    )
