"""A rule says where a value stands, by the text around it. It is data: only its literal text reaches a pattern."""

import re
from functools import lru_cache
from itertools import islice
from typing import Any, Literal, NamedTuple

from pagemill.templates.forms import FORMS, Span, alike
from pagemill.templates.page import ANYTHING, DIGITS, PHRASE, Page, heading_level

DIVIDERS = "|()[]·•"  # A PHRASE holds none of them.
_STAND_INS = {
    DIGITS: r"(?>\d+(?:[.,]\d+)*)",
    ANYTHING: r"[^\n]{0,400}?",
    PHRASE: rf"[^\n{re.escape(DIVIDERS)}]{{0,400}}?",
}
_MOST_MATCHES = 2000

Pick = Literal["only", "first", "each", "cue"]


class Found(NamedTuple):
    value: Any
    spans: tuple[Span, ...] = ()
    is_ambiguous: bool = False  # the rule matched twice, with different values


class Rule(NamedTuple):
    """A cue gives `value` where the page holds `before`. With no `before` it always does."""

    before: str
    after: str = ""
    form: str = "text"
    under: str = ""  # the heading or line that it must stand under
    pick: Pick = "only"
    separators: tuple[str, ...] | None = None  # that cut what it finds into a list
    value: str | bool | int | float | None = None

    @property
    def is_constant(self) -> bool:
        return self.pick == "cue" and not self.before

    @property
    def is_labelled(self) -> bool:
        return self.pick == "only" and any(map(str.isalpha, self.before.rpartition("\n")[2]))

    def read(self, page: Page) -> Found | None:
        if self.pick == "cue":
            return Found(self.value) if self.is_begun_in(page) else None
        form, found = FORMS[self.form], []
        pattern = _pattern(self.before, FORMS["text"].pattern if self.separators else form.pattern, self.after)
        for start, end in _scopes(self.under, page):
            for match in islice(pattern.finditer(page.text, start, end), _MOST_MATCHES + 1):
                if (value := self._value(match[1])) is None:
                    continue
                if self.pick == "first":
                    return Found(value, (match.span(1),))
                if len(found) == _MOST_MATCHES or (self.pick == "only" and found and not alike(value, found[0][0])):
                    return Found(None, is_ambiguous=True)
                found.append((value, match.span(1)))
        if self.pick == "each" and found:
            return Found([value for value, _ in found], tuple(span for _, span in found))
        return Found(found[0][0], (found[0][1],)) if found else None

    def is_begun_in(self, page: Page) -> bool:
        """Whether the page has the text that comes before the value."""
        return self.place_in(page) >= 0

    def place_in(self, page: Page) -> int:
        found = _literal(self.before, self.pick == "cue").search(page.text)
        return found.start() if found else -1

    def _value(self, words: str) -> Any:
        read = FORMS[self.form].read
        if self.separators is None:
            value = read(words)
            return None if value == "" else value
        parts = re.split("|".join(map(re.escape, self.separators)), words) if self.separators else [words]
        values = list(map(read, parts))
        return None if None in values or "" in values else values


def _source(text: str) -> str:
    return "".join(_STAND_INS.get(character) or re.escape(character) for character in text)


def _is_letter(character: str) -> bool:
    """Of a script that has spaces between its words."""
    return character.isalpha() and character < "\u0e00"


def _from_a_words_start(text: str) -> str:
    """The look behind comes after the first letter, which keeps the search for that letter quick."""
    return rf"{text[0]}(?<!\w.){_source(text[1:])}" if _is_letter(text[:1]) else _source(text)


@lru_cache(4096)
def _literal(text: str, whole_words: bool = False) -> re.Pattern[str]:
    return re.compile(_from_a_words_start(text) + (r"\b" if whole_words and _is_letter(text[-1:]) else ""))


@lru_cache(4096)
def _pattern(before: str, value: str, after: str) -> re.Pattern[str]:
    return re.compile(f"{_from_a_words_start(before)}({value})(?={_source(after)})")


@lru_cache(256)
def _end_of_scope(level: int, first: str) -> re.Pattern[str]:
    return re.compile(rf"\n#{{1,{level}}} " if level else rf"\n(?!{re.escape(first)})")


def _scopes(under: str, page: Page) -> list[Span]:
    """A heading has its section under it, and another line the lines that begin alike, such as a table's rows.

    A heading of any text is the first one of its level, and ends at the next of any level.
    """
    text = page.text
    if not under:
        return [(0, len(text))]
    is_any = under.endswith(ANYTHING)
    level, scopes = 6 if is_any else heading_level(under), []
    for line in islice(_literal(f"\n{under}\n").finditer(text), 1 if is_any else 20):
        start = line.end() - 1
        end = _end_of_scope(level, "" if level else text[start + 1 : start + 2]).search(text, start)
        scopes.append((start, end.start() + 1 if end else len(text)))
    return scopes


def first_found(rules: list[Rule], page: Page) -> tuple[int, Found] | None:
    """The first rule that matches decides."""
    return next(((index, found) for index, rule in enumerate(rules) if (found := rule.read(page))), None)
