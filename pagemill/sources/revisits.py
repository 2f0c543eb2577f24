"""How a WARC revisit names its original."""

from typing import NamedTuple


class Likeness(NamedTuple):
    """What an original must have. None is anything."""

    digest: str | None
    url: str | None


def likenesses_of_original(digest: str | None, url: str | None) -> list[Likeness]:
    return [Likeness(digest, url), Likeness(digest, None), Likeness(None, url)]


def likenesses_sought(digest: str | None, url: str, http_status: int | None) -> list[Likeness]:
    """The best first. "Not modified" has no payload, so its address names the page."""
    by_digest = [Likeness(digest, url), Likeness(digest, None)] if digest else []
    return by_digest + [Likeness(None, url)] * (not digest or http_status == 304)
