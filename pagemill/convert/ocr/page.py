"""The work on one page that is done in a worker process."""

from dataclasses import dataclass

from pagemill.convert.images.ink import Ink, find_ink
from pagemill.convert.images.pages import is_pdf, open_pdf, page_count
from pagemill.convert.images.prepare import encode, model_resolution, prepare_image
from pagemill.convert.images.raster import Raster, Resolution, load_page, render
from pagemill.convert.images.types import PreparedImage
from pagemill.convert.ocr.backend import PageJob
from pagemill.convert.page_text import PageText
from pagemill.convert.pdf.text_layer import read_text_layer, with_form_values
from pagemill.errors import ItemError


@dataclass(frozen=True, slots=True)
class Scan:
    """A page that needs OCR."""

    raster: Raster
    ink: Ink
    partial_layer: PageText | None


def count_pages(job: PageJob) -> int:
    pages, limit = page_count(job.blob, job.settings.password), job.settings.max_pages
    if pages > limit:
        raise ItemError(f"its {pages} pages are past the limit of {limit} (max_pages)")
    return pages


def examine(job: PageJob, resolution: Resolution) -> PageText | Scan:
    """The finished page if it has a sound text layer or is blank."""
    layer = None
    if is_pdf(job.blob):
        with open_pdf(job.blob, job.settings.password) as document:
            page = with_form_values(document, job.page)
            layer = read_text_layer(page, job.page) if job.settings.text_layer == "auto" else None
            if layer and layer.complete:
                return layer.page
            raster = render(page, resolution)
    else:
        raster = load_page(job.blob, job.page, resolution)
    ink, partial_layer = find_ink(raster.image), layer.page if layer else None
    if ink is None:
        return partial_layer or PageText.blank(job.page, raster.image.size)
    return Scan(raster, ink, partial_layer)


def upright_image(work: tuple[PageJob, int]) -> PreparedImage:
    """Takes a page, and the degrees clockwise by which to turn it."""
    job, rotation = work
    if not rotation:
        return prepare_image(job.blob, job.page, job.settings)
    raster = load_page(job.blob, job.page, model_resolution(job.settings), job.settings.password)
    return encode(raster.turned(rotation).image, job.settings)


def fuller(read: PageText, partial_layer: PageText | None) -> PageText:
    """A text layer is exact, so it stands unless OCR found more, or failed and so cannot say."""
    if partial_layer is None or read.failed:
        return read
    found, written = (sum(map(str.isalnum, page.markdown or "")) for page in (read, partial_layer))
    return read if found > 1.1 * written + 5 else partial_layer
