"""All that is known of one layout of a site: its latest answers, and the templates that were learned from them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from pagemill.templates.claims import Claim
from pagemill.templates.drift import EVERYWHERE, Check
from pagemill.templates.lessons import learn
from pagemill.templates.overruling import Correction, Overruling, overruled, overruling_of, refuted_fields
from pagemill.templates.template import Sample, Template

FIRST_LESSON = 5  # answers
_MOST_SAMPLES, _MOST_UNEXPLAINED, _MOST_SAMPLE_CHARACTERS = 40, 20, 1_000_000
_MOST_ANSWERED = 600
_MOST_OPEN, _MOST_TEMPLATES = 12, 40
_LEAST_NEWS = 2


@dataclass
class Layout:
    site: str
    number: int
    keys: list[str] = field(default_factory=list)  # of the schema's record, which an answer may leave out
    samples: list[Sample] = field(default_factory=list)
    templates: list[Template] = field(default_factory=list)
    overrulings: list[Overruling] = field(default_factory=list)
    answered: list[str] = field(default_factory=list)  # the latest pages' ids, so that none counts twice after a kill
    asked: int = 0
    made: int = 0  # templates
    unexplained: int = 0  # answers that no template gave, all told
    next_lesson: int = FIRST_LESSON  # when `unexplained` reaches it
    fruitless_lessons: int = 0  # in a row
    causes: dict[str, str] = field(default_factory=dict)  # why no rule gives a field, by its name
    is_hopeless: bool = False
    doubted: dict[str, int] = field(default_factory=dict)  # pages asked about, by the reason
    in_vain: dict[str, int] = field(default_factory=dict)  # answers that taught nothing, by the kind of page
    claims: dict[str, Claim] = field(default_factory=dict)  # by the kind of page

    @property
    def open_templates(self) -> list[Template]:
        return [template for template in self.templates if not template.is_closed]

    def explains(self, sample: Sample) -> bool:
        return any(template.explains(sample) for template in self.templates)

    def take(self, samples: Sequence[Sample]) -> dict[str, dict[str, Check]]:
        """Checks every template against the model's answers, and keeps some to learn from. Gives each one's checks."""
        seen = {sample.markdown for sample in self.samples}
        distinct = {sample.markdown: sample for sample in samples if sample.markdown not in seen}
        samples = [overruled(sample, self.overrulings) for sample in distinct.values()]
        checks = {template.id: template.check(samples, held_out=True) for template in self.open_templates}
        self._withdraw_the_outdone(checks)
        news = [sample for sample in samples if not self.explains(sample)]
        self.unexplained += len(news)
        self._keep(samples, news)
        if any(template.is_closed for template in self.templates if template.id in checks):
            self.next_lesson = 0
        return checks

    def learn_if_due(self) -> None:
        if self.unexplained >= self.next_lesson:
            self._learn()

    def take_corrections(self, corrections: Sequence[Correction]) -> None:
        """All that stand. A template that they refute is withdrawn, whatever the model says."""
        theirs = {one.sample.id: one.sample for one in corrections[-_MOST_UNEXPLAINED:]}
        self.samples = [theirs.get(sample.id, sample) for sample in self.samples]
        refuted = [(one, fields) for one in self.open_templates if (fields := refuted_fields(one, corrections))]
        for template, fields in refuted:
            self.overrulings += filter(None, (overruling_of(template, rules, corrections) for rules in fields))
            template.withdraw(f"people corrected {fields[0].name}")
        if refuted:
            answers = [overruled(sample, self.overrulings) for sample in self.samples if sample.id not in theirs]
            self.samples = [*theirs.values(), *answers[1::2]]
            self._learn()
            self.take(answers[::2])  # As its trial, which then needs no request.

    def _withdraw_the_outdone(self, checks: dict[str, dict[str, Check]]) -> None:
        """A later template that foresaw an answer on which an earlier one failed shows that failure to be no slip."""
        templates = [one for one in self.open_templates if one.id in checks and one.stretch == EVERYWHERE]
        for template in templates:
            for later in (one for one in templates if one.id in template.rivals):
                foreseen = [checks[template.id].get(id_) for id_, check in checks[later.id].items() if not check.failed]
                if failed := [check.failed for check in foreseen if check and check.failed]:
                    template.withdraw(f"a later template reads {failed[0][0]} better")

    def _keep(self, samples: list[Sample], news: list[Sample]) -> None:
        """The first answers stay, as they were spread over the site, and so do the latest that are unexplained."""
        if len(self.samples) + len(samples) <= _MOST_SAMPLES:
            kept = [*self.samples, *samples]
        else:
            old = [sample for sample in self.samples if not self.explains(sample)]
            unexplained = [*old, *news][-(_MOST_UNEXPLAINED if self.open_templates else _MOST_SAMPLES) :]
            odd = {sample.id for sample in (*old, *news)}
            others = [sample for sample in (*self.samples, *samples) if sample.id not in odd]
            half = (_MOST_SAMPLES - len(unexplained)) // 2
            kept = [*others[:half], *others[max(len(others) - half, half) :], *unexplained]
        while len(kept) > FIRST_LESSON and sum(len(sample.markdown) for sample in kept) > _MOST_SAMPLE_CHARACTERS:
            kept.remove(max(kept, key=lambda sample: len(sample.markdown)))
        self.samples = kept

    def _learn(self) -> None:
        news = [sample for sample in self.samples if not self.explains(sample)]
        withdrawn = [template for template in self.open_templates if template.stretch != EVERYWHERE]
        earlier = {sample.id for sample in self.samples if any(one.explains(sample) for one in withdrawn)}
        current = [sample for sample in self.samples if sample.id not in earlier]
        least = _LEAST_NEWS if self.open_templates else FIRST_LESSON - 2
        # One template for all is best. Failing that, pages that no rule tells apart may differ in shape or in time.
        news.sort(key=lambda sample: sample.position)
        parts = [news] * (len(news) < len(current)) + [news[: len(news) // 2], news[len(news) // 2 :]]
        lessons = [current, *(part for part in parts if len(part) >= FIRST_LESSON - 1)] if len(news) >= least else []
        for samples in lessons:
            lesson = learn(f"{self.site} {self.number} {self.made}", samples, self.templates, self.keys)
            if samples is current and not self.open_templates:
                self.causes, self.is_hopeless = lesson.causes, lesson.is_hopeless
            if lesson.template and self._adopt(lesson.template, news, least, earlier):
                self.fruitless_lessons, self.next_lesson = 0, self.unexplained + 1
                return
        if self.open_templates:
            self.causes = self._misread(news)
        self.fruitless_lessons += bool(lessons)
        self.next_lesson = self.unexplained + 1 + self.fruitless_lessons**2 // 8

    def _misread(self, news: list[Sample]) -> dict[str, str]:
        """The field that is the cause, where many pages go to the model although there are templates."""
        if self.unexplained < max(_MOST_UNEXPLAINED, sum(template.passed for template in self.templates) / 4):
            return {}
        failures = Counter(name for sample in news for name in self.open_templates[-1].failures_on(sample) or ())
        return {name: "the model takes it from no one place" for name, _ in failures.most_common(1)}

    def _adopt(self, template: Template, news: list[Sample], least: int, earlier: set[str]) -> bool:
        rules = [(one.path, one.rules) for one in template.fields if one.rules]
        for other in self.open_templates:
            if other.covers(template.origin) and rules == [(one.path, one.rules) for one in other.fields if one.rules]:
                return False
        template.check(self.samples, held_out=False, of_another_time=earlier)
        if sum(map(template.explains, news)) < least:
            return False
        explained = {sample.position for sample in news if template.explains(sample)}
        for other in self.open_templates:
            if sum(check.position in explained for check in other.checks if check.failed) >= _LEAST_NEWS:
                other.rivals.append(template.id)
            if not other.is_proven and all(template.explains(one) for one in self.samples if other.explains(one)):
                self.templates.remove(other)
        self.templates.append(template)
        self.made += 1
        for other in self.open_templates[:-_MOST_OPEN]:
            other.close()
        for other in [one for one in self.templates[:-_MOST_TEMPLATES] if one.is_closed]:
            self.templates.remove(other)
        self.causes, self.is_hopeless = {}, False
        return True

    def note_asked(self, ids: Sequence[str]) -> None:
        known = set(self.answered)
        new = [id_ for id_ in ids if id_ not in known]
        self.asked, self.answered = self.asked + len(new), [*self.answered, *new][-_MOST_ANSWERED:]
