"""The pages: the list of datasets, a dataset's review, its report, and the form for the key."""

import hmac
import re
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader

from pagemill.project.model import Project
from pagemill.stages.definition import current_definition, pinned
from pagemill.store.dataset import DatasetStore
from pagemill.web.review.access import COOKIE, LOGIN, STATIC, session_of

router = APIRouter()
_templates = Environment(loader=PackageLoader("pagemill.web.review", "."), autoescape=True)
# A report holds its own styles and charts. Whatever it runs, it runs with no origin, and can send nothing.
_REPORT_POLICY = (
    "sandbox allow-scripts allow-popups allow-popups-to-escape-sandbox; default-src 'none'; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"
)


def _page(template: str, code: int = 200, **values: Any) -> Response:
    return HTMLResponse(_templates.get_template(template).render(static=STATIC, **values), code)


def login_page(target: str, refused: bool = False) -> Response:
    return _page("login.html.j2", 401, action=LOGIN, target=target, refused=refused)


def _no_dataset(project: Project) -> Response:
    return _page("datasets.html.j2", 404, datasets=project.settings.datasets, missing=True)


@router.post(LOGIN)
def login(request: Request, key: Annotated[str, Form()] = "", target: Annotated[str, Form()] = "") -> Response:
    api_key = request.app.state.api_key
    if api_key and not hmac.compare_digest(key.strip().encode(), api_key.encode()):
        return login_page(target, refused=True)
    response = RedirectResponse(target if re.fullmatch(r"/(review|reports)/[\w-]+", target) else "/review", 303)
    response.set_cookie(COOKIE, session_of(api_key or ""), httponly=True, samesite="lax")
    return response


@router.get("/")
def home(request: Request) -> Response:
    names = [*request.app.state.project.settings.datasets]
    first = request.app.state.first or (names[0] if len(names) == 1 else None)
    return RedirectResponse(f"/review/{first}") if first else datasets(request)


@router.get("/review/{name}")
def review(request: Request, name: str) -> Response:
    project: Project = request.app.state.project
    if name not in project.settings.datasets:
        return _no_dataset(project)
    return _page("review.html.j2", name=name, has_records="records" in project.dataset(name).chain)


@router.get("/review")
@router.get("/reports")
def datasets(request: Request) -> Response:
    return _page("datasets.html.j2", datasets=request.app.state.project.settings.datasets)


@router.get("/reports/{name}")
def report(request: Request, name: str) -> Response:
    project: Project = request.app.state.project
    if name not in project.settings.datasets:
        return _no_dataset(project)
    store = DatasetStore(project, name)
    if not store.has_report():
        from pagemill.report.build import build_report

        build_report(pinned(project, name, current_definition(project, name)), name)
    return HTMLResponse(store.files.read(store.report_file()), headers={"Content-Security-Policy": _REPORT_POLICY})
