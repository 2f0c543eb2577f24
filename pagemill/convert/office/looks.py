"""Writes into a document's text what only its formatting says, for anydoc would read $249¹ as $2491."""

import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import lxml.etree as etree

from pagemill.convert.office.formats import ZIP_FAULTS
from pagemill.convert.office.symbols import as_drawn
from pagemill.errors import ItemError

Element = Any
Run = tuple[Element, str | None]  # what holds its text, and its mark if it is raised or lowered

# Noncharacters stand for the marks meanwhile, which anydoc would escape.
_RAISED, _LOWERED, _STRUCK, _TAB = "\ufdd1", "\ufdd2", "\ufdd3", "\ufdd4"
_AS_MARKDOWN = str.maketrans({_RAISED: "^", _LOWERED: "_", _STRUCK: "~~", _TAB: "\t"})
# An indent would make a line code, and the backslash in 15\. März would be copied into a value.
_NEEDLESS = re.compile(rf"^{_TAB}+|{_TAB}+$|(?<=\d)\\(?=[.*])", re.M)
_MARKS: dict[str | None, str] = {"superscript": _RAISED, "subscript": _LOWERED}
_NUMBER = re.compile(r"[-−–+]?\d")
_RTF_SHIFT = re.compile(rb"\\(super|sub)(?![a-z])(?:\s{0,2}\\[a-z]{1,20}+-?\d{0,9}+){0,20}+\s{1,2}+(?=-?\d)")
_ONLY_RED = re.compile(r"^([^;<>=]*;\[Red\])(?=[^;<>=()−-]*(?:;|$))", re.I)
_LOCALE = re.compile(r"(?<=\[\$)([^]-]*)-\w+(?=\])")
_MOST_UNPACKED_BYTES = 200_000_000


def with_looks_written(data: bytes, format_: str) -> bytes:
    """Raises `ItemError`. A huge file stays as it is, for anydoc to judge."""
    if format_ == "rtf":
        return _RTF_SHIFT.sub(lambda shift: shift[0] + (b"^" if shift[1] == b"super" else b"_"), data)
    try:
        return _rewritten(data, *_REWRITERS[format_]) if format_ in _REWRITERS and data.startswith(b"PK") else data
    except (*ZIP_FAULTS, etree.LxmlError) as error:
        raise ItemError(f"the document is broken ({str(error)[:200]})") from None


def with_marks(markdown: str) -> str:
    return _NEEDLESS.sub("", markdown).translate(_AS_MARKDOWN)


def _rewritten(data: bytes, signs: bytes, rewrite: Callable[[Element], None]) -> bytes:
    """Only the parts in which one of the `signs` stands are parsed."""
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        members = package.infolist()
        if any(one.compress_type > zipfile.ZIP_DEFLATED for one in members):
            return data
        if sum(one.file_size for one in members) > _MOST_UNPACKED_BYTES:
            return data
        changed = {}
        for member in members:
            if member.filename.endswith(".xml") and re.search(signs, part := package.read(member)):
                rewrite(root := etree.fromstring(part, etree.XMLParser(resolve_entities=False)))
                changed[member.filename] = etree.tostring(root, encoding="utf-8")
        if not changed:
            return data
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as written:
            for name in dict.fromkeys(package.namelist()):
                written.writestr(name, changed.get(name) or package.read(name))
    return copy.getvalue()


def _value(element: Element | None, name: str = "val") -> str | None:
    attributes = () if element is None else element.items()
    return next((value for key, value in attributes if key.rpartition("}")[2] == name), None)


def _is_on(switch: Element | None) -> bool:
    return switch is not None and _value(switch) not in ("0", "false", "off")


def _needs_mark(mark: str, text: str, last_text: str) -> bool:
    """A lowered digit needs its mark only after another digit, and H2O has none."""
    return bool(_NUMBER.match(text)) and (mark == _RAISED or last_text[-1:].isdigit())


def _mark_shifts(runs: Iterable[Run]) -> None:
    """Of one paragraph."""
    last_text, last_mark = "", None
    for holder, mark in runs:
        if not (text := holder.text):
            continue
        if mark and mark != last_mark and _needs_mark(mark, text, last_text):
            holder.text = mark + text
        elif last_mark and not mark and text[0].isdigit() and last_text[-1].isdigit():
            holder.text = f" {text}"
            holder.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
        last_text, last_mark = text, mark


def _word(root: Element) -> None:
    for paragraph in root.iter("{*}p"):
        runs = (run for run in paragraph.iter("{*}r") if next(run.iterancestors("{*}p")) is paragraph)
        _mark_shifts([text for run in runs for text in _word_texts(run)])


def _word_texts(run: Element) -> Iterator[Run]:
    mark, font = _MARKS.get(_value(run.find("{*}rPr/{*}vertAlign"))), _value(run.find("{*}rPr/{*}rFonts"), "ascii")
    is_hidden, text_tag = _is_on(run.find("{*}rPr/{*}vanish")), f"{run.tag[:-1]}t"
    for part in run.findall("{*}*"):
        if part.tag == text_tag:
            part.text = "" if is_hidden else as_drawn(part.text or "", font) or part.text
        elif not is_hidden and (sign := _word_sign(part)):
            written = run.makeelement(text_tag)
            part.addprevious(written)
            if sign == _TAB:
                run.remove(part)
            part = written
            part.text = sign
        else:
            continue
        yield part, mark


def _word_sign(part: Element) -> str | None:
    if part.tag.endswith("}tab"):  # As a space it would make 2 and 349.00 one amount.
        return _TAB
    if part.tag.endswith("}noBreakHyphen"):
        return "-"
    if part.tag.endswith("}sym") and re.fullmatch(
        "[0F]0[2-9A-F][0-9A-F]", code := (_value(part, "char") or "").upper()
    ):
        return as_drawn(chr(int(code, 16)), _value(part, "font"))
    if (box := part.find("{*}ffData/{*}checkBox")) is not None:
        state = box.find("{*}checked")
        return "☒" if _is_on(box.find("{*}default") if state is None else state) else "☐"
    return None


def _excel(root: Element) -> None:
    for style in root.iter("{*}numFmt"):  # A negative number may have its colour as its only sign.
        code = _LOCALE.sub(r"\1", style.get("formatCode", ""))
        if _ONLY_RED.match(code):
            style.set("formatCode", _ONLY_RED.sub(r"\1-", code))
    for cell in root.iter("{*}si", "{*}is"):
        texts = [(text, text.getparent().find("{*}rPr")) for text in cell.iterfind("{*}r/{*}t")]
        _mark_shifts(
            (text, None if look is None else _MARKS.get(_value(look.find("{*}vertAlign")))) for text, look in texts
        )
        for text, look in texts:
            if look is not None and _is_on(look.find("{*}strike")) and (words := (text.text or "").strip()):
                text.text = text.text.replace(words, f"{_STRUCK}{words}{_STRUCK}", 1)


def _mark_of_shift(shift: str | None) -> str | None:
    """It is in per cent of the type's size, or a word."""
    if not shift or re.match(r"-?0+(?:%|$)", shift):
        return None
    return _LOWERED if shift.startswith(("-", "sub")) else _RAISED


def _powerpoint(root: Element) -> None:
    for paragraph in root.iter("{*}p"):
        texts = paragraph.iterfind("{*}r/{*}t")
        _mark_shifts((text, _mark_of_shift(_value(text.getparent().find("{*}rPr"), "baseline"))) for text in texts)


def _open_document(root: Element) -> None:
    shifts = ((style, _value(style.find("{*}text-properties"), "text-position")) for style in root.iter("{*}style"))
    marks = {_value(style, "name"): _mark_of_shift(shift) for style, shift in shifts}
    for span in root.iter("{*}span"):
        before = span.getprevious()
        last_text = (span.getparent().text if before is None else before.tail or before.text) or ""
        goes_on = before is not None and not before.tail and marks.get(_value(before, "style-name"))
        mark = None if goes_on else marks.get(_value(span, "style-name"))
        if mark and _needs_mark(mark, span.text or "", last_text):
            span.text = mark + span.text


_REWRITERS: dict[str, tuple[bytes, Callable[[Element], None]]] = {
    "docx": (rb':(?:vertAlign|noBreakHyphen|sym|checkBox|vanish)\b|:tab ?/>|ascii="(?:Symbol|Wingdings)', _word),
    "xlsx": (rb"vertAlign |strike[ /]|;\[(?i:red)\]", _excel),
    "pptx": (rb' baseline="-?[1-9]', _powerpoint),
    **dict.fromkeys(["odt", "ods", "odp"], (rb"text-position=", _open_document)),
}
