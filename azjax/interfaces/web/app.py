"""The server: the page, the API, and how refusals are answered."""

import asyncio
import concurrent.futures
import contextlib
from collections.abc import AsyncIterator, Callable, Collection, Mapping
from pathlib import Path
from types import FrameType
from typing import Any

import anyio.to_thread
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from azjax.core.launching import MOST_THREADS
from azjax.engines.pool import Overloaded
from azjax.errors import UserError
from azjax.interfaces.web import schema
from azjax.interfaces.web.editing import editing_routes
from azjax.interfaces.web.hosts import ANY, HostCheck
from azjax.interfaces.web.session_routes import session_routes
from azjax.interfaces.web.shared_model import SharedModel
from azjax.interfaces.web.streaming import streaming_routes
from azjax.models.model import Model
from azjax.version import VERSION

STATIC = Path(__file__).with_name("static")


def create_app(
    model: Model,
    ready: Callable[[], None] = lambda: None,
    hosts: Collection[str] = (ANY,),
    by_rule: Mapping[str, Model] | None = None,
) -> FastAPI:
    """The page and the routes, around one model.

    Args:
        ready: is called once it answers. The model's own game is then still compiling.
        hosts: the names to answer to, beside those of loopback. See `HostCheck`.
        by_rule: the models that play in place of `model` under some rules.
    """
    shared = SharedModel(model, by_rule)

    @contextlib.asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        _limit_threads()
        # The page can be opened, and a first move thought about, while this compiles.
        compiling = asyncio.create_task(shared.warm_up())
        ready()
        yield
        compiling.cancel()
        shared.pool.close()

    # FastAPI's own pages for the API would load scripts from another site.
    app = FastAPI(title="azjax", version=VERSION, lifespan=lifespan, docs_url=None, redoc_url=None)
    app.state.engine = shared
    app.add_middleware(RequestBodyLimitMiddleware, schema.MAX_BODY_BYTES)
    app.add_middleware(HostCheck, hosts)
    app.include_router(session_routes(shared), responses=schema.REFUSALS)
    for routes in (editing_routes(shared), streaming_routes(shared)):
        app.include_router(
            routes,
            prefix="/study",
            responses=schema.REFUSALS,
            max_body_size=schema.MAX_STUDY_BODY_BYTES,
        )
    app.mount("/static", _RevalidatedFiles(directory=STATIC))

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
        return schema.refusal(400, schema.as_sentence(error.sentence), argument=error.argument)

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        field = next((part for part in first["loc"][1:] if isinstance(part, str)), "The body")
        return schema.refusal(422, f"{field[:40]}: {first['msg']}.")

    @app.exception_handler(Overloaded)
    async def overloaded(request: Request, error: Overloaded) -> JSONResponse:
        return schema.refusal(503, schema.BUSY, {"Retry-After": "2"})

    return app


class Server(uvicorn.Server):
    """uvicorn waits for the answers under way before it exits, so Ctrl-C ends their searches."""

    def __init__(self, app: FastAPI) -> None:
        super().__init__(uvicorn.Config(app, log_level="warning"))
        self._shared = app.state.engine

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._shared.is_closing = True
        super().handle_exit(sig, frame)


class _RevalidatedFiles(StaticFiles):
    """The browser checks its copies, so that after an upgrade it mixes no old module with new."""

    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        response.headers["Cache-Control"] = "no-cache"
        return response


def _limit_threads() -> None:
    """More than `MOST_THREADS` threads in JAX at once can deadlock it.

    Requests replay moves in the threads of FastAPI and of asyncio, which get half each.
    """
    anyio.to_thread.current_default_thread_limiter().total_tokens = MOST_THREADS // 2
    threads = concurrent.futures.ThreadPoolExecutor(MOST_THREADS // 2)
    asyncio.get_running_loop().set_default_executor(threads)
