"""The FastAPI app."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from pagemill import __version__
from pagemill.convert.html.convert import convert_html
from pagemill.project.model import Project
from pagemill.store.scratch_files import sweep_scratch
from pagemill.web.service import chat_routes, page_routes, status_routes
from pagemill.web.service.admission import Admission, Room
from pagemill.web.service.handlers import Handlers
from pagemill.web.service.metrics import Metrics
from pagemill.web.service.openapi import request_schemas
from pagemill.web.service.refusal import Refusal
from pagemill.web.service.responses import refusal_response
from pagemill.web.service.settings import ServiceSettings
from pagemill.web.service.submissions import read_submission
from pagemill.workers import Workers, shared_workers

_WARM_TIMEOUT_S = 60


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        if not self.openapi_schema:
            document = super().openapi()
            document["components"]["schemas"] |= request_schemas()
            document["components"]["securitySchemes"] = {"api_key": {"type": "http", "scheme": "bearer"}}
            document["security"] = [{}, {"api_key": []}]
        return super().openapi()


async def _no_route(request: Request, error: Any) -> Response:
    refusal = Refusal(f"{error.detail}; /docs lists the routes.", error.status_code)
    return refusal_response(request.url.path, refusal)


async def _bad_parameter(request: Request, error: Any) -> Response:
    first = error.errors()[0]
    return refusal_response(request.url.path, Refusal(f"`{first['loc'][-1]}` is wrong: {first['msg']}."))


async def _warm(workers: Workers, function: Callable[..., Any]) -> None:
    """Sending a function makes a worker start and import it, which the first requests should not wait for."""
    await asyncio.gather(*(workers.call(callable, function, _WARM_TIMEOUT_S) for _ in range(min(workers.size, 8))))


def create_app(project: Project, settings: ServiceSettings) -> FastAPI:
    metrics = Metrics()
    handlers = Handlers(project, settings, metrics)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        sweep_scratch(project.state_dir)
        for name in handlers.catalog.servers_in_use():
            handlers.links[name].connect()
        await asyncio.gather(
            _warm(handlers.intake.workers, read_submission),
            _warm(shared_workers(), convert_html),
        )
        yield
        await handlers.close()

    app = _App(
        title="Pagemill",
        version=__version__,
        description="The backfill's pipeline, one page at a time.",
        docs_url=None,  # FastAPI's own pages load their scripts from a CDN.
        redoc_url=None,
        lifespan=lifespan,
        exception_handlers={HTTPException: _no_route, RequestValidationError: _bad_parameter},
    )
    app.state.handlers, app.state.metrics = handlers, metrics
    for routes in (page_routes, chat_routes, status_routes):
        app.include_router(routes.router)
    slots = sum(
        server.max_in_flight * (len(server.url) if server.url else server.replicas)
        for server in project.settings.servers.values()
    )
    app.add_middleware(Admission, room=Room(settings, slots, project.state_dir / "scratch", metrics), metrics=metrics)
    return app
