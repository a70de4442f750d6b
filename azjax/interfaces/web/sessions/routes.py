"""The routes that keep a game. Each route's docstring is its OpenAPI description."""

import asyncio
import dataclasses

from fastapi import APIRouter, HTTPException

from azjax.analysis.position import Position
from azjax.analysis.study import Seat, Seats
from azjax.errors import UserError
from azjax.interfaces.web.opening import chosen_game
from azjax.interfaces.web.schema import as_sentence
from azjax.interfaces.web.sessions import schema
from azjax.interfaces.web.sessions.game import WebGame
from azjax.interfaces.web.sessions.tables import Tables
from azjax.interfaces.web.shared_model import SharedModel
from azjax.records.record import Record


def session_routes(shared: SharedModel, tables: Tables) -> APIRouter:
    router = APIRouter()

    async def seated(
        position: Position, request: schema.Players, remark: str | None = None
    ) -> WebGame:
        """The game with these players, after the engine's move if that is due."""
        notes = remark and as_sentence(remark), shared.caution(position.record.game)
        game = WebGame(
            position=position,
            main=position,
            mode=request.game_mode,
            person=request.human_color,
            seats=_seats(request),
            note=" ".join(filter(None, notes)) or None,
        )
        if game.mode == "human_vs_ai" and game.engine_due:
            return await engine_moved(game)
        return game if position.result else game.rated(await shared.analyse(position, 0))

    async def engine_moved(game: WebGame) -> WebGame:
        assert game.engine_due
        action, analysis = await shared.move(game.position, game.engine_due, game.number)
        after = game.after(action)
        if after.position.moves[-1] == analysis.best.move:  # not a slip, so the value still holds
            after = after.rated(
                dataclasses.replace(analysis, position=after.position, value=-analysis.value)
            )
        return after.rated(analysis)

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
            table.game = await engine_moved(game) if game.engine_due else game
            return table.game.answer()

    @router.post("/ai_vs_ai_step")
    async def ai_vs_ai_step(request: schema.InGame) -> schema.Board:
        """One move of a game between two engines."""
        with tables.claim(request.client_session_id) as table:
            if table.game.mode != "ai_vs_ai":
                raise HTTPException(409, "This is not a game between two engines.")
            if table.game.position.result:
                raise UserError("the game is over.")
            table.game = await engine_moved(table.game)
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
            record, _, remark = await asyncio.to_thread(chosen_game, request, shared)
            main_line = await asyncio.to_thread(Position, dataclasses.replace(record, tree=None))
            game = await seated(main_line, analysis, remark)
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


def _seats(request: schema.Players) -> Seats | None:
    if request.game_mode == "analysis":
        return None
    engine = Seat("azjax", request.level, request.n_simulations)
    if request.game_mode == "human_vs_ai":
        person = Seat("person")
        return (person, engine) if request.human_color == "black" else (engine, person)
    if request.ai2_level or request.ai2_simulations:
        return engine, Seat("azjax", request.ai2_level or "full", request.ai2_simulations)
    return engine, engine
