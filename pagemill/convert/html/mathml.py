"""A formula on one line: its TeX where the page has that, and otherwise plain notation such as 3/8 or 10^5."""

import re

from selectolax.lexbor import LexborNode

_DEEPEST = 60
_TOKENS = frozenset({"mi", "mn", "mo", "mtext", "ms"})
_UNSEEN = frozenset({"annotation", "annotation-xml", "mphantom", "-comment", "mprescripts"})
_SIGNS = {
    "mfrac": "/",
    **dict.fromkeys(["msup", "mover"], "^"),
    **dict.fromkeys(["msub", "munder"], "_"),
    **dict.fromkeys(["msubsup", "munderover", "mmultiscripts"], "_^"),
}
_ONE_TERM = re.compile(r"[-−]?(?:[\d.,]+|[^\W\d]+|.)|\([^()]*\)")
_INVISIBLE_OPERATORS = str.maketrans("\u2061\u2062\u2063\u2064", "    ")


def formula(math: LexborNode) -> str:
    sources = (it for it in math.css("annotation") if (it.attributes.get("encoding") or "tex").lower().endswith("tex"))
    tex = next((it.text() for it in sources), "").strip() or (math.attributes.get("alttext") or "").strip()
    return f"${tex}$" if tex else _written(math, _DEEPEST)


def _written(node: LexborNode, depth: int) -> str:
    tag = node.tag
    if node.is_text_node or tag in _TOKENS or not depth:
        return node.text(separator=" ").strip().translate(_INVISIBLE_OPERATORS)
    children = [child for child in node.iter(include_text=True, skip_empty=True) if child.tag not in _UNSEEN]
    terms = [_written(child, depth - 1) for child in children]
    if tag in _SIGNS and terms:
        base, *others = map(_grouped, terms)
        signs = _SIGNS[tag] * len(others)
        return base + "".join(sign + term for sign, term in zip(signs, others, strict=False) if term)
    match tag:
        case "mspace":
            return " "
        case "msqrt":
            return f"√({_row(children, terms)})"
        case "mroot" if len(terms) == 2:
            return f"{_grouped(terms[0])}^(1/{_grouped(terms[1])})"
        case "mfenced":
            attributes = node.attributes
            return f"{attributes.get('open', '(') or ''}{', '.join(terms)}{attributes.get('close', ')') or ''}"
        case "mtable":
            return f"[{'; '.join(terms)}]"
        case "mtr" | "mlabeledtr":
            return ", ".join(terms)
    return _row(children, terms)


def _grouped(term: str) -> str:
    return term if not term or _ONE_TERM.fullmatch(term) else f"({term})"


def _row(children: list[LexborNode], terms: list[str]) -> str:
    """Only plain digits run on: the 2 before a fraction 3/8 is no part of its 3."""
    written, last = [], None
    for child, term in zip(children, terms, strict=True):
        if term:
            digits_meet = written and written[-1][-1].isdigit() and term[0].isdigit()
            written.append(f" {term}" if digits_meet and not last == child.tag == "mn" else term)
            last = child.tag
    return "".join(written)
