"""Takes one layout's waiting pages through rounds, in each of which some are asked about, until the rest are served."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from pagemill.templates import audits
from pagemill.templates.choosing import most_telling, spread
from pagemill.templates.claims import Claimant
from pagemill.templates.drift import Check
from pagemill.templates.layout import FIRST_LESSON, Layout
from pagemill.templates.records import differing
from pagemill.templates.shape import FAINT, Doubts
from pagemill.templates.template import Reading, Sample, Sheet, Template

_PATIENCE, _PATIENT_ROUNDS = 32, 8  # in answers that taught nothing, and in rounds
_MOST_KINDS_REMEMBERED = 200
_SURVEYED = 100
_RIVALS, _MISFIT = "two templates that read differently", "a record that would fail the schema"
_UNLEARNED, _TRIAL = "no template yet", "the trial of a template"


class Reason(NamedTuple):
    """Why a page cannot be served. The answer to one page may settle all that have the same."""

    words: str
    family: str = ""
    look: str = ""
    pages: int = 1  # that it takes to settle it

    @property
    def key(self) -> str:
        return f"{self.words} {zlib.crc32(f'{self.family} {self.look}'.encode(errors='replace')):x}"


@dataclass(frozen=True)
class Served:
    template: Template
    record: Any
    confidence: float


class Planner:
    def __init__(self, sheets: Sequence[Sheet], fits_schema: Callable[[Any], bool], ends_crawl: bool = False) -> None:
        """With `ends_crawl`, no later page is in sight whose audit would vouch for these."""
        self._waiting = {sheet.id: sheet for sheet in sorted(sheets, key=lambda sheet: sheet.position)}
        self._fits_schema, self._ends_crawl, self._claimant = fits_schema, ends_crawl, Claimant()
        self._readings: dict[tuple[str, int, str], Reading] = {}
        self._out: dict[str, tuple[Sheet, Reason | str | None]] = {}  # with why, or the id of the audited template
        self._passed: set[tuple[str, str]] = set()
        self._round = 0
        self.served: dict[str, Served] = {}
        self.is_done = False

    def step(self, layout: Layout, answers: Mapping[str, Any], forced: frozenset[str] = frozenset()) -> list[str]:
        """Takes the records of the last round's pages, where valid, and gives the next round's.

        With none and not `is_done`, it waits for another run's answers.
        """
        failures = self._take(layout, answers)
        self._claimant.release(layout.claims)
        again = forced.union(layout.answered)  # A reply that is stored costs nothing.
        self._out = {id_: (self._waiting.pop(id_), None) for id_ in [*self._waiting] if id_ in again}
        if self._waiting:  # A small site may never need a template.
            layout.learn_if_due()
        doubted = self._sort(layout)
        for template in layout.open_templates:
            for sheet in self._audits(template, failures[template.id]):
                self._out[sheet.id] = sheet, template.id
        for reason, sheets in self._lessons(layout, doubted):
            self._out |= {sheet.id: (sheet, reason) for sheet in sheets}
        for id_ in self._out:
            self._waiting.pop(id_, None)
            self.served.pop(id_, None)
        self._round += bool(self._out)
        self.is_done = not (self._out or doubted)
        return [*self._out]

    def _take(self, layout: Layout, answers: Mapping[str, Any]) -> dict[str, list[Check]]:
        """Gives each template's failed checks."""
        known, failures = set(layout.answered), defaultdict(list)
        new = {id_: pair for id_, pair in self._out.items() if id_ not in known}
        samples = [
            Sample(id_, one.position, one.markdown, answers[id_]) for id_, (one, _) in new.items() if id_ in answers
        ]
        checks = layout.take(samples) if samples else {}
        layout.note_asked([*new])
        agreed = {id_ for own in checks.values() for id_, check in own.items() if not check.failed or check.is_invented}
        for template in layout.templates:
            own, audited = checks.get(template.id, {}), [id_ for id_, (_, why) in new.items() if why == template.id]
            failures[template.id] = [one for one in own.values() if one.failed and template.covers(one.position)]
            template.audits += sum(id_ in own for id_ in audited)
            template.disagreements += sum(id_ in own and bool(own[id_].failed) for id_ in audited)
            if any(id_ not in answers for id_ in audited):  # An audit with no answer has shown nothing.
                audits.hasten(template)
        for id_, (_, why) in new.items():
            if isinstance(why, Reason):
                layout.doubted[why.words] = layout.doubted.get(why.words, 0) + 1
                if id_ not in agreed or why.words == _MISFIT:
                    layout.in_vain[why.key] = layout.in_vain.pop(why.key, 0) + 1
        layout.in_vain = dict([*layout.in_vain.items()][-_MOST_KINDS_REMEMBERED:])
        return failures

    def _read(self, template: Template, sheet: Sheet) -> Reading:
        key = template.id, len(template.blanks), sheet.id
        if not (reading := self._readings.get(key)):
            reading = template.read(sheet.page)
            if not (reading.problem or self._fits_schema(reading.record)):
                reading = Reading(problem=_MISFIT)
            self._readings[key] = reading
        return reading

    def _sort(self, layout: Layout) -> dict[Reason, list[Sheet]]:
        """Into those that are served and those that are doubted."""
        judges = [(template, Doubts(template.shape)) for template in layout.open_templates]
        first_lesson = min(max(len(self._waiting) // 60, FIRST_LESSON), 12)
        unlearned = Reason(_UNLEARNED, str(layout.made), pages=max(first_lesson - len(layout.samples), 3))
        alarms = sum(layout.doubted.get(kind.value, 0) for kind in FAINT)
        is_thrifty = alarms > 8 + sum(template.passed for template in layout.templates) / 200
        self.served, reasons = {}, dict.fromkeys(self._waiting, unlearned)
        for place, (template, doubts) in enumerate(judges):  # The oldest that has no doubt serves.
            sheets = [self._waiting[id_] for id_, why in reasons.items() if why.words != _RIVALS]
            sheets = [sheet for sheet in sheets if template.covers(sheet.position)]
            confidence = template.confidence
            others = islice(self.served, _SURVEYED if sheets else 0)  # They show which looks are common.
            surveyed = (*sheets, *(self._waiting[id_] for id_ in others))
            doubts.survey([self._read(template, sheet).traits for sheet in surveyed], is_thrifty)
            for sheet in sheets:
                if reason := self._doubt(sheet, template, doubts, judges[place + 1 :]):
                    reasons[sheet.id] = reason
                else:
                    self.served[sheet.id] = Served(template, self._read(template, sheet).record, confidence)
                    del reasons[sheet.id]
        doubted = defaultdict(list)
        for id_, reason in reasons.items():
            doubted[reason].append(self._waiting[id_])
        return doubted

    def _doubt(
        self, sheet: Sheet, template: Template, doubts: Doubts, later: list[tuple[Template, Doubts]]
    ) -> Reason | None:
        reading, marks = self._read(template, sheet), sheet.page.marks
        if reading.problem:
            return Reason(reading.problem, template.id, pages=2)
        if not template.is_proven and doubts.allow_trial(reading.traits, marks):
            return Reason(_TRIAL, template.id, pages=template.trials_left)
        if trait := doubts.about(reading.traits, marks):
            return Reason(trait.kind.value, f"{template.id} {trait.family}", trait.look)
        for rival, its_doubts in later:
            if rival.id not in template.rivals or not rival.covers(sheet.position):
                continue
            other = self._read(rival, sheet)
            if (
                not other.problem
                and differing(other.record, reading.record)
                and its_doubts.allow_trial(other.traits, marks)
            ):
                return Reason(_RIVALS, template.id, rival.id)
        return None

    def _audits(self, template: Template, failures: list[Check]) -> list[Sheet]:
        sheets = (self._waiting[id_] for id_, one in self.served.items() if one.template is template)
        pages = [(sheet, self._read(template, sheet).variants) for sheet in sheets]
        new = [page for page in pages if (template.id, page[0].id) not in self._passed]
        self._passed.update((template.id, sheet.id) for sheet, _ in new)
        follow_ups = (
            sheet for one in failures if template.is_proven for sheet in audits.follow_ups(template, pages, one)
        )
        return [*audits.due(template, new, self._ends_crawl), *follow_ups]

    def _lessons(self, layout: Layout, doubted: dict[Reason, list[Sheet]]) -> list[tuple[Reason, list[Sheet]]]:
        """A few pages of each kind while the others wait, and ever more where the answers teach nothing."""
        chosen, families = [], Counter[str]()
        for reason, sheets in sorted(doubted.items(), key=lambda pair: (pair[0].words == _TRIAL, -len(pair[1]))):
            in_vain, is_unlearned = layout.in_vain.get(reason.key, 0), reason.words == _UNLEARNED
            count = max(reason.pages, in_vain * 2 // 3 if in_vain < _PATIENCE else 4 * in_vain)
            if is_unlearned and len(sheets) > 20 * in_vain:  # Among so many, rounds cost more than answers.
                count = max(count, 2 * in_vain)
            count *= 4 ** max(self._round - _PATIENT_ROUNDS, 0)
            if reason.words == _TRIAL:  # The pages that it doubts are a trial too.
                count -= sum(len(few) for other, few in chosen if other.family.startswith(reason.family))
            families[reason.family] += 1
            if (in_vain >= _PATIENCE and count >= len(sheets)) or (is_unlearned and layout.is_hopeless):
                chosen.append((reason, sheets))
            elif (
                count > 0
                and families[reason.family] <= 2 + self._round**2
                and self._claimant.claim(layout.claims, reason.key)
            ):
                is_first = is_unlearned and not layout.open_templates
                few = most_telling(sheets, count, layout.samples) if is_first else spread(sheets, count)
                chosen.append((reason, few))
        return chosen
