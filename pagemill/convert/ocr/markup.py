"""What OCR models write, as our Markdown."""

import html
import re
import uuid

from pagemill.convert.html.limits import within_limits
from pagemill.convert.html.reader import read_page
from pagemill.convert.html.render import render

_MATH = re.compile(r"<math([^>]*)>(.*?)</math>", re.S)
_CHECKBOX = re.compile(r"<input\b[^>]*\b(?:checkbox|radio)\b[^>]*>")
_THOUGHT = re.compile(r"\A\s*<think>.*?</think>", re.S)
_FENCED = re.compile(r"\A```(?:markdown|md|html|text)?[ \t]*\n(.*?)\n?(?:```)?\Z", re.S | re.I)
_OLMOCR_FRONT_MATTER = re.compile(r"\A---\nprimary_language:.*?\n---", re.S)
_HTML = re.compile(r"<(?:!doctype|html|body|div|p|h[1-6])\b.*</(?:html|body|div|p|h[1-6]|table|ul|ol)>", re.S | re.I)
_TABLE = re.compile(r"\s*(<table\b.*?(?:</table>|\Z))\s*", re.S | re.I)


def page_markdown(reply: str) -> str:
    """A vision model's Markdown, less what it wraps the page in. Many write a table as HTML, and some all of it."""
    text = _THOUGHT.sub("", reply.encode(errors="replace").decode()).replace("\r\n", "\n").strip()
    if text.count("```") <= 2:
        text = _FENCED.sub(r"\1", text)
    text = _OLMOCR_FRONT_MATTER.sub("", text)
    if _HTML.fullmatch(text.strip()) and "\n|" not in text and "\n#" not in text:
        return to_markdown(text)
    return _TABLE.sub(lambda found: f"\n\n{to_markdown(found[1])}\n\n", text).strip()


def to_markdown(markup: str) -> str:
    """Surya writes LaTeX inside <math>, and a form's ticks as <input>."""
    formulas: list[str] = []
    mark = f"x{uuid.uuid4().hex}x"  # holds a formula's place, so that the converter does not escape its LaTeX

    def set_aside(found: re.Match[str]) -> str:
        fence = "$$" if "block" in found[1] else "$"
        formulas.append(fence + " ".join(html.unescape(found[2]).split()) + fence)
        return f"{mark}{len(formulas) - 1}{mark}"

    markup = _MATH.sub(set_aside, markup)
    markup = _CHECKBOX.sub(lambda found: "[x] " if "checked" in found[0] else "[ ] ", markup)
    page = read_page(within_limits(markup.encode(errors="replace")), None, links=False, skip_menus=False)
    return re.sub(f"{mark}(\\d+){mark}", lambda found: formulas[int(found[1])], render(page.blocks))
