"""Which served pages are asked about all the same.

A change may touch only the pages on which one rule matches, such as those on sale. So each variant, which is one way
of reading one field, has its own count of pages since its last audit.
"""

import math
import zlib
from collections import Counter
from collections.abc import Sequence

from pagemill.templates.drift import Check
from pagemill.templates.template import Sheet, Tally, Template

Read = tuple[Sheet, tuple[str, ...]]  # a page and its variants

_LEAST_INTERVAL, _MOST_INTERVAL = 10, 100
_LONGEST_TAIL, _LONGEST_LAST_TAIL = 16, 4  # of a partition's pages after its last audit, and of the last partition's
_MOST_VARIANTS = 100
_ALL = ""  # the variant that every page has


def interval(passed: float) -> float:
    """Audits thin out as a template proves itself, and never stop."""
    return min(max(1.5 * math.sqrt(passed), _LEAST_INTERVAL), _MOST_INTERVAL)


def usual_requests(pages: float) -> float:
    """For a regular site: its lesson and trial, the pages that are doubted, and its audits."""
    return min(pages, 12 + 0.02 * pages + pages / interval(pages / 4))


def due(template: Template, pages: Sequence[Read], ends_crawl: bool) -> list[Sheet]:
    """Of pages that it is newly to serve: at seeded intervals, and the last, lest a change have no audit after it."""
    last = {variant: sheet for sheet, variants in pages for variant in (_ALL, *variants)}
    longest_tail, tails, chosen = _LONGEST_LAST_TAIL if ends_crawl else _LONGEST_TAIL, Counter[str](), []
    for sheet, variants in pages:
        has_room = len(template.tallies) < _MOST_VARIANTS
        counted = [variant for variant in (_ALL, *variants) if has_room or variant in template.tallies]
        jitter, is_due = 0.75 + zlib.crc32(sheet.id.encode()) / 2**33, False
        for variant in counted:
            tally = template.tallies.setdefault(variant, Tally())
            tally.passed, tally.unaudited, tails[variant] = tally.passed + 1, tally.unaudited + 1, tails[variant] + 1
            is_due |= tally.unaudited >= interval(tally.passed) * jitter
            is_due |= sheet is last[variant] and min(tails[variant], tally.unaudited) >= longest_tail
        if is_due:
            chosen.append(sheet)
            for variant in counted:
                template.tallies[variant].unaudited = tails[variant] = 0
    return chosen


def hasten(template: Template, variants: Sequence[str] = (_ALL,)) -> None:
    """The next page of these variants is audited, in whichever partition it comes."""
    for variant in template.tallies.keys() & set(variants):
        template.tallies[variant].unaudited = 2 * _MOST_INTERVAL


def follow_ups(template: Template, pages: Sequence[Read], failure: Check) -> list[Sheet]:
    """The like pages next to one on which the model disagreed. They tell a slip from a change."""
    if failure.is_invented and template.sees_inventions:
        return []
    blamed = [variant for variant in failure.variants if variant.partition("\n")[0] in failure.failed]
    alike = [sheet for sheet, variants in pages if not set(blamed).isdisjoint(variants)]
    is_late = failure.position > template.origin
    outwards = alike if is_late else alike[::-1]
    beyond = [sheet for sheet in outwards if (sheet.position > failure.position) == is_late]
    count = 2 if sum(bool(check.failed) for check in template.checks) <= max(2, len(template.checks) / 6) else 1
    if len(beyond) < count:
        hasten(template, blamed)
    return [*beyond, *outwards[: len(outwards) - len(beyond)][::-1]][:count]
