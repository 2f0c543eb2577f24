"""Random draws of the model's values, and how near their verdicts bring each field to its target.

The values are dealt in the order of a hash of their names. That knows nothing of a value, its confidence or an
earlier review, and it is the same in every window, so reloading never passes over a draw.
"""

import json
import threading
from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice
from typing import Any

from pagemill.quality.calibration import MODEL
from pagemill.quality.corrections.applying import Corrected
from pagemill.quality.corrections.log import judged_partitions
from pagemill.quality.evidence import CORRECTED
from pagemill.quality.learning import learn
from pagemill.stages.labels import Labels
from pagemill.stages.trust import progress
from pagemill.store.sql import PARTITION, literal
from pagemill.store.summary import merge
from pagemill.tasks.values.paths import leaves, spell
from pagemill.web.review.desk import Desk
from pagemill.web.review.queue import PLAIN_FIELD

Draw = dict[str, Any]
HAND = 8  # draws that are dealt at once, so that the next is ready
_DECK = 200


class Audit:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._lock = desk, threading.Lock()
        self._tables: object = None  # what the following were read from
        self._decks: dict[str, list[Draw]] = {}  # by field; "" has them all
        self._labels: Labels | None = None
        self._fields: dict[str, list[str]] = {}  # by group

    def _refresh(self) -> None:
        """New items join the draw, each at its own place in the order."""
        desk = self._desk
        tables = desk.work.definition.tables, desk.store.keys("evidence"), [*desk.work.plan.entries().values()]
        if tables != self._tables:
            self._tables, self._decks, self._labels = tables, {}, None

    def hand(self, field: str) -> list[Draw]:
        """The next draws of one field, or of all."""
        with self._lock:
            self._refresh()
            if not (self._desk.fields and self._desk.store.keys("evidence")):
                return []
            judged = {*judged_partitions(self._desk.store)}
            deck = self._decks.setdefault(field, [])
            if len(hand := list(islice(self._undecided(deck, judged), HAND))) < HAND:
                deck = self._decks[field] = self._shuffled(field, judged)
                hand = list(islice(self._undecided(deck, judged), HAND))
            return hand

    def has_dealt(self, field: str, id_: str, index: int, name: str) -> bool:
        return any((draw["id"], draw["index"], draw["field"]) == (id_, index, name) for draw in self.hand(field))

    def forget(self) -> None:
        """After an undo, a value is to be drawn again."""
        with self._lock:
            self._decks = {}

    def _undecided(self, deck: list[Draw], judged: set[str]) -> Iterator[Draw]:
        for draw in list(deck):
            item = self._desk.corrections(draw["partition"]).get(draw["id"]) if draw["partition"] in judged else None
            if item and (True, draw["index"], draw["field"]) in _judged_values(item):
                deck.remove(draw)
            else:
                yield draw

    def _shuffled(self, field: str, judged: set[str]) -> list[Draw]:
        """`evidence` has the values as people left them. Those that they changed or took out must be drawn too."""
        desk, audited, changed = self._desk, [], []
        for key in judged:
            for id_, item in desk.corrections(key).items():
                for is_audited, index, name in _judged_values(item):
                    draw = {"partition": key, "id": id_, "index": index, "field": name}
                    (audited if is_audited else changed).append(draw)
        # A value that all the records of an item share is one value, and has one chance.
        starts = [literal(name + mark) for name in (desk.fields.shared if desk.fields else ()) for mark in ".["]
        repeats = " OR ".join(f"starts_with(field || '.', {start})" for start in starts) or "false"
        values = f"""
            SELECT {PARTITION} AS partition, id, index, field FROM {desk.rows("evidence")}
            WHERE verdict IS DISTINCT FROM '{CORRECTED}' AND NOT (index > 0 AND ({repeats})) UNION ALL FROM changed"""
        open_values = f"FROM ({values}) ANTI JOIN audited USING (id, index, field)"
        deck = desk.query(
            f"""WITH changed AS ({_as_table(changed)}), audited AS ({_as_table(audited)})
            {open_values} WHERE $1 = '' OR {PLAIN_FIELD} = $1
            ORDER BY hash(concat_ws(' ', id, index, field)) LIMIT {_DECK}""",
            [field],
        )
        return list({(draw["id"], draw["index"], draw["field"]): draw for draw in deck}.values())

    def standing(self) -> list[dict[str, Any]]:
        """For each field, and apart for the values that templates made."""
        desk = self._desk
        with self._lock:
            self._refresh()
            if not (desk.fields and desk.store.keys("evidence")):
                return []
            if self._labels is None:
                groups = merge(footer.summary for footer in desk.store.footers("evidence").values()).get("groups", {})
                self._labels, self._fields = (
                    Labels(desk.work.project, desk.name),
                    {name: [*groups[name]] for name in groups},
                )
            calibration = learn(self._labels.values(), desk.work.dataset.target_accuracy)
            return [
                asdict(found) | {"field": name, "group": None if group == MODEL else group}
                for group, names in self._fields.items()
                for name, found in progress(self._labels, calibration, names, group).items()
            ]


def _as_table(draws: list[Draw]) -> str:
    columns = json.dumps([{"partition": "VARCHAR", "id": "VARCHAR", "index": "BIGINT", "field": "VARCHAR"}])
    return f"SELECT unnest(from_json({literal(json.dumps(draws))}, {literal(columns)}), recursive := true)"


def _judged_values(item: Corrected) -> Iterator[tuple[bool, int, str]]:
    """The model's values that an audit has judged, and the others that a person has changed."""
    for one in item.applied:
        for path, _ in leaves(one.said):
            if (is_audited := path in one.verdict.drawn) or one.changes:
                yield is_audited, one.index, spell((one.field, *path))
