"""A document's pages and pixels, measured from its headers in a worker process before any is decoded."""

from itertools import islice

from PIL import Image, ImageSequence

from pagemill.blob import Blob
from pagemill.convert.images.pages import formats_for, is_pdf, page_count
from pagemill.status import Status
from pagemill.web.service.refusal import Refusal
from pagemill.web.service.settings import ServiceSettings


def check_extent(limits: ServiceSettings, password: str | None, blob: Blob) -> int:
    """The number of pages. A broken file counts as one, and the reader then gives its cause."""
    try:
        pages = page_count(blob, password) if is_pdf(blob) else _count_frames(blob, limits)
    except Refusal:
        raise
    except Exception:  # Decoders raise errors of many kinds.
        return 1
    if pages > limits.max_pages:
        raise Refusal(f"The document has more than {limits.max_pages} pages (--max-pages).", 413, Status.UNREADABLE)
    return max(pages, 1)


def _count_frames(blob: Blob, limits: ServiceSettings) -> int:
    """A PDF needs no such check, as its pages are rendered within a budget of pixels whatever their size."""
    Image.MAX_IMAGE_PIXELS = None  # This process decodes nothing, and must see the size to refuse it.
    pages = 0
    with blob.open() as file, Image.open(file, formats=formats_for(file)) as image:
        for frame in islice(ImageSequence.Iterator(image), limits.max_pages + 1 if image.format == "TIFF" else 1):
            if frame.width * frame.height > limits.max_pixels:
                message = f"The image has more than {limits.max_pixels:,} pixels (--max-pixels)."
                raise Refusal(message, 413, Status.UNREADABLE)
            pages += 1
    return pages
