"""Where a quote stands on the image of its page."""

import re
from collections.abc import Sequence

from pagemill.rows import PageRow

_NO_LETTER = re.compile(r"[\W_]+")


def box_of(page: PageRow, start: int, end: int) -> list[float] | None:
    """Round its own words. Where the reader placed none, that of its block."""
    words = [word["box"] for word in page.words or () if word["start"] < end and word["end"] > start]
    boxes = words or _block_boxes(page, start, end)
    if not boxes:
        return None
    left, top, right, bottom = zip(*boxes, strict=True)
    return [min(left), min(top), max(right), max(bottom)]


def _block_boxes(page: PageRow, start: int, end: int) -> Sequence[list[float]]:
    """Blocks have no offsets and none of Markdown's marks, but their letters come in the same order."""
    if not page.blocks:
        return []
    markdown, texts = page.markdown or "", [_letters(block["text"]) for block in page.blocks]
    quote, whole = _letters(markdown[start:end]), "".join(texts)
    places = [found.start() for found in re.finditer(f"(?={re.escape(quote)})", whole)] if quote else []
    if not places:
        return []
    before = _letters(markdown[:start])
    earlier = len(re.findall(f"(?={re.escape(quote)})", before + quote)) - 1
    first, boxes, reached = places[min(earlier, len(places) - 1)], [], 0
    for block, text in zip(page.blocks, texts, strict=True):
        if text and reached < first + len(quote) and reached + len(text) > first:
            boxes.append(block["box"])
        reached += len(text)
    return boxes


def _letters(text: str) -> str:
    return _NO_LETTER.sub("", text)
