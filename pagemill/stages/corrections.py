"""Takes people's verdicts into the tables, with no request."""

from collections.abc import Iterable

import pyarrow as pa

from pagemill.errors import UsageError
from pagemill.quality.corrections.fields import Fields
from pagemill.quality.corrections.log import append
from pagemill.quality.corrections.sheet import Sheet, read_sheet
from pagemill.stages.work import Work
from pagemill.store.sql import PARTITION, scan, store_connection
from pagemill.tasks.registry import model_task_of


def fields_of(work: Work) -> Fields:
    if "records" not in work.tables:
        raise UsageError(f"`{work.name}` has no records, so it has no values to correct.")
    return Fields(model_task_of(work.dataset))


def take_file(work: Work, file: str) -> Sheet:
    """Logs its corrections. Raises UsageError, with nothing logged, where any of them cannot be used."""
    fields = fields_of(work)
    if not work.store.keys("extractions"):
        raise UsageError(f"`{work.name}` has no records yet; `pagemill run {work.name}` makes them.")

    def partitions_of(ids: list[str]) -> dict[str, str]:
        with store_connection(work.store.files) as connection:
            connection.register("wanted", pa.table({"id": pa.array(ids, pa.string())}))
            rows = scan(work.store, "extractions", options=", filename = true")
            found = f"SELECT id, {PARTITION} FROM {rows} SEMI JOIN wanted USING (id)"
            return dict(connection.sql(found).fetchall())

    sheet = read_sheet(file, fields, work.store, partitions_of)
    append(work.store, sheet.verdicts)
    return sheet


def catch_up(work: Work, keys: Iterable[str]) -> list[str]:
    """Makes the stale tables that cost nothing. Returns the partitions that need a run first."""
    free, entries, waiting = work.tables[work.tables.index(work.dataset.status_table) + 1 :], work.plan.entries(), []
    for key in keys:
        stale = work.stale_tables(entries[key]) if key in entries else []
        if set(stale) - set(free):
            waiting.append(key)
            continue
        for table in stale:
            work.build(table, key)
    return waiting
