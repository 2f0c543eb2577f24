"""A dataset's labelled items: those of `gold`, questions with answers, and those on which people gave a verdict."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import cached_property
from typing import Any

from pagemill.blocking import run_async
from pagemill.errors import UsageError
from pagemill.pipeline.captures import capture_row
from pagemill.pipeline.pages import by_capture
from pagemill.pipeline.pipeline import Bodies, Pipeline, Sending
from pagemill.pipeline.scratch import Scratch
from pagemill.project.model import Project
from pagemill.quality.corrections.log import Verdict, judged_partitions
from pagemill.quality.corrections.partition import corrected_items, stored_items
from pagemill.quality.gold import load_gold
from pagemill.quality.matching import match_labels, url_key
from pagemill.rows import CaptureRow, ExtractionRow, PageRow
from pagemill.sources.model import Capture, Span
from pagemill.sources.reading import read_spans
from pagemill.sources.settings import Wanted
from pagemill.stages.definition import wanted_definition
from pagemill.stages.unplanned import spans_of
from pagemill.stages.work import Work
from pagemill.status import RETRYABLE, Status
from pagemill.store.columns import from_table
from pagemill.store.dataset import DatasetStore
from pagemill.store.definition import stored_definition
from pagemill.store.planner import extend_plan
from pagemill.tasks.registry import model_task_of
from pagemill.tasks.scoring import Label, Labelled
from pagemill.tasks.values.labels import alternatives

# As a backfill that sorts first, it goes ahead of a running one, and shares its stored replies.
AHEAD = Sending(partition="0")


def as_labelled(row: CaptureRow | PageRow | ExtractionRow, capture: CaptureRow, **more: Any) -> Labelled:
    """As the scorers and `match_labels` read a row."""
    asked = {name: getattr(capture, name) for name in ("question_id", "question", "question_types", "answers")}
    time = {"fetched_us": capture.fetched_at and capture.fetched_at.timestamp() * 1e6, "capture_id": capture.id}
    return {name: getattr(row, name) for name in ("id", "source", "url", "page", "status")} | asked | time | more


class LabelledItems:
    """They come from the store as far as it has them, and otherwise from the source. Nothing is written."""

    def __init__(self, project: Project, name: str, gold_only: bool = False) -> None:
        self._project, self._name, self._store = project, name, DatasetStore(project, name)
        definition = stored_definition(self._store)
        self._work = Work(project, name, definition) if definition else None
        gold = load_gold(project, name)
        self.labels: list[Label] = gold.labels if gold else []
        self.notes: list[str] = list(gold.notes) if gold else []
        self.verdicts: dict[str, list[Verdict]] = {}  # by item
        self.captures: dict[str, CaptureRow] = {}
        self._partitions: dict[str, str] = {}  # of the captures that the store has
        self._scratch = Scratch(project.state_dir)
        self._find(set() if gold_only else self._judged())

    def _judged(self) -> set[str]:
        """The captures of the items that have a verdict which still applies."""
        if not (self._work and self._work.dataset.asks_model):
            return set()
        task, captures = model_task_of(self._work.dataset), set()
        for key in judged_partitions(self._store):
            for id_, one in corrected_items(task, self._store, key).items():
                if settled := [own.verdict for own in one.applied if own.settles]:
                    self.verdicts[id_] = settled
            captures |= {row.capture_id for row, _ in stored_items(self._store, key, [*self.verdicts]).values()}
        return captures

    def _find(self, judged: set[str]) -> None:
        found: dict[str, CaptureRow] = {}
        has_own = self._project.dataset(self._name).wanted is Wanted.QUESTIONS
        if not (self.labels or judged or has_own):
            return
        for key in self._store.keys("captures") if self._work else ():
            for row in filter(
                lambda row: row.id in judged or self._may_be_labelled(row), self._stored("captures", key)
            ):
                found[row.id], self._partitions[row.id] = row, key
        if not found or (self._matched(found)[1] and self._has_unread_items()):
            spans = spans_of(self._project, self._project.origin(self._name))
            new = self._read(spans, lambda row: row.id not in found and self._may_be_labelled(row))
            found |= {row.id: row for row in new}
        matched, unmatched = self._matched(found)
        self.notes += [f"No item was found for the label on {one}." for one in unmatched[:5]]
        self.notes += [f"Nor for {len(unmatched) - 5:,} more."] * (len(unmatched) > 5)
        wanted = matched | judged
        self.captures = {id_: row for id_, row in found.items() if id_ in wanted or alternatives(row.answers)}

    def _has_unread_items(self) -> bool:
        """Without this, one misspelt label would have a whole crawl read again."""
        if self._work is None or self._work.plan.entries().keys() - set(self._store.keys("captures")):
            return True
        with closing(extend_plan(self._project, self._name, write=False)) as new:
            return next(new, None) is not None

    def _matched(self, found: dict[str, CaptureRow]) -> tuple[set[str], list[str]]:
        matches, unmatched = match_labels(self.labels, [as_labelled(row, row) for row in found.values()])
        return {items[0]["id"] for _, items in matches}, unmatched

    @cached_property
    def _names(self) -> set[str]:
        names = {name for label in self.labels for name in (*label.paths, *label.names.values())}
        return names | set(map(url_key, names))

    def _may_be_labelled(self, row: CaptureRow) -> bool:
        names = (row.source, url_key(row.url or ""), (row.question_id or "").strip(), (row.question or "").strip())
        return bool(row.answers) or not self._names.isdisjoint(filter(None, names))

    def _stored(self, table: str, key: str) -> list[Any]:
        """With the columns that its file has, which may be those of an earlier release."""
        assert self._work
        row_type = self._work.stages[table].row_type
        return self._work.rows(
            table, key, [*row_type.__dataclass_fields__.keys() - self._store.schema(table, key).names]
        )

    def _read(self, spans: Iterable[Span], is_wanted: Callable[[CaptureRow], bool]) -> Iterator[CaptureRow]:
        project, reading = self._project, self._project.dataset(self._project.origin(self._name))
        captures: Iterable[Capture] = read_spans(list(spans), project.root, reading, project.state_dir)
        return map(capture_row, self._scratch.keep(one for one in captures if is_wanted(capture_row(one))))

    @cached_property
    def bodies(self) -> Bodies:
        """A revisit has the bytes of its original."""
        stored = [row for id_, row in self.captures.items() if id_ in self._partitions]
        originals = {row.revisit_of or row.id: row.revisit_partition or self._partitions[row.id] for row in stored}
        for key in set(originals.values()):
            assert self._work
            list(self._read(self._work.plan.spans(self._work.entry(key)), lambda row: row.id in originals))
        found = ((row, self._scratch.by_id.get(row.revisit_of or row.id)) for row in self.captures.values())
        return {row.id: body for row, body in found if body and body.sha256 == row.sha256 and row.status is Status.OK}

    def _is_stored_as(self, project: Project, table: str) -> bool:
        wanted = wanted_definition(project, self._name, live_origin=True).tables
        table = table if table in wanted else next(iter(wanted))  # With `from`, it takes in its origin's Markdown.
        return bool(self._work) and self._work.definition.tables.get(table) == wanted[table]

    def _keys(self, table: str) -> list[str]:
        keys = {key for id_, key in self._partitions.items() if id_ in self.captures}
        return sorted(keys.intersection(self._store.keys(table)))

    def pages(self, project: Project, pipeline: Pipeline) -> list[PageRow]:
        """As this variant of the project reads them."""
        found: dict[str, list[PageRow]] = {}
        if "markdown" not in pipeline.dataset.chain:
            return []
        for key in self._keys("markdown") if self._is_stored_as(project, "markdown") else ():
            batches = self._store.batches("markdown", key)
            own = (rows.filter([id_ in self.captures for id_ in rows["capture_id"].to_pylist()]) for rows in batches)
            found |= by_capture(page for rows in own for page in from_table(rows, PageRow))
        rest = [row for id_, row in self.captures.items() if id_ not in found]
        bodies = {row.id: self.bodies[row.id] for row in rest if row.id in self.bodies}
        return [*(page for pages in found.values() for page in pages), *run_async(pipeline.pages(rest, bodies, AHEAD))]

    def stored_slots(self) -> int | None:
        """Those of the server that gave the stored answers."""
        footers = (self._store.footer("extractions", key) for key in self._keys("extractions"))
        return next((footer.provenance.get("slots") for footer in footers if footer), None)

    def answers(self, project: Project) -> dict[str, ExtractionRow]:
        """The stored rows, if this variant would ask just as the run did."""
        if not (self._work and self._is_stored_as(project, "extractions")):
            return {}
        room = [model_task_of(one).max_output_tokens for one in (self._work.dataset, project.dataset(self._name))]
        rows = (
            row for key in self._keys("extractions") if room[0] == room[1] for row in self._stored("extractions", key)
        )
        return {
            row.id: row for row in rows if row.capture_id in self.captures and row.model and row.status not in RETRYABLE
        }


def require_labels(items: LabelledItems, name: str) -> None:
    if not items.captures:
        why = (
            " ".join(items.notes[-1:]) or "Name a file of labels in `gold`, or judge some values in `pagemill review`."
        )
        raise UsageError(f"`{name}` has no labelled item. {why}")
