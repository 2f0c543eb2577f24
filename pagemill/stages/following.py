"""Verdicts follow a page that has moved within its file, as when a table gains a row at the top or a ZIP a member."""

from dataclasses import replace

import pyarrow as pa

from pagemill.digest import digest
from pagemill.quality.corrections.log import Undo, Verdict, append, in_force, standing_verdicts
from pagemill.status import Status
from pagemill.store.dataset import DatasetStore
from pagemill.store.sql import PARTITION, scan, store_connection

_Place = tuple[str, str, str | None]  # an item's partition and id, and the digest of its text
_NAMES = ("partition", "id", "input_digest", "source", "url")


def follow_moved_pages(store: DatasetStore) -> None:
    """Each is given again in its new place, and only then undone in the old, so a kill between loses nothing."""
    if not (standing := standing_verdicts(store)) or not (moves := _moves(store, standing)):
        return
    judged = {(*_place(one), one.path) for one in standing}
    copies = (_moved(one, *moves[_place(one)]) for one in standing if _place(one) in moves)
    append(store, [one for one in copies if (*_place(one), one.path) not in judged])
    left = [one for one in in_force(store) if isinstance(one, Verdict) and _place(one) in moves]
    append(store, [Undo(partition=one.partition, undoes=one.token) for one in left])


def _place(verdict: Verdict) -> _Place:
    return verdict.partition, verdict.id, verdict.input_digest


def _moved(verdict: Verdict, key: str, id_: str) -> Verdict:
    """Two runs that move it at once give it the same token."""
    return replace(verdict, token=digest(verdict.token, key, id_)[:16], partition=key, id=id_, replaces=())


def _moves(store: DatasetStore, verdicts: list[Verdict]) -> dict[_Place, tuple[str, str]]:
    """For each place that no longer has its text, the item of the same file and address that has it."""
    if not store.keys("extractions"):
        return {}
    judged = pa.table({name: pa.array([getattr(one, name) for one in verdicts], pa.string()) for name in _NAMES})
    rows = scan(store, "extractions", options=", filename = true")
    with store_connection(store.files) as connection:
        connection.register("judged", judged)
        found = connection.sql(f"""
            WITH alike AS MATERIALIZED (
                SELECT {PARTITION} AS partition, id, input_digest, source, url, status
                FROM {rows} SEMI JOIN judged USING (input_digest)
            ), lost AS (FROM judged ANTI JOIN alike USING (partition, id, input_digest))
            SELECT lost.partition, lost.id, input_digest, min([alike.partition, alike.id])
            FROM lost JOIN alike USING (input_digest, source)
            WHERE lost.url IS NOT DISTINCT FROM alike.url AND status = '{Status.VALID}' GROUP BY ALL""").fetchall()
    return {(key, id_, text): (new[0], new[1]) for key, id_, text, new in found}
