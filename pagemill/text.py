"""Words for messages, and a document's text."""

from collections.abc import Iterable, Mapping


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def tally(statuses: Mapping[str, int]) -> str:
    """The commonest first: "290 valid, 10 timeout"."""
    return ", ".join(f"{count:,} {status}" for status, count in sorted(statuses.items(), key=lambda pair: -pair[1]))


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
