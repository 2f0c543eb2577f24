"""Finds the item that each label speaks of."""

from collections import defaultdict

from pagemill.status import Status
from pagemill.tasks.scoring import Label, Labelled, Match

_KEYS = ("source", "url", "question_id", "question")


def url_key(url: str) -> str:
    """A crawler drops the fragment, and a last slash makes no other page."""
    return url.partition("#")[0].rstrip("/")


def match_labels(labels: list[Label], items: list[Labelled]) -> tuple[list[Match], list[str]]:
    """The matches, and a description of each label that has none."""
    index: dict[tuple[str, str], list[Labelled]] = defaultdict(list)
    for item in items:
        for key in _KEYS:
            if item.get(key):
                index[key, url_key(item[key]) if key == "url" else item[key]].append(item)
    matches, unmatched = [], []
    for label in labels:
        found = _narrowed(label, _candidates(label, index))
        if not found:
            unmatched.append(str(label))
        elif found[0]["status"] == Status.SKIPPED:
            unmatched.append(f"{label}, which was skipped")
        elif (count := len({_identity(item) for item in found})) > 1:
            unmatched.append(f"{label}, which fits {count:,} different items")
        else:
            matches.append((label, _newest_capture(found)))
    return matches, unmatched


def _candidates(label: Label, index: dict[tuple[str, str], list[Labelled]]) -> list[Labelled]:
    names = label.names
    by_id = [("question_id", names["question_id"])] if "question_id" in names else []
    by_url = [("url", url_key(names["url"]))] if "url" in names else []
    keys = [*by_id, *(("source", path) for path in label.paths), *by_url]
    return next((index[key] for key in keys or [("question", names.get("question", ""))] if key in index), [])


def _narrowed(label: Label, items: list[Labelled]) -> list[Labelled]:
    names = label.names
    if "page" in names:
        items = [item for item in items if item["page"] is None or str(item["page"]) == names["page"]]
    if key := next((key for key in ("question_id", "question") if key in names), None):
        items = [item for item in items if (item[key] or "").strip() == names[key]]
    items = [item for item in items if item["source"] in label.paths] or items
    if "url" in names and len({_identity(item) for item in items}) > 1:
        alike = [item for item in items if url_key(item["url"] or "") == url_key(names["url"])]
        items = [item for item in alike if item["url"] == names["url"]] or alike
    return [item for item in items if item["status"] != Status.SKIPPED] or items


def _identity(item: Labelled) -> tuple[str, str | None]:
    """The captures of one address are visits to one item."""
    return url_key(item["url"] or item["capture_id"]), item.get("question")


def _newest_capture(items: list[Labelled]) -> list[Labelled]:
    newest = max(items, key=lambda item: (item["fetched_us"] or 0, item["capture_id"]))["capture_id"]
    return sorted((item for item in items if item["capture_id"] == newest), key=lambda item: item["page"] or 0)
