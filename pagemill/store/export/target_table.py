"""The Postgres table that receives an export: its names, its types, and keeping them in step with the source."""

from dataclasses import dataclass

import pyarrow as pa
from psycopg2.extensions import cursor as Cursor
from psycopg2.sql import SQL, Composable, Identifier, Literal

from pagemill.digest import digest
from pagemill.errors import UsageError
from pagemill.store.export.source import Source
from pagemill.store.export.values import without_nuls

PARTITION, STAMP = "_export_partition", "_export_stamp"
_KEYS = {"records": ("_id", "_index"), "latest": ("_id", "_index"), "evidence": ("id", "index", "field"), "review": ()}
_MAX_NAME_BYTES = 63
_TAKEN = {"", "tableoid", "xmin", "cmin", "xmax", "cmax", "ctid", PARTITION, STAMP}
_OURS = "Pagemill: "  # begins the comment of each column that the export fills
_TYPES = (
    (pa.types.is_nested, "jsonb"),
    (pa.types.is_boolean, "boolean"),
    (pa.types.is_integer, "bigint"),
    (pa.types.is_floating, "double precision"),
    (pa.types.is_decimal, "numeric"),
    (pa.types.is_date, "date"),
    (pa.types.is_time, "time without time zone"),
    (lambda kind: pa.types.is_timestamp(kind) and kind.tz, "timestamp with time zone"),
    (pa.types.is_timestamp, "timestamp without time zone"),
)


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    description: str


def _fitted(name: str) -> str:
    """Postgres would cut a long name silently, and so could give two columns the same one."""
    encoded = without_nuls(name).encode()
    if len(encoded) <= _MAX_NAME_BYTES:
        return encoded.decode()
    return f"{encoded[: _MAX_NAME_BYTES - 9].decode(errors='ignore')}_{digest(name)[:8]}"


def _column(field: pa.Field, neighbours: list[str]) -> Column:
    name = field.name
    while name in _TAKEN or (name != field.name and name in neighbours):
        name += "_"
    kind = next((sql for fits, sql in _TYPES if fits(field.type)), "text")
    return Column(_fitted(name), kind, without_nuls((field.metadata or {}).get(b"description", b"").decode()))


def key_of(source: Source) -> tuple[str, ...]:
    return _KEYS.get(source.table, ("id",))


def listed(names: list[str] | tuple[str, ...]) -> Composable:
    return SQL(", ").join(map(Identifier, names))


class TargetTable:
    def __init__(self, source: Source, name: str | None) -> None:
        self.name = name or _fitted(source.dataset if source.table == "records" else f"{source.dataset}_{source.table}")
        path = self.name.split(".")
        if len(path) > 2 or not all(0 < len(step.encode()) <= _MAX_NAME_BYTES for step in path):
            raise UsageError(f"Give --pg-table as NAME or SCHEMA.NAME, each of at most {_MAX_NAME_BYTES} bytes.")
        self.sql = Identifier(*path)
        self.key = key_of(source)
        self.columns = [
            *(_column(field, source.schema.names) for field in source.schema),
            Column(PARTITION, "text", "The partition that holds the row."),
            Column(STAMP, "text", "The version of that partition's file."),
        ]
        self._label = f"Pagemill export of {source.name}"

    def prepare(self, cursor: Cursor, replace: bool) -> list[str]:
        """Creates the table, or adds its new columns. Returns every column that the export fills or once filled."""
        quoted = self.sql.as_string(cursor)
        cursor.execute("SELECT obj_description(oid, 'pg_class') FROM pg_class WHERE oid = to_regclass(%s)", [quoted])
        found = cursor.fetchone()
        if found and (found[0] or "").partition("\n")[0] != self._label:
            raise UsageError(f"The table {self.name} is not a {self._label}; choose another name with --pg-table.")
        if found and replace:
            cursor.execute(SQL("DROP TABLE {}").format(self.sql))
        if replace or not found:
            self._create(cursor)
        cursor.execute(
            "SELECT attname, format_type(atttypid, NULL), col_description(attrelid, attnum) FROM pg_attribute"
            " WHERE attrelid = to_regclass(%s) AND attnum > 0 AND NOT attisdropped",
            [quoted],
        )
        present = cursor.fetchall()
        self._refuse_other_types({name: kind for name, kind, _ in present})
        self._add(cursor, [column for column in self.columns if column.name not in {row[0] for row in present}])
        earlier = [name for name, _, comment in present if (comment or "").startswith(_OURS)]
        return list(dict.fromkeys([*(column.name for column in self.columns), *earlier]))

    def _create(self, cursor: Cursor) -> None:
        cursor.execute(SQL("CREATE TABLE {} ()").format(self.sql))
        cursor.execute(SQL("COMMENT ON TABLE {} IS {}").format(self.sql, Literal(self._label)))
        self._add(cursor, self.columns)
        if self.key:
            cursor.execute(SQL("ALTER TABLE {} ADD PRIMARY KEY ({})").format(self.sql, listed(self.key)))
        cursor.execute(SQL("CREATE INDEX ON {} ({})").format(self.sql, listed([PARTITION, STAMP])))

    def _add(self, cursor: Cursor, columns: list[Column]) -> None:
        for column in columns:
            name, comment = Identifier(column.name), Literal(_OURS + column.description)
            cursor.execute(SQL("ALTER TABLE {} ADD COLUMN {} {}").format(self.sql, name, SQL(column.type)))
            cursor.execute(SQL("COMMENT ON COLUMN {}.{} IS {}").format(self.sql, name, comment))

    def _refuse_other_types(self, present: dict[str, str]) -> None:
        for column in self.columns:
            if present.get(column.name, column.type) != column.type:
                raise UsageError(
                    f"The column {column.name} of {self.name} is {present[column.name]} but its values are now "
                    f"{column.type}; add --replace to make the table anew, or choose another name with --pg-table."
                )
