"""A picture of a page with its blocks outlined and numbered in reading order."""

import io

from PIL import ImageDraw, ImageFont

from pagemill.convert.images.raster import Resolution, load_page
from pagemill.convert.ocr.backend import PageJob
from pagemill.convert.page_text import PageText

_RESOLUTION = Resolution(4_000_000, 150)
_COLOURS = {"Text": "#0072b2", "SectionHeader": "#d55e00", "Table": "#009e73"}
_OTHER_COLOUR = "#a0448f"


def annotate(work: tuple[PageJob, PageText]) -> bytes:
    """A PNG. It parses the file, so it belongs in a worker process."""
    job, text = work
    image = load_page(job.blob, job.page, _RESOLUTION, job.settings.password).turned(text.rotation).image.convert("RGB")
    scale = image.width / (text.width or image.width)
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(max(11, min(image.size) // 70))
    for block in text.blocks:
        left, top, right, bottom = (at * scale for at in block["box"])
        colour = _COLOURS.get(block["label"], _OTHER_COLOUR)
        draw.rectangle((left, top, right, bottom), outline=colour, width=max(1, min(image.size) // 500))
        tag = f" {block['order']} {block['label']} "
        corner = left, max(0, top - draw.textbbox((0, 0), tag, font)[3])
        draw.rectangle(draw.textbbox(corner, tag, font), colour)
        draw.text(corner, tag, "white", font)
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()
