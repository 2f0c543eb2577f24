"""`pagemill sql`."""

import csv
import math
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, time
from decimal import Decimal
from enum import StrEnum
from itertools import count, islice
from typing import Annotated, Any

import typer

from pagemill.errors import UsageError
from pagemill.text import printable_json

from .options import ProjectOption, err, open_project, out, write_exactly

app = typer.Typer()
_SHOWN_ROWS = 200
_SHOWN_CHARACTERS = 200


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


@app.command(context_settings={"ignore_unknown_options": True})  # A query may begin with a comment.
def sql(
    query: Annotated[str, typer.Argument(help="DuckDB SQL. Tables are named DATASET.TABLE.")],
    project: ProjectOption = None,
    format_: Annotated[
        Format, typer.Option("--format", case_sensitive=False, help="csv and json give every row, exactly.")
    ] = Format.TABLE,
) -> None:
    """Query the tables with SQL.

    For example: pagemill sql "SELECT * FROM products.records LIMIT 10"
    """
    import duckdb

    from pagemill.stages.views import connect
    from pagemill.store.sql import query_error

    try:
        with connect(open_project(project)) as connection:
            if not connection.extract_statements(query):
                raise UsageError('The query is empty; write one such as "SELECT * FROM DATASET.records".')
            names = [column[0] for column in connection.execute(query).description or ()]
            rows = (row for batch in iter(lambda: connection.fetchmany(1000), []) for row in batch)
            {Format.TABLE: print_table, Format.CSV: _print_csv, Format.JSON: _print_json}[format_](names, rows)
    except duckdb.Error as error:
        raise query_error(error) from error
    except BrokenPipeError:  # as in `pagemill sql ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def print_table(names: list[str], rows: Iterable[Sequence[Any]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from pagemill.store.display import cell_text

    rows = iter(rows)
    table = Table(
        *(Column(Text(cell_text(name)), overflow="fold") for name in names), box=box.SIMPLE_HEAD, pad_edge=False
    )
    for row in islice(rows, _SHOWN_ROWS):
        texts = (" ".join(cell_text(value).split()) for value in row)
        table.add_row(*(Text(text[:_SHOWN_CHARACTERS] + "…" * (len(text) > _SHOWN_CHARACTERS)) for text in texts))
    Console(width=None if out.is_terminal else 100_000).print(table)
    if next(rows, None) is not None:
        err.print(f"Only the first {_SHOWN_ROWS} rows are shown; --format csv or json gives them all.")


def _plain(value: Any) -> Any:
    """As JSON can hold it."""
    match value:
        case dict():
            return {str(key): _plain(item) for key, item in value.items()}
        case list() | tuple():
            return list(map(_plain, value))
        case Decimal() if Decimal(repr(float(value))) != value:  # A reader of JSON would round it.
            return str(value)
        case float() | Decimal():
            return float(value) if math.isfinite(value) else None
        case date() | time():
            return value.isoformat()
    return value if value is None or isinstance(value, str | int) else str(value)


def _distinct(names: list[str]) -> list[str]:
    """A join gives columns of one name, and an object holds each key once."""
    keys: list[str] = []
    for name in names:
        spares = (spare for number in count(1) if (spare := f"{name}_{number}") not in {*names, *keys})
        keys.append(next(spares) if name in keys else name)
    return keys


def _print_json(names: list[str], rows: Iterator[Sequence[Any]]) -> None:
    names = _distinct(names)
    sys.stdout.write("[")
    for index, row in enumerate(rows):
        sys.stdout.write("," * bool(index) + "\n" + printable_json(_plain(dict(zip(names, row, strict=True)))))
    sys.stdout.write("\n]\n")


class _Lines:
    """The CSV writer quotes a lone CR only if its lines end in CRLF, so those become LF here."""

    def write(self, line: str) -> None:
        write_exactly(line.removesuffix("\r\n") + "\n")


def _print_csv(names: list[str], rows: Iterator[Sequence[Any]]) -> None:
    """Exact values, for programs. `pagemill export` writes CSV for spreadsheets."""
    from pagemill.store.export.values import to_text

    writer = csv.writer(_Lines())
    writer.writerow(names)
    writer.writerows(["" if value is None else to_text(value) for value in row] for row in rows)
