"""Chooses the blocks that are a page's own content.

Every rule only removes, and each is guarded by how much of the page it would take: a wrong class name or an odd
layout then costs tokens, not the text.
"""

import re
from dataclasses import dataclass
from itertools import accumulate

from pagemill.markdown import hints as hint
from pagemill.markdown.page import Block, Page, Region
from pagemill.markdown.text import MONEY, letters

_SENTENCE = 70  # characters outside links from which a block reads as prose
_SMALL_PAGE = 1500
_JUNK = hint.CHROME | hint.OVERLAY | hint.HIDDEN | hint.ASIDE | hint.RELATED | hint.COMMENTS
_ONLY_IMAGE = re.compile(r"!\[([^\]]*)\]\(\)")


@dataclass(slots=True)
class Content:
    blocks: list[Block]
    title: int | None  # the index, in the page, of the heading that names it
    junk: list[int]  # for each block of the page, the hints that speak against it
    doubtful_prose: int  # characters of prose that were left out on weak evidence


def main_content(page: Page) -> Content:
    blocks = page.blocks
    prose = [_prose(block) for block in blocks]
    title = _title_heading(page)
    junk = _junk(page, prose, title)
    good = [0 if against else size for size, against in zip(prose, junk, strict=True)]
    start, end = _main_span(page, good, title)
    keep = [not against and start <= index < end for index, against in enumerate(junk)]
    _drop_link_runs(blocks, keep, sum(good[start:end]))
    _keep_facts_beside(blocks, keep, junk, good)
    if title is not None:
        keep[title] = True
    if not any(keep):
        keep = [not against & (hint.OVERLAY | hint.HIDDEN | hint.CHROME) for against in junk]
    kept = _without_repeats([block for block, wanted in zip(blocks, keep, strict=True) if wanted])
    doubtful = sum(
        size
        for size, wanted, against in zip(prose, keep, junk, strict=True)
        if not wanted and not against & (hint.OVERLAY | hint.HIDDEN)
    )
    return Content(kept, title, junk, doubtful)


def _prose(block: Block) -> int:
    size = block.size - block.linked
    if size < _SENTENCE and block.plain[-1] >= "\u2e80":
        size *= 3  # an ideograph says as much as a short word
    return size if size >= _SENTENCE and block.linked * 2 < block.size and block.plain[:2] != "![" else 0


def _title_heading(page: Page) -> int | None:
    """The heading that best matches the page's declared title, or else its first h1."""
    declared = letters(page.title) + " " + letters(page.meta.get("og:title", ""))
    doubted = hint.HIDDEN | hint.OVERLAY | hint.CHROME
    small_junk = [region for region in page.regions if region.hints & doubted and region.end - region.start < 15]
    shunned = {index for region in small_junk for index in range(region.start, region.end)}
    best, best_score = None, 0.0
    for index, block in enumerate(page.blocks):
        if 0 < block.level < 4 and index not in shunned:
            text = letters(block.plain)
            match = len(text) / len(declared) if text in declared else 0
            score = (0.2 if block.level == 1 and text else 0) + (match if block.level == 1 or match > 0.22 else 0)
            if block.linked == block.size:
                score *= 0.7
            if score > best_score:
                best, best_score = index, score
    return best


def _junk(page: Page, prose: list[int], title: int | None) -> list[int]:
    """Believes each region's hints, unless it holds what only the content can."""
    count = len(prose)
    mains = [region for region in page.regions if region.hints & hint.MAIN]
    overlays = _cover(count, [r for r in page.regions if r.hints & hint.OVERLAY and not _holds(r, title, mains)])
    sums = [0, *accumulate(0 if covered else size for size, covered in zip(prose, overlays, strict=True))]
    sizes = [0, *accumulate(block.size - block.linked for block in page.blocks)]
    junk = [0] * count
    for region in page.regions:
        against = region.hints & _JUNK
        if region.hints & hint.PANEL:
            against &= ~hint.HIDDEN
        if not against or _holds(region, title, mains):
            continue
        held = sums[region.end] - sums[region.start]
        elsewhere = sizes[-1] - sizes[region.end] + sizes[region.start]
        if against & (hint.OVERLAY | hint.HIDDEN):
            if elsewhere < 20 and sizes[-1] > 500:
                continue
        elif held > 0.6 * sums[-1] and (against != hint.COMMENTS or sums[-1] - held < _SMALL_PAGE):
            if elsewhere < 20 or held > 300:
                continue
        for index in range(region.start, region.end):
            junk[index] |= against
    return junk


def _holds(region: Region, title: int | None, mains: list[Region]) -> bool:
    if title is not None and region.start <= title < region.end:
        return True
    return any(region.start <= main.start and main.end <= region.end for main in mains[:5])


def _cover(count: int, regions: list[Region]) -> list[int]:
    """How many of the regions each block lies in."""
    steps = [0] * (count + 1)
    for region in regions:
        steps[region.start] += 1
        steps[region.end] -= 1
    return list(accumulate(steps[:-1]))


def _main_span(page: Page, good: list[int], title: int | None) -> tuple[int, int]:
    start, end, total = 0, len(good), sum(good)
    for region in page.regions:
        if region.hints & hint.MAIN and sum(good[region.start : region.end]) >= 0.5 * total:
            start, end = region.start, region.end
            break
    if title is not None and title < end and sum(good[start:title]) <= 0.25 * total:
        start = max(min(start, title), title - 2)
    return start, end


def _drop_link_runs(blocks: list[Block], keep: list[bool], prose: int) -> None:
    run: list[int] = []
    for index in [*(index for index, wanted in enumerate(keep) if wanted), None]:
        if index is not None and blocks[index].linked > 0.7 * blocks[index].size and blocks[index].kind != "table":
            run.append(index)
            continue
        if len(run) >= 4:
            for member in run:
                keep[member] = blocks[member].size > 40 and prose < _SMALL_PAGE
        run = []


def _keep_facts_beside(blocks: list[Block], keep: list[bool], junk: list[int], good: list[int]) -> None:
    """A price or a table of specifications often sits in a sidebar."""
    for index, block in enumerate(blocks):
        if keep[index] or junk[index] & ~hint.ASIDE or block.linked * 2 > block.size:
            continue
        is_definition = block.kind == "term" or (block.nest is not None and block.nest.marker == ": ")
        if block.kind == "table" or is_definition or (block.size < _SENTENCE and MONEY.search(block.plain)):
            keep[index] = True


def _without_repeats(blocks: list[Block]) -> list[Block]:
    seen: set[str] = set()
    texts = {block.plain for block in blocks}
    kept = []
    for block in blocks:
        image = _ONLY_IMAGE.fullmatch(block.plain) if block.plain[0] == "!" else None
        if image and image[1] in texts:
            continue
        if (image or block.size > 40) and block.kind != "code":
            if block.plain in seen:
                continue
            seen.add(block.plain)
        kept.append(block)
    return kept
