"""An incremental upsert into Postgres.

Each row carries its partition and that file's stamp, so the table itself says what has been exported. No other
state can go stale when someone drops, empties or restores it.
"""

import io
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from psycopg2.extensions import cursor as Cursor
from psycopg2.sql import SQL, Identifier, Literal

from pagemill.store.export.connection import connected
from pagemill.store.export.source import Part, Source
from pagemill.store.export.target_table import PARTITION, STAMP, TargetTable, listed
from pagemill.store.export.values import to_json, to_text, without_nuls

_COPY_ESCAPES = str.maketrans({"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"})


@dataclass
class Upserted:
    table: str
    rows: int = 0
    deleted: int = 0
    partitions: int = 0
    unchanged: int = 0


def _copy_cell(value: Any, kind: str) -> str:
    if value is None:
        return r"\N"
    value = without_nuls(value)
    return (to_json(value).decode() if kind == "jsonb" else to_text(value)).translate(_COPY_ESCAPES)


def _exported(cursor: Cursor, table: TargetTable) -> dict[str, dict[str, int]]:
    """Partition to stamp to rows. Rows that the user added have no partition, and are left alone."""
    query = SQL("SELECT {0}, {1}, count(*) FROM {2} WHERE {0} IS NOT NULL GROUP BY 1, 2")
    cursor.execute(query.format(Identifier(PARTITION), Identifier(STAMP), table.sql))
    exported: dict[str, dict[str, int]] = defaultdict(dict)
    for partition, stamp, rows in cursor.fetchall():
        exported[partition][stamp] = rows
    return dict(exported)


def _stage(cursor: Cursor, table: TargetTable, filled: list[str], part: Part) -> None:
    create = SQL("CREATE TEMPORARY TABLE _pagemill_staged ON COMMIT DROP AS SELECT {} FROM {} WITH NO DATA")
    cursor.execute(create.format(listed(filled), table.sql))
    copy = SQL("COPY _pagemill_staged ({}) FROM STDIN").format(listed([column.name for column in table.columns]))
    kinds = [column.type for column in table.columns]
    for batch in part.read():
        rows = batch.to_pylist()
        lines = ("\t".join(map(_copy_cell, [*row.values(), part.partition, part.stamp], kinds)) for row in rows)
        cursor.copy_expert(copy, io.BytesIO("".join(f"{line}\n" for line in lines).encode()))


def _merge(cursor: Cursor, table: TargetTable, filled: list[str], partition: str) -> int:
    """Makes the partition's rows equal the staged ones. Returns how many were deleted."""
    delete = SQL("DELETE FROM {} AS kept WHERE {} = {}").format(table.sql, Identifier(PARTITION), Literal(partition))
    insert = SQL("INSERT INTO {0} ({1}) SELECT {1} FROM _pagemill_staged").format(table.sql, listed(filled))
    if table.key:
        same = SQL(" AND ").join(SQL("staged.{0} = kept.{0}").format(Identifier(name)) for name in table.key)
        delete += SQL(" AND NOT EXISTS (SELECT FROM _pagemill_staged AS staged WHERE {})").format(same)
        updates = SQL(", ").join(SQL("{0} = excluded.{0}").format(Identifier(name)) for name in filled)
        insert += SQL(" ON CONFLICT ({}) DO UPDATE SET {}").format(listed(table.key), updates)
    cursor.execute(delete)
    deleted = cursor.rowcount
    cursor.execute(insert)
    return deleted


def upsert(source: Source, url: str, name: str | None = None, replace: bool = False) -> Upserted:
    """Makes the table mirror the source, with one transaction for each partition that changed."""
    table = TargetTable(source, name)
    done = Upserted(table.name)
    with connected(url) as connection, connection.cursor() as cursor:
        # A second export into the same table waits here until this connection closes.
        cursor.execute("SELECT pg_advisory_lock(hashtext(%s))", [f"pagemill {table.name.split('.')[-1]}"])
        filled = table.prepare(cursor, replace)
        exported = _exported(cursor, table)
        for part in source.parts:
            if exported.pop(part.partition, {}) == ({part.stamp: part.rows} if part.rows else {}):
                done.unchanged += 1
                continue
            _stage(cursor, table, filled, part)
            done.deleted += _merge(cursor, table, filled, part.partition)
            connection.commit()
            done.rows += part.rows
            done.partitions += 1
        if exported:  # These partitions have left the store.
            delete = SQL("DELETE FROM {} WHERE {} = ANY({})")
            cursor.execute(delete.format(table.sql, Identifier(PARTITION), Literal(list(exported))))
            done.deleted += cursor.rowcount
        connection.commit()
    return done
