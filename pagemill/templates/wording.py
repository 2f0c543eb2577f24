"""Templates in words that a person can check against a page."""

import json
from collections.abc import Mapping
from typing import Any

from pagemill.templates.drift import EVERYWHERE, NOWHERE
from pagemill.templates.forms import FORMS
from pagemill.templates.layout import Layout
from pagemill.templates.learning import FieldRules
from pagemill.templates.page import ANYTHING, DIGITS, PHRASE, TOP
from pagemill.templates.rules import Rule
from pagemill.templates.template import Template

_STAND_INS = str.maketrans({DIGITS: "<number>", ANYTHING: "…", PHRASE: "…"})


def _quoted(text: str) -> str:
    return f"“{text.translate(_STAND_INS)}”"


def _start(before: str) -> list[str]:
    *above, head = before.split("\n")
    if not above:
        return [f"after {_quoted(head)}"]
    words = [f"after {_quoted(head)} at the start of a line" if head else "from the start of a line"]
    return words + [
        "at the top of the page" if line == TOP else f"below the line {_quoted(line)}" for line in above[1:]
    ]


def _end(after: str) -> list[str]:
    tail, *below = after.split("\n")
    if not below:
        return [f"up to {_quoted(tail)}"] if tail else []
    words = [f"up to {_quoted(tail)} at the end of the line" if tail else "to the end of the line"]
    return words + [f"above a line that begins {_quoted(line)}" for line in below if line]


def rule_in_words(rule: Rule) -> str:
    if rule.pick == "cue":
        value, cue = json.dumps(rule.value, ensure_ascii=False), _quoted(rule.before.strip("\n"))
        has = f"has the line {cue}" if rule.before.startswith("\n") else f"says {cue}"
        return value if rule.is_constant else f"{value} if the page {has}"
    start, *place = _start(rule.before)
    what = {"only": "the text", "first": "the first text", "each": "every text"}[rule.pick]
    words = [f"{what} {start}", *_end(rule.after), *place]
    words += [f"under {_quoted(rule.under)}"] * bool(rule.under)
    words += [f"cut at {' and '.join(map(_quoted, rule.separators))}"] if rule.separators else []
    return ", ".join(filter(None, [*words, FORMS[rule.form].words]))


def field_in_words(rules: FieldRules) -> str:
    if not rules.rules:
        return "no rule yet, so a page that seems to have it goes to the model"
    return "always " * rules.rules[0].is_constant + "; or else ".join(map(rule_in_words, rules.rules))


def _state(template: Template) -> str:
    if template.withdrawn_for:
        return "withdrawn" if template.stretch.last != EVERYWHERE.last or template.is_closed else "serving"
    return "retired" if template.is_closed else "serving" if template.is_proven else "on trial"


def _limits(template: Template) -> dict[str, str | None] | None:
    """The times of capture between which its rows stand."""
    if template.stretch in (EVERYWHERE, NOWHERE):
        return None
    first, last = (end[:19] if end[:2].isdigit() else None for end in template.stretch)
    return {"from": first, "until": last}


def described(layout: Layout, items: Mapping[str, int]) -> list[dict[str, Any]]:
    """Each of its templates. `items` has the stored rows of each `model`."""
    return [
        {
            "id": template.id,
            "model": template.model,
            "site": layout.site,
            "layout": layout.number,
            "state": (state := _state(template)),
            "withdrawn_because": template.withdrawn_for if state == "withdrawn" else None,
            "holds": _limits(template),
            "items": items.get(template.model, 0),
            "learned_from": template.learned_from,
            "audit": {"pages": template.audits, "disagreed": template.disagreements},
            "rules": {rules.name: field_in_words(rules) for rules in template.fields},
        }
        for template in layout.templates
    ]
