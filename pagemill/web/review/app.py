"""The app that serves a project's review pages and its reports. Its paths begin with /review or /reports."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from pagemill.errors import PagemillError, UsageError
from pagemill.project.model import Project
from pagemill.web.review import api_routes, page_routes
from pagemill.web.review.access import STATIC, is_admitted, refusal
from pagemill.web.review.desk import Desks

_MOST_BODY_BYTES = 1_000_000
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def _error(message: str, code: int) -> Response:
    return JSONResponse({"error": message}, code)


async def _failed(_: Request, error: Exception) -> Response:
    return _error(str(error), 400 if isinstance(error, UsageError) else 500)


async def _malformed(_: Request, error: Any) -> Response:
    first = error.errors()[0]
    return _error(f"`{first['loc'][-1]}` is wrong: {first['msg']}.", 400)


def _turned_away(request: Request, api_key: str | None) -> Response | None:
    if cause := refusal(request, api_key):
        return _error(cause, 403)
    if not is_admitted(request, api_key):
        if "text/html" in request.headers.get("accept", ""):
            return page_routes.login_page(request.url.path)
        return _error("Send the API key as `Authorization: Bearer KEY`, or reload the page to enter it.", 401)
    length = request.headers.get("content-length", "")
    if request.method == "POST" and not (length.isdecimal() and int(length) <= _MOST_BODY_BYTES):
        return _error(f"A request states its length, and has at most {_MOST_BODY_BYTES:,} bytes.", 413)
    return None


def create_app(project: Project, api_key: str | None = None, first: str | None = None) -> FastAPI:
    """Without a key it answers only at localhost. `first` is the dataset that / leads to."""
    desks = Desks(project)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        await asyncio.to_thread(desks.close)

    handlers = {PagemillError: _failed, RequestValidationError: _malformed}
    app = FastAPI(openapi_url=None, lifespan=lifespan, exception_handlers={**handlers})
    app.state.project, app.state.api_key, app.state.first = project, api_key, first
    app.state.desks, app.state.audits = desks, {}
    app.mount(STATIC, StaticFiles(directory=Path(__file__).parent / "static"))
    app.include_router(page_routes.router)
    app.include_router(api_routes.router)

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        response = _turned_away(request, api_key) or await answer(request)
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    return app
