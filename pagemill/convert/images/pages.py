"""Opening a PDF or an image, told apart by its bytes. Every fault is an `ItemError` that gives the cause."""

import io
import os
import struct
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, BinaryIO

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c
from PIL import Image, UnidentifiedImageError

from pagemill.blob import Blob
from pagemill.errors import ItemError

# Naming the formats keeps Pillow from handing a file to an outside program, as it does with EPS.
FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "GIF", "BMP", "JPEG2000", "PPM")
MAX_SOURCE_PIXELS = 175_000_000  # A0 at 300 dpi has 140 million.
_TOO_LARGE = f"the image is past the limit of {MAX_SOURCE_PIXELS // 10**6} megapixels"
_IMAGE_MAGIC = (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"RIFF", b"GIF8")
_DECODER_FAULTS = (OSError, SyntaxError, ValueError, TypeError, KeyError, IndexError, EOFError, struct.error)


class _Window(io.RawIOBase):
    """A part of a file as a file, so that a large PDF inside another file is not read once for each page."""

    def __init__(self, file: BinaryIO, offset: int, length: int) -> None:
        self._file, self._offset, self._length, self._at = file, offset, length, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self._length)[whence])
        return self._at

    def readinto(self, buffer: Any) -> int:
        size = max(0, min(len(buffer), self._length - self._at))
        data = os.pread(self._file.fileno(), size, self._offset + self._at)
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)


@contextmanager
def _stream(blob: Blob) -> Iterator[BinaryIO]:
    try:
        file = open(blob.path, "rb")  # noqa: SIM115
    except OSError as error:
        raise ItemError(f"the file cannot be opened: {error.strerror}") from error
    with file:
        yield file if blob.length is None else io.BufferedReader(_Window(file, blob.offset, blob.length))


def is_pdf(blob: Blob) -> bool:
    with _stream(blob) as file:
        head = file.read(1024)
    if not head:
        raise ItemError("the file is empty")
    return b"%PDF-" in head and not head.startswith(_IMAGE_MAGIC)


@contextmanager
def open_pdf(blob: Blob, password: str | None) -> Iterator[pdfium.PdfDocument]:
    with _stream(blob) as file:
        try:
            with closing(_unlocked(file, password)) as document:
                document.init_forms()
                yield document
        except pdfium.PdfiumError as error:
            raise ItemError(_pdf_fault(error, password)) from error


def _unlocked(file: BinaryIO, password: str | None) -> pdfium.PdfDocument:
    # PDFium sets no error for a PDF without pages, which would be given the last file's. This sets "broken".
    pdfium_c.FPDF_LoadMemDocument64(None, 0, None)
    try:
        return pdfium.PdfDocument(file, password)
    except pdfium.PdfiumError:
        if not password:
            raise
        # A dataset has one password, and a PDF that only restricts printing opens with none.
        return pdfium.PdfDocument(file)


def _pdf_fault(error: pdfium.PdfiumError, password: str | None) -> str:
    code = getattr(error, "err_code", None)
    if code == pdfium_c.FPDF_ERR_PASSWORD:
        advice = "the password given is wrong" if password else "needs its password (pdf_password, or --password)"
        return f"the PDF is password-protected, and {advice}"
    if code == pdfium_c.FPDF_ERR_SECURITY:
        return "the PDF is encrypted with a scheme that cannot be opened"
    return f"the PDF is broken: {error}"


def pdf_page(document: pdfium.PdfDocument, page: int) -> pdfium.PdfPage:
    """The page, counted from 1. It is closed with its document."""
    if not 1 <= page <= len(document):
        raise ItemError(f"the file has no page {page}")
    return document[page - 1]


def formats_for(file: BinaryIO) -> tuple[str, ...]:
    """HEIC's decoder is loaded only for a file that needs it."""
    if file.read(8)[4:] != b"ftyp":
        return FORMATS
    import pi_heif

    pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    return ("HEIF",)


@contextmanager
def open_image(blob: Blob, page: int = 1) -> Iterator[Image.Image]:
    """The image at that page, with its size checked and its pixels not yet decoded."""
    with _stream(blob) as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Pillow warns of large images and of odd metadata.
        try:
            with Image.open(file, formats=formats_for(file)) as image:
                if page != 1:
                    _turn_to(image, page)
                check_source_size(*image.size)
                yield image
        except Image.DecompressionBombError as error:
            raise ItemError(_TOO_LARGE) from error
        except UnidentifiedImageError as error:
            raise ItemError("the file is broken, or is not a PDF, PNG, JPEG, TIFF, WebP, HEIC, GIF or BMP") from error
        except (*_DECODER_FAULTS, RuntimeError) as error:  # libheif raises that too
            raise ItemError(f"the image is broken: {error}") from error


def _turn_to(image: Image.Image, page: int) -> None:
    if image.format == "TIFF" and page > 1:
        with suppress(EOFError):
            return image.seek(page - 1)
    raise ItemError(f"the file has no page {page}")


def check_source_size(width: int, height: int) -> None:
    if width * height > MAX_SOURCE_PIXELS:
        raise ItemError(_TOO_LARGE)


def _frames(image: Image.Image) -> int:
    """Further frames of other formats are animation or a camera's previews, not pages."""
    if image.format != "TIFF":
        return 1
    found = 1
    try:
        while True:
            image.seek(found)
            found += 1
    except EOFError:
        return found
    except _DECODER_FAULTS:
        return found + 1  # A file that was cut short keeps its first pages, and the next one shows the fault.


def page_count(blob: Blob, password: str | None = None) -> int:
    if is_pdf(blob):
        with open_pdf(blob, password) as document:
            return len(document)
    with open_image(blob) as image:
        return _frames(image)
