"""The ledger: one row for every item found in a partition's files."""

import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pagemill.decoding import encodable
from pagemill.pipeline.bodies import Bodies
from pagemill.sources.listing import exists, locate
from pagemill.sources.model import Capture, Span
from pagemill.sources.reading import read_spans
from pagemill.stages.revisits import resolve_revisits
from pagemill.stages.work import Made, Row, Work
from pagemill.tasks.schema.text import storable

_COPIED = (
    *("id", "source", "url", "status", "error", "media_type", "sha256", "size_bytes", "fetched_at", "offset"),
    *("http_status", "truncated", "payload_digest"),
)
# The partition that this process read last, so that the next step of the run need not read it again.
_last_read: dict[tuple[str, str], Bodies] = {}


def capture_row(capture: Capture) -> Row:
    row = {name: getattr(capture, name) for name in _COPIED}
    row["kept"] = json.dumps(capture.kept) if capture.kept else None
    if question := capture.question:
        row |= {"question_id": question.id, "question": question.text, "page": question.page}
        row |= {"answers": list(map(storable, question.answers)), "question_types": list(map(storable, question.types))}
    return {name: storable(value) if isinstance(value, str) else value for name, value in row.items()}


def _read(work: Work, spans: list[Span], bodies: Bodies) -> Iterator[Capture]:
    return bodies.keep(read_spans(spans, work.project.root, work.dataset, work.project.state_dir))


def _gone(spans: list[Span], root: Path) -> set[str]:
    files = list({span.file for span in spans})
    with ThreadPoolExecutor(32) as threads:  # In a bucket each is a request.
        there = threads.map(lambda file: exists(file, root), files)
        return {file.name for file, found in zip(files, there, strict=True) if not found}


def _rehomed(rows: list[Row], spans: list[Span], root: Path) -> list[Row]:
    """The rows with `source` as it would be written now, for the project may have moved since."""
    places = {}
    for span in spans:
        place = encodable(locate(span.file.name, root))
        places[place] = places[encodable(span.file.name).rpartition("../")[2]] = place

    def place_now(source: str) -> str:
        parts = source.split("/")
        endings = ("/".join(parts[start:]) for start in range(len(parts)))
        return next((places[ending] for ending in endings if ending in places), source)

    return [row | {"source": place_now(row["source"])} for row in rows]


def _outliving(work: Work, key: str, spans: list[Span]) -> tuple[list[Row], list[Span]]:
    """The earlier rows of the files that have been deleted or have expired, and the spans that are left to read."""
    root, previous = work.project.root, work.previous("captures", key)[1] or work.retired("captures", key)
    gone = {name: encodable(locate(name, root)) for name in _gone(spans, root)} if previous else {}
    places = set(gone.values())
    kept = [row for row in _rehomed(previous, spans, root) if row["source"] in places] if gone else []
    kept_places = {row["source"] for row in kept}
    return kept, [span for span in spans if gone.get(span.file.name) not in kept_places]


def make_captures(work: Work, key: str, build_earlier: Callable[[str], None]) -> Made:
    kept, spans = _outliving(work, key, work.plan.spans(work.entry(key)))
    bodies, rows, revisits = Bodies(work.project.state_dir), [], []
    for capture in _read(work, spans, bodies):
        rows.append(capture_row(capture))
        if capture.revisit_of_url:
            revisits.append((rows[-1], capture.revisit_of_url))
    read = {row["id"] for row in rows}
    rows += (row for row in kept if row["id"] not in read)
    if work.dataset.task == "extract":
        resolve_revisits(work, key, rows, revisits, build_earlier)
    _last_read.clear()
    _last_read[work.store.files.url(work.store.origin), key] = bodies
    return Made(rows)


def bodies_of(work: Work, key: str, wanted: list[Row]) -> Bodies:
    """The bytes of these captures, less any whose file has gone or changed since."""
    bodies = _last_read.pop((work.store.files.url(work.store.origin), key), None)
    if bodies is None:
        bodies = Bodies(work.project.state_dir)
        for _ in _read(work, work.plan.spans(work.entry(key)) if wanted else [], bodies):
            pass
    found = ((row, bodies.by_id.get(row["id"])) for row in wanted)
    bodies.by_id = {row["id"]: body for row, body in found if body and body.sha256 == row["sha256"]}
    return bodies
