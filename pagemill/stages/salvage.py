"""What is kept of an item whose source file has gone, when the table that held its text has gone too."""

from pagemill.pipeline.pages import GONE
from pagemill.rows import ExtractionRow
from pagemill.tasks.scoring import grouped


def with_answers_kept(rows: list[ExtractionRow], previous: list[ExtractionRow]) -> list[ExtractionRow]:
    earlier = grouped(previous, lambda row: row.capture_id)
    answered = {id_: own for id_, own in earlier.items() if any(row.model for row in own)}
    return [kept for row in rows for kept in (answered.get(row.capture_id, [row]) if row.error == GONE else [row])]
