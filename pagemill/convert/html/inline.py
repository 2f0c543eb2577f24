"""Gathers the running text of one block, with its emphasis, code, links and images."""

import re
from urllib.parse import quote, urljoin

from pagemill.convert.html.text import MONEY, squeeze

# Private marks, which stand until the block ends. The parser never yields NUL or a surrogate.
BREAK = "\0"
SEAM = "\ud800"  # between two elements that touch, where style sheets usually make a gap
_LINK = "\ud801"
_TARGET = "\ud802"
_SOURCE = "\ud803"
_END = "\ud804"

_GLUED = re.compile(rf"(?<=\w[a-zß-ÿа-я:]){SEAM}+(?=[A-ZÀ-ÞА-Я\d$€£])|(?<=[\d€%]){SEAM}+(?=[\d$€£]|[A-Z][a-z])")
_SPLIT_NUMBER = re.compile(rf"\*\*([^*\s]{{0,12}}\d)\*\*(?={SEAM}?[.,]\d)")
_LINK_MARKS = re.compile(f"{_LINK}|{_TARGET}[^{_END}]*{_END}")
_BACKTICKS = re.compile("`+")
_IMAGE_SOURCE = re.compile(f"{_SOURCE}[^{_END}]*{_END}")
_AS_MARKDOWN = str.maketrans({_LINK: "[", _TARGET: "](", _SOURCE: "", _END: ")"})
_ENDS_IN_WHOLE_NUMBER = re.compile(r"(?<![.,\d])\d+(?:[.,]\d{3})*$")


class Inline:
    def __init__(self) -> None:
        self.parts: list[str] = []

    def take(self) -> tuple[str, str]:
        """The Markdown so far, with and without link targets, and starts afresh."""
        text = "".join(self.parts)
        self.parts.clear()
        if "**" in text:
            text = _SPLIT_NUMBER.sub(r"\1", text.replace(f"**{SEAM}**", SEAM))
        if not text.isascii():
            if SEAM in text:
                text = _GLUED.sub(" ", text).replace(SEAM, "")
            if _END in text:
                return _lines(text.translate(_AS_MARKDOWN)), _lines(_unlinked(text))
        text = _lines(text)
        return text, text

    def size_from(self, start: int) -> int:
        text = "".join(self.parts[start:])
        return len(" ".join((_unlinked(text) if _END in text else text).split()))

    def wrap(self, start: int, before: str, after: str) -> None:
        """Puts marks round the parts from `start` on. White space stays outside, as Markdown requires."""
        text = "".join(self.parts[start:])
        core = text.strip().strip(f"{BREAK}{SEAM} ").strip()
        if core and (before == _LINK or BREAK not in core):
            left, _, right = text.partition(core)
            self.parts[start:] = [f"{left}{before}{core}{after}{right}"]

    def emphasise(self, start: int, mark: str) -> None:
        """Part of a word stays bare, so that a value is never split by marks."""
        text = "".join(self.parts[start:])
        if text[:1].isalnum() and start and self.parts[start - 1][-1:].isalnum():
            return
        if mark[0] not in text and (len(text.strip()) > 1 or mark == "~~"):
            self.wrap(start, mark, mark)

    def code(self, start: int) -> None:
        text = "".join(self.parts[start:]).replace(SEAM, "")
        self.parts[start:] = [_unlinked(text)]
        ticks = fence(text, 1)
        pad = " " if len(ticks) > 1 else ""
        self.wrap(start, ticks + pad, pad + ticks)

    def link(self, start: int, target: str) -> None:
        text = "".join(self.parts[start:])
        if text.count("[") != text.count("]"):
            self.parts[start:] = [text.replace("[", "\\[").replace("]", "\\]")]
        self.wrap(start, _LINK, f"{_TARGET}{target}{_END}")

    def image(self, alt: str, target: str) -> None:
        alt = alt.replace("[", "(").replace("]", ")")
        self.parts.append(f" ![{alt}]({_SOURCE}{target}{_END} " if target else f" ![{alt}]() ")

    def raised(self, start: int, is_cents: bool) -> None:
        """Keeps $19<sup>99</sup> and 10<sup>3</sup> from reading as 1999 and 103."""
        digits = "".join(self.parts[start:]).strip()
        before = "".join(self.parts[max(start - 6, 0) : start]).replace(SEAM, "")[-24:]
        if not digits.lstrip("-−").isdigit() or not before[-1:].isdigit():
            return
        is_cents = is_cents or any(amount.end() == len(before) for amount in MONEY.finditer(before))
        if len(digits) == 2 and is_cents and _ENDS_IN_WHOLE_NUMBER.search(before):
            self.parts[start:] = [f",{digits}" if before[-4:-3] == "." else f".{digits}"]
        elif not is_cents:
            self.parts[start:] = [f"^{digits}"]


def fence(code: str, shortest: int) -> str:
    """More backticks than any run of them in the code."""
    return "`" * max([shortest, *(len(run) + 1 for run in _BACKTICKS.findall(code))])


def absolute(base: str, reference: str | None) -> str:
    """A target that is safe between Markdown's brackets, or nothing where it leads to no document."""
    reference = re.sub(r"[\t\n]", "", reference or "").strip()
    if reference in ("", "#") or reference.lower().startswith(("javascript:", "data:", "vbscript:", "blob:")):
        return ""
    try:
        return re.sub(r"[\s()<>|\\\x00-\x1f]", lambda match: quote(match[0]), urljoin(base, reference))
    except ValueError:
        return ""


def _unlinked(text: str) -> str:
    return _LINK_MARKS.sub("", _IMAGE_SOURCE.sub(")", text))


def _lines(text: str) -> str:
    if BREAK not in text:
        return squeeze(text)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(map(squeeze, text.split(BREAK))).strip())
