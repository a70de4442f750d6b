"""The API. Each route's docstring is its OpenAPI description."""

import asyncio
import base64
import dataclasses
from typing import Any

from fastapi import APIRouter, HTTPException

from azjax.analysis.position import Position
from azjax.errors import UserError
from azjax.interfaces.web import schema
from azjax.interfaces.web.game import WebGame
from azjax.interfaces.web.shared_model import SharedModel
from azjax.interfaces.web.tables import Tables
from azjax.models.fitting import caution_for
from azjax.records.judging import judge
from azjax.records.reading import one_record, records_in
from azjax.records.record import Choices, Record

REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": schema.Refusal, "description": description}
    for status, description in {
        400: "The move or the request cannot be carried out.",
        404: "The game is unknown, or has expired.",
        409: "The game is busy, or is not in that state.",
        413: "The body is too large. This answer is plain text.",
        422: "A field is missing, of the wrong type, or past its limit.",
        503: "Too many searches are under way.",
    }.items()
}


def api_routes(shared: SharedModel, tables: Tables) -> APIRouter:
    router = APIRouter(responses=REFUSALS)

    async def seated(
        position: Position, request: schema.Players, note: str | None = None
    ) -> WebGame:
        """The game with these players, after the engine's move if that is due."""
        first = shared.level(request.level, request.n_simulations)
        second = first
        if request.game_mode == "ai_vs_ai" and (request.ai2_level or request.ai2_simulations):
            second = shared.level(request.ai2_level or "full", request.ai2_simulations)
        names = {
            "ai_vs_ai": ("azjax", "azjax"),
            "analysis": position.record.players,
            "human_vs_ai": ("person", "azjax")
            if request.human_color == "black"
            else ("azjax", "person"),
        }[request.game_mode]
        if caution := caution_for(position.record.game, shared.model.spec):
            note = f"{note or ''} The model {caution}.".strip()
        seats = request.game_mode, request.human_color, (first, second), names
        game = WebGame(position, position, *seats, note=note)
        if game.engine_is_due:
            return await shared.move(game)
        return game if position.result else game.rated(await shared.analyse(position, 0))

    @router.get("/options")
    async def options() -> schema.Options:
        """The sizes, rules and levels on offer, and the model's own size and rule."""
        return shared.options

    @router.post("/new_game")
    async def new_game(request: schema.NewGame) -> schema.Board:
        """Starts a game, in place of any other of this id. An engine with Black moves at once."""
        rules = shared.rules(request.size, request.rule)
        with tables.claim_any(request.client_session_id):
            await shared.engine_for(rules)
            game = await seated(Position(Record(rules, ())), request)
            tables.open(request.client_session_id, game)
        return game.answer()

    @router.post("/make_move")
    async def make_move(request: schema.Move) -> schema.Board:
        """A person's move, and the engine's reply. In analysis, a move for either colour."""
        with tables.claim(request.client_session_id) as table:
            game, size = table.game, table.game.position.game.size
            if game.mode == "ai_vs_ai":
                raise HTTPException(409, "It is not your turn: two engines are playing this game.")
            if request.move_count not in (None, len(game.position.moves)):
                raise HTTPException(409, "That move is out of turn: the game has moved on.")
            on_board = 0 <= request.x < size and 0 <= request.y < size
            game = game.after(request.x * size + request.y if on_board else -1)
            table.game = await shared.move(game) if game.engine_is_due else game
            return table.game.answer()

    @router.post("/ai_vs_ai_step")
    async def ai_vs_ai_step(request: schema.InGame) -> schema.Board:
        """One move of a game between two engines."""
        with tables.claim(request.client_session_id) as table:
            if table.game.mode != "ai_vs_ai":
                raise HTTPException(409, "This is not a game between two engines.")
            if table.game.position.result:
                raise UserError("the game is over.")
            table.game = await shared.move(table.game)
            return table.game.answer()

    @router.post("/state")
    async def state(request: schema.InGame) -> schema.Board:
        """The position, once any request under way has finished."""
        table = tables.find(request.client_session_id)
        await table.idle.wait()
        return table.game.answer()

    @router.post("/undo")
    async def undo(request: schema.InGame) -> schema.Board:
        """Takes back a move; against the engine, its reply too."""
        with tables.claim(request.client_session_id) as table:
            table.game = table.game.undone()
            return table.game.answer()

    @router.post("/hint")
    async def hint(request: schema.Search) -> schema.Board:
        """The position, with the engine's candidates."""
        with tables.claim(request.client_session_id) as table:
            analysis = await shared.analyse(table.game.position, request.n_simulations)
            table.game = table.game.rated(analysis)
            return table.game.answer(analysis)

    @router.post("/play_on")
    async def play_on(request: schema.Players) -> schema.Board:
        """Goes on from the position on show, with other players or in analysis."""
        with tables.claim(request.client_session_id) as table:
            game = await seated(table.game.position, request)
            rates = {**game.win_rates, **table.game.win_rates}
            table.game = dataclasses.replace(game, win_rates=rates).rated()
            return table.game.answer()

    @router.post("/load")
    async def load(request: schema.Load) -> schema.Board:
        """Starts an analysis of a record, in place of any other game of this id."""
        analysis = schema.Players(client_session_id=request.client_session_id, game_mode="analysis")
        with tables.claim_any(request.client_session_id):
            position, remark = await asyncio.to_thread(_read_position, request, shared)
            game = await seated(position, analysis, remark and f"{remark[0].upper()}{remark[1:]}.")
            tables.open(request.client_session_id, game)
        return game.answer()

    @router.post("/go_to")
    async def go_to(request: schema.GoTo) -> schema.Board:
        """In analysis, shows a position of the main line."""
        with tables.claim(request.client_session_id) as table:
            if table.game.mode != "analysis":
                raise HTTPException(409, "Only a game in analysis can be stepped through.")
            position = table.game.main.up_to(request.move_count)
            table.game = dataclasses.replace(table.game, position=position)
            return table.game.answer()

    @router.post("/review")
    async def review(request: schema.Search) -> schema.Board:
        """Searches every position of the main line, for its win rates and mistakes."""
        with tables.claim(request.client_session_id) as table:
            found = await shared.review(table.game.main, request.n_simulations)
            table.game = table.game.reviewed(found)
            return table.game.answer()

    return router


def _read_position(request: schema.Load, shared: SharedModel) -> tuple[Position, str | None]:
    if (request.text is None) == (request.base64 is None):
        raise UserError("give the record as text or as base64, and not both.")
    try:
        data = base64.b64decode(request.base64 or "", validate=True)
    except ValueError:
        raise UserError("base64 is not valid base64.") from None
    choices = Choices(usual=shared.rules(request.size, request.rule))
    found = records_in(request.text or data, choices)
    record = one_record("the record", found, request.number, choices)
    rules = shared.rules(record.game.size, record.game.rule)
    if (rules.in_a_row, rules.max_stones) != (record.game.in_a_row, record.game.max_stones):
        raise UserError("the record is of another kind of game than this model plays.")
    record, _, remark = judge([dataclasses.replace(record, game=rules)])[0]
    return Position(record), remark
