"""`pagemill export`."""

from pathlib import Path
from typing import Annotated

import typer

from pagemill.errors import UsageError

from .options import ProjectOption, open_project, out

app = typer.Typer()


@app.command()
def export(
    dataset: Annotated[str, typer.Argument(help="A dataset of the project.")],
    to: Annotated[
        str, typer.Option(envvar="PAGEMILL_EXPORT_TO", help="FILE.csv, FILE.jsonl or postgresql://USER@HOST/DATABASE.")
    ],
    table: Annotated[str | None, typer.Option(help="The dataset's table. Default records; for OCR, markdown.")] = None,
    pg_table: Annotated[str | None, typer.Option(help="[SCHEMA.]NAME in Postgres. Default the dataset's name.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Drop the Postgres table and make it anew.")] = False,
    project: ProjectOption = None,
) -> None:
    """Write a dataset's records to CSV or JSON Lines, or upsert them into Postgres."""
    from pagemill.stages.registry import schemas_of
    from pagemill.store.export.connection import is_postgres_url
    from pagemill.store.export.files import WRITERS, write_file
    from pagemill.store.export.postgres import upsert
    from pagemill.store.export.source import Source, open_source

    def source() -> Source:
        loaded = open_project(project)
        return open_source(loaded, dataset, schemas_of(loaded, dataset), table)

    if is_postgres_url(to):
        done = upsert(source(), to, pg_table, replace)
        out.print(
            f"{done.table}: wrote {done.rows:,} rows from {done.partitions:,} partitions and deleted {done.deleted:,}; "
            f"{done.unchanged:,} partitions were up to date."
        )
        return
    path = Path(to).expanduser()
    if "://" in to or path.suffix.lower() not in WRITERS:  # It is not repeated, as it may hold a password.
        raise UsageError("Give --to a local FILE.csv or FILE.jsonl, or a postgresql:// URL.")
    if pg_table or replace:
        raise UsageError("--pg-table and --replace are for Postgres, so leave them out for a file.")
    opened = source()
    out.print(f"Wrote {write_file(opened, path):,} rows of {opened.name} to {path}.")
