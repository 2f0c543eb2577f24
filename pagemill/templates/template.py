"""A template: the rules of every field, the shape of the pages that they read right, and its record of checks."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from pagemill.templates import TEMPLATE_PREFIX
from pagemill.templates.drift import EVERYWHERE, NOWHERE, Check, Stretch, stretch_shown_good
from pagemill.templates.forms import places
from pagemill.templates.learning import FieldRules
from pagemill.templates.page import Page
from pagemill.templates.records import Path, assembled, blanks_in, differing, fields_of, name_of
from pagemill.templates.rules import Found, first_found
from pagemill.templates.shape import Doubts, Kind, Shape, Trait, absence_trait, field_traits, page_traits, variant

NO_RECORD = {"no_record": True}  # the record of a page that holds none
LONGEST_PAGE = 200_000  # characters
_MOST_CHECKS, _MOST_CHECKS_OUTSIDE = 300, 40
_LEAST_FAILURES, _MOST_FAILED_SHARE, _MOST_FAILED_SHARE_OF_GUESSES = 3, 0.3, 0.12


@dataclass
class Sheet:
    """A page, and where it comes in the crawl."""

    id: str
    position: str
    markdown: str

    @cached_property
    def page(self) -> Page:
        return Page(self.markdown)


@dataclass
class Sample(Sheet):
    """With the answer to it."""

    record: Any


@dataclass(frozen=True)
class Reading:
    record: Any = None
    problem: str | None = None  # why there is no record
    variants: tuple[str, ...] = ()  # for each field, its name and the way in which it was read
    look: Callable[[], Iterable[Trait]] = tuple

    @cached_property
    def traits(self) -> tuple[Trait, ...]:
        return tuple(dict.fromkeys(self.look()))


@dataclass
class Tally:
    passed: int = 0  # pages that have gone by the audit
    unaudited: int = 0  # of those, since the last one


@dataclass
class Template:
    id: str
    fields: list[FieldRules]
    blanks: list[tuple[Path, Any]]
    landmarks: frozenset[str]
    origin: str  # the position amid the pages that it was learned from
    learned_from: int
    trial: int  # how many other pages the model must agree on before it serves
    shape: Shape = field(default_factory=Shape)
    checks: list[Check] = field(default_factory=list)
    is_proven: bool = False
    trials_left: int = 0
    rivals: list[str] = field(default_factory=list)  # later templates that explain where it failed
    stretch: Stretch = EVERYWHERE
    withdrawn_for: str | None = None
    is_closed: bool = False  # It neither serves nor is checked any more.
    tallies: dict[str, Tally] = field(default_factory=dict)  # by variant
    audits: int = 0
    disagreements: int = 0  # of its audits

    @property
    def model(self) -> str:
        return TEMPLATE_PREFIX + self.id

    @property
    def passed(self) -> int:
        return max((tally.passed for tally in self.tallies.values()), default=0)

    @property
    def sees_inventions(self) -> bool:
        return sum(check.is_invented for check in self.checks) >= _LEAST_FAILURES

    def covers(self, position: str) -> bool:
        return not self.is_closed and self.stretch.holds(position)

    def read(self, page: Page) -> Reading:
        found = {rules.path: first for rules in self.fields if (first := first_found(rules.rules, page))}
        for path, (_, one) in found.items():
            if one.is_ambiguous:
                return Reading(problem=f"the rule for {name_of(path)} matches twice")
        try:
            record = assembled({path: one for path, (_, one) in found.items()}, self.blanks)
        except ValueError:
            return Reading(problem="the values of a list do not line up")
        return Reading(
            record,
            variants=tuple(variant(rules, found.get(rules.path), page) for rules in self.fields),
            look=partial(self._traits, page, found),
        )

    def _traits(self, page: Page, found: dict[Path, tuple[int, Found]]) -> Iterator[Trait]:
        for rules in self.fields:
            if rules.path in found:
                yield from field_traits(rules, *found[rules.path], page)
            else:
                yield absence_trait(rules, page)
        # Any line may hold the cue to a value, or a value that no rule has found.
        minds_lines = len(found) < len(self.fields) or any(rules.is_guessed for rules in self.fields)
        yield from page_traits(page, self.landmarks, minds_lines, not all(rules.rules for rules in self.fields))

    def failures_on(self, sample: Sample, reading: Reading | None = None) -> tuple[str, ...] | None:
        """The fields on which it differs from the answer, or None where it cannot read the page."""
        reading = reading or self.read(sample.page)
        return None if reading.problem else tuple(map(name_of, differing(reading.record, sample.record)))

    def explains(self, sample: Sample) -> bool:
        return self.covers(sample.position) and self.failures_on(sample) == ()

    def check(
        self, samples: Sequence[Sample], held_out: bool, of_another_time: Container[str] = ()
    ) -> dict[str, Check]:
        """By id, the checks that these answers make.

        It is not at fault on a page that it would have doubted, unless a withdrawn template read that one right.
        """
        read = [(sample, reading := self.read(sample.page), self.failures_on(sample, reading)) for sample in samples]
        invented = {sample.id for sample, _, failed in read if failed and self._is_invented(sample, failed)}
        # Once the model is known to invent values, one more says nothing against a page's looks.
        excused = invented if self.sees_inventions else set()
        for sample, reading, failed in read:
            if (failed == () or sample.id in excused) and self.covers(sample.position):
                traits = (trait for trait in reading.traits if held_out or trait.kind is not Kind.RULE)
                self.shape.add_right(traits, sample.page.marks)
        known = dict(self.blanks)
        blanks = blanks_in([sample.record for sample, _, failed in read if failed == ()])
        self.blanks = sorted(
            [*self.blanks, *(one for one in blanks if one[0] not in known)], key=lambda one: len(one[0])
        )
        doubts = Doubts(self.shape)
        checks = {
            sample.id: Check(sample.position, failed, held_out, reading.variants, sample.id in invented)
            for sample, reading, failed in read
            if failed is not None
            and (not failed or sample.id in of_another_time or doubts.allow_trial(reading.traits, sample.page.marks))
        }
        self.checks += checks.values()
        self._judge()
        for sample, reading, failed in read:
            if failed and sample.id not in excused and self.covers(sample.position):
                # Of another field's looks, this page says nothing.
                others = tuple(f"{rules.name}\n" for rules in self.fields if rules.name not in failed)
                self.shape.add_wrong(trait for trait in reading.traits if not f"{trait.family}\n".startswith(others))
        return checks

    def _is_invented(self, sample: Sample, failed: tuple[str, ...]) -> bool:
        answers = fields_of(sample.record)
        values = [
            answers.get(rules.path)
            for rules in self.fields
            if rules.name in failed and rules.rules and not rules.is_guessed
        ]
        return len(values) == len(failed) and all(
            isinstance(value, str | int | float) and not places(value, sample.page.text) for value in values
        )

    def withdraw(self, cause: str) -> None:
        self.stretch, self.withdrawn_for = NOWHERE, cause
        self.close()

    def close(self) -> None:
        self.is_closed, self.shape, self.checks = True, Shape(), []

    def _judge(self) -> None:
        self.stretch, failed = stretch_shown_good(self.checks, self.origin)
        self.withdrawn_for = failed and f"the model disagreed on {failed} in a run of pages"
        inside = [check for check in self.checks if self.stretch.holds(check.position)]
        trials = [check for check in inside if check.held_out]
        failures = Counter(name for check in trials for name in check.failed)
        guessed = {rules.name for rules in self.fields if rules.is_guessed}
        # A judgement that is mostly the same fails more often than the model slips on what it reads.
        slips = max((count for name, count in failures.items() if name not in guessed), default=0) / max(len(trials), 1)
        for name, count in failures.items():
            most = min(_MOST_FAILED_SHARE_OF_GUESSES + slips if name in guessed else 1, _MOST_FAILED_SHARE)
            if count >= _LEAST_FAILURES and count > most * len(trials):
                return self.withdraw(f"the model disagreed on {name} in {count} of {len(trials)} pages")
        agreed = sum(not check.failed for check in trials)
        self.trials_left = self.trial + max(failures.values(), default=0) - agreed
        self.is_proven |= self.trials_left <= 0
        before = sorted(check for check in self.checks if check.position < self.stretch.first)
        after = sorted(check for check in self.checks if check.position > self.stretch.last)
        self.checks = [*before[-_MOST_CHECKS_OUTSIDE:], *inside[-_MOST_CHECKS:], *after[:_MOST_CHECKS_OUTSIDE]]

    @property
    def confidence(self) -> float:
        """In a value of its own: how often the model has agreed on one, as if it had once disagreed on the way."""
        checks = [check for check in self.checks if self.stretch.holds(check.position)]
        values = len(checks) * max(len(self.fields), 1)
        return round((values - sum(len(check.failed) for check in checks) + 1) / (values + 2), 4)
