"""Which few of many like pages to ask about."""

from collections import Counter
from collections.abc import Sequence

from pagemill.templates.template import Sheet

_SURVEYED, _MOST_CHOSEN = 100, 32


def spread(sheets: list[Sheet], count: int) -> list[Sheet]:
    """From the first to the last, or the middle one."""
    if count >= len(sheets):
        return sheets
    return [sheets[len(sheets) // 2 if count == 1 else at * (len(sheets) - 1) // (count - 1)] for at in range(count)]


def most_telling(sheets: list[Sheet], count: int, known: Sequence[Sheet]) -> list[Sheet]:
    """Of the earliest, lest a change lie among them, those that show each common mark twice, as a rule needs."""
    times = Counter(mark for sheet in sheets[:_SURVEYED] for mark in sheet.page.marks)
    shown = Counter(mark for sheet in known for mark in sheet.page.marks)
    common = {mark for mark, pages in times.items() if pages >= max(3, min(len(sheets), _SURVEYED) / 12)}
    left, chosen = sheets[: max(3 * count, min(len(sheets) // 3, _SURVEYED))], []
    while left and len(chosen) < min(count, _MOST_CHOSEN):
        best = max(left, key=lambda sheet: sum(shown[mark] < 2 for mark in sheet.page.marks & common))
        shown.update(best.page.marks)
        chosen.append(best)
        left = [sheet for sheet in left if sheet is not best]
    return chosen + left[: count - len(chosen)]
