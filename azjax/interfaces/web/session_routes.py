"""The routes with sessions. Each route's docstring is its OpenAPI description."""

import asyncio
import dataclasses

from fastapi import APIRouter, HTTPException

from azjax.analysis.analysing import directed_turn
from azjax.analysis.lines import with_game
from azjax.analysis.study import Seat, Seats, Study
from azjax.errors import UserError
from azjax.interfaces.web import schema
from azjax.interfaces.web.documents import chosen_game
from azjax.interfaces.web.sessions import SessionGame, SessionStore, study_at
from azjax.interfaces.web.shared_model import SharedModel
from azjax.records.record import Record, action_at


def session_routes(shared: SharedModel) -> APIRouter:
    router, sessions = APIRouter(), SessionStore()

    async def started(
        record: Record, players: schema.Players, remark: str | None = None
    ) -> SessionGame:
        """At the record's end; against a person, after the engine's move if that is due."""
        study = await asyncio.to_thread(study_at, record, record.moves, _seats(players))
        note = " ".join(filter(None, [remark, shared.caution(record.game)]))
        game = SessionGame(study, players, note or None)
        if players.game_mode == "human_vs_ai" and study.engine_due:
            return await engine_moved(game)
        position = study.position
        return game if position.result else game.rated(await shared.analyse(position, 0))

    async def engine_moved(game: SessionGame) -> SessionGame:
        """After the engine's move, if one is due."""
        if not (seat := game.study.engine_due):
            return game
        action, analysis = await shared.move(game.study.position, seat, game.number)
        game = game.changed(lambda study: study.playing(action))
        after = game.study.position
        if after.moves[-1] == analysis.best.move:  # not a slip, so the value still holds
            game = game.rated(dataclasses.replace(analysis, position=after, value=-analysis.value))
        return game.rated(analysis)

    @router.post("/new_game")
    async def new_game(request: schema.NewGame) -> schema.Board:
        """Starts a game, in place of any other of this id. An engine with Black moves at once."""
        rules = shared.rules(request.size, request.rule)
        with sessions.lock_if_open(request.client_session_id):
            await shared.engine_for(rules)
            game = await started(Record(rules, ()), request)
            sessions.open(request.client_session_id, game)
        return game.answer()

    @router.post("/make_move")
    async def make_move(request: schema.Move) -> schema.Board:
        """A person's move, and the engine's reply. In analysis, a move for either colour."""
        with sessions.lock(request.client_session_id) as session:
            game, position = session.game, session.game.study.position
            if game.players.game_mode == "ai_vs_ai":
                raise HTTPException(409, "It is not your turn: two engines are playing this game.")
            if request.move_count not in (None, len(position.moves)):
                raise HTTPException(409, "That move is out of turn: the game has moved on.")
            action = action_at(request.x, request.y, position.game.size)
            return session.keep(
                await engine_moved(game.changed(lambda study: study.playing(action)))
            )

    @router.post("/ai_vs_ai_step")
    async def ai_vs_ai_step(request: schema.InGame) -> schema.Board:
        """One move of a game between two engines."""
        with sessions.lock(request.client_session_id) as session:
            if session.game.players.game_mode != "ai_vs_ai":
                raise HTTPException(409, "This is not a game between two engines.")
            if session.game.study.position.result:
                raise UserError("the game is over.")
            return session.keep(await engine_moved(session.game))

    @router.post("/state")
    async def state(request: schema.InGame) -> schema.Board:
        """The position, once any request under way has finished."""
        session = sessions.find(request.client_session_id)
        await session.idle.wait()
        return session.game.answer()

    @router.post("/undo")
    async def undo(request: schema.InGame) -> schema.Board:
        """Takes back a move; against the engine, its reply too."""
        with sessions.lock(request.client_session_id) as session:
            return session.keep(session.game.changed(Study.taken_back))

    @router.post("/hint")
    async def hint(request: schema.Hint) -> schema.Board:
        """The position, with the engine's candidates."""
        with sessions.lock(request.client_session_id) as session:
            game, position = session.game, session.game.study.position
            turn = directed_turn(position, request.exclude, request.only)
            analysis = await shared.analyse(position, request.n_simulations, turn=turn)
            # A directed search's value is not the position's.
            return session.keep(game if analysis.directed else game.rated(analysis), analysis)

    @router.post("/play_on")
    async def play_on(request: schema.Players) -> schema.Board:
        """Goes on from the position on show, with other players or in analysis."""
        with sessions.lock(request.client_session_id) as session:
            study = session.game.study
            reopened = dataclasses.replace(study.record, result=None)
            game = await started(with_game(reopened, study.position.record.moves), request)
            rates = {**game.win_rates, **session.game.win_rates}
            return session.keep(dataclasses.replace(game, win_rates=rates).rated())

    @router.post("/load")
    async def load(request: schema.Load) -> schema.Board:
        """Starts an analysis of a record, in place of any other game of this id."""
        players = schema.Players(client_session_id=request.client_session_id, game_mode="analysis")
        with sessions.lock_if_open(request.client_session_id):
            record, remark = await asyncio.to_thread(chosen_game, request, shared)
            game = await started(record, players, remark)
            sessions.open(request.client_session_id, game)
        return game.answer()

    @router.post("/go_to")
    async def go_to(request: schema.GoTo) -> schema.Board:
        """In analysis, shows a position of the main line."""
        with sessions.lock(request.client_session_id) as session:
            game = session.game
            if game.players.game_mode != "analysis":
                raise HTTPException(409, "Only a game in analysis can be stepped through.")
            return session.keep(game.showing(game.end.up_to(request.move_count).record.moves))

    @router.post("/review")
    async def review(request: schema.Search) -> schema.Board:
        """Searches every position of the main line, for its win rates and mistakes."""
        with sessions.lock(request.client_session_id) as session:
            found = await shared.review(session.game.end, request.n_simulations)
            mistakes = [schema.Mistake.of(move) for move in found.mistakes]
            game = session.game.rated(*found.analyses)
            return session.keep(dataclasses.replace(game, mistakes=mistakes))

    return router


def _seats(request: schema.Players) -> Seats:
    person, engine = Seat("person"), Seat("azjax", request.level, request.n_simulations)
    if request.game_mode == "analysis":
        return person, person
    if request.game_mode == "human_vs_ai":
        return (person, engine) if request.human_color == "black" else (engine, person)
    if request.ai2_level or request.ai2_simulations:
        return engine, Seat("azjax", request.ai2_level or "full", request.ai2_simulations)
    return engine, engine
