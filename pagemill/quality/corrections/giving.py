"""Makes verdicts on one item, checked against its schema. Nothing here writes."""

import json
from copy import deepcopy
from dataclasses import replace
from typing import Any

from pagemill.digest import digest
from pagemill.quality.corrections.anchors import anchor_of
from pagemill.quality.corrections.applying import Applied, Corrected, capture_digest, corrected, misfit, with_changes
from pagemill.quality.corrections.fields import Fields, Refused, value_at
from pagemill.quality.corrections.log import Kind, Verdict, by_item, standing_verdicts
from pagemill.quality.corrections.partition import stored_items
from pagemill.rows import CaptureRow, ExtractionRow
from pagemill.status import Status
from pagemill.store.dataset import DatasetStore
from pagemill.tasks.schema.text import Path


class Judging:
    """Each verdict takes in those given before it. `new` are for the log, unless there is a `misfit`."""

    def __init__(
        self, fields: Fields, key: str, row: ExtractionRow, capture: CaptureRow | None, verdicts: list[Verdict]
    ) -> None:
        self.fields, self.key, self.row, self.capture = fields, key, row, capture
        self.said = fields.task.value_of(row.output or "") if row.status is Status.VALID else None
        self.before: Corrected = corrected(fields, row, capture, verdicts)
        self.new: list[Verdict] = []
        self._applied, self._lapsed = self.before.applied, [verdict for verdict, _ in self.before.lapsed]

    def path(self, index: int | None, field: str) -> Path:
        if self.row.status is not Status.VALID:
            advice = "`error` in extractions has the cause, and `pagemill run --redo` asks again"
            raise Refused(f"the item has no record to correct, as it ended as {self.row.status}; {advice}")
        try:
            return self.fields.path(self.said, index, field)
        except Refused:  # It may be in a list that a person gave whole.
            return self.fields.path(self.before.value, index, field)

    def standing(self, path: Path) -> Applied | None:
        """The verdict on this value, or on a list or object that a person gave whole."""
        holding = (one for one in reversed(self._applied) if path[: len(one.path)] == one.path)
        return next((one for one in holding if one.path == path or one.changes), None)

    def value(self, path: Path) -> Any:
        """As it stands."""
        near = [one for one in self._applied if one.path[: len(path)] == path[: len(one.path)]]
        return value_at(with_changes(self.fields, self.said, near) if near else self.said, path)

    def was_given(self, path: Path, value: Any) -> bool:
        """Whether a verdict said so of the element that stood here, before the model gave its list in another order."""
        moved = (one for one in self.before.applied if one.verdict.path == path != one.path)
        return any(self.fields.same(path, one.verdict.value, value) for one in moved)

    def give(self, path: Path, value: Any, audit: bool = False) -> Verdict:
        """`value` is the right one, or None where the page has none."""
        drawn = [path] if audit else []
        if (whole := self.standing(path)) and whole.path != path:
            path, value = whole.path, _with_part(whole.verdict.value, path[len(whole.path) :], value)
        is_same = self.fields.same(path, value, value_at(self.said, path))
        return self._add(Kind.ACCEPT if is_same else Kind.ABSENT if value is None else Kind.CORRECT, path, value, drawn)

    def pass_over(self, path: Path) -> Verdict:
        """Of a value that an audit drew. Where a person has judged it already, that verdict is the audit's."""
        if (one := self.standing(path)) and one.settles:
            return self.give(path, self.value(path), audit=True)
        return self._add(Kind.UNSURE, path, None, [path])

    def misfit(self, only: Verdict | None = None) -> str | None:
        """What the schema has against the verdicts, or against this one by itself."""
        applied = [one for one in self._applied if only is None or one.verdict is only]
        problem = misfit(self.fields, self.said, applied)
        return problem and f"the schema does not allow it, {problem}"

    def may_lack(self, path: Path) -> bool:
        """Whether the schema lets this value be null, or be left out."""
        if not path or value_at(self.said, path) is None:
            return bool(path)
        with_null, without = _with_part(self.said, path, None), deepcopy(self.said)
        if isinstance(path[-1], str):
            del value_at(without, path[:-1])[path[-1]]
        options = [with_null, without] if isinstance(path[-1], str) else [with_null]
        return any(self.fields.schema.judge(json.dumps(option)).error is None for option in options)

    def _add(self, kind: Kind, path: Path, value: Any, drawn: list[Path]) -> Verdict:
        row, (index, field), said = self.row, self.fields.name(path), value_at(self.said, path)
        earlier = [one.verdict for one in self._applied if one.path[: len(path)] == path]
        answered = [one for one in self._lapsed if (one.index, one.field) == (index, field)]
        # A second thought about an audited value mends the audit's label too.
        drawn = [*drawn, *(part for one in self._applied if one.verdict in earlier for part in one.labels())]
        verdict = Verdict(
            kind=kind,
            partition=self.key,
            id=row.id,
            source=row.source,
            url=row.url,
            index=index,
            field=field,
            said=said,
            value=value,
            path=path,
            anchors=tuple(
                anchor_of(value_at(self.said, path[:depth]), step)
                for depth, step in enumerate(path)
                if isinstance(step, int)
            ),
            input_digest=row.input_digest,
            capture_digest=capture_digest(self.capture),
            output_digest=digest(row.output),
            replaces=tuple(one.token for one in (*earlier, *answered)),
            drawn=tuple(dict.fromkeys(part[len(path) :] for part in drawn)),
        )
        if unwritten := [one for one in self.new if one in earlier]:
            inherited = {token for one in unwritten for token in one.replaces}
            verdict = replace(verdict, replaces=tuple(sorted({*verdict.replaces, *inherited})))
        self.new = [*(one for one in self.new if one not in unwritten), verdict]
        self._applied = [one for one in self._applied if one.verdict not in earlier]
        self._applied.append(Applied(self.fields, verdict, path, index, field, said, self.fields.is_shared(path)))
        return verdict


def judgings(fields: Fields, store: DatasetStore, key: str, ids: list[str]) -> dict[str, Judging]:
    """For those of these items that the partition has."""
    verdicts, items = by_item(standing_verdicts(store, key)), stored_items(store, key, ids)
    return {id_: Judging(fields, key, *item, verdicts.get(id_, [])) for id_, item in items.items()}


def _with_part(whole: Any, path: Path, part: Any) -> Any:
    if part is None and value_at(whole, path) is None:
        return whole
    whole = deepcopy(whole)
    match value_at(whole, path[:-1]), path[-1]:
        case dict() as holder, str() as name:
            holder[name] = part
        case list() as holder, int() as index if index < len(holder):
            holder[index] = part
        case _:
            raise Refused("a correction of the whole list or object has removed this value; undo that first")
    return whole
