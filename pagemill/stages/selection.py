"""Which partitions and rows a run takes up."""

from collections import defaultdict
from collections.abc import Iterable

from pagemill.stages.lapses import lapsed_partitions
from pagemill.stages.work import Work
from pagemill.status import Status
from pagemill.store.plan import Entry
from pagemill.store.redo import Redo, redo_keys

_NEVER_ASKED = (Status.UNREADABLE, Status.EMPTY, Status.SKIPPED)
_FILE = ", filename = '_file'"


def unfinished(work: Work) -> list[Entry]:
    """The partitions that are new, revised, interrupted or served by a withdrawn template. No other stale one is."""
    complete = set.intersection(*(set(work.store.keys(table)) for table in work.tables))
    asked = {*redo_keys(work.store), *lapsed_partitions(work)}
    return [
        entry
        for key, entry in work.plan.entries().items()
        if key not in complete or ((entry.revision > 1 or key in asked) and work.stale_tables(entry))
    ]


def outdated(work: Work) -> dict[str, list[str]]:
    """For each table, the partitions that another version of Pagemill or of a converter made."""
    found = {table: stage.outdated(work) for table, stage in work.stages.items() if work.owner(table) is work}
    return {table: keys for table, keys in found.items() if keys}


def refreshes(work: Work) -> dict[str, Redo]:
    tables = defaultdict(set)
    for table, keys in outdated(work).items():
        for key in keys:
            tables[key].add(table)
    return {key: Redo(refresh=frozenset(stale)) for key, stale in tables.items()}


def rows_to_redo(work: Work, statuses: Iterable[Status], where: str | None, prefix: str = "") -> dict[str, Redo]:
    """The rows with one of these statuses that meet `where`, in each partition whose key begins so."""
    import duckdb

    from pagemill.stages.views import connect
    from pagemill.store.sql import literal, query_error, scan

    store, table = work.store, work.dataset.status_table

    def has(name: str) -> bool:
        return name in work.tables and any(key.startswith(prefix) for key in store.keys(name))

    def files(name: str) -> str:
        """DuckDB opens only the files whose names pass."""
        chosen = f"starts_with(parse_filename(_file), {literal(prefix)})"
        return f"(FROM {scan(store, name, options=_FILE)} WHERE {chosen})"

    if not has(table):
        return {}
    chosen = ", ".join(map(literal, statuses))
    rows = f"SELECT *, parse_filename(_file, true) AS _partition FROM {files(table)}"
    if where and table == "extractions" and has("records"):
        rows = (
            f"SELECT * FROM ({rows}) e LEFT JOIN (SELECT * EXCLUDE (_file) FROM {files('records')}) r ON r._id = e.id"
        )
    failed_pages = "SELECT NULL"
    if chosen and table == "extractions" and has("markdown"):
        failed_pages = f"SELECT capture_id FROM {files('markdown')} WHERE status IN ({chosen})"
    query = f"""
        SELECT DISTINCT _partition, id, capture_id, status, coalesce(capture_id IN ({failed_pages}), false) AS lost_page
        FROM ({rows}) WHERE ({where or "true"}\n) AND ({f"status IN ({chosen}) OR lost_page" if chosen else "true"})
    """
    convert, ask = defaultdict(set), defaultdict(set)
    try:
        with connect(work.project) as connection:
            found = connection.sql(query).fetchall()
    except duckdb.Error as error:
        raise query_error(error, "--where" if where else "Finding the rows to redo") from error
    for key, id_, capture_id, status, lost_page in found:
        if table == "markdown" or lost_page or status in _NEVER_ASKED:
            convert[key].add(capture_id)
        if table == "extractions" and not lost_page:
            ask[key].add(id_)
    return {key: Redo(convert=frozenset(convert[key]), ask=frozenset(ask[key])) for key in {*convert, *ask}}
