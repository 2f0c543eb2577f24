"""Numbers as people write them: 7,50 and 1.299,00 and 1 299 and 1,23,456."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal

NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # full-width forms, as East Asian text has them

_SPACES = " \u00a0\u202f\u2009"
_MINUS = "-−–"
_GROUP_MARKS = re.compile(f"[{_SPACES}'’]")
_PLAIN = re.compile(r"\d+(?:[.,'’]\d+)*")
_SPACED = rf"[1-9]\d{{0,2}}(?:[{_SPACES}]\d{{3}}){{1,5}}(?!\d)(?:[.,]\d+)?"
_TOKEN = re.compile(rf"(?P<spaced>{_SPACED})|{_PLAIN.pattern}")
_WITH_DECIMAL_MARK = {
    decimal: re.compile(rf"(\d*|[1-9]\d{{0,2}}(?:(?:[{group}_]\d{{3}})+|(?:,\d\d)+,\d{{3}}))(?:[{decimal}](\d+))?")
    for decimal, group in (".,", ",.")
}
_CELL = re.compile(rf"(?P<before>[^\d.,]{{0,6}})(?P<digits>[.,]?\d[\d.,'’{_SPACES}]*?)(?:[.,]-+)?(?P<after>\D{{0,6}})")
_SCIENTIFIC = re.compile(r"[+-]?\d+(?:[.,]\d+)?[eE][+-]\d{1,3}")
_SCALES = {"%": -2, "k": 3, "thousand": 3, "M": 6, "million": 6, "Mio": 6, "B": 9, "bn": 9, "billion": 9, "万": 4}
_SCALE = re.compile(r"\s?(%|万|(?:[kKMB]|bn|Mio|thousand|million|billion)\b)")
_CENTS_AFTER_SIGN = re.compile(r"[€$£^](\d\d)(?![\d.,]?\d)")
_MINUS_BEFORE = re.compile(r"(?<![^\s|(*:=$€£¥])[-−–](?:[$€£¥]|[A-Z]{3} ?)?\Z")
_MINUS_AFTER = re.compile(r"(?<=[.,]\d\d)(?: ?[$€£¥])?[-−–](?![^\s|*])(?! ?[$€£¥]?\d+[.,]\d\d(?![.\d]))")
_DEBIT = re.compile(r" ?D[Rr]\b")
_LONGEST = 60


def exact(number: int | float | Decimal) -> Decimal:
    """The number as it is printed, so that 0.1 is one tenth."""
    return Decimal(repr(number)) if isinstance(number, float) else Decimal(number)


def _digit_readings(digits: str) -> dict[str, Decimal]:
    digits = _GROUP_MARKS.sub("_", digits)
    return {
        mark: Decimal(f"{re.sub(r'[.,_]', '', match[1]) or 0}.{match[2] or 0}")
        for mark, pattern in _WITH_DECIMAL_MARK.items()
        if len(digits) <= _LONGEST and (match := pattern.fullmatch(digits))
    }


def _is_currency(text: str) -> bool:
    has_sign = any(unicodedata.category(character) == "Sc" for character in text)
    return has_sign or text in {"", "%", "kr", "zł", "Kč", "Rs"} or bool(re.fullmatch("[A-Z]{3}", text))


def number_readings(cell: str) -> dict[str, Decimal]:
    """What a text that is one number can mean, by decimal mark. `1,234` has two readings and `abc` has none."""
    cell = cell.translate(NARROW).strip()
    if _SCIENTIFIC.fullmatch(cell):
        return dict.fromkeys(".,", Decimal(cell.replace(",", ".")))
    if len(cell) > _LONGEST or not (match := _CELL.fullmatch(cell)):
        return {}
    before, after = match["before"], match["after"]
    if not all(_is_currency(side.strip(f"{_SPACES}{_MINUS}+()")) for side in (before, after)):
        return {}
    negative = any(sign in before + after for sign in _MINUS) or ("(" in before and ")" in after)
    readings = _digit_readings(match["digits"])
    return {mark: number.copy_negate() if negative else number for mark, number in readings.items()}


def has_a_minus(text: str, start: int, end: int) -> bool:
    """One that can be nothing else: it touches the number or its currency, and joins it to no other word."""
    return bool(_MINUS_BEFORE.search(text, max(start - 6, 0), start) or _MINUS_AFTER.match(text, end))


def _may_be_negative(text: str, start: int, end: int) -> bool:
    if has_a_minus(text, start, end) or _DEBIT.match(text, end):
        return True
    before = text[max(start - 5, 0) : start].rstrip(f"{_SPACES}$€£¥")
    if before.endswith("(") and text[end : end + 1] == ")":
        return True
    return before.endswith(tuple(_MINUS)) and not before[-2:-1].isalnum()


def _inside_code(text: str, start: int, end: int) -> bool:
    """Whether the digits are a piece of something like B07FW264, and not a size such as 20x30cm."""
    sides = text[start - 1 : start] + text[end : end + 1]
    return len(sides) == 2 and sides.isascii() and sides.isalpha() and "x" not in sides and text[start:end].isdigit()


def _token_numbers(text: str, start: int, end: int) -> Iterator[tuple[Decimal, int, int]]:
    if _inside_code(text, start, end):
        return
    if text[start - 1 : start] == "." and not text[max(start - 2, 0) : start - 1].strip(f"{_SPACES}\n$€£(-"):
        start -= 1
    token = text[start:end]
    readings = list(dict.fromkeys(_digit_readings(token).values()))
    if not readings and (mark := next((mark for mark in ",'’." if mark in token), None)):
        # A list or a date, such as 7.5,8.5 or 24.12.2025.
        for part in re.finditer(f"[^{mark}]+", token):
            for number in _digit_readings(part[0]).values():
                yield number, start + part.start(), start + part.end()
    for number in readings:
        yield number, start, end
        if _may_be_negative(text, start, end):
            yield number.copy_negate(), start, end
        if scale := _SCALE.match(text, end):
            yield number.scaleb(_SCALES.get(scale[1], 3)), start, scale.end()
        if token.isdigit() and (cents := _CENTS_AFTER_SIGN.match(text, end)):
            yield Decimal(f"{token}.{cents[1]}"), start, cents.end()


def numbers_in(text: str, start: int = 0, end: int | None = None) -> Iterator[tuple[Decimal, int, int]]:
    """Every reading of every number that is written in digits, with its start and end."""
    for token in _TOKEN.finditer(text, start, len(text) if end is None else end):
        yield from _token_numbers(text, *token.span())
        # "2 200 g" may be two numbers, but "1 299,00" and "1 299 €" are one.
        if token["spaced"] and re.fullmatch(r"[\d ]+", token[0]) and not _before_currency_sign(text, token.end()):
            for part in _PLAIN.finditer(text, *token.span()):
                yield from _token_numbers(text, *part.span())


def _before_currency_sign(text: str, end: int) -> bool:
    return any(unicodedata.category(character) == "Sc" for character in text[end : end + 2])
