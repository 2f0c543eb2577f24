"""A document that is past the context, as parts that each fit and one outcome for them all."""

from dataclasses import replace

from pagemill.pipeline.budget import Budget
from pagemill.pipeline.headers import header_for
from pagemill.quality.finder import Finder
from pagemill.status import RETRYABLE, Status
from pagemill.tasks.base import ModelTask
from pagemill.tasks.items import Item, Outcome
from pagemill.tasks.schema.merge import Found
from pagemill.text import join_pages

_MOST_PARTS = 500
_PAGES_SEARCHED = 100  # back, for the header of a table


async def split(budget: Budget, item: Item, max_tokens: int) -> tuple[list[str], bool]:
    """A document in parts that each fit, cut between paragraphs, and whether its end was left out."""
    parts, rest = [], item.text
    while rest and len(parts) < _MOST_PARTS:
        header = header_for(item.text[: len(item.text) - len(rest)], rest)
        part = (await budget.fit(item, header + rest, max_tokens))[len(header) :]
        if header and len(part) < min(len(header), len(rest)):  # It would crowd the rows out.
            header, part = "", await budget.fit(item, rest, max_tokens)
        part = part or rest[0]
        if len(part) < len(rest):
            cuts = (part.rfind(gap, len(part) // 2) for gap in ("\n\n", "\n", " "))
            part = part[: next((cut for cut in cuts if cut > 0), len(part))]
        parts.append(header + part)
        rest = rest[len(part) :].lstrip()
    return parts, bool(rest)


def with_pages(item: Item, pages: range) -> Item:
    """The part that shows these of an item's pages, with such text as goes with them."""
    part = replace(item, pages=item.pages[pages.start : pages.stop])
    before = replace(item, pages=item.pages[max(0, pages.start - _PAGES_SEARCHED) : pages.start])
    header = header_for(f"{before.shown_text}\n", part.shown_text) if before.pages else ""
    return replace(part, text=header + part.shown_text)


def _found(part: Outcome) -> Found:
    text = join_pages(part.sent)
    if part.item and part.item.pages:  # Its image may state what its text lacks.
        return Found(part.value, text)
    finder = Finder(text)
    return Found(part.value, text, lambda value: finder.find(value) is not None)


async def merged(task: ModelTask, parts: list[Outcome]) -> Outcome:
    """One outcome for a document. A part that another run could mend fails it; any other makes it incomplete."""
    found = [_found(part) for part in parts if part.status is Status.VALID]
    failed = [part for part in parts if part.status not in (Status.VALID, Status.NO_RECORD)]
    blamed = next((part for part in failed if part.status in RETRYABLE), None)
    if blamed or not found:
        blamed = blamed or (failed or parts)[0]
        whole = Outcome(blamed.status, blamed.error, output=blamed.output)
    else:
        whole = await task.merge(found)
        warning = f"{len(failed)} of {len(parts)} parts failed: {failed[0].error}" if failed else None
        whole.error, whole.incomplete = whole.error or warning, bool(failed)
    whole.parts = tuple(parts)
    whole.sent = tuple(text for part in parts for text in part.sent)
    whole.prompt_tokens = sum(part.prompt_tokens for part in parts)
    whole.completion_tokens = sum(part.completion_tokens for part in parts)
    whole.attempts = sum(part.attempts for part in parts)
    whole.latency_s = max(part.latency_s for part in parts)
    whole.extracted_at = max(part.extracted_at or 0 for part in parts)
    whole.input_truncated = any(part.input_truncated for part in parts)
    whole.model = next((part.model for part in parts if part.model), None)
    whole.replayed = all(part.replayed for part in parts)
    return whole
