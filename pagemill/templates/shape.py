"""What a page looks like around its values, and whether that has been seen on a page that was read right.

A trait is one look in a family, such as the label `Was:` among the labels under a heading. A family in which nearly
every page brings a new look is free text, so a new look counts only in a family that has been steady.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from pagemill.tasks.schema.silence import may_be_silence
from pagemill.templates.candidates import loosened
from pagemill.templates.forms import FORMS, NUMBER, alike
from pagemill.templates.learning import FieldRules
from pagemill.templates.page import DIGITS, SHORT_LINE, Page, masked, opening
from pagemill.templates.rules import Found, Rule

_MOST_LOOKS = 150  # in one family, past which it is free text for good
_MOST_RARE_LOOKS = 3
_MOST_SPANS = 60
_AMOUNT = re.compile(rf"[$€£¥₹%] ?{DIGITS}|{DIGITS} ?(?:[$€£¥₹%]|[A-Z]{{3}}\b)")
_HEADING = re.compile(r"\n(#{1,6}) ")
_WITHHELD = re.compile(r"confidential|anonymous|(?:un|not )disclosed|various|tb[acd]|(?:up)?on request", re.I)
_WORD = re.compile(r"[^\W\d_]+")
_WORDS = re.compile(r"[^\W\d_]+(?: [^\W\d_]+)*")


class Kind(StrEnum):
    """The values are for a person who asks why a page went to the model."""

    RULE = "a rule that no answer has confirmed"
    ABSENCE = "a missing value"
    RIVAL = "two rules that read differently"
    SIZE = "a value of a new size"
    VALUE = "a value of a new form"
    CONTEXT = "new text around a value"
    LABEL = "a new label or amount"
    LINE = "a new line"
    LABELLED = "new text after a label"
    CUE = "a cue in a new place"
    PLACEHOLDER = "a value such as “Confidential”, which may stand for none"


FAINT = (Kind.VALUE, Kind.LINE, Kind.LABELLED)
_ALWAYS_STEADY = (Kind.RULE, Kind.ABSENCE, Kind.RIVAL, Kind.SIZE, Kind.CUE, Kind.PLACEHOLDER)


class Trait(NamedTuple):
    kind: Kind
    family: str
    look: str


def page_traits(page: Page, landmarks: frozenset[str], minds_lines: bool, minds_prose: bool) -> Iterator[Trait]:
    """`landmarks` are the headings and labels that most pages have.

    Plain lines under them count only with `minds_lines`, and their first words only with `minds_prose`.
    """
    section = ""
    for marker, label, line in page.outline:
        if marker[:1] == "#":
            section = line if line in landmarks else marker
            if section != line:
                yield Trait(Kind.LINE, marker, line)
        elif label:
            yield Trait(Kind.LABEL, f"{section}\n{marker}", label)
            if minds_lines and marker + label in landmarks:
                yield Trait(Kind.LABELLED, f"{section}\n{marker}{label}", line)
        elif DIGITS in line and _AMOUNT.search(line):
            yield Trait(Kind.LABEL, f"{section}\n{marker}{DIGITS}", line)
        elif line and (minds_lines or section not in landmarks):
            yield Trait(Kind.LINE, f"{section}\n{marker}", line)
        if minds_prose and line and not label and marker[:1] != "#":
            yield Trait(Kind.LINE, f"{section}\n{marker} opening", line[len(marker) :].partition(" ")[0])


def variant(rules: FieldRules, first: tuple[int, Found] | None, page: Page) -> str:
    """Which rule read a field and, for a number, what other amounts share its line."""
    number, found = first or ("", Found(None))
    if not (found.spans and isinstance(found.value, int | float)):
        return f"{rules.name}\n{number}"
    (start, end), (line_start, line_end) = found.spans[0], page.line_around(*found.spans[0])
    sides = page.text[line_start:start], page.text[end:line_end]
    return f"{rules.name}\n{number} {[min(len(_AMOUNT.findall(masked(side))), 2) for side in sides]}"


def absence_trait(rules: FieldRules, page: Page) -> Trait:
    """A page that names the field, or has a rule's label, may hold the value in a way that no rule knows."""
    words = _words_of_name(rules)
    named = sorted({label for _, label, _ in page.outline if any(word in label.lower() for word in words)})
    begun = [rule.before for rule in rules.rules if rule.is_begun_in(page)]
    return Trait(Kind.ABSENCE, rules.name, "\n".join([*named, *begun]))


def _words_of_name(rules: FieldRules) -> list[str]:
    return [word for word in _WORD.findall(rules.path[-1].lower() if rules.path else "") if len(word) > 2]


def _cue_look(rules: FieldRules, rule: Rule, page: Page) -> str:
    """A cue under a lower heading may be another item's. A usual "false" is in doubt on a page that names the field."""
    is_named = all(re.search(rf"\b{word}\b", page.text, re.I) for word in _words_of_name(rules))
    headings = _HEADING.findall(page.text, 0, rule.place_in(page) + 1)
    return f"{''.join(headings[-1:])} {is_named}"


def field_traits(rules: FieldRules, number: int, found: Found, page: Page) -> Iterator[Trait]:
    """`number` is that of the rule that matched."""
    rule, name = rules.rules[number], f"{rules.name}\n{number}"
    yield Trait(Kind.RULE, rules.name, repr(tuple(rule)))
    if rule.pick == "cue":
        yield Trait(Kind.CUE, name, _cue_look(rules, rule, page))
    for index, other in enumerate((*rules.rules, *rules.witnesses)):
        if other is not rule and not other.is_constant:
            rival = other.read(page)
            if other.pick == "cue" or (rival and not alike(rival.value, found.value)):
                yield Trait(Kind.RIVAL, name, f"{index} {bool(rival)}")
    for start, end in found.spans[:_MOST_SPANS]:
        yield from _value_traits(
            f"{rules.name}\n", page.text[start:end], FORMS[rule.form].pattern == NUMBER and not rule.separators
        )
        yield from _context_traits(name, page, start, end, rule.after)
        if not (rule.is_labelled and isinstance(found.value, str | list)):  # A label is enough to tell a text by.
            yield from _neighbour_traits(name, page, *page.line_around(start, end))


def _value_traits(name: str, words: str, is_number: bool) -> Iterator[Trait]:
    if is_number:
        # The whole digits are counted in twos, which tells a price from a year or a code but not 9 from 10.
        size = re.sub(r"^(\D?)(\d+)", lambda digits: digits[1] + "9" * ((len(digits[2]) + 1) // 2), words)
        yield Trait(Kind.SIZE, name, re.sub(r"\d", "9", size))
        return
    if len(words) < SHORT_LINE and (_WITHHELD.fullmatch(words) or may_be_silence(words)):
        yield Trait(Kind.PLACEHOLDER, name, words.lower())
    yield Trait(Kind.SIZE, name, f"{(len(words).bit_length() + 1) // 2} {bool(_WORD.search(words))}")
    yield Trait(Kind.VALUE, f"{name} form", _WORDS.sub("a", masked(words))[:SHORT_LINE])
    yield from (Trait(Kind.VALUE, f"{name} marks", mark) for mark in set(re.findall(r"[^\w\s.'’-]", words)))
    yield from (Trait(Kind.VALUE, f"{name} words", word) for word in words.split()[:8] if word.islower())


def _context_traits(name: str, page: Page, start: int, end: int, after: str) -> Iterator[Trait]:
    line_start, line_end = page.line_around(start, end)
    head, tail = masked(page.text[line_start:start])[-SHORT_LINE:], masked(page.text[end:line_end])[:SHORT_LINE]
    yield Trait(Kind.CONTEXT, f"{name} line", f"{head}\n{tail}")
    yield Trait(Kind.CONTEXT, f"{name} frame", f"{loosened(head)}\n{loosened(tail)}")
    if after.strip() and tail.count(after) > 1:  # The value might as well end at the second.
        yield Trait(Kind.CONTEXT, f"{name} end", "twice")


def _neighbour_traits(name: str, page: Page, line_start: int, line_end: int) -> Iterator[Trait]:
    for side, line in (("above", page.line_above(line_start)), ("below", page.line_below(line_end))):
        line = masked(line[:SHORT_LINE])
        yield Trait(Kind.CONTEXT, f"{name} {side}", "".join(opening(line)) + DIGITS * bool(_AMOUNT.search(line)))


@dataclass
class Look:
    right: int = 0  # pages with it on which the model agreed
    wrong: int = 0
    first_page: int = 0


@dataclass
class Shape:
    """The looks of the pages on which a template was checked."""

    families: dict[str, dict[str, Look] | None] = field(default_factory=dict)  # None is free text
    required: set[str] | None = None  # the marks that every page has had
    pages: int = 0

    def add_right(self, traits: Iterable[Trait], marks: frozenset[str]) -> None:
        self.required = set(marks) if self.required is None else self.required & marks
        self.pages += 1
        for _, look in self._looks(traits):
            look.right, look.first_page = look.right + 1, look.first_page or self.pages

    def add_wrong(self, traits: Iterable[Trait]) -> None:
        """Only an unusual look can be to blame."""
        for trait, look in self._looks(traits):
            look.wrong += look.right <= (0 if trait.kind is Kind.RULE else self.pages // 4)

    def _looks(self, traits: Iterable[Trait]) -> Iterator[tuple[Trait, Look]]:
        for trait in traits:
            if (looks := self.families.setdefault(_key(trait), {})) is not None:
                yield trait, looks.setdefault(trait.look, Look())
                if len(looks) > _MOST_LOOKS and trait.kind not in _ALWAYS_STEADY:
                    self.families[_key(trait)] = None

    def confirmed_rules(self) -> dict[str, dict[str, Look]]:
        """For a later template to start from."""
        rules = ((key, looks) for key, looks in self.families.items() if key.startswith(Kind.RULE.name))
        return {key: {rule: Look(look.right) for rule, look in looks.items()} for key, looks in rules if looks}


def _key(trait: Trait) -> str:
    return f"{trait.kind.name} {trait.family}"


class Doubts:
    """A shape as it stands, ready to judge many pages."""

    def __init__(self, shape: Shape) -> None:
        self._shape, self._verdicts, self._steady = shape, dict[Trait, bool](), dict[str, bool]()

    def survey(self, pages: Sequence[Iterable[Trait]], is_thrifty: bool) -> None:
        """Unasked pages show free text too: a family with many rare new looks. Only its common looks then count.

        `is_thrifty` passes over any rare look of the kinds that most often raise a false alarm.
        """
        times = Counter(trait for traits in pages for trait in traits)
        rare = defaultdict(list)
        for trait, count in times.items():
            if trait.kind in _ALWAYS_STEADY or not self._is_unseen(trait):
                continue
            if count < max(3, len(pages) / 25):
                rare[_key(trait)].append(trait)
            elif trait.kind is Kind.LABEL or (trait.kind is Kind.LINE and not is_thrifty):
                self._verdicts[trait] = True  # Even amid free text, what recurs is part of the layout.
        for traits in rare.values():
            if len(traits) > _MOST_RARE_LOOKS or (is_thrifty and traits[0].kind in FAINT):
                self._verdicts |= dict.fromkeys(traits, False)

    def _is_unseen(self, trait: Trait) -> bool:
        looks = self._shape.families.get(_key(trait), {})
        return looks is not None and trait.look not in looks

    @cached_property
    def _required(self) -> frozenset[str]:
        return frozenset(self._shape.required or ())

    def about(self, traits: Iterable[Trait], marks: frozenset[str]) -> Trait | None:
        """The first that is new."""
        for trait in traits:
            if (is_new := self._verdicts.get(trait)) is None:
                is_new = self._verdicts[trait] = self._is_new(trait)
            if is_new:
                return trait
        return Trait(Kind.LINE, "missing", min(missing)) if (missing := self._required - marks) else None

    def allow_trial(self, traits: Iterable[Trait], marks: frozenset[str]) -> bool:
        """Whether there is no doubt but that a rule has yet to be tried."""
        return not self.about((trait for trait in traits if not self._is_untried(trait)), marks)

    def _is_untried(self, trait: Trait) -> bool:
        return (
            trait.kind is Kind.RULE and (self._shape.families.get(_key(trait)) or {}).get(trait.look, Look()).wrong < 3
        )

    def _is_new(self, trait: Trait) -> bool:
        key = _key(trait)
        if (looks := self._shape.families.get(key, {})) is None:
            return False
        if look := looks.get(trait.look):
            # To serve a blank where the page has a value loses it unseen, so that needs more.
            return look.right < max(1, look.wrong * (3 if trait.kind is Kind.ABSENCE else 1))
        if key not in self._steady:
            self._steady[key] = self._is_steady(trait.kind, looks)
        return self._steady[key]

    def _is_steady(self, kind: Kind, looks: dict[str, Look]) -> bool:
        """The pages with a look seen only once tell how likely the next is to bring a new one (Good and Turing)."""
        surprises = len({look.first_page for look in looks.values() if look.right == 1})
        if kind is Kind.LABELLED:
            return bool(looks) and not surprises
        allowed = (2 if kind is Kind.LABEL else 1) + self._shape.pages // 40
        return kind in _ALWAYS_STEADY or surprises <= allowed
