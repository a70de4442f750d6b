"""The server: the page, the API, and how refusals are answered."""

import contextlib
from collections.abc import AsyncIterator, Callable
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from azjax.drawing.text import printable
from azjax.engines.pool import Overloaded
from azjax.errors import UserError
from azjax.interfaces.web.routes import api_routes
from azjax.interfaces.web.schema import MAX_BODY_BYTES
from azjax.interfaces.web.shared_model import SharedModel
from azjax.interfaces.web.tables import Tables
from azjax.models.model import Model
from azjax.version import VERSION

STATIC = Path(__file__).with_name("static")


def create_app(model: Model, ready: Callable[[], None] = lambda: None) -> FastAPI:
    shared = SharedModel(model)

    @contextlib.asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        await shared.engine_for(shared.rules())
        ready()
        yield
        shared.pool.close()

    # FastAPI's own pages for the API would load scripts from another site.
    app = FastAPI(title="azjax", version=VERSION, lifespan=lifespan, docs_url=None, redoc_url=None)
    app.state.engine = shared
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)
    app.include_router(api_routes(shared, Tables()))
    app.mount("/static", StaticFiles(directory=STATIC))

    @app.get("/", response_class=FileResponse)
    async def page() -> FileResponse:
        """The board."""
        policy = {"Content-Security-Policy": "default-src 'self'", "Cache-Control": "no-cache"}
        return FileResponse(STATIC / "index.html", headers=policy)

    @app.exception_handler(UserError)
    async def mistaken(request: Request, error: UserError) -> JSONResponse:
        return _refusal(400, error.sentence[0].upper() + error.sentence[1:])

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        field = next((part for part in first["loc"][1:] if isinstance(part, str)), "The body")
        return _refusal(422, f"{field[:40]}: {first['msg']}.")

    @app.exception_handler(Overloaded)
    async def overloaded(request: Request, error: Overloaded) -> JSONResponse:
        return _refusal(503, "The server is busy; try again in a moment.", {"Retry-After": "2"})

    return app


def _refusal(status: int, reason: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": printable(reason)}, status, headers)
