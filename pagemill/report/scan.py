"""The figures that footers cannot hold, from a scan of a few narrow columns."""

from collections.abc import Collection
from typing import Any

import duckdb

from pagemill.project.model import Project
from pagemill.sources.settings import Wanted
from pagemill.stages.scanning import as_column, rows_of, site_and_day
from pagemill.status import Status
from pagemill.store.sql import identifier, literal
from pagemill.tasks.registry import model_task_of, task_of

Row = dict[str, Any]

MOST_GROUPS = {"site": 1000, "day": 366}
_DOUBTS = 60
CHANGES = ("new", "changed", "reused")
_ASKED = "attempts > 0 AND replayed IS NOT TRUE"


class Scan:
    def __init__(self, connection: duckdb.DuckDBPyConnection, project: Project, name: str) -> None:
        self._connection, self._dataset = connection, project.dataset(name)
        self._task = task_of(self._dataset)
        self._schema = f"memory.{identifier(name)}"
        self._outcomes = f"{self._schema}.{self._dataset.status_table}"
        asked = "NULL::DOUBLE AS latency_s, NULL::BIGINT AS ended_us, NULL AS page_hash"
        if self._dataset.asks_model:
            asked = f"""if({_ASKED}, latency_s, NULL) AS latency_s, epoch_us(extracted_at) AS ended_us,
                hash(input_digest) AS page_hash, input_digest IS NOT NULL AS has_text,
                hash(coalesce(url, id), page) AS address, fetched_at"""
        # A value that only waits for labels is in review too, and says nothing against its site.
        listed = f"hash(id) IN (SELECT hash(id) FROM {self._schema}.review"
        doubted = f"{listed}) AS in_review, {listed} WHERE coalesce(confidence, 0) < 0.5) AS doubted"
        connection.execute(f"""
            CREATE TEMP TABLE items AS SELECT {site_and_day()}, status, {asked}, {doubted} FROM {self._outcomes}""")
        self._fields = self._count_filled()

    def _rows(self, query: str) -> list[Row]:
        return rows_of(self._connection, query)

    def latency(self) -> Row:
        quantiles = ", ".join(f"quantile_cont(latency_s, 0.{rank}) AS p{rank}" for rank in (50, 90, 95, 99))
        return self._rows(f"SELECT avg(latency_s) AS mean, {quantiles}, max(latency_s) AS max FROM items")[0]

    def latency_histogram(self, top_s: float, bars: int = 30) -> list[Row]:
        """The last bar also holds all that is slower than `top_s`."""
        width = top_s / bars
        return self._rows(f"""
            SELECT least(floor(latency_s / {width:e}), {bars - 1}) * {width:e} AS from_s, {width:e} AS width_s,
                   count(*) AS items
            FROM items WHERE latency_s IS NOT NULL GROUP BY ALL ORDER BY from_s""")

    def pages_per_question(self) -> float | None:
        return self._rows(f"""
            SELECT count(DISTINCT hash(sha256, page)) / nullif(count(*), 0) AS pages
            FROM {self._schema}.captures WHERE status = '{Status.OK}'""")[0]["pages"]

    def replies_by_step(self, starts: list[int], elapsed: list[int], step_us: float, steps: int) -> list[Row]:
        """The replies in each step of a clock that runs only from each start on, and reads `elapsed` there."""
        return self._rows(f"""
            WITH spells AS (
                SELECT {as_column(starts, "BIGINT")} AS start_us, {as_column(elapsed, "BIGINT")} AS elapsed_us
            )
            SELECT least(floor((ended_us - start_us + elapsed_us) / {step_us:e}), {steps - 1})::INT AS step,
                   count(*) AS items, count_if(status IN ('valid', 'no_record')) AS valid, avg(latency_s) AS latency_s
            FROM items ASOF JOIN spells ON ended_us >= start_us WHERE latency_s IS NOT NULL GROUP BY ALL""")

    def changes_by_day(self) -> dict[str, dict[str, int]]:
        """A page is new at its address, has a text that the address never had, or has one that it had before."""
        rows = self._rows("""
            WITH texts AS (SELECT address, min(day) AS day FROM items WHERE has_text GROUP BY address, page_hash),
            events AS (
                SELECT day, 1 AS pages, 0 AS texts, 0 AS addresses FROM items WHERE has_text
                UNION ALL SELECT day, 0, 1, 0 FROM texts
                UNION ALL SELECT min(day), 0, 0, 1 FROM texts GROUP BY address
            )
            SELECT day, sum(addresses) AS new, sum(texts - addresses) AS changed, sum(pages - texts) AS reused
            FROM events GROUP BY day""")
        return {row["day"]: {change: row[change] for change in CHANGES} for row in rows}

    def count_of(self, key: str) -> int:
        return self._rows(f"SELECT count(DISTINCT {key}) AS groups FROM items")[0]["groups"]

    def breakdown(self, key: str, labelled: Collection[str] = ()) -> dict[str, Row]:
        """The latest days; or the worst sites, with all that have labels. Each has its fill rate, if there is one."""
        good = ", ".join(literal(status) for status in self._task.good)
        valid = f"count_if(status IN ({good})) / nullif(count_if(status != '{Status.SKIPPED}'), 0)"
        self._connection.execute(f"""
            CREATE TEMP TABLE by_{key} AS
            SELECT *, coalesce(valid, 1) * coalesce(list_avg(shares), 1) * (1 - doubts / items / 2) AS health
            FROM (SELECT {key}, count(*) AS items, {valid} AS valid, count_if(in_review) AS to_review,
                         count_if(doubted) AS doubts FROM items GROUP BY ALL)
            LEFT JOIN (SELECT {key}, shares FROM filled) USING ({key})""")
        order = "health, items DESC, site" if key == "site" else "day DESC"
        rows = self._rows(f"""
            WITH chosen AS (
                (FROM by_{key} ORDER BY {order} LIMIT {MOST_GROUPS[key]})
                UNION FROM by_{key} WHERE {key} IN (SELECT {as_column([*labelled], "VARCHAR")})
            ), timed AS (
                SELECT {key}, histogram(status) AS statuses, quantile_cont(latency_s, [0.5, 0.95]) AS times
                FROM items SEMI JOIN chosen USING ({key}) GROUP BY {key}
            )
            FROM chosen JOIN timed USING ({key}) ORDER BY {order}""")
        return {
            row[key]: {
                "items": row["items"],
                "statuses": row["statuses"],
                "valid_share": self._task.valid_share(row["statuses"]),
                "to_review": row["to_review"],
                "health": row["health"],
                "latency_s": dict(zip(("p50", "p95"), row["times"] or (None, None), strict=True)),
            }
            | ({"fill_rate": self._by_field(row["shares"])} if self._fields else {})
            for row in rows
        }

    def fill_rate(self) -> dict[str, float]:
        """Each field's share of records with a value."""
        rows = self._rows("SELECT shares FROM filled WHERE site IS NULL AND day IS NULL")
        return self._by_field(rows[0]["shares"] if rows else None)

    def _by_field(self, shares: list[float] | None) -> dict[str, float]:
        return dict(zip(self._fields, shares, strict=True)) if shares else {}

    def _count_filled(self) -> list[str]:
        """Makes the table `filled`, and gives the fields that its `shares` are of."""
        fields, stored = [], {}
        if self._dataset.json_schema is not None:
            stored = {row["column_name"]: row["column_type"] for row in self._rows(f"DESCRIBE {self._schema}.records")}
            fields = [field.name for field in model_task_of(self._dataset).record_columns() if field.name in stored]
        if not fields:
            self._connection.execute("CREATE TEMP TABLE filled (site VARCHAR, day VARCHAR, shares DOUBLE[])")
            return []
        # A record may have fields named site and day itself, so the groups come from a subquery of their own.
        filled = ", ".join(f"{_has_value(identifier(name), stored[name])} AS f{n}" for n, name in enumerate(fields))
        shares = ", ".join(f"avg(f{n}::INT)" for n in range(len(fields)))
        self._connection.execute(f"""
            CREATE TEMP TABLE filled AS SELECT site, day, [{shares}] AS shares
            FROM (SELECT {site_and_day("r._url", "r._fetched_at")}, {filled} FROM {self._schema}.records r)
            GROUP BY GROUPING SETS ((), site, day) HAVING count(*) > 0""")
        return fields

    def doubts(self) -> list[Row]:
        """The most doubtful rows of review, where every field has its turn. An answer stands beside its question."""
        rows, context = f"{self._schema}.review", "context"
        if self._dataset.wanted is Wanted.QUESTIONS:
            rows += f" LEFT JOIN (SELECT id, question FROM {self._schema}.captures) USING (id)"
            context = "question"
        shown = f"id, source, url, field, value := left(value, 300), confidence, reason, context := {context}"
        lowest = f"min_by(struct_pack({shown}), (coalesce(confidence, 0), id, field), {_DOUBTS // 3})"
        # Unlike a window, this holds only the rows that it gives.
        return self._rows(f"""
            SELECT unnest(doubt) FROM (
                SELECT unnest({lowest}) AS doubt FROM {rows} GROUP BY regexp_replace(field, '\\[\\d+\\]', '', 'g')
            ) ORDER BY doubt.confidence NULLS FIRST, doubt.id, doubt.field LIMIT {_DOUBTS}""")


def _has_value(column: str, kind: str) -> str:
    if kind == "VARCHAR" or kind.endswith("[]"):
        return f"coalesce({'strlen' if kind == 'VARCHAR' else 'len'}(r.{column}), 0) > 0"
    return f"r.{column} IS NOT NULL"
