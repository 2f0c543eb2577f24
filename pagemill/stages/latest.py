"""The view `latest`: what is known of each address now."""

from pagemill.convert.html.address import HOME_PAGE
from pagemill.store.sql import identifier, literal

_BREAK = "\n"
# Each corrected field between a break and a dot. It is worked out once, or a wide schema would be slow to bind.
_NAMES = f"replace('{_BREAK}' || array_to_string(_corrected, '.{_BREAK}') || '.', '[', '.')"


def latest_sql(schema: str, columns: list[str]) -> str:
    """The records of each address's newest valid capture, beside what became of its newest capture of all.

    Each of `columns` has its newest correction, on whichever capture of the same text that was made.
    """
    # Some shops name their home page on every page, so files that name one are not taken for visits to it.
    url = f"""if(c."offset" IS NULL AND regexp_full_match(c.url, '{HOME_PAGE}'), NULL, c.url)"""
    earlier_cells = [
        "flatten(list(r._corrected)) AS _corrected",
        "string_agg(r._corrected_names, '') AS _corrected_names",
    ]
    both = "list_sort(list_distinct(list_concat(r._corrected, e._corrected)))"
    cells = [f"if(e._corrected IS NULL, r._corrected, {both}) AS _corrected"]
    for number, column in enumerate(columns):
        name, own, earlier = identifier(column), _corrects("r", column), _corrects("e", column)
        earlier_cells.append(f"first(r.{name} ORDER BY a.rank) FILTER ({own}) AS cell{number}")
        cells.append(f"if({earlier} AND NOT {own}, e.cell{number}, r.{name}) AS {name}")
    return f"""
        WITH visits AS (
            SELECT coalesce({url}, c.source || coalesce('#' || c."offset", '')) AS address, c.id, c.fetched_at,
                   c.http_status, e.input_digest, e.status, e.error, e.status IN ('valid', 'no_record') AS good
            FROM {schema}.extractions e JOIN {schema}.captures c ON c.id = e.capture_id
            -- A revisit that gave no row of its own only says that the page is unchanged.
            WHERE NOT (e.status = 'skipped' AND coalesce(c.error, '') ILIKE '%revisit%')
        ), texts AS (
            SELECT address, id, fetched_at, sum(hash(input_digest)) AS text,
                   id IN (SELECT _capture_id FROM {schema}.records WHERE _corrected NOT NULL) AS corrected
            FROM visits WHERE good GROUP BY address, id, fetched_at
        ), alike AS (
            -- A person's corrections hold for as long as the page says the same.
            SELECT address, id, corrected, row_number() OVER (
                PARTITION BY address ORDER BY corrected DESC, fetched_at DESC NULLS LAST, id
            ) AS rank
            FROM (
                FROM texts
                QUALIFY text = first(text) OVER (PARTITION BY address ORDER BY fetched_at DESC NULLS LAST, id)
            )
        ), best AS (
            FROM alike WHERE rank = 1
        ), named AS NOT MATERIALIZED (
            SELECT *, {_NAMES} AS _corrected_names FROM {schema}.records
        ), earlier AS (
            SELECT a.address, r._page, r._index, {", ".join(earlier_cells)}
            FROM named r JOIN alike a ON a.id = r._capture_id
            WHERE a.corrected AND a.rank > 1 AND r._corrected NOT NULL GROUP BY a.address, r._page, r._index
        ), newest AS (
            SELECT * FROM visits
            QUALIFY row_number() OVER (PARTITION BY address ORDER BY fetched_at DESC NULLS LAST, good DESC, id) = 1
        )
        SELECT r.* EXCLUDE (_corrected_names) REPLACE ({", ".join(cells)}),
               NOT newest.good AS _stale, newest.fetched_at AS _last_fetched_at, newest.status AS _last_status,
               newest.http_status AS _last_http_status, newest.error AS _last_error
        FROM named r JOIN best ON best.id = r._capture_id JOIN newest ON newest.address = best.address
        LEFT JOIN earlier e ON e.address = best.address AND e._index = r._index AND e._page IS NOT DISTINCT FROM r._page
    """


def _corrects(table: str, column: str) -> str:
    """Whether a row's `_corrected` names this column, or a part of it."""
    return f"coalesce(contains({table}._corrected_names, {literal(_BREAK + column.replace('[', '.') + '.')}), false)"
