"""Telling what a part of a document says from what a model writes when the part says nothing."""

import re
from typing import Any

_PLACEHOLDER = re.compile(
    r"\W*(n/?a|none|no|false|null|nil|unknown|unspecified|0+(\.0+)?|"
    r"not[ _](applicable|available|found|given|mentioned|provided|specified|stated))?\W*",
    re.I,
)
_NAME_WORD = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])")
_FILLERS = frozenset({"are", "can", "clause", "contains", "does", "for", "has", "have", "includes", "the", "was"})
_SENTENCE_END = re.compile(r"[.!?;。]\s|\n\n|\|\n")
_DENIAL = re.compile(r"\b(no|non|none|not|never|neither|nor|without|cannot)\b|n['’]t\b")
_STEM = 5  # "renew" is in "renews" and in "renewal"


def is_blank(value: Any) -> bool:
    return not value.strip() if isinstance(value, str) else value in (None, [], {})


def may_be_silence(value: Any) -> bool:
    """False, 0, "unknown" and the like. A sign such as $ is a value."""
    if not isinstance(value, str):
        return not value
    found = _PLACEHOLDER.fullmatch(value)
    return bool(found and (found[1] or not value.strip(" -–—?")))


def speaks_of(text: str, field: str) -> bool:
    """Whether a sentence has all the words of the field's name, or denies half of them."""
    words = {word.casefold() for word in _NAME_WORD.findall(field) if len(word) > 2} - _FILLERS
    stems = [re.compile(rf"\b{re.escape(word[:_STEM])}") for word in words]
    for sentence in _SENTENCE_END.split(text.casefold()) if stems else ():
        named = sum(bool(stem.search(sentence)) for stem in stems)
        if named == len(stems) or (2 * named >= len(stems) and _DENIAL.search(sentence)):
            return True
    return False
