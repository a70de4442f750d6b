"""The /study routes that search. Each streams a JSON object a line, until the client hangs up."""

import asyncio
import functools
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from azjax.analysis.analysing import Analysis, Candidate, directed_turn
from azjax.analysis.lines import position_at
from azjax.analysis.solving import Solution, require_solvable
from azjax.analysis.study import Swap2Choice
from azjax.engines.pool import Overloaded
from azjax.errors import UserError
from azjax.interfaces.web import schema
from azjax.interfaces.web.documents import study_of
from azjax.interfaces.web.schema import BUSY, Update, as_sentence
from azjax.interfaces.web.shared_model import Listener, SharedModel
from azjax.records.swap2 import ANSWERS, choice_in

CANDIDATES = 5


class Updates(StreamingResponse):
    media_type = "application/x-ndjson"


def streaming_routes(shared: SharedModel) -> APIRouter:
    router = APIRouter()
    post = functools.partial(
        router.post, response_class=Updates, status_code=200, responses={200: {"model": Update}}
    )

    @post("/analyse")
    def analyse(request: schema.Analyse) -> Updates:
        """The evaluation of the node's position, a few times a second."""
        position = study_of(request, shared).position
        turn = directed_turn(position, request.exclude, request.only)

        async def work(listener: Listener) -> Update:
            analysis = await shared.analyse(position, request.simulations, listener, turn)
            return Update(done=True, evaluation=_evaluation(analysis))

        return _streamed(work)

    @post("/reply")
    def reply(request: schema.Reply) -> Updates:
        """The engine that is due thinks, and names its move. /study/play makes it."""
        study = study_of(request, shared)
        seat = study.engine_due
        if study.head is None or seat is None:
            raise UserError("it is not an engine's turn.")
        position = position_at(study.record, study.head)
        if study.swap2_at and len(position.moves) not in ANSWERS:
            raise UserError("an engine cannot take over in the middle of a step of swap2.")

        async def work(listener: Listener) -> Update:
            if study.swap2_at:
                stones = await shared.answer_swap2(position, seat, request.table, listener)
                made = choice_in(len(position.moves), stones)
                choice: Swap2Choice | None = made.colour if made else "add"
                return Update(
                    done=True, choice=choice if study.choices else None, moves=list(stones)
                )
            action, analysis = await shared.move(position, seat, request.table, listener)
            return Update(done=True, evaluation=_evaluation(analysis), moves=[action])

        return _streamed(work)

    @post("/solve")
    def solve(request: schema.Solve) -> Updates:
        """Looks for a forced result in the node's position. A proof comes as an evaluation."""
        position = study_of(request, shared).position
        position.require_unfinished()
        require_solvable(position.record.game)

        async def work(listener: Listener) -> Update:
            solution = await shared.solve(position, request.seconds, listener)
            verdict, *_ = solution.summary().splitlines()
            return Update(done=True, evaluation=_proof(solution), verdict=as_sentence(verdict))

        return _streamed(work)

    @post("/defences")
    def defences(request: schema.Solve) -> Updates:
        """The moves that meet the opponent's threat, the safest-looking first."""
        position = study_of(request, shared).position
        position.require_unfinished()
        require_solvable(position.record.game)

        async def work(listener: Listener) -> Update:
            found = await shared.defences(position, request.seconds, listener)
            verdict, *_ = found.summary().splitlines()
            moves = found.moves if found.threat else []
            return Update(done=True, verdict=as_sentence(verdict), defences=moves)

        return _streamed(work)

    return router


def _streamed(work: Callable[[Listener], Coroutine[Any, Any, Update]]) -> Updates:
    async def lines() -> AsyncIterator[str]:
        loop, updates = asyncio.get_running_loop(), asyncio.Queue[Update | None]()

        def send(update: Update | None) -> None:
            loop.call_soon_threadsafe(updates.put_nowait, update)

        listener = Listener(
            compiling=lambda is_compiling: send(Update(compiling=is_compiling)),
            thinking=lambda analysis: send(Update(evaluation=_evaluation(analysis))),
        )
        task = asyncio.create_task(work(listener))
        task.add_done_callback(lambda _: send(None))
        try:
            while update := await updates.get():
                yield _line(update)
            yield _line(task.result())
        except UserError as error:
            yield _line(Update(error=as_sentence(error.sentence)))
        except Overloaded:
            yield _line(Update(error=BUSY, busy=True))
        finally:
            task.cancel()

    return Updates(lines(), headers={"X-Accel-Buffering": "no"})  # Or nginx would hold lines back.


def _line(update: Update) -> str:
    return update.model_dump_json(exclude_defaults=True) + "\n"


def _evaluation(analysis: Analysis) -> schema.Evaluation:
    size = analysis.position.game.size
    tried = [move for move in analysis.moves if move.visits or move.proven or move is analysis.best]
    return schema.Evaluation(
        value=min(max(analysis.value, -1), 1),
        win_rate=analysis.win_rate,
        proven=analysis.proven,
        plies=analysis.plies,
        simulations=sum(move.visits for move in analysis.moves),
        candidates=[schema.Candidate.of(move, size) for move in tried[:CANDIDATES]],
        directed=analysis.directed,
    )


def _proof(solution: Solution) -> schema.Evaluation | None:
    if not solution.line:
        return None
    value = 1.0 if solution.result == "win" else -1.0
    best = Candidate(solution.line[0], 0, 0.0, value, True, solution.line)
    return _evaluation(Analysis(solution.position, value, True, [best], plies=solution.plies))
