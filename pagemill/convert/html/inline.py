"""Gathers the running text of one block, with its emphasis, code, links and images."""

import re
from urllib.parse import quote, urljoin

from selectolax.lexbor import LexborNode

from pagemill.convert.html import hints as hint
from pagemill.convert.html import marks as mark
from pagemill.convert.html.digits import bare, ends_in_digit, gap_before, is_in_price, settle
from pagemill.convert.html.marks import BREAK, END, LINK, SEAM, SHUT, SOURCE, STAR, TARGET
from pagemill.convert.html.page import Page
from pagemill.convert.html.text import squeeze

# It begins with the mark, so that the search goes from seam to seam.
_GLUED = re.compile(
    rf"{SEAM}(?:(?<=\w[a-zß-ÿа-я:]{SEAM}){SEAM}*(?=[A-ZÀ-ÞА-Я\d$€£])|(?<=[\d€%]{SEAM}){SEAM}*(?=[$€£]|[A-Z][a-z])"
    rf"|(?<=%{SEAM}){SEAM}*(?=\d))"
)
_SPLIT_NUMBER = re.compile(rf"({STAR}{STAR}?)([^{STAR}\s]{{0,12}}\d[.,]?)\1(?={SEAM}?[.,]?\d)")
_TOUCHING_BOLD = 2 * STAR + SEAM + 2 * STAR
_LINK_MARKS = re.compile(f"{LINK}|{TARGET}[^{END}]*{END}")
_BACKTICKS = re.compile("`+")
_IMAGE_SOURCE = re.compile(f"{SOURCE}[^{END}]*{END}")
_AS_MARKDOWN = str.maketrans({LINK: "[", TARGET: "](", SOURCE: "", END: ")"})
_NUMERIC = re.compile(r"[-−–+.,]?\d|.*\d$|[-−]?[ijkmnxy]$", re.S)
_NUMBER_SO_FAR = re.compile(r"\d[.,]?$")
_LONGEST_RUN = 300  # with the target of a link
# A footnote that begins with a number, which cents seldom are.
_FOOTNOTE = re.compile(
    rb"<(?:(?:p|li|div|small)\b[^<>]{0,200}>\s*(?:<sup[^<>]{0,200}>)?|(?<=[a-z]\. <)sup[^<>]{0,200}>)"
    rb"([1-4]\d)(?:</sup>\s*|[.)]? +)[A-Z][a-z ]"
)


class Inline:
    def __init__(self, page: Page) -> None:
        self._page = page
        self.parts: list[str] = []
        self._last_note = 0

    def take(self) -> tuple[str, str]:
        """The Markdown so far, with and without link targets, and starts afresh."""
        text = "".join(self.parts)
        self.parts.clear()
        if has_emphasis := STAR in text:
            text = _SPLIT_NUMBER.sub(r"\2", text.replace(_TOUCHING_BOLD, SEAM))
        if SHUT in text:
            text = settle(text)
        if has_emphasis:
            text = text.replace(STAR, "*")
        if SEAM in text:
            text = _GLUED.sub(" ", text).replace(SEAM, "")
        if END in text:
            return _lines(text.translate(_AS_MARKDOWN)), _lines(_unlinked(text))
        text = _lines(text) if BREAK in text else squeeze(text)
        return text, text

    def seen_from(self, start: int) -> str:
        text = "".join(self.parts[start:]).replace(STAR, "*")
        return " ".join((_unlinked(text) if END in text else text).split())

    def add_number(self, node: LexborNode, text: str) -> None:
        """Adds a text that begins with a digit."""
        if ends_in_digit("".join(self.parts[-4:])) and (gap := gap_before(node)):
            run = text.rstrip()
            text = f"{gap}{run}{SHUT}{text[len(run) :]}"
        self.parts.append(text)

    def wrap(self, start: int, before: str, after: str) -> None:
        """Puts marks round the parts from `start` on. White space stays outside, as Markdown requires."""
        text = "".join(self.parts[start:])
        core = text.strip().strip(f"{BREAK}{SEAM} ").strip()
        if core and (before == LINK or BREAK not in core):
            left, _, right = text.partition(core)
            self.parts[start:] = [f"{left}{before}{core}{after}{right}"]

    def emphasise(self, start: int, stars: int) -> None:
        """Part of a word or number stays bare, so that a value is never split by marks."""
        text = "".join(self.parts[start:])
        if STAR in text or "*" in text or len(text.strip()) < 2 or mark.RAISED <= text[0] <= SHUT:
            return
        if start and text[0].isalnum():
            before = "".join(self.parts[max(start - 2, 0) : start])
            if before[-1:].isalnum() or (text[0].isdigit() and _NUMBER_SO_FAR.search(before.rstrip(SEAM)[-2:])):
                return
        self.wrap(start, STAR * stars, STAR * stars)

    def strike(self, start: int) -> None:
        lines = "".join(self.parts[start:]).replace("~~", "").split(BREAK)
        del self.parts[start:]
        for number, line in enumerate(lines):
            self.parts += [BREAK, line] if number else [line]
            self.wrap(len(self.parts) - 1, "~~", "~~")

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
        self.wrap(start, LINK, f"{TARGET}{target}{END}")

    def image(self, alt: str, target: str) -> None:
        alt = alt.replace("[", "(").replace("]", ")")
        self.parts.append(f" ![{alt}]({SOURCE}{target}{END} " if target else f" ![{alt}]() ")

    def set_apart(self, start: int, node: LexborNode, hints: int) -> None:
        """Marks what is raised, lowered or small, for only the whole block tells 19.99 from 19^99."""
        text = "".join(self.parts[start:])
        if len(text.strip()) > _LONGEST_RUN:
            return
        text = settle(text) if SHUT in text else text
        if _NUMERIC.match(run := bare(text).strip()):
            self.parts[start:] = [text]
            self.wrap(start, self._kind_of_run(run, node, hints), SHUT)

    def _kind_of_run(self, run: str, node: LexborNode, hints: int) -> str:
        if hints & hint.RAISED and not hints & hint.CENTS and self._is_note(run, node, hints):
            return mark.NOTE
        if len(run) == 2 and run.isdigit() and is_in_price(node):
            return mark.CENTS
        return mark.RAISED if hints & hint.RAISED else mark.LOWERED if hints & hint.LOWERED else mark.SMALL

    def _is_note(self, run: str, node: LexborNode, hints: int) -> bool:
        """A footnote's mark is named so, is a link, goes on counting from the marks before it, or has its note."""
        if run.isdecimal() and len(run) < 4 and run[0] != "0" and (len(run) == 1 or int(run) == self._last_note + 1):
            self._last_note = int(run)
            return True
        parent = node.parent
        is_all_of_a_link = parent is not None and parent.tag == "a" and parent.text().strip() == run
        if hints & hint.NOTE or is_all_of_a_link or node.css_first("a") is not None:
            return True
        if self._page.notes is None and len(run) == 2:
            self._page.notes = frozenset(map(bytes.decode, _FOOTNOTE.findall(self._page.html)))
        return run in (self._page.notes or ())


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
    return re.sub(r"\n{3,}", "\n\n", "\n".join(map(squeeze, text.split(BREAK))).strip())
