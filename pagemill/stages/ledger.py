"""The proof that a partition accounts for every item."""

from collections import Counter

from pagemill.stages.work import Work


def unaccounted(work: Work, key: str) -> list[str]:
    """The ids that have no row, more than one, or no capture, in the table that says how each item ended."""
    captures = work.store.read("captures", key, ["id"])["id"].to_pylist()
    rows = work.store.read(work.dataset.status_table, key, ["id", "capture_id"])
    twice = [id_ for ids in (captures, rows["id"].to_pylist()) for id_, count in Counter(ids).items() if count > 1]
    return sorted({*twice, *(set(captures) ^ set(rows["capture_id"].to_pylist()))})
