"""Makes one file of one table, unless it is current."""

import time
from dataclasses import dataclass

import pyarrow as pa

from pagemill import __version__
from pagemill.errors import PagemillError
from pagemill.report.summary import summarize
from pagemill.stages.captures import make_captures
from pagemill.stages.extractions import make_extractions
from pagemill.stages.markdown import make_markdown
from pagemill.stages.records import make_records, make_review
from pagemill.stages.work import Made, Work, stamp
from pagemill.store.columns import table_schema
from pagemill.store.dataset import encode
from pagemill.store.footer import Footer
from pagemill.store.locks import lock
from pagemill.store.redo import Redo, finish_redo, requested_redo


@dataclass(frozen=True)
class Built:
    footer: Footer
    rows: pa.Table | None = None  # None where the file was current


def build(work: Work, table: str, key: str) -> Built:
    """Makes the tables before it too, if they are not current."""
    work = work.owner(table)
    before = work.upstream(table)
    upstream = build(work, before, key).footer.stamp if before else work.entry(key).digest
    if current := _current(work, table, key, upstream):
        return current
    with lock(work.project, work.name, f"{key}.{table}"):
        return _current(work, table, key, upstream) or _write(work, table, key, upstream)


def _current(work: Work, table: str, key: str, upstream: str) -> Built | None:
    footer = work.store.footer(table, key)
    return Built(footer) if footer and work.is_current(table, key, footer, upstream) else None


def _make(work: Work, table: str, key: str, redo: Redo) -> Made:
    def earlier(other: str) -> None:
        build(work, table, other)

    match table:
        case "captures":
            return make_captures(work, key, earlier)
        case "markdown":
            return make_markdown(work, key, redo, earlier)
        case "extractions":
            return make_extractions(work, key, redo)
        case "records":
            return make_records(work, key)
        case _:
            return make_review(work, key)


def _write(work: Work, table: str, key: str, upstream: str) -> Built:
    started, redo, before = time.time(), requested_redo(work.store, key), work.store.footer(table, key)
    answered = before is not None and before.redo == redo.token
    try:
        made = _make(work, table, key, Redo() if answered else redo)
    except OSError as error:
        raise PagemillError(
            f"The {table} of {work.name} {key} could not be made ({error}); mend that and run again."
        ) from error
    rows = pa.Table.from_pylist(made.rows, table_schema(work.project, work.name, table))
    ended = time.time()
    # Rows that were kept are as old as they were, until a refresh.
    kept_code = before.code if before and table not in redo.refresh and table in ("markdown", "extractions") else None
    footer = Footer(
        settings=work.definition.tables[table],
        inputs=work.inputs(table, upstream, made.awaits_escalation),
        stamp=stamp(rows),
        code=kept_code or work.code(table),
        redo=redo.token,
        rows=rows.num_rows,
        summary=summarize(table, rows),
        provenance={"pagemill": __version__, **made.provenance},
        timing={"seconds": round(ended - started, 3), "started_at": started, "ended_at": ended},
    )
    work.commit(table, key, encode(rows, footer))
    if redo.token and not any(redo.touches(later) for later in work.tables[work.tables.index(table) + 1 :]):
        finish_redo(work.store, key)
    return Built(footer, rows)
