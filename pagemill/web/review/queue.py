"""The lists that a person works through: the doubtful values, and the items that a search finds."""

from collections import defaultdict

from pagemill.quality.corrections.log import dismissed, doubt_key, judged_partitions
from pagemill.quality.review import LAPSED
from pagemill.rows import ReviewRow
from pagemill.stages.scanning import site_of
from pagemill.stages.upgrade import needs_upgrade
from pagemill.store.sql import PARTITION, literal, scan
from pagemill.tasks.schema.text import storable
from pagemill.web.review.desk import Desk, Row

PLAIN_FIELD = r"if(contains(field, '['), regexp_replace(field, '\[\d+\]', '', 'g'), field)"
_MOST_CHOICES = 500
_MOST_FOUND = 100
_SHOWN_CHARACTERS = 200


def doubts(desk: Desk, field: str, site: str, limit: int) -> Row:
    """Corrections that came back are first, then the least sure values, then the doubts about whole pages."""
    if not desk.store.keys("review") or needs_upgrade(desk.store):
        return {"entries": [], "total": 0}
    where, taken = _chosen(field, site), limit
    total = desk.query(f"SELECT count(*) AS total FROM {desk.rows('review')} WHERE {where}")[0]["total"]
    while True:
        found = _most_urgent(desk, where, taken)
        entries = _unanswered(desk, found)
        if len(entries) >= limit or taken >= total:
            return {"entries": entries[:limit], "total": total - (len(found) - len(entries))}
        taken *= 4


def _chosen(field: str, site: str) -> str:
    tests = [f"{PLAIN_FIELD} = {literal(storable(field))}"] if field else []
    if site:
        name = literal(storable(site))
        is_likely = "true" if " " in site else f"contains(lower(url), {name})"  # It spares most rows the pattern.
        tests.append(f"if({is_likely}, {site_of('url')} = {name}, false)")
    return " AND ".join(tests) or "true"


def _most_urgent(desk: Desk, where: str, count: int) -> list[Row]:
    """Their places first and then those rows, as all of a large table's text is too much to read."""
    urgency = f"CASE WHEN starts_with(reason, {literal(LAPSED)}) THEN -1 ELSE coalesce(confidence, 2) END"
    order, options = f"ORDER BY {urgency}, filename, file_row_number", ", filename = true, file_row_number = true"
    every = scan(desk.store, "review", options=options)
    places = desk.query(f"SELECT filename, file_row_number FROM {every} WHERE {where} {order} LIMIT {count}")
    if not places:
        return []
    files = ", ".join(map(literal, {place["filename"] for place in places}))
    wanted = ", ".join(f"({literal(place['filename'])}, {place['file_row_number']})" for place in places)
    return desk.query(
        f"""SELECT * EXCLUDE (filename, file_row_number), {PARTITION} AS partition
        FROM read_parquet([{files}], hive_partitioning = false{options})
        SEMI JOIN (VALUES {wanted}) wanted(filename, file_row_number) USING (filename, file_row_number)
        WHERE {where} {order}"""
    )


def _unanswered(desk: Desk, found: list[Row]) -> list[Row]:
    """The table may be a moment behind the log."""
    judged = {row["partition"] for row in found} & {*judged_partitions(desk.store)}
    corrections = defaultdict(dict, {key: desk.corrections(key) for key in judged})
    seen = {doubt for key in judged for doubt in dismissed(desk.store, key)}
    entries = []
    for row in found:
        key = row.pop("partition")
        doubt, item = doubt_key(ReviewRow(**row)), corrections[key].get(row["id"])
        if item and row["reason"].startswith(LAPSED):
            is_open = any((one.index, one.field) == (row["index"], row["field"]) for one, _ in item.sent_back)
        else:
            is_open = not (item and item.is_settled(row["index"] or 0, row["field"] or ""))
        is_outdated = row["value"] is not None and row["index"] is None  # An earlier release wrote it.
        if is_open and not is_outdated and doubt not in seen:
            value = row["value"] and row["value"][:_SHOWN_CHARACTERS]
            entries.append(row | {"partition": key, "doubt": doubt, "value": value})
    return entries


def choices(desk: Desk) -> dict[str, list[Row]]:
    """The fields and the sites that have the most doubts."""
    if not desk.store.keys("review"):
        return {"fields": [], "sites": []}

    def commonest(column: str, *coarser: str) -> list[Row]:
        """Each step has fewer rows to work on than the one before."""
        rows = f"SELECT {column}, count(*) AS doubts FROM {desk.rows('review')} GROUP BY 1"
        for step in coarser:
            rows = f"SELECT {step} AS {column}, sum(doubts)::BIGINT AS doubts FROM ({rows}) GROUP BY 1"
        ranked = f"SELECT {column} AS name, doubts FROM ({rows}) ORDER BY 2 DESC, 1"
        return [row for row in desk.query(f"{ranked} LIMIT {_MOST_CHOICES}") if row["name"]]

    sites = commonest("url", "'x://' || split_part(url, '/', 3)", site_of("url"))
    return {"fields": commonest("field", PLAIN_FIELD), "sites": sites}


def find(desk: Desk, text: str) -> list[Row]:
    """By id, then by a part of the address or the file's name, then by a part of a value."""
    table, text = desk.work.dataset.status_table, text.strip().lower()
    if not desk.store.keys(table):
        return []
    place = f"{PARTITION} AS partition, id, source, url"
    # Every file's path begins with the project's folder, which would match them all.
    named = "id = $1 OR contains(lower(url), $1) OR contains(lower(replace(source, $2, '')), $1) OR lower(source) = $1"
    items = f"SELECT {place}, status FROM {desk.rows(table)} WHERE {named} LIMIT {_MOST_FOUND}"
    found = desk.query(items, [text, str(desk.work.project.root)])
    if text and len(found) < _MOST_FOUND and desk.fields and desk.store.keys("evidence"):
        value = f"index, field, left(value, {_SHOWN_CHARACTERS}) AS value, confidence"
        values = f"SELECT {place}, {value} FROM {desk.rows('evidence')} WHERE contains(lower(value), ?)"
        found += desk.query(f"{values} LIMIT {_MOST_FOUND - len(found)}", [text])
    return found
