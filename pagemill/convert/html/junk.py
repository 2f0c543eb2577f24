"""Decides which hints of boilerplate to believe.

Class names lie, so a hint is overruled where its element holds the page's title, its <main>, or most of its text. A
wrong name then costs tokens and not the body.
"""

import re
from bisect import bisect
from itertools import accumulate

from pagemill.convert.html import hints as hint
from pagemill.convert.html.page import SENTENCE, Block, Page, Region
from pagemill.convert.html.text import has_money

_AGAINST = hint.CHROME | hint.FOOTER | hint.OVERLAY | hint.HIDDEN | hint.ASIDE | hint.RELATED | hint.COMMENTS
_PARAGRAPH = 300  # characters
_ARTICLE = 2000
_PRIVACY = re.compile(r"cookie|consent|privacy|datenschutz", re.I)
_SIGN_UP = re.compile(r"newsletter|subscri|abonn|e-?mail|inbox|sign.?up|log.?in|anmeld", re.I)
_CART = re.compile(r"\b(?:cart|basket|checkout|subtotal|warenkorb|panier|carrito|carrello)\b", re.I)
_FORUM = re.compile(r"[/.](?:forums?|community|discuss(?:ions?)?|threads?|questions)[/.]")
_THREAD = re.compile("DiscussionForumPosting|QAPage")
_COOKIE_NOTICE = re.compile(
    r"\b(?:we|site|website|webseite|seite|wir|nous|sitio|sito)\b[^.]{0,30}\b(?:us[ea]\w*|utili\w+|verwende\w|nutz\w+)\b"
    r"[^.]{0,20}\bcookies\b",
    re.I,
)
_RELATED_HEADING = re.compile(
    r"(?:related|similar|recommended|popular|trending|most (?:read|popular))(?: \w+)?$|you (?:may|might) (?:also|like)"
    r"|customers (?:who|also)|people also|recently viewed|more (?:from|stories|like)|frequently bought|read next"
    r"|ähnliche|verwandte|empfohlene|das könnte|weitere (?:artikel|beiträge)|mehr zum thema"
    r"|kunden kauften|articles similaires|vous aimerez"
    r"|(?:productos|artículos) relacionados|похожие",
    re.I,
)


class _Measure:
    """Sums over any span of blocks, in constant time."""

    def __init__(self, values: list[int]) -> None:
        self._sums = [0, *accumulate(values)]
        self.total = self._sums[-1]

    def __call__(self, region: Region) -> int:
        return self._sums[region.end] - self._sums[region.start]


def junk_hints(page: Page, prose: list[int], title: int | None) -> list[int]:
    """For each block, the hints that stand against it."""
    blocks = page.blocks
    suspects = [region for region in page.regions if region.hints & _AGAINST]
    suspects += _related_sections(blocks, title)
    junk = [0] * len(blocks)
    if suspects:
        _Judge(page, prose, title, suspects).mark(junk)
        _keep_discussion(page, prose, junk, title)
    if not _PRIVACY.search(page.title):
        for index, block in enumerate(blocks):
            if "ookies" in block.plain and block.size < 2 * _PARAGRAPH and _COOKIE_NOTICE.search(block.plain):
                junk[index] |= hint.OVERLAY
    return junk


class _Judge:
    def __init__(self, page: Page, prose: list[int], title: int | None, suspects: list[Region]) -> None:
        self._blocks = page.blocks
        self._title = title
        self._mains = [region for region in page.regions if region.hints & hint.MAIN][:5]
        self._articles = [it for it in page.regions if it.hints & (hint.MAIN | hint.ARTICLE) and self._has_title(it)][
            :5
        ]
        self._suspects = [region for region in suspects if not self._holds_the_page(region)]
        unseen = _covered(len(prose), [it for it in self._suspects if it.hints & (hint.OVERLAY | hint.HIDDEN)])
        self._in_article = _covered(len(prose), [it for it in page.regions if it.hints & hint.ARTICLE])
        self._size = _Measure([block.size for block in page.blocks])
        self._linked = _Measure([block.linked for block in page.blocks])
        self._any_prose = _Measure(prose)
        self._prose = _Measure([0 if out else size for size, out in zip(prose, unseen, strict=True)])
        self._text = _Measure([0 if out else b.size - b.linked for b, out in zip(page.blocks, unseen, strict=True)])

    def mark(self, junk: list[int]) -> None:
        marked: dict[int, Region] = {}
        for region in reversed(self._suspects):  # Outer ones first, so that deep nests are not marked over and over.
            against = region.hints & _AGAINST
            outer = marked.get(against)
            if (outer and outer.start <= region.start and region.end <= outer.end) or self._is_content(region, against):
                continue
            marked[against] = region
            junk[region.start : region.end] = [hints | against for hints in junk[region.start : region.end]]

    def _has_title(self, region: Region) -> bool:
        return self._title is not None and region.start <= self._title < region.end

    def _holds_the_page(self, region: Region) -> bool:
        return self._has_title(region) or any(region.start <= it.start and it.end <= region.end for it in self._mains)

    def _is_content(self, region: Region, against: int) -> bool:
        size = self._size(region)
        if against & (hint.OVERLAY | hint.HIDDEN):
            return self._is_veiled_page(region, against) or (against == hint.OVERLAY and self._is_fold(region))
        if against == hint.COMMENTS:
            return False
        prose = self._prose(region)
        if prose > max(0.6 * self._prose.total, _PARAGRAPH) and not (against & hint.FOOTER and prose < _ARTICLE / 2):
            return True
        if against in (hint.CHROME, hint.RELATED) and self._leads_nowhere(region, prose):
            return True
        if against == hint.FOOTER and size < _PARAGRAPH and self._is_local_footer(region):
            return True
        if against & hint.FOOTER or self._linked(region) > 0.15 * size:
            return False
        if self._text(region) > 0.6 * self._text.total and not against & hint.RELATED:
            return True
        inside = any(it.start <= region.start and region.end <= it.end for it in self._articles)
        return inside and (against == hint.ASIDE or prose > _PARAGRAPH)

    def _is_veiled_page(self, region: Region, against: int) -> bool:
        """Some pages are hidden until a script has run: as a whole, or all that their <main> holds."""
        size = self._size(region)
        mains = (it for it in self._mains if it.start <= region.start and region.end <= it.end)
        bare = (it for it in mains if not self._has_title(it) and self._size(it) - size < min(_PARAGRAPH, 0.1 * size))
        fills_main = against == hint.HIDDEN and any(bare)
        if not (fills_main or self._text.total < 100) or size - self._linked(region) <= _PARAGRAPH:
            return False
        return not any(_PRIVACY.search(block.plain) for block in self._blocks[region.start : region.start + 3])

    def _is_fold(self, region: Region) -> bool:
        """Tips, ingredients and care notes are put in drawers, as menus and the cart are."""
        if (
            not region.hints & hint.DRAWER
            or self._title is None
            or not self._leads_nowhere(region, self._any_prose(region))
        ):
            return False
        texts = (block.plain for block in self._blocks[region.start : region.end])
        return not any(_PRIVACY.search(text) or _CART.search(text) for text in texts)

    def _leads_nowhere(self, region: Region, prose: int) -> bool:
        """Menus and teasers are links. Prose with next to none, below the title, has only an unlucky name."""
        if not prose or region.start < (self._title or 0):
            return False
        size, linked = self._size(region), self._linked(region)
        if prose > _ARTICLE / 2:
            return linked < 0.1 * size
        blocks = self._blocks[region.start : region.end]
        is_answer = blocks[0].plain.endswith("?") and prose > 2 * SENTENCE
        return (is_answer or not linked) and not any(_SIGN_UP.search(block.plain) for block in blocks)

    def _is_local_footer(self, region: Region) -> bool:
        """That of a post, a quotation or a product card, which holds its author, date or price."""
        blocks = self._blocks[region.start : region.end]
        if any("©" in block.plain for block in blocks):
            return False
        in_quote = blocks[0].nest is not None and blocks[0].nest.marker == "> "
        has_price = any(block.size < 40 and has_money(block.plain) for block in blocks)
        return in_quote or has_price or (self._in_article[region.start] > 0 and len(blocks) < 4)


def _covered(count: int, regions: list[Region]) -> list[int]:
    """How many of the regions each block lies in."""
    steps = [0] * (count + 1)
    for region in regions:
        steps[region.start] += 1
        steps[region.end] -= 1
    return list(accumulate(steps[:-1]))


def _related_sections(blocks: list[Block], title: int | None) -> list[Region]:
    """Teasers under a heading such as "You may also like", up to the next heading of its rank or the next prose."""
    sections = []
    for start, heading in enumerate(blocks):
        if heading.level and start > (title or 0) and heading.size < 60 and _RELATED_HEADING.match(heading.plain):
            end = start + 1
            while end < len(blocks) and not 0 < blocks[end].level <= heading.level and blocks[end].size < _PARAGRAPH:
                end += 1
            if any(block.linked for block in blocks[start : start + 4]):
                sections.append(Region(start, end, hint.RELATED))
    return sections


def _keep_discussion(page: Page, prose: list[int], junk: list[int], title: int | None) -> None:
    """Under a full article, comments are an appendix. Under a short post or in a forum, they are the page.

    What has that name and comes before most of the text is part of it, as reviews that a maker quotes are.
    """
    own = list(accumulate(0 if against else size for size, against in zip(prose, junk, strict=True)))
    is_the_page = own[-1] < _ARTICLE or _FORUM.search(page.canonical) or any(map(_THREAD.search, page.json_ld))
    kept = slice(None) if is_the_page else slice(title or 0, bisect(own, own[-1] / 2))
    junk[kept] = [against & ~hint.COMMENTS for against in junk[kept]]
