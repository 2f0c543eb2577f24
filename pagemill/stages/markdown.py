"""One row of text for each capture, or for each page of a PDF or TIFF."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext

from pagemill.blocking import run_async
from pagemill.convert.page_text import PageText
from pagemill.digest import page_id
from pagemill.gateway.client import GatewayClient
from pagemill.gateway.types import Endpoint
from pagemill.pipeline.bodies import Body
from pagemill.pipeline.convert import convert_scans, convert_web_pages, is_scan
from pagemill.project.dataset import DatasetSettings
from pagemill.project.model import Project
from pagemill.stages.captures import bodies_of
from pagemill.stages.work import Made, Row, Work
from pagemill.status import Status
from pagemill.store.locks import conversion_turn
from pagemill.store.redo import Redo
from pagemill.tasks.schema.text import storable

GONE = "its source file has gone or changed since it was captured"


def by_capture(rows: Iterable[Row]) -> dict[str, list[Row]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row["capture_id"]].append(row)
    return dict(grouped)


def page_rows(capture: Row, pages: list[Row]) -> list[Row]:
    """These pages as the rows of this capture. A warning on the capture, such as a truncated record, is passed on."""
    own = {name: capture[name] for name in ("source", "url", "fetched_at")} | {"capture_id": capture["id"]}
    return [
        page
        | own
        | {
            "id": page_id(capture["id"], page.get("page") or 1, len(pages)),
            "error": page.get("error") or capture["error"],
        }
        for page in pages
    ]


def _row(page: PageText, body: Body) -> Row:
    row = {"status": page.status, "error": page.error and storable(page.error), "sha256": body.sha256}
    row |= {"markdown": page.markdown, "converter": page.converter, "page": None}
    if is_scan(body):
        row |= {
            "page": page.page,
            "blocks": page.blocks,
            "width": page.width,
            "height": page.height,
            "flags": page.flags,
        }
    return row


def convert_bodies(
    bodies: dict[str, Body],
    dataset: DatasetSettings,
    project: Project,
    lease: Callable[[str], AbstractContextManager[Endpoint]],
    partition: str | None = None,
    fresh: bool = False,
) -> tuple[dict[str, list[Row]], Row]:
    """The pages of each capture, and the provenance of its OCR server if one was used."""
    web = {id_: body for id_, body in bodies.items() if not is_scan(body)}
    scans = {id_: body for id_, body in bodies.items() if is_scan(body)}
    with conversion_turn(project) if web else nullcontext():
        converted = convert_web_pages([*web.values()], dataset, project.root)
    pages = {id_: [page] for id_, page in zip(web, converted, strict=True)}
    provenance: Row = {}

    async def through(endpoint: Endpoint) -> list[list[PageText]]:
        async with GatewayClient(endpoint) as client:
            provenance["server"] = client.info.manifest
            return await convert_scans([*scans.values()], dataset, client, partition, fresh)

    if scans and dataset.ocr_server:
        with lease(dataset.ocr_server) as endpoint:
            pages |= zip(scans, run_async(through(endpoint)), strict=True)
    elif scans:
        pages |= zip(scans, run_async(convert_scans([*scans.values()], dataset)), strict=True)
    return {id_: [_row(page, bodies[id_]) for page in found] for id_, found in pages.items()}, provenance


def _same_bytes(captures: Iterable[Row], rows: list[Row]) -> dict[str, list[Row]]:
    known = by_capture(rows)
    return {
        capture["id"]: known[capture["id"]]
        for capture in captures
        if capture["id"] in known and known[capture["id"]][0]["sha256"] == capture["sha256"]
    }


def make_markdown(work: Work, key: str, redo: Redo, build_earlier: Callable[[str], None]) -> Made:
    captures = work.store.read("captures", key).to_pylist()
    usable = [row for row in captures if row["status"] == Status.OK and not row["revisit_of"]]
    footer, previous = work.previous("markdown", key)
    pages = _same_bytes(usable, previous)
    wanted = [
        row for row in usable if row["id"] not in pages or row["id"] in redo.convert or "markdown" in redo.refresh
    ]
    bodies = bodies_of(work, key, wanted)
    converted, provenance = convert_bodies(
        bodies.by_id, work.dataset, work.project, work.lease, key, bool(redo.convert)
    )
    pages |= converted
    if lost := [row for row in wanted if row["id"] not in pages]:
        pages |= _same_bytes(lost, work.retired("markdown", key))  # Text from an earlier converter beats none.
    pages |= _revisited(work, key, captures, pages, build_earlier)
    rows = []
    for capture in captures:
        unusable = (
            {"status": Status.UNREADABLE, "error": GONE}
            if capture["status"] == Status.OK
            else {"status": capture["status"]}
        )
        rows += page_rows(capture, pages.get(capture["id"]) or [unusable])
    return Made(rows, footer.provenance | provenance | {"converter": work.code("markdown")})


def _revisited(
    work: Work, key: str, captures: list[Row], here: dict[str, list[Row]], build_earlier: Callable[[str], None]
) -> dict[str, list[Row]]:
    pages = {}
    for partition in sorted({row["revisit_partition"] for row in captures if row["revisit_of"]}):
        if partition != key:
            build_earlier(partition)
        known = here if partition == key else by_capture(work.store.read("markdown", partition).to_pylist())
        revisits = (row for row in captures if row["revisit_partition"] == partition)
        pages |= {row["id"]: known.get(row["revisit_of"], []) for row in revisits}
    return pages
