"""The server: the page, the API, and how refusals are answered."""

import asyncio
import concurrent.futures
import contextlib
from collections.abc import AsyncIterator, Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import anyio.to_thread
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import Headers
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from azjax.core.launching import MOST_THREADS
from azjax.drawing.text import printable
from azjax.engines.pool import Overloaded
from azjax.errors import UserError
from azjax.interfaces.web import schema
from azjax.interfaces.web.hosts import ANY, host_name, is_allowed
from azjax.interfaces.web.sessions.routes import session_routes
from azjax.interfaces.web.sessions.tables import Tables
from azjax.interfaces.web.shared_model import SharedModel
from azjax.interfaces.web.study.editing import editing_routes
from azjax.interfaces.web.study.thinking import thinking_routes
from azjax.models.model import Model
from azjax.version import VERSION

STATIC = Path(__file__).with_name("static")
STUDY = "/study"


def create_app(
    model: Model,
    ready: Callable[[], None] = lambda: None,
    hosts: Collection[str] = (ANY,),
    by_rule: Mapping[str, Model] | None = None,
) -> FastAPI:
    """`hosts` are the names that it answers to, beside those of loopback.

    `by_rule` has the models that play in place of `model` under some rules.
    """
    shared = SharedModel(model, by_rule)

    @contextlib.asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        _limit_threads()
        await shared.engine_for(shared.rules())
        ready()
        yield
        shared.pool.close()

    # FastAPI's own pages for the API would load scripts from another site.
    app = FastAPI(title="azjax", version=VERSION, lifespan=lifespan, docs_url=None, redoc_url=None)
    app.state.engine = shared
    app.add_middleware(_Door, hosts=hosts)
    app.include_router(session_routes(shared, Tables()), responses=schema.REFUSALS)
    for routes in (editing_routes(shared), thinking_routes(shared)):
        app.include_router(routes, prefix=STUDY, responses=schema.REFUSALS)
    app.mount("/static", _FreshFiles(directory=STATIC))

    @app.get("/", response_class=FileResponse)
    async def page() -> FileResponse:
        """The board."""
        policy = {"Content-Security-Policy": "default-src 'self'", "Cache-Control": "no-cache"}
        return FileResponse(STATIC / "index.html", headers=policy)

    @app.get("/options")
    async def options() -> schema.Options:
        """The sizes, rules and levels on offer, and the model's own size and rule."""
        return shared.options

    @app.exception_handler(UserError)
    async def mistaken(request: Request, error: UserError) -> JSONResponse:
        return _refusal(400, schema.as_sentence(error.sentence), argument=error.argument)

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        field = next((part for part in first["loc"][1:] if isinstance(part, str)), "The body")
        return _refusal(422, f"{field[:40]}: {first['msg']}.")

    @app.exception_handler(Overloaded)
    async def overloaded(request: Request, error: Overloaded) -> JSONResponse:
        return _refusal(503, schema.BUSY, {"Retry-After": "2"})

    return app


class _Door:
    """Turns away a request for another host, or one that is too large, before it is read."""

    def __init__(self, app: ASGIApp, hosts: Collection[str]) -> None:
        self._app, self._hosts = app, hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        host = Headers(scope=scope).get("host", "")
        if not is_allowed(host, self._hosts):
            name = host_name(host)[:255]
            reason = f"This server does not answer to {name!r}; start it with --allow-host {name}."
            return await _refusal(403, reason)(scope, receive, send)
        is_study = scope["path"].startswith(STUDY)
        limit = schema.MAX_STUDY_BODY_BYTES if is_study else schema.MAX_BODY_BYTES
        return await RequestBodyLimitMiddleware(self._app, limit)(scope, receive, send)


class _FreshFiles(StaticFiles):
    """The browser checks its copies, so that after an upgrade it mixes no old module with new."""

    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        response.headers["Cache-Control"] = "no-cache"
        return response


def _limit_threads() -> None:
    """Requests replay moves in the threads of FastAPI and of asyncio, which get half each."""
    anyio.to_thread.current_default_thread_limiter().total_tokens = MOST_THREADS // 2
    threads = concurrent.futures.ThreadPoolExecutor(MOST_THREADS // 2)
    asyncio.get_running_loop().set_default_executor(threads)


def _refusal(
    status: int, reason: str, headers: dict[str, str] | None = None, argument: str | None = None
) -> JSONResponse:
    refusal = schema.Refusal(detail=printable(reason), argument=argument)
    return JSONResponse(refusal.model_dump(exclude_none=True), status, headers)
