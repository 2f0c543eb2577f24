"""An image or a page as the bytes that a vision model is sent. The same input always gives the same bytes."""

import io

from PIL import Image

from pagemill.blob import Blob
from pagemill.convert.images.pages import is_pdf, open_image
from pagemill.convert.images.raster import Resolution, exif_turn, fit, load_page
from pagemill.convert.images.types import PreparedImage
from pagemill.convert.settings import MODEL_DPI, MODEL_PIXELS, ScanSettings

_PNG_BIT_DEPTH_AT = 24
_PNG_METADATA = (b"eXIf", b"Raw profile type", b"tiff:Orientation")


def model_resolution(settings: ScanSettings) -> Resolution:
    return Resolution(settings.max_pixels or MODEL_PIXELS, settings.dpi or MODEL_DPI)


def prepare_image(blob: Blob, page: int | None, settings: ScanSettings) -> PreparedImage:
    """`page` counts from 1, and None is the first. Raises `ItemError` with the cause."""
    page = 1 if page is None else page
    resolution = model_resolution(settings)
    if page == 1 and not is_pdf(blob) and (unchanged := _as_it_is(blob, resolution.max_pixels)):
        return unchanged
    return encode(load_page(blob, page, resolution, settings.password).image, settings)


def prepare_place(settings: ScanSettings, place: tuple[Blob, int | None]) -> PreparedImage:
    """As a worker process calls it."""
    return prepare_image(*place, settings)


def encode(image: Image.Image, settings: ScanSettings) -> PreparedImage:
    buffer = io.BytesIO()
    if settings.image_format == "png":
        image.save(buffer, "PNG", compress_level=1)
    else:
        image.save(buffer, "JPEG", quality=settings.jpeg_quality)
    return PreparedImage(buffer.getvalue(), f"image/{settings.image_format}", *image.size)


def _as_it_is(blob: Blob, max_pixels: int) -> PreparedImage | None:
    """A sound PNG or JPEG that needs no change, checked without a full decode."""
    with open_image(blob) as image:
        size = image.size
        plain = image.mode in ("1", "L", "P", "RGB") and not image.has_transparency_data
        if image.format not in ("PNG", "JPEG") or not plain or fit(*size, max_pixels) != size:
            return None
        data = blob.read()
        media_type = f"image/{image.format.lower()}"
        if image.format == "PNG" and (data[_PNG_BIT_DEPTH_AT] > 8 or getattr(image, "is_animated", False)):
            return None
        if image.format == "PNG" and not any(mark in data for mark in _PNG_METADATA):
            image.verify()  # Its checksums are enough. Asking Pillow for a PNG's EXIF would decode it.
            return PreparedImage(data, media_type, *size)
        image.draft("L", (1, 1))
        image.load()
        return PreparedImage(data, media_type, *size) if exif_turn(image) is None else None
