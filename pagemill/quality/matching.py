"""Finds the item that each label speaks of."""

from collections.abc import Callable
from functools import cached_property

from pagemill.grouping import grouped
from pagemill.status import Status
from pagemill.tasks.scoring import Label, Labelled, Match


def url_key(url: str) -> str:
    """A crawler drops the fragment, and a last slash makes no other page."""
    return url.partition("#")[0].rstrip("/")


_KEYS: dict[str, Callable[[Labelled], str]] = {
    "source": lambda item: item["source"],
    "url": lambda item: item["url"] or "",
    "address": lambda item: url_key(item["url"] or ""),
    "page": lambda item: str(item["page"] or ""),
    "question_id": lambda item: (item.get("question_id") or "").strip(),
    "question": lambda item: (item.get("question") or "").strip(),
}


class _Items:
    """Each way of narrowing them is worked out once, as all the labels may name one archive."""

    def __init__(self, items: list[Labelled]) -> None:
        self._items = items
        self._parts: dict[str, dict[str, _Items]] = {}

    def __bool__(self) -> bool:
        return bool(self._items)

    def having(self, key: str, value: str) -> "_Items":
        if key not in self._parts:
            self._parts[key] = {name: _Items(own) for name, own in grouped(self._items, _KEYS[key]).items()}
        return self._parts[key].get(value, _NONE)

    @cached_property
    def read(self) -> list[Labelled]:
        return [item for item in self._items if item["status"] != Status.SKIPPED]

    @cached_property
    def identities(self) -> int:
        """The captures of one address are visits to one item."""
        return len(
            {(url_key(one["url"] or one["capture_id"]), one.get("question")) for one in self.read or self._items}
        )

    @cached_property
    def newest_capture(self) -> list[Labelled]:
        newest = max(self.read, key=lambda item: (item["fetched_us"] or 0, item["capture_id"]))["capture_id"]
        return sorted((item for item in self.read if item["capture_id"] == newest), key=lambda item: item["page"] or 0)


_NONE = _Items([])


def match_labels(labels: list[Label], items: list[Labelled]) -> tuple[list[Match], list[str]]:
    """The matches, and a description of each label that has none."""
    everything, matches, unmatched = _Items(items), [], []
    for label in labels:
        found = _narrowed(label, _candidates(label, everything))
        if not found:
            unmatched.append(str(label))
        elif not found.read:
            unmatched.append(f"{label}, which was skipped")
        elif found.identities > 1:
            unmatched.append(f"{label}, which fits {found.identities:,} different items")
        else:
            matches.append((label, found.newest_capture))
    return matches, unmatched


def _candidates(label: Label, items: _Items) -> _Items:
    names = label.names
    by_id = [("question_id", names["question_id"])] if "question_id" in names else []
    by_url = [("address", url_key(names["url"]))] if "url" in names else []
    keys = [*by_id, *(("source", path) for path in label.paths), *by_url] or [("question", names.get("question", ""))]
    return next(filter(None, (items.having(key, value) for key, value in keys if value)), _NONE)


def _narrowed(label: Label, items: _Items) -> _Items:
    names = label.names
    if "page" in names:
        items = items.having("page", names["page"]) or items.having("page", "")
    if key := next((key for key in ("question_id", "question") if key in names), None):
        items = items.having(key, names[key])
    items = next(filter(None, (items.having("source", path) for path in label.paths)), items)
    if "url" in names and items.identities > 1:
        alike = items.having("address", url_key(names["url"]))
        items = alike.having("url", names["url"]) or alike
    return items
