"""The figures that footers cannot hold, from a scan of a few narrow columns."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from pagemill.errors import PagemillError
from pagemill.project.model import Project
from pagemill.quality.matching import url_key
from pagemill.sources.settings import Wanted
from pagemill.stages.views import connect
from pagemill.status import Status
from pagemill.store.sql import identifier, literal
from pagemill.tasks.registry import model_task_of, task_of
from pagemill.tasks.schema.text import storable
from pagemill.tasks.scoring import Label, Labelled

Row = dict[str, Any]

MOST_GROUPS = {"site": 50, "day": 366}
_DOUBTS = 60
CHANGES = ("new", "changed", "reused")
_ASKED = "attempts > 0 AND replayed IS NOT TRUE"


def _groups(url: str = "url", fetched_at: str = "fetched_at") -> str:
    host = rf"regexp_extract({url}, '^\w+://(?:[^/@]*@)?(?:www\.)?([^/:?#]+)', 1)"
    site = f"coalesce(nullif(lower({host}), ''), '(no address)')"
    return f"{site} AS site, coalesce({fetched_at}::DATE::VARCHAR, '(no date)') AS day"


def _column(values: list[Any], kind: str) -> str:
    """Values as SQL. Handing them over through Arrow would import pandas where it is installed, which takes 1 s."""
    return f"""unnest(from_json({literal(json.dumps(values))}, '["{kind}"]'))"""


@contextmanager
def open_scan(project: Project, name: str) -> Iterator["Scan"]:
    try:
        with TemporaryDirectory(prefix="pagemill-report-") as spill, connect(project, [name]) as connection:
            # The report is built beside the runs, so it takes little of the machine.
            connection.execute(f"SET threads = 2; SET memory_limit = '512MB'; SET temp_directory = {literal(spill)}")
            yield Scan(connection, project, name)
    except (duckdb.IOException, duckdb.InvalidInputException) as error:
        cause = str(error).splitlines()[0]
        raise PagemillError(f"A table of {name} cannot be read ({cause}); `pagemill run` makes it again.") from error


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
        connection.execute(f"CREATE TEMP TABLE items AS SELECT {_groups()}, status, {asked} FROM {self._outcomes}")

    def _rows(self, query: str) -> list[Row]:
        result = self._connection.execute(query)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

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
            WITH spells AS (SELECT {_column(starts, "BIGINT")} AS start_us, {_column(elapsed, "BIGINT")} AS elapsed_us)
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

    def breakdown(self, key: str) -> dict[str, Row]:
        """The largest sites, or the latest days."""
        order = "items DESC, site" if key == "site" else "day DESC"
        self._connection.execute(f"""
            CREATE TEMP TABLE top_{key} AS
            SELECT {key}, count(*) AS items FROM items GROUP BY ALL ORDER BY {order} LIMIT {MOST_GROUPS[key]}""")
        rows = self._rows(f"""
            SELECT {key}, count(*) AS items, histogram(status) AS statuses,
                   quantile_cont(latency_s, [0.5, 0.95]) AS times
            FROM items SEMI JOIN top_{key} USING ({key}) GROUP BY {key} ORDER BY {order}""")
        return {
            row[key]: {
                "items": row["items"],
                "statuses": row["statuses"],
                "valid_share": self._task.valid_share(row["statuses"]),
                "latency_s": dict(zip(("p50", "p95"), row["times"] or (None, None), strict=True)),
            }
            for row in rows
        }

    def fill_rates(self) -> dict[str, dict[str, dict[str, float]]]:
        """For `all`, `site` and `day`, each group's share of records with a value, by field. Follows `breakdown`."""
        stored = {row["column_name"]: row["column_type"] for row in self._rows(f"DESCRIBE {self._schema}.records")}
        fields = [field.name for field in model_task_of(self._dataset).record_columns() if field.name in stored]
        rates: dict[str, dict[str, dict[str, float]]] = defaultdict(dict)
        # A record may have fields named site and day itself, so the groups come from a subquery of their own.
        filled = ", ".join(f"{_has_value(identifier(name), stored[name])} AS f{n}" for n, name in enumerate(fields))
        shares = ", ".join(f"avg(f{n}::INT)" for n in range(len(fields)))
        query = f"""
            SELECT site, day, [{shares}] AS shares
            FROM (SELECT {_groups("r._url", "r._fetched_at")}, {filled} FROM {self._schema}.records r)
            GROUP BY GROUPING SETS ((), site, day)
            HAVING count(*) > 0 AND (site IS NULL OR site IN (SELECT top_site.site FROM top_site))"""
        for row in self._rows(query) if fields else ():
            key = next((key for key in MOST_GROUPS if row[key] is not None), "all")
            rates[key][row.get(key, "all")] = dict(zip(fields, row["shares"], strict=True))
        return rates

    def doubts(self) -> list[Row]:
        """A sample of the review table in which every field has its turn. An answer stands beside its question."""
        rows, context = f"{self._schema}.review", "context"
        if self._dataset.wanted is Wanted.QUESTIONS:
            rows += f" LEFT JOIN (SELECT id, question FROM {self._schema}.captures) USING (id)"
            context = "question"
        return self._rows(f"""
            SELECT id, source, url, field, left(value, 300) AS value, reason, {context} AS context FROM {rows}
            QUALIFY row_number() OVER (PARTITION BY regexp_replace(field, '\\[\\d+\\]', '', 'g') ORDER BY id, field)
                <= {_DOUBTS // 3}
            ORDER BY id, field LIMIT {_DOUBTS}""")

    def labelled_items(self, labels: list[Label] | None) -> list[Labelled]:
        """The rows that these labels may speak of; with none, the questions that carry their own answers."""
        scorer, rows = self._task.scorer, self._outcomes
        columns = ", ".join((*scorer.columns, *scorer.capture_columns))
        if scorer.capture_columns:
            captures = f"SELECT id AS capture_id, {', '.join(scorer.capture_columns)} FROM {self._schema}.captures"
            rows = f"{rows} JOIN ({captures}) USING (capture_id)"
        wanted = f"len(answers) > 0 AND status != '{Status.SKIPPED}'"
        if labels is not None:
            names = {name for label in labels for name in (*label.paths, *label.names.values())}
            names |= {url_key(label.names["url"]) for label in labels if "url" in label.names}
            listed = _column([*map(storable, names)], "VARCHAR")
            self._connection.execute(f"CREATE OR REPLACE TEMP TABLE named AS SELECT {listed}")
            keys = [
                "source",
                "rtrim(split_part(url, '#', 1), '/')",
                *{*scorer.capture_columns} & {*scorer.naming_columns},
            ]
            wanted = " OR ".join(f"{key} IN (FROM named)" for key in keys)
        return self._rows(f"""
            SELECT id, capture_id, source, url, page, status, epoch_us(fetched_at) AS fetched_us, {_groups()}, {columns}
            FROM {rows} WHERE {wanted}""")


def _has_value(column: str, kind: str) -> str:
    if kind == "VARCHAR" or kind.endswith("[]"):
        return f"coalesce({'strlen' if kind == 'VARCHAR' else 'len'}(r.{column}), 0) > 0"
    return f"r.{column} IS NOT NULL"
