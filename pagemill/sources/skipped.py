"""The user's own files that were skipped, as opposed to a crawl's stylesheets or what a filter left out."""

import re
from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from pagemill.sources.media import ending_of, named_type
from pagemill.status import Status

COLUMNS = ["source", "status", "error", "media_type", "offset"]
_FILTERED = re.compile(r": matches (?:nothing in include|.* in exclude)$", re.S)
_UNKNOWN_THEN = re.compile(r"is not a page$|holds binary data|not those of a PDF")


def _unused_files(captures: pa.Table) -> list[dict[str, str]]:
    """A record of an archive and a row of a table have an offset."""
    unused = pc.field("offset").is_null() & (pc.field("status") != Status.OK.value)
    return captures.select(COLUMNS).filter(unused).to_pylist()


def skipped_kinds(captures: pa.Table) -> dict[str, int]:
    """How many of each ending."""
    rows = (row for row in _unused_files(captures) if row["status"] == Status.SKIPPED)
    endings = (ending_of(row["source"].rpartition("!")[2]) for row in rows if not _FILTERED.search(row["error"] or ""))
    return dict(Counter(f".{ending}" if re.fullmatch(r"[a-z\d]{1,10}", ending) else "other" for ending in endings))


def may_be_read_now(captures: pa.Table) -> int:
    """How many files the first release passed over that may be Office files, e-mail, MHTML, ZIP or HEIC."""

    def is_promising(row: dict[str, str]) -> bool:
        vague = named_type(row["source"]) or row["media_type"] in (None, "application/octet-stream")
        return "holds no WARC" in row["error"] or bool(vague and _UNKNOWN_THEN.search(row["error"]))

    return len({row["source"] for row in _unused_files(captures) if row["error"] and is_promising(row)})
