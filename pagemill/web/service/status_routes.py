"""Readiness, metrics, and the pages for a browser."""

import asyncio
import secrets
from collections.abc import Iterable
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse
from jinja2 import Environment, PackageLoader
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from pagemill.convert.ocr.registry import check_ocr
from pagemill.tasks.registry import TASKS
from pagemill.web.service.messages import Health
from pagemill.web.service.page_routes import handlers_of
from pagemill.web.service.refusal import Refusal
from pagemill.web.service.responses import LEGACY_PREFIX, json_response

router = APIRouter()
_templates = Environment(loader=PackageLoader("pagemill.web.service", "."), autoescape=True)
_SERVING = ("ready", "standby")  # One on standby has lent its GPU to another, and takes it back when asked.


async def _health(request: Request, servers: Iterable[str]) -> Health:
    links, names = handlers_of(request).links, list(servers)
    states = await asyncio.gather(*(links[name].state() for name in names))
    ready = all(state in _SERVING for state in states)
    return Health(status="ready" if ready else "not_ready", servers=dict(zip(names, states, strict=True)))


@router.head("/health", include_in_schema=False)
@router.get("/health", response_model=Health, responses={503: {"model": Health}})
async def health(request: Request) -> Response:
    """200 once every model in use answers."""
    found = await _health(request, handlers_of(request).catalog.servers_in_use())
    return json_response(found, 200 if found.status == "ready" else 503)


@router.get(f"{LEGACY_PREFIX}suya_ocr_vllm/health/", include_in_schema=False)
@router.get(f"{LEGACY_PREFIX}suya_ocr_vllm/health")
async def legacy_health(request: Request) -> Response:
    """200 if OCR can be served, in the envelope that older clients expect."""
    settings = handlers_of(request).catalog.for_ocr()
    await asyncio.to_thread(check_ocr, settings)
    found = await _health(request, filter(None, [settings.ocr_server]))
    if found.status != "ready":
        raise Refusal(f"The OCR server is {found.servers[settings.ocr]}.", 503)
    return json_response({"code": 200, "message": "success", "data": found.model_dump()})


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    """Prometheus text."""
    return Response(generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_LATEST)


@router.get("/v1/datasets")
async def datasets(request: Request) -> dict[str, list[str]]:
    """The project's datasets, by task."""
    return {task: handlers_of(request).catalog.names(task) for task in TASKS}


def _page(template: str, **values: Any) -> Response:
    nonce = secrets.token_urlsafe()
    policy = (
        f"default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; frame-ancestors 'none'"
    )
    html = _templates.get_template(template).render(nonce=nonce, **values)
    return HTMLResponse(html, headers={"Content-Security-Policy": policy})


@router.get("/", include_in_schema=False)
async def home() -> Response:
    return _page("home.html.j2")


@router.get("/docs", include_in_schema=False)
async def docs(request: Request) -> Response:
    return _page("docs.html.j2", api=request.app.openapi())
