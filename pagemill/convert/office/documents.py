"""Word, Excel, PowerPoint, OpenDocument and RTF files as Markdown."""

import io
import re
import zipfile
from importlib.metadata import version
from xml.etree import ElementTree

import anydoc

from pagemill.convert.office.formats import ENCRYPTED, ZIP_FAULTS, format_of, without_preamble
from pagemill.convert.office.looks import with_looks_written, with_marks
from pagemill.convert.office.sheets import tidy_sheets
from pagemill.errors import ItemError

MOST_CHARACTERS = 20_000_000
CONVERTER = f"anydoc {version('firecrawl-anydoc')}"
_LARGEST_MARGIN_BYTES = 5_000_000


def office_markdown(data: bytes) -> str:
    """Raises `ItemError` with the cause."""
    # Asked for a format, anydoc says what is wrong with a file that it cannot place.
    format_ = format_of(data) or "docx"
    data = with_looks_written(without_preamble(data), format_)
    try:
        # Any other value of `ocr` would send the file to a hosted service.
        body = anydoc.to_markdown_bytes(data, format_, ocr="reject")
    except anydoc.EncryptedError:
        raise ItemError(ENCRYPTED) from None
    except anydoc.ResourceLimitError as error:
        raise ItemError(f"the document is past a limit of size or nesting ({error.limit})") from None
    except anydoc.ConvertError as error:
        raise ItemError(f"the document is broken ({str(error)[:200]})") from None
    if len(body) > MOST_CHARACTERS:
        raise ItemError(f"the document's text is past the limit of {MOST_CHARACTERS:,} characters")
    if format_ == "docx":
        body = "\n\n".join(filter(None, [*_margins(data, "header"), body.rstrip(), *_margins(data, "footer")]))
    return with_marks(tidy_sheets(body) if format_ in ("xlsx", "ods") else body).rstrip()


def _margins(docx: bytes, kind: str) -> list[str]:
    """anydoc leaves out Word's headers and footers, where a letter has its sender, tax number and bank."""
    lines = []
    try:
        with zipfile.ZipFile(io.BytesIO(docx)) as package:
            parts = [info for info in package.infolist() if re.fullmatch(rf"word/{kind}\d{{0,2}}\.xml", info.filename)]
            for part in sorted(parts, key=lambda info: info.filename):
                if part.file_size <= _LARGEST_MARGIN_BYTES and part.compress_type <= zipfile.ZIP_DEFLATED:
                    lines += with_marks(_words(ElementTree.fromstring(package.read(part)))).splitlines()
    except (*ZIP_FAULTS, ElementTree.ParseError) as error:
        raise ItemError(f"the document's {kind} is broken ({error})") from None
    return list(dict.fromkeys(line for line in map(str.strip, lines) if line and not line.isdigit()))


def _words(element: ElementTree.Element) -> str:
    match element.tag.rpartition("}")[2]:
        case "t":
            return element.text or ""
        case "tab" | "ptab":
            return " "
        case "br":
            return "\n"
        case "p":
            return "\n" + "".join(map(_words, element)) + "\n"
    return "".join(map(_words, element))
