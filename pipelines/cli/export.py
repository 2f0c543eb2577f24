"""`pagemill export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pagemill.errors import UsageError
from pagemill.text import counted, tally

from .options import DatasetArgument, ProjectOption, open_project, out

if TYPE_CHECKING:
    from pagemill.project.model import Project
    from pagemill.store.export.source import Source

app = typer.Typer()


@app.command()
def export(
    dataset: DatasetArgument,
    to: Annotated[
        str,
        typer.Option(
            envvar="PAGEMILL_EXPORT_TO", help="FILE.csv, .jsonl, .xlsx or .parquet, or postgresql://USER@HOST/DATABASE."
        ),
    ],
    table: Annotated[
        str | None, typer.Option(help="The dataset's table, or latest. Default records; for OCR, markdown.")
    ] = None,
    columns: Annotated[str | None, typer.Option(help="Only these columns, in this order: name,price.")] = None,
    for_training: Annotated[bool, typer.Option("--for-training", help="Write chats for a fine-tune.")] = False,
    with_gold: Annotated[bool, typer.Option("--with-gold", help="Train on the items of `gold` too.")] = False,
    pg_table: Annotated[str | None, typer.Option(help="[SCHEMA.]NAME in Postgres. Default the dataset's name.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Drop the Postgres table and make it anew.")] = False,
    project: ProjectOption = None,
) -> None:
    """Write a table to a file or to Postgres.

    It takes the finished partitions. In Postgres it updates only what has changed.
    """
    from pagemill.stages.exports import source_of
    from pagemill.store.export.connection import is_postgres_url
    from pagemill.store.export.files import JSON_LINES, WRITERS, write_file

    path, names = Path(to).expanduser(), [name.strip() for name in (columns or "").split(",") if name.strip()]
    suffix = None if "://" in to else path.suffix.lower()
    if columns is not None and not names:
        raise UsageError("Give --columns as names with commas between them, such as name,price.")
    if with_gold and not for_training:
        raise UsageError("--with-gold is for --for-training, so add that.")
    if for_training:
        if suffix not in JSON_LINES or table or names or pg_table or replace:
            raise UsageError(
                "--for-training writes whole chats to a FILE.jsonl, so name one, with no table or columns."
            )
        return _export_chats(open_project(project), dataset, path, with_gold)
    if is_postgres_url(to):
        return _upsert(source_of(open_project(project), dataset, table), names, to, pg_table, replace)
    if suffix not in WRITERS:  # It is not repeated, as it may hold a password.
        raise UsageError("Give --to a local FILE.csv, .jsonl, .xlsx or .parquet, or a postgresql:// URL.")
    if pg_table or replace:
        raise UsageError("--pg-table and --replace are for Postgres, so leave them out for a file.")
    source = source_of(open_project(project), dataset, table)
    rows = write_file(source.only(names) if names else source, path)
    out.print(f"Wrote {counted(rows, 'row')} of {source.name} to {path}.")


def _upsert(source: "Source", columns: list[str], url: str, name: str | None, replace: bool) -> None:
    from pagemill.store.export.postgres import upsert
    from pagemill.store.export.target_table import key_of

    done = upsert(source.only([*key_of(source), *columns]) if columns else source, url, name, replace)
    out.print(
        f"{done.table}: wrote {counted(done.rows, 'row')} from {counted(done.partitions, 'partition')} "
        f"and deleted {done.deleted:,}; {counted(done.unchanged, 'partition')} needed no change."
    )


def _export_chats(project: "Project", dataset: str, path: Path, with_gold: bool) -> None:
    from pagemill.stages.training import TrainingSet
    from pagemill.store.export.files import write_chats

    examples = TrainingSet(project, dataset, with_gold)
    written = write_chats(examples, path)
    out.print(f"Wrote {counted(written, 'example')} to {path}; people corrected {examples.corrected:,} of them.")
    if examples.left_out:
        out.print(f"Left out: {tally(examples.left_out)}.")
