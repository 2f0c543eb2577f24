"""Pieces in reading order as paragraphs, headings and lists."""

import itertools
import re

from pagemill.convert.lines import join_lines
from pagemill.convert.page_text import Block, Box, union
from pagemill.convert.pdf.headings import SUBSECTION_NUMBER, TextLine, Typography, heading_marks
from pagemill.convert.pdf.patterns import ENUMERATOR
from pagemill.convert.pdf.pieces import Piece, placed_words

_MOST_BULLETS = 100  # More are the points of a plot.
_WRAPPED_LINE = 30  # characters
_NOTE = re.compile(r"(?:\d{1,3}\.?|[*∗†‡]) ?[^\W\d]")


def mark_bullets(pieces: list[Piece], dots: list[Box]) -> None:
    for left, top, right, bottom in dots if len(dots) < _MOST_BULLETS else ():
        for piece in pieces:
            is_level = abs(piece.middle - (top + bottom) / 2) < 0.25 * piece.size
            if is_level and 0.2 < (piece.left - right) / piece.size < 1.5 and piece.words and piece.text[0] != "•":
                piece.text, piece.left = f"• {piece.text}", left


def into_blocks(pieces: list[Piece], body: Typography) -> list[Block]:
    lines = _lines(pieces)
    for line in lines if body.is_scan else ():
        line.size, line.bold = body.size, False
    leading = _leading(lines, body)
    paragraphs: list[list[TextLine]] = []
    for line in lines:
        if not paragraphs or not _same_paragraph(paragraphs[-1], line, leading):
            paragraphs.append([])
        paragraphs[-1].append(line)
    paragraphs = _with_footnotes_last(paragraphs, body)
    blocks: list[Block] = []
    for paragraph, following in itertools.zip_longest(paragraphs, paragraphs[1:]):
        blocks += paragraph[0].pieces[0].blocks or [_block(paragraph, following, body)]
    return _with_lists_joined(blocks)


def _leading(lines: list[TextLine], body: Typography) -> float:
    """In font sizes. A sentence that runs over two lines shows it best: other steps may be those between paragraphs."""
    pairs = [(a, b) for a, b in itertools.pairwise(lines) if b.top > a.top and a.text and b.text]
    wrapped = [(a, b) for a, b in pairs if len(a.text) > _WRAPPED_LINE and b.goes_on and b.top - a.top < 2.4 * a.size]
    if steps := sorted((b.bottom - a.bottom) / a.size for a, b in wrapped if abs(a.size - body.size) < 0.1 * a.size):
        return max(steps[len(steps) // 2], 1.2)
    steps = sorted((b.bottom - a.bottom) / body.size for a, b in pairs)
    return min(max(steps[len(steps) // 3] if steps else 0, 1.2), 2.4)


def _with_footnotes_last(paragraphs: list[list[TextLine]], body: Typography) -> list[list[TextLine]]:
    """Those under the first column would otherwise come in the middle of a sentence."""
    broken_off = _size_that_breaks_off(paragraphs)
    small = 0.93 * (broken_off or body.size)
    flow: list[list[TextLine]] = []
    notes: list[list[TextLine]] = []
    for is_small, group in itertools.groupby(paragraphs, lambda lines: lines[0].size < small):
        run = list(group)
        first = run[0][0]
        openings = itertools.chain(*run) if broken_off else [first]  # The first may have begun on the page before.
        is_marked = is_small and any(_NOTE.match(line.text) for line in openings)
        is_note = is_marked and flow and flow[-1][-1].bottom < first.top
        lower = (lines[0] for lines in paragraphs if lines[0].top > first.top and lines[0].size >= small)
        if is_note and not any(first.gap_to(line) < 0 and not 0 < len(line.text) < 30 for line in lower):
            notes += run
        else:
            flow += run
    if not notes:
        return flow
    floor = max(lines[-1].bottom for lines in notes)
    footer = list(itertools.takewhile(lambda lines: lines[0].top > floor, reversed(flow)))[::-1]
    return flow[: len(flow) - len(footer)] + notes + footer


def _size_that_breaks_off(paragraphs: list[list[TextLine]]) -> float | None:
    """That of prose which stops in mid-sentence above smaller print. Long notes may outweigh it on the page."""
    for above, (below, *_) in itertools.pairwise(paragraphs):
        last = above[-1]
        is_unfinished = len(above) > 2 and last.goes_on and len(last.text) > _WRAPPED_LINE and last.text[-1].islower()
        if is_unfinished and below.text and below.size < 0.93 * last.size and below.top > last.bottom:
            return last.size
    return None


def _lines(pieces: list[Piece]) -> list[TextLine]:
    lines: list[list[Piece]] = []
    for piece in pieces:
        if not lines or piece.turn or piece.blocks or lines[-1][-1].blocks or not lines[-1][-1].on_line_with(piece):
            lines.append([])
        lines[-1].append(piece)
    return list(map(TextLine.of, lines))


def _same_paragraph(paragraph: list[TextLine], below: TextLine, leading: float) -> bool:
    first, above = paragraph[0], paragraph[-1]
    if not (above.text and below.text) or below.is_bulleted:
        return False
    if above.text.endswith(("-", "\u00ad")) and below.text[0].islower():
        return True  # A word goes on, even into the next column.
    step, size = below.bottom - above.bottom, max(above.size, below.size)
    alike = min(above.size, below.size) > 0.88 * size and above.turn == below.turn
    if above.bold and not below.bold and all(line.bold for line in paragraph) and not below.goes_on:
        return False
    if below.bold and (SUBSECTION_NUMBER.match(below.text) or (not above.bold and above.text[-1] in ".:!?")):
        return False
    is_title = len(paragraph) == 1 and above.width < 0.7 * below.width and not below.goes_on
    if is_title and above.fonts.isdisjoint(below.fonts):
        return False
    if first.is_bulleted and below.left < first.left + 1 and not below.text[0].islower():
        return False
    indented = size < below.left - above.left < 4 * size and above.text.endswith((".", "?", "!", "”"))
    return (
        alike
        and 0 < step < 1.2 * leading * size
        and above.gap_to(below) < 0
        and not (indented and not first.is_bulleted)
    )


def _block(lines: list[TextLine], following: list[TextLine] | None, body: Typography) -> Block:
    box, words = union([line.box for line in lines]), placed_words(piece for line in lines for piece in line.pieces)
    text = join_lines([line.text for line in lines], body.compounds)
    if lines[0].is_bulleted:
        return Block("ListGroup", box, "- " + text[1:].lstrip().replace("\n", "\n  "), words)
    title = text.replace("\n", " ")
    if marks := heading_marks(title, lines, following[0] if following else None, body):
        return Block("SectionHeader", box, f"{marks} {title}", words)
    is_list = len(lines) > 1 and sum(bool(ENUMERATOR.fullmatch(line.text.split()[0])) for line in lines) > 1
    return Block("ListGroup" if is_list and ENUMERATOR.match(text) else "Text", box, text, words)


def _with_lists_joined(blocks: list[Block]) -> list[Block]:
    joined: list[Block] = []
    for block in blocks:
        last = joined[-1] if joined else None
        if last and last.label == block.label == "ListGroup" and last.box[1] < block.box[1]:
            box, words = union([last.box, block.box]), [*last.words, *block.words]
            joined[-1] = Block("ListGroup", box, f"{last.text}\n{block.text}", words)
        else:
            joined.append(block)
    return joined
