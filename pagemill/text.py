"""Words for messages, and a document's text."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Control characters are replaced, so that a page or a file's name cannot drive a terminal."""
    return _CONTROL.sub("\ufffd", text)


def printable_json(value: Any, indent: int | None = None) -> str:
    """Exact, and readable in any script. JSON itself escapes only the lower control characters."""
    text = json.dumps(value, ensure_ascii=False, indent=indent).encode(errors="backslashreplace").decode()
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def tally(statuses: Mapping[str, int]) -> str:
    """The commonest first: "290 valid, 10 timeout"."""
    return ", ".join(f"{count:,} {status}" for status, count in sorted(statuses.items(), key=lambda pair: -pair[1]))


def lost_to_a_step(failures: Mapping[str, Any]) -> str:
    return f"{counted(failures['items'], 'valid item')} gave no record; {failures['cause']}"


def skipped_files(kinds: Mapping[str, int]) -> str:
    """The commonest first: "3 files skipped (2 .msg, 1 .mp4)"."""
    shown = dict(sorted(kinds.items(), key=lambda pair: -pair[1])[:8])
    return f"{counted(sum(kinds.values()), 'file')} skipped ({tally(shown)}{', …' * (len(shown) < len(kinds))})"


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds:.0f} s"


def join_pages(texts: Iterable[str]) -> str:
    """The text of a document, to which offsets refer."""
    return "\n\n".join(texts)
