"""What can be exported: a stored table, or the view `latest`."""

from collections.abc import Iterator

import pyarrow as pa

from pagemill.digest import digest
from pagemill.errors import UsageError
from pagemill.project.model import Project
from pagemill.sources.settings import Wanted
from pagemill.stages.registry import schemas_of
from pagemill.stages.scanning import modest_connection
from pagemill.store.export.source import BATCH_ROWS, Part, Source, open_source
from pagemill.store.sql import identifier

_LATEST = "latest"


def source_of(project: Project, name: str, table: str | None = None) -> Source:
    dataset, schemas = project.dataset(name), schemas_of(project, name)
    if (table or "").lower() != _LATEST:
        return open_source(project, name, schemas, table)
    if not (dataset.wanted is Wanted.PAGES and "records" in schemas):
        raise UsageError(f"`{_LATEST}` has the newest records of each page, and {name} has no records of pages.")
    sources = [open_source(project, name, schemas, one) for one in ("records", "extractions", "captures")]
    view = f"memory.{identifier(name)}.{_LATEST}"
    with modest_connection(project, name) as connection:
        schema = connection.sql(f"FROM {view} LIMIT 0").to_arrow_table().schema
        [(rows,)] = connection.sql(f"SELECT count(*) FROM {view}").fetchall()

    def read() -> Iterator[pa.RecordBatch]:
        with modest_connection(project, name) as connection:
            yield from connection.sql(f"FROM {view} ORDER BY _source, _url, _page, _index").to_arrow_reader(BATCH_ROWS)

    # A new capture in any partition may replace any row, so the view is one part.
    stamp = digest([part.stamp for source in sources for part in source.parts])
    return Source(name, _LATEST, schema, [Part(_LATEST, stamp, rows, read)])
