"""Evidence for the values that the steps have left."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pagemill.grouping import grouped
from pagemill.rows import EvidenceRow, ExtractionRow
from pagemill.steps.origins import traced
from pagemill.tasks.values.paths import leaves, spell, value_text
from pagemill.tasks.values.similarity import same_value

_UNKNOWN = 0.5

Records = Mapping[int, Any]  # each one's columns as JSON values, by its index


def followed(row: ExtractionRow, said: Sequence[EvidenceRow], given: Records, left: Records) -> list[EvidenceRow]:
    """`said` is the evidence of `given`. A changed value keeps the name and the place of the one it was made from."""
    by_record, rows = grouped(said, lambda one: one.index), []
    for index, record in left.items():
        own, origins = {one.field: one for one in by_record.get(index, [])}, dict(traced(given.get(index), record))
        # A value that a step has added is as sure as the least sure of those it may have been made from.
        least = min((one.confidence for one in own.values()), default=_UNKNOWN)
        place = {"id": row.id, "index": index, "source": row.source, "url": row.url, "model": row.model}
        for path, leaf in leaves(record):
            field = spell(origins[path])
            one = own.get(field) or EvidenceRow(**place, field=field, value="", confidence=least)
            is_respelled = not isinstance(leaf, str) and same_value(leaf, one.value)
            rows.append(one if is_respelled else replace(one, value=value_text(leaf)))
    return rows
