"""An item of a call's results, and how a notebook shows it."""

from dataclasses import dataclass, field
from html import escape
from typing import Any, Generic, TypeVar

from pagemill.rows import EvidenceRow, PageRow
from pagemill.status import Status
from pagemill.text import printable

R = TypeVar("R")
Page = PageRow
Excerpt = tuple[str, str]  # the page's text on each side of a quote
_MARGIN = 60
_MOST_VALUES_SHOWN = 200


class Answer(dict[str, Any]):
    """The record of `ask`. It reads as `record.answer` and as `record["answer"]`."""

    @property
    def answer(self) -> str:
        return self["answer"]

    @property
    def confidence(self) -> float | None:
        return self["confidence"]


@dataclass(frozen=True, kw_only=True)
class Item(Generic[R]):
    """A page, a document or a question. One that failed has its cause in `status` and `error`, and no record."""

    id: str
    source: str
    url: str | None
    page: int | None
    question: str | None
    status: Status
    error: str | None
    record: R | None
    input_truncated: bool  # The page was too long, so the model did not see its end.
    evidence: list[EvidenceRow] = field(repr=False)
    output: str | None = field(repr=False)  # what the model said
    _excerpts: list[Excerpt | None] = field(repr=False, compare=False)  # one for each row of evidence
    _rows: list[dict[str, Any]] = field(repr=False, compare=False)  # as the records table would have them

    def _repr_html_(self) -> str:
        page = f"page {self.page}" if self.page else None
        place = ", ".join(filter(None, (self.url or self.source, page, self.question)))
        head = f"<p><b>{_text(place)}</b>: {self.status}{_text(f' ({self.error})') if self.error else ''}</p>"
        is_listed = any(one.index for one in self.evidence)
        shown = zip(self.evidence[:_MOST_VALUES_SHOWN], self._excerpts, strict=False)
        rows = "".join(_value_row(one, excerpt, is_listed) for one, excerpt in shown)
        titles = _row("th", "field", "value", "confidence", "in the page")
        # The classes keep a notebook from typesetting what stands between two dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{head}{rows and f"<table>{titles}{rows}</table>"}</div>'


def excerpt_of(one: EvidenceRow, pages: dict[int | None, str]) -> Excerpt | None:
    if one.start is None or one.end is None:
        return None
    text = pages[one.page]
    return text[max(one.start - _MARGIN, 0) : one.start], text[one.end : one.end + _MARGIN]


def _text(text: str) -> str:
    return escape(printable(text))


def _row(tag: str, *cells: str) -> str:
    return "<tr>" + "".join(f'<{tag} style="text-align: left">{cell}</{tag}>' for cell in cells) + "</tr>"


def _value_row(one: EvidenceRow, excerpt: Excerpt | None, is_listed: bool) -> str:
    quote = f"…{_text(excerpt[0])}<mark>{_text(one.quote or '')}</mark>{_text(excerpt[1])}…" if excerpt else ""
    doubt = f" <i>{_text(one.doubt)}</i>" if one.doubt else ""
    name = f"{one.index}: {one.field}" if is_listed else one.field
    return _row("td", _text(name), _text(one.value), f"{one.confidence:.2f}", quote + doubt)
