"""What the scans of a whole dataset share."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from pagemill.errors import PagemillError
from pagemill.project.model import Project
from pagemill.stages.views import connect
from pagemill.store.sql import literal


def site_of(url: str) -> str:
    host = rf"regexp_extract({url}, '^\w+://(?:[^/@]*@)?(?:www\.)?([^/:?#]+)', 1)"
    return f"coalesce(nullif(lower({host}), ''), '(no address)')"


def site_and_day(url: str = "url", fetched_at: str = "fetched_at") -> str:
    return f"{site_of(url)} AS site, coalesce({fetched_at}::DATE::VARCHAR, '(no date)') AS day"


def as_column(values: list[Any], kind: str) -> str:
    """Values as SQL. Handing them over through Arrow would import pandas where it is installed, which takes 1 s."""
    return f"""unnest(from_json({literal(json.dumps(values))}, '["{kind}"]'))"""


def rows_of(connection: duckdb.DuckDBPyConnection, query: str) -> list[dict[str, Any]]:
    result = connection.execute(query)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


@contextmanager
def modest_connection(project: Project, name: str) -> Iterator[duckdb.DuckDBPyConnection]:
    """It works beside the runs, so it takes little of the machine."""
    try:
        with TemporaryDirectory(prefix="pagemill-report-") as spill, connect(project, [name]) as connection:
            connection.execute(f"SET threads = 2; SET memory_limit = '512MB'; SET temp_directory = {literal(spill)}")
            yield connection
    except (duckdb.IOException, duckdb.InvalidInputException) as error:
        cause = str(error).splitlines()[0]
        raise PagemillError(f"A table of {name} cannot be read ({cause}); `pagemill run` makes it again.") from error
