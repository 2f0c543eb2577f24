"""Chooses the blocks that are a page's own content."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import compress, groupby

from pagemill.convert.html import hints as hint
from pagemill.convert.html.beside import keep_buy_box, keep_facts_beside
from pagemill.convert.html.controls import NO, TICKED, UNTICKED, YES
from pagemill.convert.html.junk import junk_hints
from pagemill.convert.html.page import SENTENCE, Block, Page, Region
from pagemill.convert.html.text import has_money, letters

_ARTICLE = 1500  # characters of prose from which a page is a text, and not a list or a form
_LINK_RUN = 4
_UNSEEN = hint.OVERLAY | hint.HIDDEN
_STRAY = "|^<>‹›«»×·•/:,.()"
_IMAGE = re.compile(r"!\[([^\]]*)\]\(\)")
_SMALL_PRINT = re.compile(r"©|\b(?:all rights reserved|powered by|alle rechte)\b", re.I)
_DIGIT = re.compile(r"\d")
_SIGNS = (TICKED, UNTICKED, YES, NO)


@dataclass(slots=True)
class Content:
    blocks: list[Block]
    title: int | None  # the index, in the page, of the heading that names it
    junk: list[int]  # for each block of the page, the hints that stand against it
    doubtful_prose: int  # characters of prose that were left out on weak evidence


def main_content(page: Page) -> Content:
    blocks = page.blocks
    prose = [_prose(block) if 3 * block.size >= SENTENCE else 0 for block in blocks]
    title = _title_heading(page)
    junk = junk_hints(page, prose, title)
    good = [0 if against else size for size, against in zip(prose, junk, strict=True)]
    span = _main_span(page, good, title)
    keep = [not against and span.start <= index < span.end for index, against in enumerate(junk)]
    _drop_link_runs(blocks, keep, good, span, title)
    if sum(compress(good, keep)) > _ARTICLE:
        _drop_tail(blocks, keep)
    keep_facts_beside(blocks, keep, junk, title or span.start)
    keep_buy_box(blocks, keep, junk)
    _drop_emptied_headings(blocks, keep)
    if title is not None:
        keep[title] = True
        _keep_headline(blocks, keep, junk, title)
    if sum(block.size for block in compress(blocks, keep) if not block.level) < 5:
        keep = [wanted or against == hint.RELATED for wanted, against in zip(keep, junk, strict=True)]
    if not any(keep):
        keep = [not against & _UNSEEN for against in junk]
    doubtful = sum(
        size
        for size, wanted, against in zip(prose, keep, junk, strict=True)
        if not wanted and not against & (_UNSEEN | hint.FOOTER)
    )
    return Content(_tidied(list(compress(blocks, keep))), title, junk, doubtful)


def _prose(block: Block) -> int:
    size = block.size - block.linked
    if size < SENTENCE and block.plain[-1] >= "\u2e80":
        size *= 3  # An ideograph says as much as a short word.
    return size if size >= SENTENCE and block.linked * 2 < block.size and block.plain[:2] != "![" else 0


def _title_heading(page: Page) -> int | None:
    """The heading that best matches the page's declared title, or else its first h1."""
    declared = [letters(title) for title in (page.title, page.meta.get("og:title", ""))]
    doubted = [region for region in page.regions if region.hints & (_UNSEEN | hint.CHROME | hint.FOOTER)]
    shunned = {index for it in doubted if it.end - it.start < 15 for index in range(it.start, it.end)}
    best, best_score = None, 0.0
    for index, block in enumerate(page.blocks):
        if 0 < block.level < 4 and (text := letters(block.plain)):
            match = max(len(text) / len(title) if text in title else 0 for title in declared)
            score = 0.4 + match if block.level == 1 else match if match > 0.4 else 0
            if index in shunned:
                score = match / 4 if match > 0.5 else 0
            if block.linked == block.size:
                score *= 0.7
            if score > best_score:
                best, best_score = index, score
    return best


def _main_span(page: Page, good: list[int], title: int | None) -> Region:
    """The title's <article> or the <main>, if it has the text to be believed; less what lies far above the title."""
    total = sum(good)
    span = Region(0, len(good), 0)
    for region in [it for it in page.regions if it.hints & hint.MAIN][:5]:
        if sum(good[region.start : region.end]) >= 0.5 * total:
            span = Region(region.start, region.end, hint.MAIN)
            break
    if title is None or title >= span.end:
        return span
    for region in [it for it in page.regions if it.hints & hint.ARTICLE and it.start <= title < it.end][-1:]:
        held = sum(good[region.start : region.end])
        if held >= 2 * _ARTICLE or held >= max(_ARTICLE, 0.6 * total):
            span = Region(span.start, region.end, hint.ARTICLE)
    if title < span.start or sum(good[span.start : title]) <= 0.25 * total:
        lead = title
        while lead > max(span.start, title - 6) and (lead > title - 2 or not page.blocks[lead - 1].linked):
            lead -= 1
        span.start = lead
    return span


def _drop_link_runs(blocks: list[Block], keep: list[bool], good: list[int], span: Region, title: int | None) -> None:
    """A run of links is a menu, unless it is a listing, part of the text, or all that the page has."""
    prose = sum(good[span.start : span.end])
    last_prose = max((index for index in range(span.start, span.end) if good[index]), default=0)
    kept = [index for index, wanted in enumerate(keep) if wanted]
    runs = [list(run) for is_link, run in groupby(kept, lambda index: _is_link(blocks[index])) if is_link]
    longest = max(runs, key=lambda run: sum(blocks[index].size for index in run), default=None)
    for run in runs:
        if len(run) < _LINK_RUN:
            continue
        members = [blocks[index] for index in run]
        size = sum(block.size for block in members)
        is_listing = any(
            has_money(it.plain) for it in members[:8] + blocks[run[-1] + 1 : run[-1] + 2]
        ) or size > 30 * len(run)
        in_text = title is not None and title < run[0] < last_prose and len(run) <= 12 and span.hints
        is_all = size > prose and (span.hints or (run is longest and title is not None and title < run[0]))
        if not (in_text or (is_listing and prose < 2 * _ARTICLE) or (is_all and prose < _ARTICLE)):
            for index in run:
                keep[index] = False


def _is_link(block: Block) -> bool:
    return block.linked > 0.7 * block.size and block.kind != "table"


def _drop_tail(blocks: list[Block], keep: list[bool]) -> None:
    """The links, headings and small print that trail a text, where nothing names them a footer."""
    for dropped, index in enumerate(reversed(list(compress(range(len(keep)), keep)))):
        block = blocks[index]
        is_bare = ((block.level and dropped) or block.linked * 2 > block.size) and not _DIGIT.search(block.plain)
        if block.size > 3 * SENTENCE or block.kind == "table" or not (is_bare or _SMALL_PRINT.search(block.plain)):
            return
        keep[index] = False


def _drop_emptied_headings(blocks: list[Block], keep: list[bool]) -> None:
    """A heading goes with the menu or the teasers that were all it had."""
    next_level = 1  # of the next block that is kept, where the page's end counts as a first heading
    for index in range(len(blocks) - 2, -1, -1):
        if keep[index + 1]:
            next_level = blocks[index + 1].level
        elif (block := blocks[index]).level >= next_level > 0 and blocks[index + 1].linked and not block.linked:
            keep[index] = keep[index] and bool(_DIGIT.search(block.plain))


def _keep_headline(blocks: list[Block], keep: list[bool], junk: list[int], title: int) -> None:
    """A page may be declared by one name and headed by another."""
    for index in range(title - 1, -1, -1) if blocks[title].level > 1 else ():
        if blocks[index].level == 1:
            keep[index] = keep[index] or not (blocks[index].linked or junk[index] & ~hint.ASIDE)
            return


def _tidied(blocks: list[Block]) -> list[Block]:
    """Without stray symbols, repeated images, and the second copy that a page keeps for small screens."""
    counts = Counter(block.plain for block in blocks)
    seen: set[str] = set()
    kept: list[Block] = []
    is_copy = False
    for block in blocks:
        plain = block.plain
        if block.size < 3 and not plain.strip(_STRAY) and not block.nest:
            continue
        image = _IMAGE.fullmatch(plain) if plain[0] == "!" else None
        if image and (image[1] in counts or plain in seen):
            continue
        follows_copy, is_copy = is_copy or (kept and kept[-1].plain == plain), plain in seen
        if is_copy and follows_copy and block.size > SENTENCE and counts[plain] == 2 and block.kind != "code":
            continue
        seen.add(plain)
        if (
            block.nest
            and kept
            and kept[-1].plain in _SIGNS
            and kept[-1].nest is block.nest
            and block.kind in ("line", "paragraph")
        ):
            block.text = f"{kept.pop().plain} {block.text}"
        kept.append(block)
    return kept
