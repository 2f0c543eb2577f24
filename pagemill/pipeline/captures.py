"""What a source gave, as a row of the captures table."""

import json
from dataclasses import replace

from pagemill.rows import CaptureRow
from pagemill.sources.model import Capture
from pagemill.tasks.schema.text import storable

_COPIED = ("id", "status", "sha256", "size_bytes", "fetched_at", "offset", "http_status", "truncated")
_TEXTS = ("source", "url", "error", "media_type", "payload_digest")


def capture_row(capture: Capture) -> CaptureRow:
    cells = {name: getattr(capture, name) for name in _COPIED}
    cells |= {name: (text := getattr(capture, name)) and storable(text) for name in _TEXTS}
    row = CaptureRow(**cells, kept=json.dumps(capture.kept) if capture.kept else None)
    if not (question := capture.question):
        return row
    return replace(
        row,
        question_id=storable(question.id),
        question=storable(question.text),
        page=question.page,
        answers=list(map(storable, question.answers)),
        question_types=list(map(storable, question.types)),
    )
