"""Evidence for the values that the steps have left."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pagemill.grouping import grouped
from pagemill.rows import EvidenceRow, ExtractionRow
from pagemill.tasks.values.paths import leaves, spell, value_text, without_indexes
from pagemill.tasks.values.similarity import same_value

_UNKNOWN = 0.5


def followed(row: ExtractionRow, said: Sequence[EvidenceRow], records: Mapping[int, Any]) -> list[EvidenceRow]:
    """`records` has each one's columns as JSON values. A changed value keeps the place of the one it was made from."""
    by_record, rows = grouped(said, lambda one: one.index), []
    for index, record in records.items():
        own, values = by_record.get(index, []), {spell(path): leaf for path, leaf in leaves(record)}
        free, found = {one.field: one for one in own}, {}
        for find in (_unchanged, _moved, _changed):
            for field, leaf in values.items():
                if field not in found and (one := find(free, field, leaf)):
                    found[field] = free.pop(one.field)
        # A value that a step has added is as sure as the least sure of those it may have been made from.
        place = {"id": row.id, "index": index, "source": row.source, "url": row.url, "model": row.model}
        added = EvidenceRow(**place, field="", value="", confidence=min((o.confidence for o in own), default=_UNKNOWN))
        for field, leaf in values.items():
            one = found.get(field, added)
            is_respelled = not isinstance(leaf, str) and same_value(leaf, one.value)
            rows.append(replace(one, field=field, value=one.value if is_respelled else value_text(leaf)))
    return rows


def _unchanged(free: dict[str, EvidenceRow], field: str, leaf: Any) -> EvidenceRow | None:
    return one if (one := free.get(field)) and same_value(leaf, one.value) else None


def _moved(free: dict[str, EvidenceRow], field: str, leaf: Any) -> EvidenceRow | None:
    alike = (one for one in free.values() if without_indexes(one.field) == without_indexes(field))
    return next((one for one in alike if same_value(leaf, one.value)), None)


def _changed(free: dict[str, EvidenceRow], field: str, leaf: Any) -> EvidenceRow | None:
    return free.get(field)
