"""What the review page asks for and sends."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from pagemill.errors import UsageError
from pagemill.quality.corrections.cells import Cell, read_typed
from pagemill.quality.corrections.fields import Refused
from pagemill.quality.corrections.giving import Judging
from pagemill.quality.corrections.log import Dismissal, Undo, Verdict, in_force
from pagemill.tasks.schema.text import Path
from pagemill.web.review import images, items, queue
from pagemill.web.review.audit import Audit
from pagemill.web.review.desk import Desk

router = APIRouter(prefix="/review/{name}/api")
_KEY = r"^\w[\w-]{0,60}$"  # It becomes part of a path.
_Key = Annotated[str, Query(pattern=_KEY)]


def _desk(request: Request, name: str) -> Desk:
    return request.app.state.desks.of(name)


_Desk = Annotated[Desk, Depends(_desk)]


def _audit(request: Request, desk: _Desk) -> Audit:
    return request.app.state.audits.setdefault(desk.name, Audit(desk))


_Audit = Annotated[Audit, Depends(_audit)]


class _InPartition(BaseModel):
    partition: str = Field(pattern=_KEY)


class Judged(_InPartition):
    id: str
    index: int = Field(ge=0)
    field: str
    action: Literal["accept", "correct", "absent", "unsure"]
    text: str = ""
    shown: str | None  # the value that the person saw
    audit_of: str | None = None  # the field that the audit draws from, or "" for all


class Dismissed(_InPartition):
    id: str = Field(max_length=64)
    doubt: str = Field(max_length=64)


class Undone(_InPartition):
    token: str


@router.get("/queue")
def doubts(desk: _Desk, field: str = "", site: str = "", limit: Annotated[int, Query(ge=1, le=20_000)] = 100) -> Any:
    return queue.doubts(desk, field, site, limit) | {"unmade": desk.unmade(), "waiting": len(desk.waiting)}


@router.get("/choices")
def choices(desk: _Desk) -> Any:
    return queue.choices(desk)


@router.get("/find")
def find(desk: _Desk, text: str = "") -> Any:
    return {"entries": queue.find(desk, text)}


@router.get("/draws")
def draws(audit: _Audit, field: str = "") -> Any:
    return {"entries": audit.hand(field)}


@router.get("/standing")
def standing(audit: _Audit) -> Any:
    return audit.standing()


@router.get("/item")
def item(desk: _Desk, partition: _Key, id: str) -> Any:
    return items.item_of(desk, partition, id)


@router.get("/text")
def text(desk: _Desk, partition: _Key, capture_id: str, page: int | None = None) -> Any:
    return items.page_text(desk, partition, capture_id, page)


@router.get("/image")
def image(desk: _Desk, partition: _Key, capture_id: str, page: int = 1) -> Response:
    return Response(images.page_image(desk, partition, capture_id, page), media_type="image/jpeg")


@router.post("/verdict")
def verdict(desk: _Desk, audit: _Audit, judged: Judged) -> Any:
    with desk.writing:
        judging = items.judging_of(desk, judged.partition, judged.id)
        try:
            path = judging.path(judged.index, judged.field)
            if items.shown(judging.value(path)) != judged.shown:
                changed = f"{judged.field} was changed in another window or by a run, so nothing was saved. Look again."
                return JSONResponse({"error": changed}, 409)
            given = _give(judging, path, judged, audit)
            if problem := judging.misfit():
                raise Refused(problem)
        except Refused as refusal:
            raise UsageError(refusal.sentence[:1].upper() + refusal.sentence[1:]) from None
        desk.log(judged.partition, judging.new)
    return {"token": given.token, "item": items.item_of(desk, judged.partition, judged.id)}


def _give(judging: Judging, path: Path, judged: Judged, audit: Audit) -> Verdict:
    """Only a value that was dealt counts as audited."""
    is_drawn = judged.audit_of is not None and audit.has_dealt(judged.audit_of, judged.id, judged.index, judged.field)
    if judged.action == "unsure":
        if not is_drawn:
            raise Refused("that value is no open draw of the audit")
        return judging.pass_over(path)
    value = judging.value(path)
    if judged.action != "accept":
        value = read_typed(judging.fields, Cell(judged.text, path, value)) if judged.action == "correct" else None
    return judging.give(path, value, is_drawn)


@router.post("/dismiss")
def dismiss(desk: _Desk, seen: Dismissed) -> Any:
    desk.work.entry(seen.partition)
    entry = Dismissal(partition=seen.partition, id=seen.id, dismisses=seen.doubt)
    desk.log(seen.partition, [entry])
    return {"token": entry.token}


@router.post("/undo")
def undo(desk: _Desk, audit: _Audit, undone: Undone) -> Any:
    with desk.writing:
        entries = in_force(desk.store, undone.partition)
        if any(isinstance(entry, Verdict) and undone.token in entry.replaces for entry in entries):
            return JSONResponse({"error": "That value has been judged again since, so nothing was undone."}, 409)
        if any(entry.token == undone.token for entry in entries):
            desk.log(undone.partition, [Undo(partition=undone.partition, undoes=undone.token)])
    audit.forget()
    return {}


@router.post("/report")
def report(desk: _Desk) -> Any:
    """The report learns from the labels, and holds the tables to what they show."""
    from pagemill.report.build import build_report

    build_report(desk.work.project, desk.name)
    return {}
