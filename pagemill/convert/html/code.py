"""Preformatted text as a fenced block."""

import re

from selectolax.lexbor import LexborNode

from pagemill.convert.html.inline import fence
from pagemill.convert.html.page import Block, Nest

_LANGUAGE = re.compile(r"(?:^|\s)(?:language-|lang-|highlight-source-|highlight-|brush:\s*|sourceCode )([\w+#-]+)")
_NO_LANGUAGE = {"default", "none", "plaintext", "auto", "undefined"}
_SCRIPT_SIGNS = {"sup": "^", "sub": "_"}
_NOT_CODE = "button, script, style, .linenos, .lineno, .line-number, .ln"


def code_block(pre: LexborNode, nest: Nest | None) -> Block | None:
    code = _text(pre).replace("\xa0", " ").replace("\r", "").rstrip().lstrip("\n")
    if not code or _is_gutter(code):
        return None
    ticks = fence(code, 3)
    return Block("code", f"{ticks}{_language(pre)}\n{code}\n{ticks}", code, len(code), 0, nest)


def _is_gutter(code: str) -> bool:
    """Some highlighters put the line numbers in a <pre> of their own."""
    return code.startswith(("1\n2", " 1\n 2")) and all(
        line.strip() == str(n) for n, line in enumerate(code.split("\n"), 1)
    )


def _text(pre: LexborNode) -> str:
    """Highlighters end a line with a newline, a <br> or a <div>."""
    if pre.css_first(f"br, div, sup, sub, {_NOT_CODE}") is None:
        return pre.text()
    for node in reversed(pre.css(_NOT_CODE)):
        if node.mem_id != pre.mem_id:
            node.decompose()
    parts: list[str] = []
    for node in pre.traverse(include_text=True):
        if node.tag == "br" or (node.tag == "div" and parts and not parts[-1].endswith("\n")):
            parts.append("\n")
        elif node.tag in _SCRIPT_SIGNS and parts and parts[-1][-1].isdigit():
            parts.append(_SCRIPT_SIGNS[node.tag])
        elif text := node.text_content:
            parts.append(text)
    return "".join(parts)


def _language(pre: LexborNode) -> str:
    parent = pre.parent
    for node in (pre.css_first("code"), pre, parent, parent.parent if parent else None):
        attributes = node.attributes if node else {}
        declared = attributes.get("data-language") or attributes.get("data-lang")
        match = _LANGUAGE.search(f"lang-{declared}" if declared else attributes.get("class") or "")
        if match and match[1].lower() not in _NO_LANGUAGE:
            return match[1].lower()
    return ""
