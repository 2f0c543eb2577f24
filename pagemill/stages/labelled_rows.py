"""Picks the rows that labels may speak of out of a dataset's tables."""

import duckdb

from pagemill.project.model import Project
from pagemill.quality.matching import url_key
from pagemill.stages.scanning import as_column, rows_of, site_and_day
from pagemill.status import Status
from pagemill.store.sql import identifier
from pagemill.tasks.registry import task_of
from pagemill.tasks.schema.text import storable
from pagemill.tasks.scoring import Label, Labelled

# The columns of extractions that a value's confidence and doubt follow from.
SIGNAL_COLUMNS = (
    *("model", "confidence", "logprobs", "second_read", "scores"),
    *("grounding", "disputes", "input_truncated", "incomplete"),
)


class LabelledRows:
    def __init__(self, connection: duckdb.DuckDBPyConnection, project: Project, name: str) -> None:
        dataset, schema = project.dataset(name), f"memory.{identifier(name)}"
        self._connection, self._scorer = connection, task_of(dataset).scorer
        self._columns = (*self._scorer.columns, *self._scorer.capture_columns, *SIGNAL_COLUMNS * dataset.asks_model)
        self._rows = f"{schema}.{dataset.status_table}"
        if wanted := ", ".join(self._scorer.capture_columns):
            self._rows += f" JOIN (SELECT id AS capture_id, {wanted} FROM {schema}.captures) USING (capture_id)"

    def sources_named(self, labels: list[Label]) -> list[str]:
        """Those whose last part is that of a label's file, wherever they are."""
        if not (names := {path.rpartition("/")[2] for label in labels for path in label.paths}):
            return []
        wanted = f"split_part(source, '/', -1) IN (FROM {self._table_of(names)})"
        found = self._connection.execute(f"SELECT DISTINCT source FROM {self._rows} WHERE {wanted}")
        return [source for (source,) in found.fetchall()]

    def of(self, labels: list[Label]) -> list[Labelled]:
        names = {name for label in labels for name in (*label.paths, *label.names.values())}
        named = self._table_of(names | {url_key(label.names["url"]) for label in labels if "url" in label.names})
        own = {*self._scorer.capture_columns} & {*self._scorer.naming_columns}
        keys = ("source", "rtrim(split_part(url, '#', 1), '/')", *own)
        return self._where(" OR ".join(f"{key} IN (FROM {named})" for key in keys))

    def answered(self) -> list[Labelled]:
        """The questions that carry their own answers."""
        return self._where(f"len(answers) > 0 AND status != '{Status.SKIPPED}'")

    def _table_of(self, names: set[str]) -> str:
        listed = as_column([*map(storable, names)], "VARCHAR")
        self._connection.execute(f"CREATE OR REPLACE TEMP TABLE named AS SELECT {listed}")
        return "named"

    def _where(self, wanted: str) -> list[Labelled]:
        usual = f"id, capture_id, source, url, page, status, epoch_us(fetched_at) AS fetched_us, {site_and_day()}"
        columns = ", ".join(dict.fromkeys(self._columns))
        return rows_of(self._connection, f"SELECT {usual}, {columns} FROM {self._rows} WHERE {wanted}")
