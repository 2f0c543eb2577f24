"""A page of a PDF or an image file as pixels, within a budget."""

import math
from dataclasses import dataclass

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c
from PIL import ExifTags, Image

from pagemill.blob import Blob
from pagemill.convert.images.colour import flatten
from pagemill.convert.images.pages import check_source_size, is_pdf, open_image, open_pdf, pdf_page

POINTS_PER_INCH = 72
_MAX_SIDE = 32_000  # Tesseract stops at 32,767 and JPEG at 65,500.
_A3_POINTS = 842 * 1191
_EXIF_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclass(frozen=True, slots=True)
class Resolution:
    max_pixels: int
    dpi: int  # for a PDF
    follow_scan: bool = False  # A scan in a PDF is rendered with its own pixels, if it has enough.


@dataclass(frozen=True, slots=True)
class Raster:
    image: Image.Image  # mode L or RGB
    dpi: float | None = None

    def turned(self, degrees: int) -> "Raster":
        """Turned clockwise."""
        return Raster(self.image.rotate(-degrees, expand=True), self.dpi) if degrees else self


@dataclass(frozen=True, slots=True)
class Picture:
    """An image that a PDF page draws."""

    width: int
    height: int
    area: float  # square points


def load_page(blob: Blob, page: int, resolution: Resolution, password: str | None = None) -> Raster:
    if is_pdf(blob):
        with open_pdf(blob, password) as document:
            return render(pdf_page(document, page), resolution)
    with open_image(blob, page) as image:
        return _decode(image, resolution.max_pixels)


def fit(width: float, height: float, max_pixels: int) -> tuple[int, int]:
    """The largest size of this shape that is within the budget, and no larger than given."""
    scale = min(math.sqrt(max_pixels / (width * height)), _MAX_SIDE / max(width, height))
    whole = max(1, round(width)), max(1, round(height))
    if scale >= 1 and math.prod(whole) <= max_pixels:
        return whole
    scale = min(scale, 1)
    return min(max(1, int(width * scale)), max_pixels), min(max(1, int(height * scale)), max_pixels)


def exif_turn(image: Image.Image) -> Image.Transpose | None:
    try:
        return _EXIF_TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except (SyntaxError, ValueError, TypeError, OSError):
        return None  # Damaged metadata does not spoil the pixels.


def _decode(source: Image.Image, max_pixels: int) -> Raster:
    stored_width = source.width
    source.draft(None, fit(*source.size, max_pixels))  # A large JPEG is decoded at a fraction of its size.
    drafted = source.width / stored_width
    source.load()  # This applies a TIFF's orientation and removes the tag, so it must come before `exif_turn`.
    image = flatten(source)
    across, down = _stated_dpi(source)
    stretch = across / down if source.format == "TIFF" and down and 1.5 < across / down < 2.5 else 1  # a fax
    size = fit(image.width, image.height * stretch, max_pixels)
    dpi = across * drafted * size[0] / image.width
    if size != image.size:
        image = image.resize(size, Image.Resampling.LANCZOS, reducing_gap=2)
    turn = exif_turn(source)
    image = image.copy() if turn is None else image.transpose(turn)
    image.info = {}
    return Raster(image, dpi or None)


def _stated_dpi(image: Image.Image) -> tuple[float, float]:
    if image.format in ("JPEG", "MPO") and image.info.get("jfif_unit") not in (1, 2):
        return 0, 0  # Pillow would give a camera's 72, which says nothing of the page.
    try:
        across, down = map(float, image.info["dpi"])
    except (KeyError, TypeError, ValueError, ZeroDivisionError):
        return 0, 0
    return (across, down) if math.isfinite(across + down) and min(across, down) > 1 else (0, 0)


def pictures(page: pdfium.PdfPage) -> list[Picture]:
    found = []
    zoom = {0: 1.0}  # How the forms around an object scale its area, by depth.
    for drawn in page.get_objects(filter=(pdfium_c.FPDF_PAGEOBJ_IMAGE, pdfium_c.FPDF_PAGEOBJ_FORM)):
        a, b, c, d, _, _ = drawn.get_matrix().get()
        area = zoom[drawn.level + 1] = abs(a * d - b * c) * zoom[drawn.level]
        if isinstance(drawn, pdfium.PdfImage):
            width, height = drawn.get_px_size()
            found.append(Picture(width, height, area))
    return found


def _dpi_for(page: pdfium.PdfPage, resolution: Resolution) -> float:
    drawn = pictures(page)
    for picture in drawn:
        check_source_size(picture.width, picture.height)
    page_area = math.prod(page.get_size())
    scans = [picture for picture in drawn if picture.area > page_area / 2 and picture.width and picture.height]
    if not (scans and resolution.follow_scan):
        return resolution.dpi
    own = POINTS_PER_INCH * max(math.sqrt(scan.width * scan.height / scan.area) for scan in scans)
    if page_area > _A3_POINTS:
        # A scan blown up to poster size gains nothing from more pixels, unless it is a mere backdrop.
        return own if max(scan.width * scan.height for scan in scans) > 200_000 else resolution.dpi
    return own if own >= 195 else resolution.dpi


def render(page: pdfium.PdfPage, resolution: Resolution) -> Raster:
    scale = _dpi_for(page, resolution) / POINTS_PER_INCH
    points = page.get_size()
    width, height = fit(points[0] * scale, points[1] * scale, resolution.max_pixels)
    # `page.render` rounds the size up, which can break the budget and blurs a scan by one pixel.
    bitmap = pdfium.PdfBitmap.new_native(width, height, pdfium_c.FPDFBitmap_BGR, rev_byteorder=True)
    pdfium_c.FPDFBitmap_FillRect(bitmap, 0, 0, width, height, 0xFFFFFFFF)
    call = (bitmap, page, 0, 0, width, height, 0, pdfium_c.FPDF_ANNOT | pdfium_c.FPDF_REVERSE_BYTE_ORDER)
    pdfium_c.FPDF_RenderPageBitmap(*call)
    if page.formenv:
        pdfium_c.FPDF_FFLDraw(page.formenv, *call)
    image = bitmap.to_pil()
    bitmap.close()
    return Raster(image, POINTS_PER_INCH * width / points[0])
