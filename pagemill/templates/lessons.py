"""Makes a template from answers, or says which fields no rule can give."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from pagemill.digest import digest
from pagemill.templates.learning import FieldRules, Fit, learn_field
from pagemill.templates.records import blanks_in, fields_of
from pagemill.templates.template import Sample, Template

_MOST_FIELDS = 100
_MOST_WRONG, _MOST_WRONG_GUESSES = 0.26, 0.15
_TRIAL, _LATER_TRIAL, _TRIAL_OF_GUESSES = 3, 1, 4


@dataclass(frozen=True)
class Lesson:
    template: Template | None
    causes: dict[str, str] = field(default_factory=dict)  # why no rule gives a field, by its name
    is_hopeless: bool = False  # whether more answers are unlikely to help


def learn(name: str, samples: Sequence[Sample], earlier: Sequence[Template], keys: Sequence[str] = ()) -> Lesson:
    """`earlier` are the layout's templates so far. The new one has not been checked."""
    answers = [fields_of(sample.record) for sample in samples]
    paths = list(dict.fromkeys(path for answer in answers for path in answer))
    blanks = blanks_in([sample.record for sample in samples])
    unseen = dict.fromkeys((*(path for path, _ in blanks), *((key,) for key in keys)))
    paths += [path for path in unseen if not any(path == other[: len(path)] for other in paths)]
    if len(paths) > _MOST_FIELDS:
        return Lesson(None, {"(the whole reply)": f"it has more than {_MOST_FIELDS} fields"}, True)
    known = {rules.path: rules for template in earlier for rules in template.fields}
    pages = [sample.page for sample in samples]
    fits = [learn_field(path, pages, [answer.get(path) for answer in answers], known.get(path)) for path in paths]
    if faults := [(fit, cause) for fit in fits if (cause := _fault(fit, len(samples)))]:
        is_hopeless = len(samples) >= 8 and any(
            not fit.right and fit.unplaced >= 0.9 * len(samples) for fit, _ in faults
        )
        return Lesson(None, {fit.rules.name: cause for fit, cause in faults}, is_hopeless)
    fields, origin = [fit.rules for fit in fits], sorted(sample.position for sample in samples)[len(samples) // 2]
    marks = Counter(mark for sample in samples for mark in sample.page.marks)
    template = Template(
        id=digest(name, origin, repr(fields))[:10],
        fields=fields,
        blanks=blanks,
        landmarks=frozenset(mark for mark, times in marks.items() if 2 * times > len(samples)),
        origin=origin,
        learned_from=len(samples),
        trial=_trial(fields, earlier),
    )
    for one in earlier:
        for key, rules in one.shape.confirmed_rules().items():
            template.shape.families[key] = (template.shape.families.get(key) or {}) | rules
    return Lesson(template)


def _fault(fit: Fit, samples: int) -> str | None:
    most_wrong = _MOST_WRONG_GUESSES if fit.rules.is_guessed else _MOST_WRONG
    if 3 * fit.right >= samples and fit.wrong <= most_wrong * (fit.right + fit.wrong):
        return None
    if 2 * fit.unplaced > samples:
        return f"its value was not in the page for {fit.unplaced} of {samples} answers"
    return f"the model takes it from no one place; the best rules fit {fit.right} of {samples} answers"


def _trial(fields: list[FieldRules], earlier: Sequence[Template]) -> int:
    """Rules that have been tried need less. Each template that came to nothing makes a fit by chance likelier."""
    tried = [one for one in earlier if not one.is_closed and one.trials_left <= one.trial - 2]
    known = {rule for template in tried for rules in template.fields for rule in rules.rules}
    guesses = any(rules.is_guessed and known.isdisjoint(rules.rules) for rules in fields)
    failed = sum(template.is_closed and template.withdrawn_for is not None for template in earlier[-5:])
    return (_TRIAL_OF_GUESSES if guesses else _LATER_TRIAL if tried else _TRIAL) * 2 ** max(failed - 1, 0)
