"""The picture of a page, made from its source file. Nothing that a user captured is ever served as it is."""

import hashlib
import io
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pagemill.blob import Blob
from pagemill.convert.kinds import PAGED
from pagemill.convert.settings import ScanSettings
from pagemill.errors import ItemError, PagemillError, UsageError
from pagemill.pipeline.pages import GONE
from pagemill.pipeline.scratch import Scratch
from pagemill.rows import CaptureRow
from pagemill.sources.media import KINDS
from pagemill.sources.reading import read_spans
from pagemill.stages.work import Work
from pagemill.web.review.desk import Desk
from pagemill.workers import shared_workers

_PIXELS, _DPI, _QUALITY = 4_000_000, 150, 85


@dataclass(frozen=True)
class _Job:
    blob: Blob
    page: int
    rotation: int | None  # None for a page that an earlier release read, which did not keep it
    settings: ScanSettings


def can_be_seen(media_type: str | None) -> bool:
    return KINDS.get(media_type or "") in PAGED


def page_image(desk: Desk, key: str, capture_id: str, page: int) -> bytes:
    """A JPEG of the upright page."""
    captures = [CaptureRow(**row) for row in desk.rows_in("captures", key, "id = ?", [capture_id])]
    if not (captures and can_be_seen(captures[0].media_type)):
        raise UsageError("That item has no picture.")
    rotation = 0
    if "markdown" in desk.work.tables:
        read = desk.rows_in("markdown", key, "capture_id = ? AND page = ?", [capture_id, page], "rotation")
        rotation = read[0]["rotation"] if read else 0
    work, scratch = desk.work.owner("captures"), Scratch(desk.work.project.state_dir)
    try:
        job = _Job(_bytes_of(work, key, captures[0], scratch), page, rotation, work.dataset.for_worker())
        [image] = shared_workers().map(_render, [job], work.dataset.page_timeout_s)
        if isinstance(image, ItemError):
            raise image
    except ItemError as error:
        raise UsageError(f"The page cannot be shown: {error}.") from None
    return image


def _bytes_of(work: Work, key: str, capture: CaptureRow, scratch: Scratch) -> Blob:
    with suppress(OSError), open(capture.source, "rb") as file:
        if file.seek(0, io.SEEK_END) == capture.size_bytes:
            file.seek(0)
            if hashlib.file_digest(file, "sha256").hexdigest() == capture.sha256:
                return Blob.of(Path(capture.source))
    spans = work.plan.spans(work.entry(key))
    likely = [span for span in spans if span.file.name.rpartition("/")[2] in capture.source] or spans
    read = read_spans(likely, work.project.root, work.dataset, work.project.state_dir)
    for _ in scratch.keep(one for one in read if one.sha256 == capture.sha256):
        break
    if not scratch.by_id:
        raise ItemError(GONE)
    return next(iter(scratch.by_id.values())).blob


def _render(job: _Job) -> bytes:
    """It parses the file, so it runs in a worker process."""
    from pagemill.convert.images.raster import Resolution, load_page
    from pagemill.convert.ocr.tesseract import Tesseract
    from pagemill.convert.ocr.upright import turn_needed

    raster, rotation = load_page(job.blob, job.page, Resolution(_PIXELS, _DPI), job.settings.password), job.rotation
    if rotation is None:
        with suppress(PagemillError, OSError):
            rotation = turn_needed(raster, Tesseract(job.settings.languages))
    buffer = io.BytesIO()
    raster.turned(rotation or 0).image.save(buffer, "JPEG", quality=_QUALITY)
    return buffer.getvalue()
