"""Keeps digits that a reader sees apart from becoming one number: cents, footnote marks, powers and neighbours."""

import re

from selectolax.lexbor import LexborNode

from pagemill.convert.html import hints as hint
from pagemill.convert.html import marks as mark
from pagemill.convert.html.text import CURRENCY, word_set

_RUN = re.compile(f"([{mark.RAISED}-{mark.SEPARATE}])([^{mark.SHUT}]*){mark.SHUT}")
_BETWEEN = f"{mark.STAR}~ \n\t\xa0{mark.SEAM}{mark.LINK}"
_NOT_TEXT = re.compile(f"[{mark.STAR}{mark.SEAM}{mark.LINK}]|{mark.TARGET}[^{mark.END}]*{mark.END}")
_LOOK_BACK = 400
_WHOLE = re.compile(r"(?<![\d.,^_/×·])(?<![×·] )(\d{1,3}(?:[.,'’ ]\d{3})+|\d+)(?: ?([.,])|( ?€))?$")
_CENTS = re.compile(r"([.,€]?) ?(\d\d)(?![\d)%]|[,.–-] ?\d)(.*)", re.S)
_CURRENCY_NEXT = re.compile(rf"\s*(?:{CURRENCY})(?!\d)")
_CURRENCY_LAST = re.compile(rf"(?:{CURRENCY})\.?\s*$")
_COUNTED_THING = re.compile(r"\s*(?!(?:per|each|ea|a|inc\w*|ex\w*|pro)\b)(?:[^\W\d]|%)", re.I)
_ENDS_IN_NUMBER = re.compile(r"\d[.,]?$")
_SUM = re.compile(r"\w ?[-−+/=] ?\w")

# These change no size and make no gap.
_PLAIN_TAGS = word_set("b strong i em u mark span font wbr nobr bdi bdo slot ins o:p")
_UNSEEN_TAGS = word_set("-comment script style template")
_MAKES_GAP = re.compile(r"(?:display|margin|padding|float|position|width|border|vertical-align)[\w-]*\s*:", re.I)
_SIZE = re.compile(r"font(?:-size)?\s*:([^;]*)", re.I)
_DEEPEST = 12


def settle(text: str) -> str:
    """Writes each marked run in a way that keeps its meaning."""
    tail, *rest = _RUN.split(text)
    done = []
    for kind, run, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        stem = _stem(tail)
        closers = tail[len(stem) :]
        tail = (_with_cents(stem, closers, kind, run, after) or stem + _apart(stem, closers, kind, run, after)) + after
        done.append(tail[:-_LOOK_BACK])
        tail = tail[-_LOOK_BACK:]
    return "".join(done) + tail


def bare(text: str) -> str:
    """Without emphasis and link targets."""
    return _NOT_TEXT.sub("", text)


def ends_in_digit(text: str) -> bool:
    """Or in a euro sign, which may stand where the decimal point would."""
    stem = _stem(text)
    last = stem.rstrip(mark.SHUT)[-1:]
    return (last.isdigit() or last == "€") and not any(map(str.isspace, text[len(stem) :]))


def _stem(text: str) -> str:
    """The text up to its last character that a reader sees."""
    stem = text.rstrip(_BETWEEN)
    if stem.endswith(mark.END) and (target := stem.rfind(mark.TARGET)) > stem.rfind(mark.SOURCE):
        return stem[:target].rstrip(_BETWEEN)
    return stem


def _with_cents(stem: str, closers: str, kind: str, run: str, after: str) -> str:
    """The amount with a decimal point, if the run is its cents."""
    if kind in (mark.NOTE, mark.SEPARATE) or not (cents := _CENTS.fullmatch(bare(run))):
        return ""
    before = bare(stem[-40:])
    if not (whole := _WHOLE.search(before)) or "~~" in closers:
        return ""
    lead, digits, rest = cents.groups()
    following = rest + bare(after[:60])
    is_spaced = any(map(str.isspace, closers))
    if rest.strip() and kind != mark.CENTS and (kind == mark.APART or is_spaced or _counts_something(rest)):
        return ""
    unit_follows = bool(whole[3] or lead == "€" or _CURRENCY_NEXT.match(following))
    if not (unit_follows or lead or kind == mark.CENTS or _CURRENCY_LAST.search(before, 0, whole.start())):
        return ""
    if kind in (mark.SMALL, mark.APART) and not (lead or whole[2]) and _counts_something(following):
        return ""
    usual = "," if whole[1][-4:-3] == "." or (unit_follows and whole[1][-4:-3] != ",") else "."
    point = whole[2] or lead.strip("€") or usual
    number = stem.rstrip(f".,€ {mark.SEAM}") if whole[2] or whole[3] else stem
    euro = " €" if whole[3] or lead == "€" else ""
    return f"{number}{point}{digits}{euro}{''.join(closers.split())}{rest}"


def _counts_something(text: str) -> bool:
    """As in "12 reviews" or "20% off"."""
    return bool(_COUNTED_THING.match(text)) and not _CURRENCY_NEXT.match(text)


def _apart(stem: str, closers: str, kind: str, run: str, after: str) -> str:
    """What follows the stem, where the run is no cents."""
    touches = not any(map(str.isspace, closers))
    if kind == mark.LOWERED:
        return f"{closers}_{run}" if touches and _ENDS_IN_NUMBER.search(stem[-2:]) else closers + run
    is_numerator = bare(after[:8]) in ("/", "⁄")
    if kind in (mark.RAISED, mark.NOTE) and stem and not is_numerator:
        return f"{closers}^({run})" if _SUM.search(run) else f"{closers}^{run}"
    if not (touches and (stem[-1:].isdigit() or stem.endswith("€")) and bare(run)[:1].isdigit()):
        return closers + run
    return f" {closers}{run}" if _begins_strike(stem, closers) else f"{closers} {run}"


def _begins_strike(stem: str, closers: str) -> bool:
    return closers.count("~~") == 1 and stem.count("~~") % 2 == 0


def is_in_price(node: LexborNode | None) -> bool:
    for _ in range(4):
        if node is None:
            break
        if hint.of_element(node) & (hint.PRICE | hint.CENTS) or node.attributes.get("itemprop") == "price":
            return True
        node = node.parent
    return False


def gap_before(text: LexborNode) -> str:
    """The mark for a text whose first digit touches another element's last, or none where they read as one number."""
    opened, closed = _elements_between(text)
    if _look_the_same(opened, closed):
        return ""
    names = [[(it.tag, it.attributes.get("class")) for it in side[:1]] for side in (opened, closed)]
    is_another_price = any(hint.of_element(it) & hint.OLD for it in opened + closed)
    if is_another_price or (names[0] == names[1] and names[0] not in ([("span", None)], [("div", None)])):
        return mark.SEPARATE
    return mark.CENTS if len((text.text_content or "").strip()) == 2 and is_in_price(text.parent) else mark.APART


def _elements_between(text: LexborNode) -> tuple[list[LexborNode], list[LexborNode]]:
    """Those that begin just before the text, and those that end there. Outer ones come first."""
    opened: list[LexborNode] = []
    node = text
    while (previous := _seen(node.prev)) is None and node.parent and len(opened) < _DEEPEST:
        node = node.parent
        opened.insert(0, node)
    closed: list[LexborNode] = []
    while previous is not None and previous.is_element_node and len(closed) < _DEEPEST:
        closed.append(previous)
        previous = _seen(previous.last_child)
    return opened, closed


def _seen(node: LexborNode | None) -> LexborNode | None:
    """This node, or the nearest before it that takes up room."""
    for _ in range(_DEEPEST):
        if node is None or not (node.tag in _UNSEEN_TAGS or hint.of_element(node) & hint.HIDDEN):
            break
        node = node.prev
    return node


def _look_the_same(opened: list[LexborNode], closed: list[LexborNode]) -> bool:
    """A class may do anything. So may a style sheet to two bare spans, such as the sizes 38 and 39."""
    sizes = []
    for side in (opened, closed):
        styles = ""
        for node in side:
            attributes = node.attributes
            if node.tag not in _PLAIN_TAGS or attributes.get("class"):
                return False
            styles += f"{attributes.get('style') or ''};" + (
                f"font:{attributes['size']};" if "size" in attributes else ""
            )
        if _MAKES_GAP.search(styles):
            return False
        sizes.append([size.strip() for size in _SIZE.findall(styles)])
    outer = opened[:1] + closed[:1]
    are_twins = len(outer) == 2 and all(it.tag == outer[0].tag and not it.attributes for it in outer)
    return sizes[0] == sizes[1] and not are_twins
