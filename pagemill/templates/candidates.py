"""The rules that could have given one answer on one page. Each has a cost, which is lower the surer its kind is."""

import re
from collections.abc import Iterator
from itertools import pairwise, product
from typing import Any

from pagemill.templates.forms import FORMS, MANY_LINES, NUMBER, Span, places
from pagemill.templates.page import ANYTHING, PHRASE, SHORT_LINE, Page, heading_level, masked, opening
from pagemill.templates.rules import DIVIDERS, Rule

Costs = dict[Rule, float]
Options = dict[str, float]

_DIVIDER = re.compile(f"([{re.escape(DIVIDERS)}])")
_WORDS = re.compile(r"[\w\x01].*[\w\x01]|[\w\x01]")
_LAST_WORDS = [re.compile(rf"(?:[\w\x01]+[^\w\x01]*){{{count}}}$") for count in (1, 2, 3)]
_FIRST_WORD = re.compile(r"([^\w\x01]*)([\w\x01]+ ?)?")
_OPENING_WORD = re.compile(r"\W*[^\W\d_]+ ")
_CLAUSE_BREAK = re.compile(r" ?(?:[|·•,;:()—–]|\*\*| - |[.!] ) ?")
_SIGN = re.compile(r"[$€£¥₹₩₽₺✓✔✗✘]|~~")
_LONGEST_CONTEXT = 80
_LONGEST_SEPARATOR = 8
_FIRST_COST, _CONSTANT_COST, _CUE_COST = 8, 30, 40


def _has_letter(text: str) -> bool:
    return any(map(str.isalpha, text))


def loosened(text: str) -> str:
    """With its punctuation, and any words in the place of its words."""
    parts = _DIVIDER.split(text)
    inner = [
        PHRASE if 0 < at < len(parts) - 1 and at % 2 == 0 and part.strip() else part for at, part in enumerate(parts)
    ]
    return "".join(_WORDS.sub(PHRASE, part) for part in inner)


def _beginning(line: str) -> str:
    """What is likely to stay the same at the start of a line."""
    marker, label = opening(line)
    word = _OPENING_WORD.match(line, len(marker))
    return marker + (label or (word[0] if word else ""))


def _befores(head: str, above: str | None) -> Options:
    is_labelled = _has_letter(head)
    heads = {loosened(head): 3.0, head: 0 if is_labelled else 1 if heading_level(head) else 2 if head else 6}
    options = {f"\n{one}": cost for one, cost in heads.items()}
    tails = [match[0] for pattern in _LAST_WORDS if (match := pattern.search(head[-_LONGEST_CONTEXT:]))]
    options |= {tail: 2.5 - len(tail) / 100 for tail in tails if _has_letter(tail)}
    if _SIGN.search(punctuation := re.split(r"[\w\x01]", head)[-1]):
        options[punctuation.lstrip()] = 5
    for start, end in product({_beginning(head), opening(head)[0]} - {""}, (*tails[:1], punctuation)):
        if end and len(start + end) < len(head):
            options[f"\n{start}{ANYTHING}{' ' * end[0].isalnum()}{end}"] = 2 if _has_letter(start) else 3
    if above is not None:
        lines = {above: 4 if is_labelled else 2.2, loosened(above): 5.5}
        lines |= {begun + ANYTHING: 4.5 for begun in (_beginning(above), opening(above)[0]) if begun}
        options |= {f"\n{line}\n{one}": cost + (one != head) for (line, cost), one in product(lines.items(), heads)}
    return {text: cost for text, cost in options.items() if len(text) <= 2 * _LONGEST_CONTEXT}


def _afters(tail: str, below: str | None, form: str) -> Options:
    options: Options = {}
    if form not in MANY_LINES:
        first = _FIRST_WORD.match(tail)
        assert first
        options = {first[0]: 2, first[1]: 2.5 if first[1].strip() else 4} if tail else {}
        options.pop("", None)
        options |= {f"{loosened(tail)}\n": 1, f"{tail}\n": 0} | ({"": 1.5} if FORMS[form].pattern == NUMBER else {})
    if below is not None:
        lines = {f"{below}\n": 4.0, _beginning(below): 4.5}
        options |= {f"{tail}\n{line}": cost for line, cost in lines.items() if line}
    return {text: cost for text, cost in options.items() if len(text) <= _LONGEST_CONTEXT}


def _unders(page: Page, line_start: int) -> Options:
    above, first = page.text[1:line_start].split("\n")[-2::-1], page.text[line_start]
    options: Options = {"": 0}
    headings = [line for line in above if heading_level(line)]
    if headings:
        level = heading_level(headings[0])
        options[f"{'#' * level} {ANYTHING}"] = 2.5
        wider = [line for line in headings if heading_level(line) < level][:1]
        options |= {masked(line): 1.5 for line in (headings[0], *wider)}
    if first in "-*|>":
        run = next(count for count, line in enumerate(above) if line[0] != first)
        options |= {masked(line): 2 for line in (above[run], *above[:run][-1:] * (first == "|"))}
    return {line: cost for line, cost in options.items() if len(line) <= 2 * _LONGEST_CONTEXT}


def _around(page: Page, span: Span, forms: list[str], is_each: bool = False) -> Iterator[tuple[Rule, float]]:
    start, end = page.line_around(*span)
    head, tail = masked(page.text[start : span[0]]), masked(page.text[span[1] : end])
    befores, unders = _befores(head, masked(page.line_above(start))), _unders(page, start)
    if _has_letter(head):  # A label may hold a number, as ISBN-13 does.
        befores.setdefault(f"\n{page.text[start : span[0]][: 2 * _LONGEST_CONTEXT]}", 0.5)
    below = masked(page.line_below(end))
    for rank, form in enumerate(forms):
        afters = _afters(tail, below, form)
        for (before, a), (after, b), (under, c) in product(befores.items(), afters.items(), unders.items()):
            if under and (before.count("\n") > 1 or "\n" in after[:-1]) and not is_each:
                continue
            cost = a + b + c + rank / 10
            if is_each:  # A list that is tied to no place would take in any other list of the page.
                yield Rule(before, after, form, under, "each"), cost + (0 if under else 4)
                continue
            yield Rule(before, after, form, under), cost
            if before != "\n" or under:
                yield Rule(before, after, form, under, "first"), cost + _FIRST_COST


def _cheapest(rules: Iterator[tuple[Rule, float]]) -> Costs:
    costs: Costs = {}
    for rule, cost in rules:
        costs[rule] = min(cost, costs.get(rule, cost))
    return costs


def for_scalar(page: Page, found: dict[Span, list[str]], many_lines: set[str]) -> Costs:
    """`many_lines` are the forms that the field needs on other pages."""
    return _cheapest(
        pair
        for span, forms in found.items()
        for pair in _around(page, span, list(dict.fromkeys([*forms[:3], *many_lines])))
    )


def runs_of(values: list[Any], page: Page) -> list[tuple[list[Span], list[str]]]:
    """The places where a list's values stand in one line, one after another, with the forms that read them."""
    found = [places(value, page.text) for value in values[:40]]
    runs = []
    for span, forms in found[0].items():
        run = [span]
        for later in found[1:]:
            gaps = ((one, page.text[run[-1][1] : one[0]]) for one in later)
            run += [one for one, gap in gaps if 0 < len(gap) <= _LONGEST_SEPARATOR and "\n" not in gap][:1]
        if len(run) == len(values):
            runs.append((run, forms))
    return runs


def separators_in(run: list[Span], page: Page) -> set[str]:
    return {page.text[one[1] : other[0]] for one, other in pairwise(run)}


def for_list(page: Page, values: list[Any], runs: list[tuple[list[Span], list[str]]], separators: set[str]) -> Costs:
    longest_first = tuple(sorted(separators, key=lambda separator: (-len(separator), separator)))
    in_a_line = (
        (rule._replace(separators=longest_first), cost)
        for run, forms in runs
        for rule, cost in _around(page, (run[0][0], run[-1][1]), forms[:2])
        if rule.after
    )
    first, last = (
        _cheapest(
            pair for span, forms in places(value, page.text).items() for pair in _around(page, span, forms[:2], True)
        )
        for value in (values[0], values[-1])
    )
    return _cheapest(in_a_line) | {rule: cost for rule, cost in first.items() if rule in last}


def cues(page: Page, name: str, value: Any) -> Costs:
    """For a value that the page does not spell: a line, a clause or a sign that may stand for it."""
    hints = [word for word in re.findall(r"[^\W\d_]{3,}", f"{name} {value}".lower()) if word not in ("true", "false")]
    lines = masked(page.text).split("\n")[2:-1]
    texts = {clause: 1.0 for line in lines for clause in _CLAUSE_BREAK.split(line) if _has_letter(clause)}
    texts |= dict.fromkeys(_SIGN.findall(page.text), 0.5) | {f"\n{line}\n": 0.0 for line in lines}
    return {Rule("", pick="cue", value=value): _CONSTANT_COST} | {
        Rule(text, pick="cue", value=value): _CUE_COST + cost - 5 * any(hint in text.lower() for hint in hints)
        for text, cost in texts.items()
        if len(text) <= SHORT_LINE
    }


def is_named_cue(rule: Rule, cost: float) -> bool:
    return rule.pick == "cue" and not rule.is_constant and cost < _CUE_COST
