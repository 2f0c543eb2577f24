"""What the review pages keep of one dataset between requests. The store stays the truth."""

import logging
import threading
from collections.abc import Iterable, Sequence
from typing import Any

import duckdb

from pagemill.errors import PagemillError
from pagemill.project.model import Project
from pagemill.quality.corrections.applying import Corrected
from pagemill.quality.corrections.fields import Fields
from pagemill.quality.corrections.log import Entry, append, judged_partitions, with_log
from pagemill.quality.corrections.partition import corrected_items
from pagemill.stages.corrections import catch_up, fields_of
from pagemill.stages.definition import current_definition
from pagemill.stages.work import Work
from pagemill.store.sql import literal, scan, store_connection

Row = dict[str, Any]
_log = logging.getLogger("pagemill")
_READS = 4
_GATHER_S = 1.0  # Verdicts come in bursts, and each makes a partition's tables again.


class Desk:
    def __init__(self, project: Project, name: str) -> None:
        self.name, self._project = name, project
        self.writing = threading.Lock()
        self._take(Work(project, name))
        self._connection = store_connection(self.store.files)
        self._corrections: dict[str, tuple[str, dict[str, Corrected]]] = {}
        self._behind: dict[str, None] = {}  # partitions, the most urgent last
        self._woken, self._closed = threading.Event(), threading.Event()
        self.waiting: set[str] = set()  # partitions whose tables only a run can bring up to date
        self._keeper = threading.Thread(target=self._keep_up, name=f"pagemill-review-{name}", daemon=True)
        self._keeper.start()
        self._fall_behind([*self._unmade(), *judged_partitions(self.store)])

    def _take(self, work: Work) -> None:
        self.work, self.store = work, work.store
        self.fields: Fields | None = fields_of(work) if "records" in work.tables else None

    def current(self) -> "Desk":
        """A run may have begun a new generation."""
        if current_definition(self._project, self.name).tables != self.work.definition.tables:
            self._take(Work(self._project, self.name))
        return self

    def query(self, sql: str, values: Sequence[Any] = ()) -> list[Row]:
        """DuckDB opens a file more than once, so a query fails if a verdict or a run replaces it meanwhile."""
        failure = None
        for _ in range(_READS):
            with self._connection.cursor() as cursor:
                try:
                    found = cursor.execute(sql, values).fetchall()
                except duckdb.Error as error:
                    failure = error
                    continue
                return [dict(zip((column[0] for column in cursor.description), row, strict=True)) for row in found]
        cause = str(failure).partition("\n")[0]
        raise PagemillError(f"The tables could not be read ({cause}); try again.") from failure

    def rows(self, table: str) -> str:
        """The SQL for all of a table that has files. It has the column `filename`."""
        return scan(self.store, table, options=", filename = true")

    def rows_in(self, table: str, key: str, where: str, values: Sequence[Any], columns: str = "*") -> list[Row]:
        """No rows where the file is not there yet."""
        if self.store.footer(table, key) is None:
            return []
        file = literal(self.store.files.url(self.store.file(table, key)))
        return self.query(
            f"SELECT {columns} FROM read_parquet({file}, hive_partitioning = false) WHERE {where}", values
        )

    def corrections(self, key: str) -> dict[str, Corrected]:
        if not self.fields:
            return {}
        footer = self.store.footer("extractions", key)
        stamp = with_log(footer.stamp + footer.settings if footer else "", self.store, key)
        if self._corrections.get(key, (None,))[0] != stamp:
            self._corrections[key] = stamp, corrected_items(self.fields.task, self.store, key)
        return self._corrections[key][1]

    def log(self, key: str, entries: Iterable[Entry]) -> None:
        """The entries are safe when this returns. The tables follow in a moment."""
        append(self.store, entries)
        self._fall_behind([key])

    def unmade(self) -> int:
        """How many partitions still lack a table that the pages read. It sets about making them."""
        keys = [key for key in self._unmade() if key not in self.waiting]
        if forgotten := [key for key in keys if key not in self._behind]:
            self._fall_behind(forgotten)
        return len(keys)

    def close(self) -> None:
        """Finishes the tables of the partitions that were judged."""
        self._closed.set()
        self._woken.set()
        self._keeper.join()
        self._connection.close()

    def _unmade(self) -> list[str]:
        """As in a store of an earlier release, which has no evidence."""
        answered = set(self.store.keys(self.work.dataset.status_table))
        made = [set(self.store.keys(table)) for table in ("evidence", "review") if table in self.work.tables]
        return sorted(answered - set.intersection(*made), reverse=True)

    def _fall_behind(self, keys: list[str]) -> None:
        for key in keys:
            self._behind.pop(key, None)
            self._behind[key] = None
        self._woken.set()

    def _keep_up(self) -> None:
        while self._behind or not self._closed.is_set():
            self._woken.wait()
            self._closed.wait(_GATHER_S)
            if not self._closed.is_set():
                self._woken.clear()
            while self._behind:
                key, _ = self._behind.popitem()
                self._bring_up_to_date(key)

    def _bring_up_to_date(self, key: str) -> None:
        try:
            if self._closed.is_set() and not with_log("", self.store, key):
                return
            self.waiting = self.waiting - {key} | {*catch_up(Work(self._project, self.name), [key])}
        except Exception as error:  # The verdicts are in the log, and no other partition should suffer.
            self.waiting = self.waiting | {key}
            _log.warning("The tables of %s %s wait for the next run: %s", self.name, key, error)


class Desks:
    def __init__(self, project: Project) -> None:
        self._project, self._open, self._opening = project, dict[str, Desk](), threading.Lock()

    def of(self, name: str) -> Desk:
        self._project.dataset(name)
        with self._opening:
            if name not in self._open:
                self._open[name] = Desk(self._project, name)
        return self._open[name].current()

    def close(self) -> None:
        for desk in self._open.values():
            desk.close()
