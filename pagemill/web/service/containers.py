"""An upload that is an Office file, an e-mail, a saved page or a ZIP, read as a backfill reads a file."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pagemill.convert.kinds import Kind
from pagemill.convert.office.formats import may_be_office
from pagemill.sources.media import KINDS, MAIL, SAVED_PAGE, ending_for, named_type, told_type
from pagemill.sources.model import Capture, SourceFile, Span
from pagemill.sources.reading import read_span
from pagemill.sources.settings import ReadSettings
from pagemill.sources.source import Source


def is_packed(head: bytes, claimed: str | None) -> bool:
    """What is sent as a page or a scan is not searched for mail headers, for it may be read on the event loop."""
    if may_be_office(head) or claimed in (MAIL, SAVED_PAGE) or KINDS.get(claimed or "") is Kind.OFFICE:
        return True
    return claimed not in KINDS and told_type(head, claimed, bytes) in (MAIL, SAVED_PAGE)


def read_packed(data: bytes, name: str, claimed: str | None, settings: ReadSettings, room: int) -> Iterator[Capture]:
    """`room` is the bytes that its members may unpack to."""
    with tempfile.TemporaryDirectory(prefix="pagemill-") as folder:
        source = Source(SourceFile("upload", len(data), "", 0), folder, settings, Path(folder))
        source.hold(data)
        source.file, source.location, source.allowance = replace(source.file, name=name), name, room
        source.own_name = name if named_type(name) else f"{name}.{ending_for(claimed)}"
        for capture in read_span(source, Span(source.file)):
            if isinstance(capture.body, Path):
                capture.body = capture.body.read_bytes()
            yield capture
