"""Finds, for one field, a short ordered list of rules that explains the model's answers."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

from pagemill.templates import candidates
from pagemill.templates.candidates import Costs
from pagemill.templates.forms import MANY_LINES, alike, places
from pagemill.templates.page import Page
from pagemill.templates.records import EACH, Path, name_of
from pagemill.templates.rules import Found, Rule, first_found

_MOST_RULES = 12
_LEAST_SUPPORT = 2  # One answer can be the model's slip.
_MOST_TRIALS = 600  # of candidates, for each rule that is chosen
_MOST_WITNESSES = 2


@dataclass(frozen=True)
class FieldRules:
    path: Path
    rules: list[Rule]
    # Other rules that fitted the answers as well. Where one of them reads otherwise, the choice was a guess.
    witnesses: list[Rule] = field(default_factory=list)

    @cached_property
    def name(self) -> str:
        return name_of(self.path)

    @property
    def is_guessed(self) -> bool:
        """Whether its value is told from cues, as a judgement might seem to be by chance."""
        return any(rule.pick == "cue" for rule in self.rules)


@dataclass(frozen=True)
class Fit:
    rules: FieldRules
    right: int
    wrong: int
    unplaced: int  # answers that do not stand in their pages


class _Search:
    def __init__(self, path: Path, pages: list[Page], answers: list[Any]) -> None:
        self.path, self.pages = path, pages
        self.answers = [
            [one for one in answer if one is not None] if EACH in path and answer else answer for answer in answers
        ]
        self.is_placed = [True] * len(pages)
        self.read = cache(lambda rule, index: rule.read(pages[index]))

    @cached_property
    def _has_few_values(self) -> bool:
        values = [repr(self._one_value(answer)) for answer in self.answers if answer is not None]
        return len(set(values)) <= max(3, len(values) // 2)

    def might_improve(self, rules: list[Rule]) -> bool:
        """Not where they miss only answers that are neither in their pages nor alike, which are the model's slips."""
        found = (first_found(rules, page) for page in self.pages)
        missed = {
            index: self.answers[index] for index, one in enumerate(found) if self.score(one and one[1], index) < 1
        }
        times = Counter(map(repr, missed.values()))
        for index, answer in missed.items():
            self.is_placed[index] = isinstance(answer, list) or bool(places(answer, self.pages[index].text))
        return (
            sum(
                self.is_placed[index] or (times[repr(answer)] > 1 and (self._has_few_values or answer == 0))
                for index, answer in missed.items()
            )
            >= _LEAST_SUPPORT
        )

    def propose(self, known: list[Rule]) -> None:
        """Gathers the candidates that several answers support."""
        readers = self._readers()
        self.is_placed = [bool(costs) for costs in readers]
        self.costs: Costs = {}
        self.supporters: dict[Rule, list[int]] = defaultdict(list)
        for index, (costs, cues) in enumerate(zip(readers, self._cues(readers), strict=True)):
            self.costs |= costs | cues
            for rule in (*costs, *cues):
                self.supporters[rule].append(index)
        self.supporters = {rule: by for rule, by in self.supporters.items() if len(by) >= _LEAST_SUPPORT}
        self.costs |= {rule: self.costs.get(rule, 0) - 10 for rule in known}

    def _readers(self) -> list[Costs]:
        pairs = list(zip(self.pages, self.answers, strict=True))
        found = [places(answer, page.text) for page, answer in pairs]
        many_lines = {form for one in found for forms in one.values() for form in forms if form in MANY_LINES}
        runs = [candidates.runs_of(answer, page) if isinstance(answer, list) else [] for page, answer in pairs]
        separators = {
            separator
            for page, one in zip(self.pages, runs, strict=True)
            for run, _ in one[:1]
            for separator in candidates.separators_in(run, page)
        }
        return [
            candidates.for_list(page, answer, runs[index], separators)
            if isinstance(answer, list)
            else candidates.for_scalar(page, found[index], many_lines)
            for index, (page, answer) in enumerate(pairs)
        ]

    def _cues(self, readers: list[Costs]) -> list[Costs]:
        """Only for values that recur, in a field of few values that are often not spelt out."""
        values = list(map(self._one_value, self.answers))
        times, given = Counter(values), sum(answer is not None for answer in self.answers)
        everywhere = Counter(rule for costs in readers for rule in costs)
        is_spelt = max(everywhere.values(), default=0) >= max(given - 1, _LEAST_SUPPORT)

        def cues_to(page: Page, value: Any) -> Costs:
            if value is None or times[value] < _LEAST_SUPPORT or is_spelt:
                return {}
            if not (self._has_few_values or value == 0):
                return {}
            cues = candidates.cues(page, self.path[-1] if self.path else "", value)
            if self._has_few_values:
                return cues
            # Among prices, 0 is written as "Free". Its cue is on no page with another price.
            others = [other for other, its in zip(self.pages, values, strict=True) if its != 0]
            return {rule: cost for rule, cost in cues.items() if not any(map(rule.is_begun_in, others))}

        return list(map(cues_to, self.pages, values))

    def _one_value(self, answer: Any) -> Any:
        if EACH in self.path and answer and all(alike(one, answer[0]) for one in answer):
            answer = answer[0]
        return answer if isinstance(answer, str | int | float) else None

    def score(self, found: Found | None, index: int) -> float:
        """An answer that is not in its page says little against a rule that reads the page."""
        answer = self.answers[index]
        if found is None or found.is_ambiguous:
            return float(answer is None and found is None)
        if alike(found.value, answer if found.spans else self._one_value(answer)):
            return 1
        return 0 if found.spans and answer is not None and not self.is_placed[index] else -1

    def fit(self, rules: FieldRules) -> Fit:
        found = [first_found(rules.rules, page) for page in self.pages]
        scores = [self.score(one and one[1], index) for index, one in enumerate(found)]
        unplaced = sum(
            answer is not None and not is_in for answer, is_in in zip(self.answers, self.is_placed, strict=True)
        )
        return Fit(rules, scores.count(1), scores.count(-1), unplaced)

    def grown(self, rules: list[Rule]) -> list[Rule] | None:
        """With the one rule, put first or last, that gains the most."""
        now = [first_found(rules, page) for page in self.pages]
        scores = [self.score(one and one[1], index) for index, one in enumerate(now)]
        hopes = {
            rule: sum(1 - scores[index] for index in by)
            for rule, by in self.supporters.items()
            if sum(scores[index] < 1 for index in by) >= _LEAST_SUPPORT and rule not in rules
        }
        best, best_gain = None, _LEAST_SUPPORT - 0.5
        for rule in sorted(hopes, key=lambda rule: (-hopes[rule], self.costs[rule]))[:_MOST_TRIALS]:
            if hopes[rule] <= best_gain:
                break
            for is_first in (False, True) if rules and not rule.is_constant else (False,):
                open_to_it = [index for index, one in enumerate(now) if is_first or one is None]
                if (gain := self._gain(rule, open_to_it, scores, hopes[rule] - best_gain)) > best_gain:
                    best, best_gain = [rule, *rules] if is_first else [*rules, rule], gain
        return best

    def _gain(self, rule: Rule, indexes: list[int], scores: list[float], slack: float) -> float:
        """Gives up once it has fallen `slack` short of what was hoped for."""
        gain, supporters = 0.0, set(self.supporters[rule])
        for index in indexes:
            found = self.read(rule, index)
            change = self.score(found, index) - scores[index] if found else 0
            gain += change
            slack -= (1 - scores[index] if index in supporters else 0) - change
            if slack <= 0:
                return 0
        return gain

    def all_grown(self, rules: list[Rule]) -> list[Rule]:
        while len(rules) < _MOST_RULES and (longer := self.grown(rules)):
            rules = longer
        used = {found[0] for page in self.pages if (found := first_found(rules, page))}
        return [rule for index, rule in enumerate(rules) if index in used]

    def best_rules(self) -> list[Rule]:
        """Among few pages, some line is on all that say false by chance. A cue that names the field is likelier."""
        rules = self.all_grown([])
        named = [rule for rule in self.supporters if candidates.is_named_cue(rule, self.costs[rule])]
        if not named or not FieldRules(self.path, rules).is_guessed:
            return rules
        other = self.all_grown([min(named, key=lambda rule: (-len(self.supporters[rule]), self.costs[rule]))])
        fits = [self.fit(FieldRules(self.path, one)).right for one in (other, rules)]
        return other if fits[0] >= fits[1] and len(other) <= len(rules) else rules

    def witnesses(self, rule: Rule) -> list[Rule]:
        """Those of a constant are cues that only its pages have, which may be the true ones."""
        mine = [index for index in self.supporters[rule] if self.score(self.read(rule, index), index) == 1]
        has_rivals = mine and not (rule.is_constant and len(mine) == len(self.pages))
        rivals = (one for one, by in self.supporters.items() if one.pick == rule.pick and set(by) >= set(mine))
        chosen = [rule]
        for one in sorted(rivals, key=self.costs.__getitem__)[:_MOST_TRIALS] if has_rivals else ():
            found = self.read(one, mine[0])
            is_new = found and one not in chosen and not one.is_constant
            if not is_new or (found and found.spans and any(found == self.read(other, mine[0]) for other in chosen)):
                continue
            reads = ((self.read(one, index), index) for index in range(len(self.pages)))
            if all(self.score(read, index) == 1 if index in mine else not read or read.spans for read, index in reads):
                chosen.append(one)
            if len(chosen) > _MOST_WITNESSES:
                break
        return chosen[1:]


def learn_field(path: Path, pages: list[Page], answers: list[Any], known: FieldRules | None = None) -> Fit:
    """`answers` has None where a page has no value. The `known` rules are kept unless others are better."""
    search = _Search(path, pages, answers)
    if known and not search.might_improve(known.rules):
        return search.fit(known)
    search.propose(known.rules if known else [])
    rules = search.best_rules()
    witnesses = [one for rule in rules for one in search.witnesses(rule) if one not in rules]
    return search.fit(FieldRules(path, rules, list(dict.fromkeys(witnesses))))
