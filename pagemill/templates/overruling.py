"""Where people keep correcting a field to another place in the page, the model's like answers are read as theirs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pagemill.templates.forms import alike
from pagemill.templates.learning import FieldRules, learn_field
from pagemill.templates.records import EACH, Path, fields_of, with_field
from pagemill.templates.rules import first_found
from pagemill.templates.template import Sample, Template

_LEAST_CORRECTIONS = 3


@dataclass(frozen=True)
class Correction:
    sample: Sample  # with the record as a person left it
    judged: frozenset[Path]  # the fields that they corrected or accepted


@dataclass(frozen=True)
class Overruling:
    wrong: FieldRules
    right: FieldRules


def _value(rules: FieldRules, sample: Sample) -> Any:
    found = first_found(rules.rules, sample.page)
    return found and found[1].value


def refuted_fields(template: Template, corrections: Sequence[Correction]) -> list[FieldRules]:
    """Those that people have corrected several times, and more often than they accepted them."""
    covered = [one for one in corrections if template.covers(one.sample.position)]
    failures = [(one, template.failures_on(one.sample)) for one in covered]
    refuted = []
    for rules in template.fields:
        verdicts = [rules.name in failed for one, failed in failures if failed is not None and rules.path in one.judged]
        if sum(verdicts) >= max(_LEAST_CORRECTIONS, len(verdicts) / 2):
            refuted.append(rules)
    return refuted


def overruling_of(template: Template, wrong: FieldRules, corrections: Sequence[Correction]) -> Overruling | None:
    """Only corrections amid the pages on which the model agreed show that it errs. Others may show a change."""
    agreed = [check.position for check in template.checks if wrong.name not in check.failed]
    first, last = min(agreed, default="~"), max(agreed, default="")
    samples = [one.sample for one in corrections if wrong.path in one.judged and first <= one.sample.position <= last]
    answers = [fields_of(sample.record).get(wrong.path) for sample in samples]
    fit = learn_field(wrong.path, [sample.page for sample in samples], answers)
    is_shown = fit.right >= _LEAST_CORRECTIONS and not fit.wrong and fit.rules.rules and EACH not in wrong.path
    return Overruling(wrong, fit.rules) if is_shown else None


def overruled(sample: Sample, overrulings: Sequence[Overruling]) -> Sample:
    for one in overrulings:
        said, right = fields_of(sample.record).get(one.wrong.path), _value(one.right, sample)
        if right is not None and alike(said, _value(one.wrong, sample)):
            sample = replace(sample, record=with_field(sample.record, one.wrong.path, right))
    return sample
