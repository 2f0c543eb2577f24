"""One item as the review pages show it: each value of its records, with its evidence and its verdict."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice
from typing import Any

from pagemill.errors import UsageError
from pagemill.quality.corrections.cells import spelled
from pagemill.quality.corrections.fields import value_at
from pagemill.quality.corrections.giving import Judging, judgings
from pagemill.stages.evidence import evidence_as_said
from pagemill.status import Status
from pagemill.tasks.schema.shape import Kind
from pagemill.tasks.schema.text import Path
from pagemill.tasks.values.paths import value_text
from pagemill.web.review.desk import Desk
from pagemill.web.review.images import can_be_seen

Shown = dict[str, Any]
Evidence = dict[tuple[int, str], Shown]  # by index and field
_PAGE_COLUMNS = "page, status, error, width, height"
_PLACE = ("page", "start", "end", "box")


def shown(value: Any) -> str | None:
    """As text, since a browser would round a large integer."""
    return None if value is None else spelled(value)


def _gone() -> UsageError:
    return UsageError("That item is no longer in the tables.")


def judging_of(desk: Desk, key: str, id_: str) -> Judging:
    if desk.fields and (found := judgings(desk.fields, desk.store, key, [id_])):
        return found[id_]
    raise _gone()


def item_of(desk: Desk, key: str, id_: str) -> Shown:
    """`id_` may also be that of one page of a document, as a flagged page has."""
    pages = []
    if "markdown" in desk.work.tables:
        columns = f"capture_id, source, url, {_PAGE_COLUMNS}"
        pages = desk.rows_in("markdown", key, "id = $1 OR capture_id = $1", [id_], columns)
    found = judgings(desk.fields, desk.store, key, [id_]) if desk.fields else {}
    judging = found.get(id_)
    if not (judging or pages):
        raise _gone()
    names = ("capture_id", "source", "url", "status", "error")
    head = {name: getattr(judging.row, name) if judging else pages[0][name] for name in names}
    [capture] = desk.rows_in("captures", key, "id = ?", [head["capture_id"]], "question, media_type, page") or [{}]
    return head | {
        "partition": key,
        "id": id_,
        "question": capture.get("question"),
        "has_text": bool(pages),
        "has_image": can_be_seen(capture.get("media_type")),
        "pages": pages or [{"page": capture.get("page") or 1}],
        "values": values_of(desk, judging) if judging else [],
    }


def page_text(desk: Desk, key: str, capture_id: str, page: int | None) -> str:
    where = "capture_id = ? AND page IS NOT DISTINCT FROM ?"
    found = desk.rows_in("markdown", key, where, [capture_id, page], "markdown")
    return (found[0]["markdown"] or "") if found else ""


def values_of(desk: Desk, judging: Judging) -> list[Shown]:
    if judging.row.status is not Status.VALID:
        return []
    stored = desk.rows_in("evidence", judging.key, "id = ?", [judging.row.id])
    evidence = {(row["index"], row["field"]): row for row in stored}
    if outdated := [name for path in _paths(judging, ()) if (name := _outdated(judging, path, evidence))]:
        as_said = _evidence_as_said(desk, judging)
        evidence |= {name: as_said.get(name, {}) for name in outdated}
    return [_value(judging, path, evidence) for path in _paths(judging, ())]


def _outdated(judging: Judging, path: Path, evidence: Evidence) -> tuple[int, str] | None:
    """The value's name, if the table lacks it or still shows a verdict on it that has been undone."""
    name, said = judging.fields.name(path), value_at(judging.said, path)
    is_unjudged = isinstance(said, str | int | float) and not judging.standing(path)
    return name if is_unjudged and (name not in evidence or evidence[name]["verdict"]) else None


def _evidence_as_said(desk: Desk, judging: Judging) -> Evidence:
    try:
        rows = [row for row in desk.work.rows("extractions", judging.key) if row.id == judging.row.id]
        found = islice(evidence_as_said(desk.work, judging.key, rows), 1)
        return {(one.index, one.field): asdict(one) for _, _, own in found for one in own}
    except FileNotFoundError:  # The value can be judged without its place.
        return {}


def _paths(judging: Judging, path: Path) -> Iterator[Path]:
    """Empty values are among them, as the model may have missed one, and so are those that a person took out."""
    fields, both = judging.fields, (value_at(judging.before.value, path), value_at(judging.said, path))
    if (shape := fields.shape(path)) is None:
        return
    sizes = [len(one) for one in both if isinstance(one, list)]
    names = [*shape.properties, *(name for one in both if isinstance(one, dict) for name in one)]
    is_records = path == (fields.task.settings.records_from,)
    if not (names or is_records):  # A list too, so that it can be given whole.
        yield path
    for step in (*range(max(sizes, default=0)), *dict.fromkeys(names)):
        yield from _paths(judging, (*path, step))


def _value(judging: Judging, path: Path, evidence: Evidence) -> Shown:
    fields, value, standing = judging.fields, value_at(judging.before.value, path), judging.standing(path)
    index, field = fields.name(path)
    said, shape = value_at(judging.said, path), fields.shape(path)
    row = evidence.get((index, field), {})
    # The table may not have a correction yet. The place of what the model said then shows what was wrong.
    is_tidied = bool(row) and not standing and value == said  # A user's step may have changed it in the table.
    is_current = value is not None and (row.get("value") == value_text(value) or is_tidied)
    offered = [True, False] if shape and shape.kind is Kind.BOOLEAN else fields.choices(path)
    verdict = standing and standing.verdict
    sent_back = (one for one, _ in judging.before.sent_back if (one.index, one.field) == (index, field))
    earlier = next(sent_back, None)
    return {
        "index": index,
        "field": field,
        "shared": fields.is_shared(path),
        "kind": (shape.kind if shape else Kind.JSON).name.lower().replace("decimal", "number"),
        "description": shape and shape.description,
        "choices": list(map(spelled, offered)),
        "value": shown(value),
        "said": shown(said),
        "earlier": earlier and spelled(earlier.value),
        "verdict": verdict and {"token": verdict.token, "kind": verdict.kind, "audit": verdict.audit, "at": verdict.at},
        "confidence": row.get("confidence") if is_current and not row["verdict"] else None,
        "doubt": row.get("doubt") if is_current else None,
    } | {name: row.get(name) for name in _PLACE}
