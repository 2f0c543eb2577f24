"""A dataset's `where`: SQL over the columns of its origin's markdown and captures."""

import duckdb
import pyarrow as pa

from pagemill.project.model import Project
from pagemill.store.sql import bare_connection, identifier, literal, query_error


def matching_pages(project: Project, name: str, captures: pa.Table, markdown: pa.Table) -> set[str]:
    """The ids of the pages that pass, and of their captures."""
    extra = [f"c.{identifier(column)}" for column in captures.column_names if column not in markdown.column_names]
    for column in project.dataset(project.origin(name)).keep_columns:
        pointer = "/" + column.replace("~", "~0").replace("/", "~1")
        extra.append(f"json_extract_string(c.kept, {literal(pointer)}) AS {identifier(column)}")
    condition = " AND ".join(f"({where}\n)" for where in project.filters(name))
    with bare_connection() as connection:
        connection.register("c", captures)
        connection.register("m", markdown)
        connection.execute("SET enable_external_access = false")
        pages = f"SELECT m.*, {', '.join(extra)} FROM m JOIN c ON c.id = m.capture_id"
        try:
            found = connection.sql(f"SELECT id, capture_id FROM ({pages}) WHERE {condition}").fetchall()
        except duckdb.Error as error:
            raise query_error(error, f"The `where` of {name}") from error
    return {id_ for pair in found for id_ in pair}
