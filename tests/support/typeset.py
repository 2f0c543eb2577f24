"""Setting tables on a PDF page in the ways that accounting programs do, and reading pages back in this process."""

import functools
import itertools
from dataclasses import dataclass
from pathlib import Path

import matplotlib
import pypdfium2 as pdfium

from pagemill.convert.pdf.text_layer import read_text_layer
from tests.support.scans import pdf, text_at

_FONTS = {"B": "Helvetica-Bold", "C": "Courier"}
_JAPANESE = (
    "<< /Subtype /Type0 /BaseFont /Sans /Encoding /Identity-{} /ToUnicode 4 0 R /DescendantFonts [<< "
    "/Subtype /CIDFontType2 /BaseFont /Sans /CIDToGIDMap /Identity "
    "/FontDescriptor << /Ascent 880 /Descent -120 /Flags 4 /FontBBox [0 -120 1000 880] /FontFile2 5 0 R >> >>] >>"
)
_RESOURCES = (
    "/Resources << /Font << /F 3 0 R "
    + "".join(
        f"/{key} << /Subtype /Type1 /BaseFont /{name} /Encoding /WinAnsiEncoding >> " for key, name in _FONTS.items()
    )
    + f"/J {_JAPANESE.format('H')} /V {_JAPANESE.format('V')} >> "
    + "/ExtGState << /Half << /ca 0.4 >> /Marker << /BM /Multiply >> >> >>"
)
RULES = ("grid", "across", "header", "down", "frame", "stripes", "striped cells", "none")


def pages_of(*pages, entries="", **options):
    """Fonts: F plain, B bold, C fixed, J Japanese and V Japanese downwards."""
    with pdfium.PdfDocument(pdf(*pages, page_entries=f"{_RESOURCES} {entries}", **options)) as document:
        return [read_text_layer(page, number).page for number, page in enumerate(document, 1)]


def japanese(texts, font="J"):
    """The Markdown of texts, each with its place. Latin glyphs stand in for the characters, which no font here has."""
    codes = {mark: f"{code:04x}" for code, mark in enumerate(sorted({m for *_, text in texts for m in text}), 36)}
    pairs = " ".join(f"<{code}> <{ord(mark):04x}>" for mark, code in codes.items())
    glyphs = (Path(matplotlib.get_data_path()) / "fonts/ttf/DejaVuSansMono.ttf").read_bytes()
    streams = [f"{len(codes)} beginbfchar {pairs} endbfchar".encode(), glyphs]
    commands = [f"BT /{font} 12 Tf {x} {y} Td <{''.join(map(codes.get, text))}> Tj ET\n" for x, y, text in texts]
    objects = [b"<< /Length %d >>\nstream\n%s\nendstream" % (len(data), data) for data in streams]
    return markdown_of("".join(commands), extra_objects=objects)


def markdown_of(commands, **options):
    return pages_of(commands, **options)[0].markdown


def tables_of(page):
    """Each as rows of cells, from its header on."""
    tables = [block["text"].splitlines() for block in page.blocks if block["label"] == "Table"]
    return [[[cell.strip() for cell in line[1:-1].split(" | ")] for line in [lines[0], *lines[2:]]] for lines in tables]


def set_text(x, y, text, size=10, font="F"):
    return text_at(round(x, 2), round(y, 2), text, size).replace("/F ", f"/{font} ", 1)


@functools.cache
def _advance(character, font):
    with pdfium.PdfDocument(pdf(set_text(0, 0, f"x{character}x", 100, font), page_entries=_RESOURCES)) as document:
        text = document[0].get_textpage()
        return (text.get_charbox(2, loose=True)[0] - text.get_charbox(0, loose=True)[2]) / 100


def width_of(text, size=10, font="F"):
    return size * sum(_advance(character, font) for character in text)


@dataclass(frozen=True)
class Style:
    rules: str = "none"
    valign: float = 0  # 0 is the top of the row, and 1 its foot
    padding: float = 6
    size: float = 10
    header_font: str = "B"
    header_follows_figures: bool = True
    drawn: str = "cells"  # or by "lines", or "columns"


def _wrapped(text, room, size, font):
    lines = []
    for word in text.split():
        if lines and width_of(f"{lines[-1]} {word}", size, font) <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def set_table(rows, widths, flush_right, style, top=640, left=50, has_header=True):
    """The drawing commands, and where the table ends."""
    xs, ys, texts, leading = [left + sum(widths[:at]) for at in range(len(widths) + 1)], [top], [], 1.2 * style.size
    for number, row in enumerate(rows):
        is_header = has_header and number == 0
        font = style.header_font if is_header else "F"
        cells = [_wrapped(text, width - 12, style.size, font) for text, width in zip(row, widths, strict=True)]
        height = max(map(len, cells))
        for at, lines in enumerate(cells):
            for down, line in enumerate(lines):
                is_right = at in flush_right and (style.header_follows_figures or not is_header)
                x = xs[at + 1] - 6 - width_of(line, style.size, font) if is_right else xs[at] + 6
                lower = down + (height - len(lines)) * style.valign
                y = ys[-1] - style.padding / 2 - 0.92 * style.size - leading * lower
                order = {"cells": (number, at), "lines": (-y, at), "columns": (at, number)}[style.drawn]
                texts.append((order, down, set_text(x, y, line, style.size, font)))
        ys.append(ys[-1] - height * leading - style.padding)
    return _rules(xs, ys, style.rules) + "".join(command for *_, command in sorted(texts)), ys[-1]


def _rules(xs, ys, kind):
    across = {"grid": ys, "across": ys, "frame": ys, "header": [*ys[:2], ys[-1]], "down": [*ys[:2], ys[-1]]}
    down = {"grid": xs, "down": xs, "frame": [xs[0], xs[-1]]}
    lines = [f"{xs[0]} {y:.2f} m {xs[-1]} {y:.2f} l S" for y in across.get(kind, [])]
    lines += [f"{x} {ys[0]:.2f} m {x} {ys[-1]:.2f} l S" for x in down.get(kind, [])]
    edges = {"stripes": [xs[0], xs[-1]], "striped cells": xs}.get(kind, [])
    for at in range(len(ys) - 1):
        for a, b in itertools.pairwise(edges) if at == 0 or at % 2 else ():
            lines.append(f"{0.9 if at else 0.7} g {a} {ys[at + 1]:.2f} {b - a} {ys[at] - ys[at + 1]:.2f} re f")
    return f"q 0.5 w {' '.join(lines)} Q\n"
