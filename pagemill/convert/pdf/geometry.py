"""Places on the upright page, in points from its top left corner."""

from collections.abc import Iterable
from dataclasses import dataclass

import pypdfium2 as pdfium

from pagemill.convert.page_text import Box

ASLANT = 4  # a `turn` that is none of the four
Span = tuple[float, float]
Matrix = tuple[float, float, float, float, float, float]


@dataclass(slots=True, eq=False)
class Text:
    text: str
    left: float
    top: float
    right: float
    bottom: float
    size: float  # of its font
    turn: int = 0  # quarter turns from the page's main direction
    bold: bool = False

    @property
    def box(self) -> Box:
        return self.left, self.top, self.right, self.bottom

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2

    def on_line_with(self, other: "Text") -> bool:
        return abs(self.top + self.bottom - other.top - other.bottom) < 1.1 * max(self.size, other.size)

    def gap_to(self, other: "Text") -> float:
        """Across the page, on whichever side; negative where they overlap."""
        return max(self.left, other.left) - min(self.right, other.right)

    def within(self, box: Box) -> bool:
        return box[0] <= self.centre <= box[2] and box[1] <= self.middle <= box[3]


def upright_matrix(page: pdfium.PdfPage) -> Matrix:
    """From the PDF's own space to the page as it is now rotated."""
    left, bottom, right, top = page.get_bbox()
    return (
        (1, 0, 0, -1, -left, top),
        (0, 1, 1, 0, -bottom, -left),
        (-1, 0, 0, 1, right, -bottom),
        (0, -1, -1, 0, top, right),
    )[page.get_rotation() // 90]


def chained(first: Matrix, then: Matrix) -> Matrix:
    a, b, c, d, e, f = first
    g, h, i, j, k, m = then
    return a * g + b * i, a * h + b * j, c * g + d * i, c * h + d * j, e * g + f * i + k, e * h + f * j + m


def moved(x0: float, y0: float, x1: float, y1: float, matrix: Matrix) -> Box:
    a, b, c, d, e, f = matrix
    x0, y0, x1, y1 = a * x0 + c * y0 + e, b * x0 + d * y0 + f, a * x1 + c * y1 + e, b * x1 + d * y1 + f
    if x0 > x1:
        x0, x1 = x1, x0
    return (x0, y0, x1, y1) if y0 <= y1 else (x0, y1, x1, y0)


def area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def shared_area(a: Box, b: Box) -> float:
    return max(0, min(a[2], b[2]) - max(a[0], b[0])) * max(0, min(a[3], b[3]) - max(a[1], b[1]))


def covered(spans: Iterable[Span], gap: float) -> list[Span]:
    """The spans in order, with those that are closer than `gap` made one."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start - merged[-1][1] < gap:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged
