"""How near an answer, a text or a value is to its reference."""

import math
import re
import unicodedata
from collections.abc import Hashable, Iterable
from datetime import date
from decimal import Decimal
from typing import Any

from rapidfuzz.distance import Levenshtein

from pagemill.tasks.numbers import exact, number_readings
from pagemill.tasks.values.dates import date_readings, moment

_TRUTHS = {
    **dict.fromkeys(("true", "yes", "y", "1", "wahr", "ja", "vrai", "oui", "verdadero", "vero", "waar"), True),
    **dict.fromkeys(("false", "no", "n", "0", "falsch", "nein", "faux", "non", "falso", "onwaar"), False),
}
_CODE = re.compile(r"0\d+|.*[A-Za-z].*")
_Z_95 = 1.959964


def _collapsed(text: str | None) -> str:
    return " ".join(unicodedata.normalize("NFC", text or "").split())


def _squeezed(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def anls(prediction: str | None, references: Iterable[str]) -> float:
    """The best similarity to a reference, or 0 below 0.5. Exactly 0.5 is kept, as the official scorer keeps it."""
    if prediction is None:
        return 0.0
    answer = _collapsed(prediction).lower()
    best = max((Levenshtein.normalized_similarity(answer, _collapsed(one).lower()) for one in references), default=0.0)
    return best if best >= 0.5 else 0.0


def exact_match(prediction: str | None, references: Iterable[str]) -> float:
    """1 if it equals a reference but for case and whitespace, else 0."""
    return float(prediction is not None and _squeezed(prediction) in map(_squeezed, references))


def character_errors(text: str | None, reference: str) -> tuple[int, int]:
    """The edit distance and the reference's length, with whitespace collapsed."""
    reference = _collapsed(reference)
    return Levenshtein.distance(_collapsed(text), reference, score_hint=64), len(reference)


def cer(text: str | None, reference: str) -> float:
    """Edits over the reference's length. Any text on a blank reference scores 1."""
    edits, length = character_errors(text, reference)
    return edits / length if length else float(edits > 0)


def same_value(a: Any, b: Any) -> bool:
    """Equal by type: numbers and dates in any spelling, text up to case and spacing, lists in any order."""
    if a is None or b is None:
        return a is b
    if isinstance(a, dict) and isinstance(b, dict):
        return all(same_value(a.get(key), b.get(key)) for key in a.keys() | b.keys())
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) == _pairs(a, b)
    if isinstance(a, dict | list) or isinstance(b, dict | list):
        return False
    if isinstance(a, bool) or isinstance(b, bool):
        return _TRUTHS.get(_squeezed(str(a))) == _TRUTHS.get(_squeezed(str(b)))
    a, b = (value.isoformat() if isinstance(value, date) else value for value in (a, b))
    if isinstance(a, str) and isinstance(b, str):
        return _same_text(a, b)
    return bool(_numbers(a) & _numbers(b))


def likenesses(value: Any) -> set[Hashable]:
    """Two values that are the same have one of these in common."""
    if value is None or isinstance(value, dict | list):
        return {None if not value else len(value) if isinstance(value, list) else dict}
    text = value.isoformat() if isinstance(value, date) else str(value)
    squeezed, numbers = _squeezed(text), () if isinstance(value, bool) else _numbers(value)
    return {_TRUTHS.get(squeezed, squeezed), moment(text.strip()) or squeezed, *numbers, *date_readings(text).values()}


def _pairs(left: list[Any], right: list[Any]) -> int:
    free = list(right)
    for element in left:
        if (partner := next((at for at, other in enumerate(free) if same_value(element, other)), None)) is not None:
            del free[partner]
    return len(right) - len(free)


def _numbers(value: Any) -> set[Decimal]:
    if isinstance(value, str):
        return set(number_readings(value).values())
    return {exact(value)} if isinstance(value, int | float | Decimal) else set()


def _same_time(a: str, b: str) -> bool:
    if (instant := moment(a.strip())) and instant == moment(b.strip()):
        return True
    one, other = date_readings(a), date_readings(b)
    # Two texts are read in one order, so 1.2.24 is not 2.1.24.
    in_doubt = len(one) > 1 and len(other) > 1
    return one == other if in_doubt else bool({*one.values()} & {*other.values()})


def _same_text(a: str, b: str) -> bool:
    if _squeezed(a) == _squeezed(b) or _same_time(a, b):
        return True
    # Between two texts, 007 and ABC7 are codes, and $7 is not €7.
    units = {re.sub(r"[\d\s.,'’+-]", "", text) for text in (a, b)} - {""}
    return len(units) < 2 and not (_CODE.fullmatch(a) or _CODE.fullmatch(b)) and bool(_numbers(a) & _numbers(b))


def wilson_interval(right: float, total: int) -> tuple[float, float]:
    """The 95% interval of a share, which stays sound for few labels and near 0 and 1."""
    middle = (right + _Z_95**2 / 2) / (total + _Z_95**2)
    spread = _Z_95 * math.sqrt(right * (total - right) / total + _Z_95**2 / 4) / (total + _Z_95**2)
    return (0.0 if right == 0 else middle - spread), (1.0 if right == total else middle + spread)
