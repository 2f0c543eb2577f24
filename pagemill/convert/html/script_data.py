"""Writes the data in a page's scripts as Markdown, within a budget, the likeliest subject first."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pagemill.convert.html.js_values import read_value
from pagemill.convert.html.page import Page
from pagemill.convert.html.payloads import payloads
from pagemill.convert.html.text import SURROGATE, has_money, letters, squeeze, word_set

BUDGET = 6000  # bytes, which make 1,500 to 2,000 tokens
_LONGEST_VALUE = 3000
_MAX_VALUES = 100_000
_DEEPEST = 80
_LONGEST_LIST = 500

# Keys that serve the app, and those that may hold a visitor's secrets.
_PLUMBING = re.compile(
    r"^_(?!_html|_?(?:source|embedded))|^(?:on[A-Z]|aria-|data-)|[Cc]onfig|[Ss]ettings|[Tt]oken|[Ss]ecret|[Pp]assword|csrf|"
    r"[Ss]ession|[Aa]pi_?[Kk]ey|[Cc]lass_?[Nn]ame|i18n|[Tt]ranslations|[Aa]nalytics|[Tt]racking|[Ee]xperiment|Styles?$"
)
_PLUMBING_WORDS = word_set(
    "locale locales defaultlocale lang language messages dictionary env environment version buildid build theme "
    "layout route routes router routepath path pathname params query serverrendered error errors loading "
    "notfound forbidden unauthorized fallback template parallelrouterkey segmentpath initialtree urlparts assetprefix "
    "flags features menu menus nav navigation header footer cookies consent auth nonce key hash uses prerenderedat"
)
# These only wrap what matters, so they are left out of its path.
_WRAPPERS = word_set("props pageprops data state children html initialstate node edges attributes fields loaderdata")
_FACTS = re.compile(r"name|title|headline|price|amount|sku|brand|description|body|content|author|date|address", re.I)
_NO_WORDS = re.compile(
    r"(?:https?:)?/\S*|data:.*|#[0-9a-f]{3,8}|(?=\S*\d)(?=\S*[a-z])[\w+/=-]{21,}|__\w+__.*|\W*", re.I | re.S
)
_PRICE = re.compile(r"\w*price\w*: \d", re.I)
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")


@dataclass(slots=True)
class _Record:
    """The plain values of one object, or the texts of one list."""

    path: str
    rank: float
    lines: list[str] = field(default_factory=list)


def script_data(page: Page) -> str:
    """Empty where the scripts hold nothing but the app's own workings."""
    collector = _Collector(letters(f"{page.title} {page.meta.get('og:title', '')} {page.canonical}"))
    for payload in payloads(page):
        collector.add(payload, (), 0, _DEEPEST)
    records = [record for record in collector.records if record.lines]
    lines = [line for record in records for line in record.lines if not line.endswith((": true", ": false", ": 0"))]
    if len(lines) < 2 and not any(has_money(line) or _PRICE.match(line) or len(line) > 80 for line in lines):
        return ""
    written = _within_budget(records)
    return "\n\n".join(written[id(record)] for record in records if id(record) in written)


def _within_budget(records: list[_Record]) -> dict[int, str]:
    written, seen, left = {}, set(), BUDGET
    for record in sorted(records, key=lambda it: -it.rank):
        lines = [f"{record.path}:"] if record.path else []
        head = len(lines)
        room = left - len(record.path.encode()) - 3
        for line in record.lines:
            if (size := len(line.encode()) + 3) <= room:
                lines.append(f"- {line}")
                room -= size
        if len(lines) > head and (body := "\n".join(lines[head:])) not in seen:
            seen.add(body)
            written[id(record)], left = "\n".join(lines), room
        if left < 40:
            break
    return written


class _Collector:
    def __init__(self, titles: str) -> None:
        self.records: list[_Record] = []
        self._titles = titles
        self._values_left = _MAX_VALUES

    def add(self, value: Any, path: tuple[str, ...], inherited: float, depth: int) -> None:
        if not isinstance(value, dict | list) or not depth or self._values_left < 0:
            return
        self._values_left -= len(value)
        members = list(_members(value))
        record = _Record(".".join(path[-3:]), inherited)
        self.records.append(record)
        for key, member in members:
            if text := _text(key, member):
                record.lines.append(f"{key}: {text}" if _is_named(key) else text)
        record.rank += self._likeness(members)
        for place, (key, member) in enumerate(members):
            # What belongs to the subject ranks just below it, and the members of a long list rank lower still.
            rank = record.rank - 0.1 if key else record.rank - 0.1 - min(place, 20) / 4 * isinstance(member, dict)
            self.add(member, (*path, key) if _is_named(key) else path, min(rank, 10), depth - 1)

    def _likeness(self, members: list[tuple[str, Any]]) -> float:
        """How much an object looks like what the page is about."""
        facts = [(key, it) for key, it in members if isinstance(it, str) and (_FACTS.search(key) or has_money(it[:80]))]
        is_titled = any(len(name := letters(it[:200])) > 5 and name in self._titles for _, it in facts)
        return min(len(facts), 4) + 4 * is_titled


def _is_named(key: str) -> bool:
    return bool(key) and letters(key) not in _WRAPPERS


def _members(value: dict[str, Any] | list[Any]) -> Iterator[tuple[str, Any]]:
    pairs = value.items() if isinstance(value, dict) else (("", it) for it in value[:_LONGEST_LIST])
    for key, member in pairs:
        if not _PLUMBING.search(key) and letters(key) not in _PLUMBING_WORDS:
            if isinstance(member, str) and member.startswith(('{"', '[{"')):
                member = read_value(member)
            elif (
                _is_named(key)
                and isinstance(member, list)
                and member
                and all(isinstance(it, str) and len(it) < 40 for it in member)
            ):
                member = ", ".join(filter(None, (_text(key, it) for it in member[:50])))
            yield squeeze(SURROGATE.sub("", key))[:60], member


def _text(key: str, value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower() if len(key) > 1 else ""
    if not isinstance(value, str) or len(key) == 1 or (_NO_WORDS.fullmatch(value[:200]) and key.lower() != "sku"):
        return ""
    text = squeeze(SURROGATE.sub("", html.unescape(_TAG.sub(" ", value[: 4 * _LONGEST_VALUE]))))
    if len(encoded := text.encode()) > _LONGEST_VALUE:
        return encoded[:_LONGEST_VALUE].decode(errors="ignore").rsplit(" ", 1)[0] + "…"
    return text
