"""An OCR backend in one module: it says how large the page is."""

from pagemill.convert.ocr.local_backend import LocalBackend
from pagemill.convert.page_text import Block, PageText


class SizeBackend(LocalBackend):
    name = "size"

    def read_scan(self, job, scan):
        width, height = size = scan.raster.image.size
        return PageText.of(job.page, self.name, size, [Block("Text", (0, 0, *size), f"{width} by {height}")], [], 0)
